"""SMMP: GraD's loss on a surrogate with multi-level propagation and batch normalisation."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from itertools import pairwise, product

import torch
from torch import Tensor

from graphward.poison.greedy.dual import train_linear
from graphward.poison.greedy.objectives import lost_probability
from graphward.poison.greedy.search import Choice, GreedyAttack, Steepest, clean_trace, require_room
from graphward.poison.greedy.trace import Trace
from graphward.poison.greedy.unrolled import Descent, unrolled
from graphward.poison.problem import Problem

HIDDEN_FLOOR = 1e-5


@dataclass(frozen=True, kw_only=True)
class SMMP(GreedyAttack):
    """Equations 11 and 12 of "What Does the Gradient Tell When Attacking the Graph Structure".

    A layer is σ([H, S H, BN(S H), …, Sᴷ H, BN(Sᴷ H)] W), with ReLU between layers and no bias.
    BN uses the mean and variance over all nodes, which are differentiated too. The paper gives no
    settings; these are tuned. Memory grows with nodes × features.

    Attributes:
        hops: K.
        batch_norm: Whether the BN blocks are there.
        raw_features: Whether the unpropagated block H is there.
        floor: The first layer's BN adds this many mean variances, of the clean graph, to each
            column's. Near 0 it is the usual BN, which inflates rare words and attacks worse.
        rate: The learning rate, for inputs of unit norm.
    """

    depth: int = 1
    hops: int = 2
    batch_norm: bool = True
    raw_features: bool = True
    floor: float = 30.0
    steps: int = 50
    rate: float = 4.0
    momentum: float = 0.9

    def choice(self, problem: Problem) -> Choice:
        return Steepest(self.surrogate(problem), lost_probability)

    @torch.no_grad()
    def surrogate(self, problem: Problem) -> MultiLevel:
        """With the variance floors and the gains fitted to the clean graph."""
        nodes, train = problem.graph.num_nodes, len(problem.graph.train_nodes)
        require_room("nodes × (features × hops)", nodes, problem.graph.num_features * self.hops)
        require_room("training nodes × training nodes", train, train)
        recorded = 4 * self.hops * self.width * self.steps * (self.depth - 1)
        require_room("nodes × (4 × hops × width × steps × hidden layers)", nodes, recorded)
        rows, means, squares = clean_trace(problem).hop_statistics(self.hops)
        floors = (self.floor * (squares - means**2).mean(1, keepdim=True)).clamp(min=1e-12)
        inputs = _Layer(self, means, squares, floors).inputs(rows)
        squared_norms = float(inputs.square().sum(1).mean()) or 1, len(self.blocks) * self.width
        gains = squared_norms[0] ** -0.5, squared_norms[1] ** -0.5
        descent = Descent(steps=self.steps, rate=self.rate, momentum=self.momentum)
        return MultiLevel(self, floors, descent, gains)

    @property
    def blocks(self) -> list[tuple[int, bool]]:
        """A layer's input in order: each block's hop, and whether it is normalised."""
        normalised = (False, True) if self.batch_norm else (False,)
        propagated = list(product(range(1, self.hops + 1), normalised))
        return [(0, False), *propagated] if self.raw_features else propagated


@dataclass(frozen=True, eq=False)
class MultiLevel:
    """SMMP's surrogate. One layer is linear in its weights, and is trained in the dual.

    Attributes:
        gains: Factors on the inputs of the first layer and of the later ones. They bring the
            rows to about unit norm, so that one learning rate suits all layers and graphs.
    """

    settings: SMMP
    floors: Tensor
    descent: Descent
    gains: tuple[float, float]

    def __call__(self, trace: Trace) -> Tensor:
        (rows, first), weights = self.first_layer(trace), self.initial_weights(trace)
        forward = partial(self._forward, trace, first)
        if len(weights) > 1:
            return unrolled(trace, forward, weights, self.descent)
        inputs = first.inputs(rows) * self.gains[0]
        kernel = inputs @ inputs.T
        return forward(train_linear(inputs, kernel, trace.targets, weights[0], None, self.descent))

    def first_layer(self, trace: Trace) -> tuple[Tensor, _Layer]:
        """The training rows of each level of the features, and the layer that reads them."""
        rows, means, squares = trace.hop_statistics(self.settings.hops)
        return rows, _Layer(self.settings, means, squares, self.floors)

    def initial_weights(self, trace: Trace) -> list[Tensor]:
        settings = self.settings
        sizes = trace.features.shape[1], *[settings.width] * (settings.depth - 1)
        shapes = pairwise([*sizes, trace.targets.shape[1]])
        return [trace.draw(len(settings.blocks) * rows, columns) for rows, columns in shapes]

    def _forward(self, trace: Trace, first: _Layer, *weights: Tensor) -> Tensor:
        by_hop, shift = first.folded(weights[0] * self.gains[0])
        *nearer, hidden = (trace.features @ torch.cat(by_hop, 1)).chunk(len(by_hop), 1)
        for part in reversed(nearer):  # Horner's rule keeps every product narrow.
            hidden = trace.propagate(hidden) + part
        for weight in weights[1:]:
            levels = [(hidden - shift).relu()]
            for _ in range(self.settings.hops):
                levels.append(trace.propagate(levels[-1]))
            means = torch.stack([level.mean(0) for level in levels])
            squares = torch.stack([level.square().mean(0) for level in levels])
            layer = _Layer(self.settings, means, squares, HIDDEN_FLOOR)
            by_hop, shift = layer.folded(weight * self.gains[1])
            hidden = torch.cat(levels, 1) @ torch.cat(by_hop)
        return hidden - shift


class _Layer:
    """One layer's blocks, from the column statistics of H, S H, …, Sᴷ H."""

    def __init__(self, settings: SMMP, means: Tensor, squares: Tensor, floor: Tensor | float):
        self._blocks, self._means = settings.blocks, means
        self._scales = ((squares - means**2).clamp(min=0) + floor).rsqrt()

    def inputs(self, levels: Tensor) -> Tensor:
        """The concatenated blocks, for some rows of each level."""
        rows = levels.unbind()
        blocks = [
            (rows[hop] - self._means[hop]) * self._scales[hop] if normalised else rows[hop]
            for hop, normalised in self._blocks
        ]
        return torch.cat(blocks, 1)

    def folded(self, weights: Tensor) -> tuple[list[Tensor], Tensor]:
        """BN only scales and shifts columns, so the layer is Σₖ Sᵏ H Wₖ - shift for these."""
        parts = weights.chunk(len(self._blocks))
        by_hop = [torch.zeros_like(parts[0])] * len(self._means)
        shift = weights.new_zeros(weights.shape[1])
        for (hop, normalised), part in zip(self._blocks, parts, strict=True):
            if normalised:
                part = part * self._scales[hop, :, None]
                shift = shift + self._means[hop] @ part
            by_hop[hop] = by_hop[hop] + part
        return by_hop, shift
