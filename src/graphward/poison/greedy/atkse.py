"""AtkSE: three corrections to the meta-gradient before each flip."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from graphward.graph.graph import Floats, Ints
from graphward.poison.greedy.metattack import LinearGCN, linear_gcn, two_hops
from graphward.poison.greedy.objectives import flattened_cross_entropy
from graphward.poison.greedy.search import Choice, GreedyAttack
from graphward.poison.greedy.state import State, Trial
from graphward.poison.pair_scores import LowRankScores
from graphward.poison.problem import Problem

COPIES, NOISE, NOISE_WEIGHT = 40, 2e-4, 0.2
MEMORY, REMEMBERED = 0.7, 64
SHORTLIST, GROUP = 32, 4
SHARES = (0, 0.25, 0.5, 0.75)


@dataclass(frozen=True, kw_only=True)
class AtkSE(GreedyAttack):
    """AtkSE (Liu et al., 2022): average over feature noise, over past flips, and along each flip.

    The original keeps a running score for all N² pairs; this keeps it for the best `REMEMBERED`.
    """

    def choice(self, problem: Problem) -> Choice:
        return _Choice(linear_gcn(problem, self.width))


class _Choice:
    def __init__(self, surrogate: LinearGCN) -> None:
        self._surrogate = surrogate
        self._running: dict[int, float] = {}

    def __call__(self, state: State) -> Ints:
        trace = state.trace()
        weights = self._surrogate.weights(trace)
        projected = trace.features @ weights
        loss = state.loss(flattened_cross_entropy, two_hops(trace, projected))
        noisy = two_hops(trace, _noisy_copies(projected.detach(), weights.detach(), state))
        for logits in noisy.chunk(COPIES, 1):
            loss = loss + NOISE_WEIGHT / COPIES * state.loss(flattened_cross_entropy, logits)
        keys = self._shortlist(state, trace.pair_scores(loss))
        gains = state.restricted(keys, _integrated_gains(state, keys, projected.detach()))
        ranked: Ints = keys[np.argsort(-gains, kind="stable")]
        return ranked

    def _shortlist(self, state: State, scores: LowRankScores) -> Ints:
        keys = np.union1d(state.best(scores, REMEMBERED), np.fromiter(self._running, np.int64))
        keys = keys[state.allowed(keys)]
        past = np.array([self._running.get(key, 0) for key in keys.tolist()])
        running = state.restricted(keys, state.gains(scores, keys)) + MEMORY * past
        best = np.argsort(-running, kind="stable")[:REMEMBERED]
        self._running = dict(zip(keys[best].tolist(), running[best].tolist(), strict=True))
        shortlist: Ints = keys[best[:SHORTLIST]]
        return shortlist


def _noisy_copies(projected: Tensor, weights: Tensor, state: State) -> Tensor:
    """(X + noise) W, side by side. With W = Q R, noise × W is distributed as narrow noise × R."""
    factor = torch.linalg.qr(weights, mode="r").R
    noise = projected.new_empty(len(projected), COPIES, len(factor))
    noise.normal_(0, NOISE, generator=state.generator)
    copies: Tensor = (projected[:, None] + noise @ factor).flatten(1)
    return copies


def _integrated_gains(state: State, keys: Ints, projected: Tensor) -> Floats:
    """The mean gain on the way to the flipped state, a group at a time, with frozen weights."""
    trial, gains = Trial(state, keys), np.zeros(len(keys))
    for share in SHARES:
        size = GROUP if share else SHORTLIST  # At the start, all groups see the same graph.
        for group in (slice(start, start + size) for start in range(0, len(keys), size)):
            trace = state.trace(trial.adjacency(keys[group], share))
            loss = state.loss(flattened_cross_entropy, two_hops(trace, projected))
            gains[group] += state.gains(trace.pair_scores(loss), keys[group]) / len(SHARES)
    return gains
