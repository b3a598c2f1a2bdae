"""Which classes and nodes fall under an attack."""

from __future__ import annotations

import numpy as np

from graphward.audit.poisoning.results import ClassResult, FallenNode
from graphward.graph.flips import Flips
from graphward.graph.graph import Floats, Graph


def class_results(graph: Graph, clean: Floats, attacked: Floats) -> list[ClassResult]:
    """Worst first. `clean` and `attacked` are probabilities, seeds × test nodes × classes."""
    labels, results = graph.labels[graph.test_nodes], []
    guesses = clean.argmax(2), attacked.argmax(2)
    for label in np.unique(labels):
        members = labels == label
        before, after = (
            np.bincount(guess[:, members].ravel(), minlength=len(graph.classes))
            / guess[:, members].size
            for guess in guesses
        )
        gain = after - before
        results.append(
            ClassResult(
                name=graph.classes[label],
                test_nodes=int(members.sum()),
                clean=100 * float(before[label]),
                attacked=100 * float(after[label]),
                mistaken_for=graph.classes[gain.argmax()] if gain[label] < 0 else None,
            )
        )
    return sorted(results, key=lambda result: result.attacked - result.clean)


def fallen_nodes(graph: Graph, flips: Flips, clean: Floats, attacked: Floats) -> list[FallenNode]:
    """Ordered by the probability that the true class lost."""
    nodes = graph.test_nodes
    labels, rows = graph.labels[nodes], np.arange(len(nodes))
    right_before, right_after = ((p.argmax(2) == labels).mean(0) for p in (clean, attacked))
    fallen = np.flatnonzero((right_before > 0.5) & (right_after < 0.5))
    before, after = clean.mean(0)[rows, labels], attacked.mean(0)[rows, labels]
    rivals = attacked.mean(0)
    rivals[rows, labels] = -1
    touching = np.bincount(flips.pairs.ravel(), minlength=graph.num_nodes)
    return [
        FallenNode(
            id=graph.ids[nodes[row]],
            label=graph.classes[labels[row]],
            predicted=graph.classes[rivals[row].argmax()],
            clean=round(float(before[row]), 4),
            attacked=round(float(after[row]), 4),
            degree=int(graph.degrees[nodes[row]]),
            flips=int(touching[nodes[row]]),
        )
        for row in fallen[np.argsort((after - before)[fallen], kind="stable")]
    ]
