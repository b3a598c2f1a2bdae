"""Metattack and GraD: one surrogate, and two losses."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import torch
from torch import Tensor

from graphward.poison.greedy.dual import train_linear
from graphward.poison.greedy.objectives import cross_entropy, lost_probability
from graphward.poison.greedy.search import Choice, GreedyAttack, Steepest, clean_trace, require_room
from graphward.poison.greedy.trace import Trace
from graphward.poison.greedy.unrolled import Descent
from graphward.poison.problem import Problem

MOMENTA = (0.5, 0.7, 0.8, 0.85, 0.9, 0.93, 0.95, 0.97, 0.98, 0.99)
CONFIDENT = 0.85
STABLE_STEP = 0.5


@dataclass(frozen=True, kw_only=True)
class LinearGCN:
    """logits = S² X W₁ W₂, from fresh random weights. Memory grows with nodes × training nodes."""

    width: int = 16
    descent: Descent = field(default_factory=Descent)

    def __call__(self, trace: Trace) -> Tensor:
        return two_hops(trace, trace.features @ self.weights(trace))

    def weights(self, trace: Trace) -> Tensor:
        """W₁ W₂ after training."""
        first = trace.draw(trace.features.shape[1], self.width)
        second = trace.draw(self.width, trace.targets.shape[1])
        return train_linear(*trace.training_rows(), trace.targets, first, second, self.descent)


def two_hops(trace: Trace, values: Tensor) -> Tensor:
    return trace.propagate(trace.propagate(values))


def linear_gcn(problem: Problem, width: int) -> LinearGCN:
    """The published surrogate, with a lower learning rate only where that one could diverge."""
    graph = problem.graph
    widest = max(graph.num_nodes, graph.num_features)
    require_room("training nodes × nodes or features", len(graph.train_nodes), widest)
    _, kernel = clean_trace(problem).training_rows()
    curvature = float(torch.linalg.matrix_norm(kernel.detach())) / len(kernel)
    rate = min(Descent.rate, STABLE_STEP / curvature) if curvature else Descent.rate
    return LinearGCN(width=width, descent=Descent(rate=rate))


@dataclass(frozen=True, kw_only=True)
class Metattack(GreedyAttack):
    """Meta-Self (Zügner and Günnemann, 2019): raise the cross-entropy on pseudo-labels.

    As in the SMMP paper's comparison, there is no test on the degree distribution.
    """

    def choice(self, problem: Problem) -> Choice:
        return Steepest(linear_gcn(problem, self.width), cross_entropy)


@dataclass(frozen=True, kw_only=True)
class GraD(GreedyAttack):
    """GraD (Liu et al., 2022): lower the mean probability of the pseudo-labels.

    That loss needs a confident surrogate. Its authors set the momentum for each data set; here it
    is the lowest at which the clean training nodes get a mean probability of `CONFIDENT`.
    """

    def choice(self, problem: Problem) -> Choice:
        return Steepest(confident(problem, linear_gcn(problem, self.width)), lost_probability)


@torch.no_grad()
def confident(problem: Problem, surrogate: LinearGCN) -> LinearGCN:
    """The surrogate with the first momentum that is enough, or else with the one that does best."""
    reached = {}
    for momentum in MOMENTA:
        tried = replace(surrogate, descent=replace(surrogate.descent, momentum=momentum))
        trace = clean_trace(problem)
        reached[tried] = -float(lost_probability(tried(trace)[trace.train], trace.targets))
        if reached[tried] >= CONFIDENT:
            break
    return max(reached, key=reached.__getitem__)
