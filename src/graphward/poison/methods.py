"""The table of attacks, and the one outer call that runs any of them."""

from __future__ import annotations

import math
import time
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from types import MappingProxyType

import numpy as np

from graphward.errors import InputError
from graphward.graph.flips import Flips
from graphward.graph.graph import Graph
from graphward.poison import implicit
from graphward.poison.controls import dice, random_edges
from graphward.poison.problem import Attack, Problem

METHODS: Mapping[str, Attack] = MappingProxyType(
    {
        "implicit": implicit.BALANCED,
        "implicit-gcn": implicit.AGAINST_GCN,
        "implicit-sage": implicit.AGAINST_SAGE,
        "implicit-early": implicit.AGAINST_EARLY_STOPPING,
        "dice": dice,
        "random": random_edges,
    }
)


@dataclass(frozen=True)
class Poisoning:
    """Flips that keep every rule, and the attack's own time."""

    flips: Flips
    seconds: float


def flips_allowed(graph: Graph, budget: float) -> int:
    """⌊budget × undirected edges⌋, in decimal arithmetic: 29% of 100 edges are 29, not 28."""
    return math.floor(Fraction(str(budget)) * len(graph.pairs))


def run_attack(attack: Attack, problem: Problem) -> Poisoning:
    """Let `attack` propose pairs, and refuse them unless they keep every rule.

    The rules: the budget, each undirected pair at most once, no self-loop, no node left without
    edges, and the homophily limit.
    """
    graph = problem.graph
    if len(graph.classes) < 2:
        raise InputError("The training nodes all have one class, so there is nothing to attack.")
    start = time.perf_counter()
    pairs = np.asarray(attack(problem) if problem.budget else [])
    if pairs.size and not (
        pairs.shape[1:] == (2,)
        and pairs.dtype.kind in "iu"
        and 0 <= pairs.min() <= pairs.max() < graph.num_nodes
    ):
        raise InputError(
            f"An attack must return K×2 integer node positions from 0 to {graph.num_nodes - 1}."
        )
    flips = Flips.of(graph, pairs)
    if violations := problem.violations(flips):
        raise InputError(
            f"The attack broke the rules: {'; '.join(violations)}. "
            "`problem.admit(ranked_pairs)` keeps the best pairs that are allowed."
        )
    return Poisoning(flips, time.perf_counter() - start)
