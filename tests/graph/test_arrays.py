import numpy as np
import pytest
import scipy.sparse as sp

from graphward.errors import InputError
from graphward.graph.arrays import from_arrays


@pytest.mark.parametrize(
    ("labels", "codes", "classes"),
    [
        ([10, 2, -1], [1, 0, -1], ("2", "10")),
        (np.array([10.0, 2.0, np.nan]), [1, 0, -1], ("2", "10")),
        (["10.0", "2", "NA"], [1, 0, -1], ("2", "10")),
        (["c10", "C2", None], [1, 0, -1], ("C2", "c10")),
        (["NA", "EU", " "], [1, 0, -1], ("EU", "NA")),
        (np.array([[0, 1], [1, 0], [0, 0]]), [1, 0, -1], ("0", "1")),
        (np.array([[3], [3], [1]]), [1, 1, 0], ("1", "3")),
    ],
)
def test_labels(labels, codes, classes):
    graph = from_arrays([], None, labels)
    assert (graph.labels.tolist(), graph.classes) == (codes, classes)


@pytest.mark.parametrize("density", [0.05, 0.6])
def test_features_are_stored_by_content_not_form(density):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(20, 10)) * (rng.random((20, 10)) < density)
    x[0, 0] = np.nan
    forms = [
        x,
        np.asfortranarray(x),
        x.tolist(),
        sp.coo_matrix(x),
        sp.csc_array(x),
        sp.lil_array(x),
    ]
    graphs = [from_arrays([], form, [0, 1] * 10) for form in forms]
    assert len({graph.fingerprint for graph in graphs}) == 1
    assert isinstance(graphs[0].features, sp.csr_array if density < 0.2 else np.ndarray)
    assert graphs[0].features.dtype == np.float32
    assert graphs[0].features[0, 0] == pytest.approx(x[1:, 0].mean())


@pytest.mark.parametrize("x", [np.ones((9, 2), "f"), sp.eye_array(9, dtype="f", format="csr")])
def test_callers_arrays_stay_their_own(x):
    edges, labels, weights = np.array([[0, 1]]), np.arange(9), np.array([2.0])
    graph = from_arrays(edges, x, labels, weights=weights)
    for array in (edges, labels, weights, x.data if sp.issparse(x) else x):
        array[...] = 0
    assert (graph.edges.sum(), graph.labels.sum(), graph.weights.sum()) == (1, 36, 2)
    assert graph.features[0, 0] == 1


def test_irregular_input_is_kept_and_noted():
    edges = [[0, 1], [1, 0], [0, 1], [1, 2], [3, 3]]
    graph = from_arrays(edges, None, ["a", "a", "A", -1], weights=[1, 1, 2, None, 1])
    assert (graph.edges.tolist(), graph.weights.tolist()) == (edges, [1, 1, 2, 1, 1])
    for phrase in (
        "1 one-way edge, 1 duplicate edge, 1 self-loop",
        "has 2 edges",
        "1 isolated node",
        "1 node with an unknown label",
        "only one labelled node: 'A'",
        "look alike",
        "1 missing edge weight",
        "1 edge with a weight",
        "no node features",
    ):
        assert sum(phrase in note for note in graph.notes) == 1, phrase


def test_both_directions_need_no_note():
    graph = from_arrays([[0, 1, 2, 3], [1, 0, 3, 2]], np.ones(4), [0, 0, 1, 1], weights=[1] * 4)
    assert (graph.notes, graph.weights, graph.pairs.tolist()) == ((), None, [[0, 1], [2, 3]])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"edges": [[0, 3]]}, "numbered 0 to 2"),
        ({"edges": [[0, -1]]}, "numbered 0 to 2"),
        ({"edges": [[0, 0.5]]}, "numbered 0 to 2"),
        ({"edges": np.eye(3)}, "E×2"),
        ({"edges": [["a", "b"]]}, "real numbers"),
        ({"features": np.ones((2, 2))}, "3 labels"),
        ({"features": [[1], [1, 2], [3]]}, "rectangular"),
        ({"features": [0, 1e39, 0]}, "node '1' is infinite"),
        ({"labels": []}, "no nodes"),
        ({"labels": np.ones((3, 2))}, "one label"),
        ({"ids": [1, "1", 2]}, "Two nodes have the id '1'"),
        ({"ids": ["a", "", "b"]}, "empty id"),
        ({"weights": [1, 2]}, "2 weights"),
        ({"weights": [np.inf]}, "infinite weight"),
        ({"split": {"train": [3]}}, "positions from 0 to 2"),
        ({"split": {"train": [0], "test": [0]}}, "both 'train' and 'test'"),
    ],
)
def test_bad_arrays(change, message):
    with pytest.raises(InputError, match=message):
        from_arrays(**{"edges": [[0, 1]], "features": None, "labels": [0, 1, 1]} | change)
