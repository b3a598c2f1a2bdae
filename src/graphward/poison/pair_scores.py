"""The gradient of an attack's loss for every node pair, without an N×N matrix."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import torch
from torch import Tensor

from graphward.models.sparse import Pattern, starts_of

PARTNERS_PER_DRAW = 1024
DRAWS_PER_BLOCK = 256  # Keeps a block of scores in the processor's cache.


class PairScores(Protocol):
    """All that a search may ask. A pair scores what the attacker gains per unit of edge weight."""

    def score(self, pairs: Tensor) -> Tensor:
        """The scores of K×2 pairs, sorted by their first node."""

    def propose(self, count: int, generator: torch.Generator) -> Tensor:
        """Up to `count` pairs that score high. They may repeat, or be edges already."""

    def __add__(self, other: LowRankScores) -> PairScores:
        """The sum of both scores: how a search charges for a constraint."""


@dataclass(frozen=True, eq=False)
class LowRankScores:
    """score(i, j) = left_i · right_j + left_j · right_i, for thin N×R factors.

    Memory is O(NR), and each score is one short inner product.
    """

    left: Tensor
    right: Tensor

    def __add__(self, other: LowRankScores) -> LowRankScores:
        return LowRankScores(
            torch.cat([self.left, other.left], 1), torch.cat([self.right, other.right], 1)
        )

    def score(self, pairs: Tensor) -> Tensor:
        first, second = pairs.T
        pattern = Pattern(starts_of(first, len(self.left)), second.int(), len(self.left))
        return pattern.sample(self.left, self.right) + pattern.sample(self.right, self.left)

    def propose(self, count: int, generator: torch.Generator) -> Tensor:
        """Draw nodes by their sensitivity, and pair each with the best of many random partners.

        The time is linear in `count`, whatever N. Exact best pairs would be worse candidates,
        for they crowd on a few partners whose effect saturates after the first edge.
        """
        device, num_nodes = self.left.device, len(self.left)
        mass = self._sensitivity.double().cumsum(0)
        draws = torch.rand(count, generator=generator, device=device, dtype=mass.dtype)
        nodes = torch.searchsorted(mass, draws * mass[-1]).clamp_(max=num_nodes - 1)
        shuffled = torch.randperm(num_nodes, generator=generator, device=device)
        groups = shuffled.tensor_split(max(1, round(num_nodes / PARTNERS_PER_DRAW)))
        size = min(DRAWS_PER_BLOCK, -(-count // len(groups)))
        partners = []
        for number, block in enumerate(nodes.split(size)):
            group = groups[number % len(groups)]
            scores = self._rows(block, self.left, self.right)
            scores = scores @ self._rows(group, self.right, self.left).T
            partners.append(group[scores.max(1).indices])
        return torch.stack([nodes, torch.cat(partners)], 1)

    @cached_property
    def _sensitivity(self) -> Tensor:
        """The root mean square of left_i · right_j over all j."""
        spread = self.right.T @ self.right / len(self.right)
        return ((self.left @ spread) * self.left).sum(1).clamp_(min=0).sqrt_()

    @staticmethod
    def _rows(nodes: Tensor, first: Tensor, second: Tensor) -> Tensor:
        return torch.cat([first.index_select(0, nodes), second.index_select(0, nodes)], 1)


