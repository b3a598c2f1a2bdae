"""Measures of a graph, and of what flips do to it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from graphward.graph.flips import Flips
from graphward.graph.graph import UNKNOWN, Bools, Graph, Ints

MOST_POINTS = 501


def homophily(pairs: Ints, labels: Ints) -> float | None:
    """The share of same-class pairs among those with two known labels; None without any."""
    same, known = _same_and_known(pairs, labels)
    return float(same.sum() / known.sum()) if known.any() else None


def _same_and_known(pairs: Ints, labels: Ints) -> tuple[Bools, Bools]:
    """Which pairs lie within one known class, and which have two known labels."""
    ends = labels[pairs]
    known = (ends != UNKNOWN).all(1)
    return known & (ends[:, 0] == ends[:, 1]), known


@dataclass(frozen=True)
class HomophilyPath:
    """Homophily after so many `flips`, between the limits that any such number could reach."""

    flips: list[int]
    homophily: list[float]
    lowest: list[float]
    highest: list[float]


def homophily_path(graph: Graph, flips: Flips, labels: Ints) -> HomophilyPath | None:
    """After each flip, or at `MOST_POINTS` even steps if there are more."""
    same, edges = (int(mask.sum()) for mask in _same_and_known(graph.pairs, labels))
    if not edges:
        return None
    done = np.unique(np.linspace(0, len(flips), MOST_POINTS).round().astype(int))
    signs = np.where(flips.added, 1, -1)
    more_same, more_edges = (
        np.cumulative_sum(signs * mask, include_initial=True)[done]
        for mask in _same_and_known(flips.pairs, labels)
    )
    # A ratio of linear terms is extreme when all flips are of one kind.
    fewer = np.maximum(1, edges - done)
    curves = (
        (same + more_same) / np.maximum(1, edges + more_edges),
        np.minimum(same / (edges + done), (same - done) / fewer),
        np.maximum((same + done) / (edges + done), same / fewer),
    )
    return HomophilyPath(done.tolist(), *(curve.clip(0, 1).round(6).tolist() for curve in curves))


@dataclass(frozen=True, kw_only=True)
class FlipSummary:
    """What a list of flips does to a graph.

    Attributes:
        kinds: Counts of `add` and `remove` by `within` a class, `between` classes, or `unknown`.
        at_training_nodes: The flips with a training node at either end.
        most_at_one_node: The most flips that share a node.
        homophily: Before and after.
        homophily_path: On the way; None if no edge has two known labels.
        degree_counts: For degrees 0, 1, 2, 3-4, 5-8 and so on, how many nodes have them in the
            clean graph, and how many ends of flips lie at those nodes.
    """

    count: int
    kinds: dict[str, dict[str, int]]
    at_training_nodes: int
    nodes_touched: int
    most_at_one_node: int
    homophily: tuple[float | None, float | None]
    homophily_path: HomophilyPath | None
    degree_counts: dict[str, tuple[int, int]]


def summarise_flips(graph: Graph, flips: Flips, labels: Ints) -> FlipSummary:
    """Classes are read from `labels`, which may be the true ones or the attacker's guess."""
    same, known = _same_and_known(flips.pairs, labels)
    relations = {"within": same, "between": known & ~same, "unknown": ~known}
    per_node = np.bincount(flips.pairs.ravel(), minlength=graph.num_nodes)
    return FlipSummary(
        count=len(flips),
        kinds={
            action: {name: int((chosen & where).sum()) for name, where in relations.items()}
            for action, chosen in (("add", flips.added), ("remove", ~flips.added))
        },
        at_training_nodes=int(np.isin(flips.pairs, graph.train_nodes).any(1).sum()),
        nodes_touched=int(np.count_nonzero(per_node)),
        most_at_one_node=int(per_node.max()),
        homophily=(homophily(graph.pairs, labels), homophily(flips.apply(graph).pairs, labels)),
        homophily_path=homophily_path(graph, flips, labels),
        degree_counts=_degree_counts(graph.degrees, per_node),
    )


def _degree_counts(degrees: Ints, ends: Ints) -> dict[str, tuple[int, int]]:
    counts, low, high = {}, 0, 0
    while low <= degrees.max():
        inside = (degrees >= low) & (degrees <= high)
        name = str(low) if low == high else f"{low}–{high}"
        counts[name] = int(inside.sum()), int(ends[inside].sum())
        low, high = high + 1, max(1, 2 * high)
    return counts
