from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from graphward.graph.arrays import from_arrays
from graphward.graph.flips import Flips

PAIRS = st.lists(st.tuples(st.integers(0, 7), st.integers(0, 7)), max_size=20)


def simple(pairs):
    return {(min(pair), max(pair)) for pair in pairs if pair[0] != pair[1]}


@settings(derandomize=True, database=None, deadline=None, max_examples=50)
@given(PAIRS, PAIRS)
def test_views_and_flips_agree_with_sets(edges, flipped):
    graph = from_arrays(edges, None, [0, 1] * 4)
    assert list(map(tuple, graph.pairs.tolist())) == sorted(simple(edges))
    flips = Flips.of(graph, sorted(simple(flipped)))
    after = flips.apply(graph)
    assert set(map(tuple, after.pairs.tolist())) == simple(edges) ^ simple(flipped)
    assert flips.added.tolist() == [pair not in simple(edges) for pair in sorted(simple(flipped))]
    np.testing.assert_array_equal(after.degrees - graph.degrees, flips.degree_changes(8))


def test_training_view_hides_other_labels_and_classes():
    graph = from_arrays([], None, list("abcc"), split={"train": [0, 2], "test": [1, 3]})
    view = graph.training_view()
    assert (view.labels.tolist(), view.classes, view.split) == ([0, -1, 1, -1], ("a", "c"), None)


def test_fingerprint_follows_content_not_name():
    graph = from_arrays([[0, 1]], np.ones((3, 2)), [0, 1, 1])
    assert replace(graph, name="other").fingerprint == graph.fingerprint
    assert replace(graph, edges=np.array([[0, 2]])).fingerprint != graph.fingerprint
    assert graph.with_labels_of(np.array([0])).fingerprint != graph.fingerprint
    with pytest.raises(ValueError, match="read-only"):
        graph.labels[0] = 1
