from itertools import combinations

import numpy as np
import pytest

from graphward import Flips, from_arrays
from graphward.graph.statistics import homophily, summarise_flips

EDGES = [(0, 1), (1, 2), (3, 4), (4, 5), (2, 3), (0, 5), (5, 6)]
GRAPH = from_arrays(EDGES, None, [0, 0, 0, 1, 1, 1, -1], split={"train": [0, 3]})


def test_summary_counts_each_kind_of_flip():
    flips = Flips.of(GRAPH, [(0, 2), (1, 4), (0, 4), (1, 2), (2, 3), (1, 6)])
    summary = summarise_flips(GRAPH, flips, GRAPH.labels)
    assert summary.kinds == {
        "add": {"within": 1, "between": 2, "unknown": 1},
        "remove": {"within": 1, "between": 1, "unknown": 0},
    }
    assert (summary.at_training_nodes, summary.nodes_touched, summary.most_at_one_node) == (3, 6, 3)
    assert summary.homophily == pytest.approx((4 / 6, 4 / 7))
    assert summary.degree_counts == {"0": (0, 0), "1": (1, 1), "2": (5, 11), "3–4": (1, 0)}


def test_path_is_the_homophily_after_each_flip_between_limits_that_are_reached():
    reached = []
    for pairs in combinations(combinations(range(6), 2), 2):
        path = summarise_flips(GRAPH, Flips.of(GRAPH, pairs), GRAPH.labels).homophily_path
        steps = [Flips.of(GRAPH, pairs[:count]).apply(GRAPH) for count in path.flips]
        expected = [homophily(step.pairs, GRAPH.labels) for step in steps]
        assert path.homophily == pytest.approx(expected, abs=1e-6)
        reached.append(path.homophily[-1])
    assert (min(reached), max(reached)) == (path.lowest[-1], path.highest[-1])


def test_no_labelled_edge_gives_no_homophily():
    summary = summarise_flips(GRAPH, Flips.of(GRAPH, []), np.full(7, -1))
    assert (summary.homophily, summary.homophily_path) == ((None, None), None)
