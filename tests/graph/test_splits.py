import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from graphward.errors import InputError
from graphward.graph.arrays import from_arrays
from graphward.graph.splits import random_split, read_split, split_from_ids, split_json

GRAPH = from_arrays([], None, [0, 1, 0, -1], ids=["007", "7", "é", "NA"])


def parts(split):
    return [split.train.tolist(), split.val.tolist(), split.test.tolist()]


@pytest.mark.parametrize(
    ("labelled", "sizes"), [(1000, [100, 100, 800]), (100, [60, 20, 20]), (200, [100, 40, 60])]
)
def test_shares(labelled, sizes):
    graph = from_arrays([], None, [0, 1] * (labelled // 2) + [-1] * (1000 - labelled))
    split = random_split(graph, 0)
    assert list(map(len, parts(split))) == sizes
    assert graph.labels[split.train].mean() == 0.5
    assert parts(random_split(graph, 0)) == parts(split) != parts(random_split(graph, 1))


@settings(derandomize=True, database=None, deadline=None, max_examples=50)
@given(st.lists(st.integers(-1, 4), max_size=60))
def test_random_split_partitions_the_labelled_nodes(labels):
    graph = from_arrays([], None, [0, *labels])
    split = random_split(graph, 0)
    nodes = np.sort(np.concatenate([split.train, split.val, split.test]))
    np.testing.assert_array_equal(nodes, np.flatnonzero(graph.labels >= 0))
    assert set(graph.labels[split.train]) == set(range(len(graph.classes)))


def test_no_labels_is_an_error():
    with pytest.raises(InputError, match="No node has a label"):
        random_split(from_arrays([], None, [-1, -1]), 0)


def test_round_trip_keeps_the_users_ids(tmp_path):
    split = split_from_ids(
        {"train": [7.0, "007"], "Validation": ["e\u0301"], "test": ["NA"]}, GRAPH
    )
    text = split_json(replace(GRAPH, split=split))
    assert json.loads(text) == {"train": ["007", 7], "val": ["é"], "test": ["NA"]}
    (tmp_path / "s.json").write_text(text, encoding="utf-8-sig")
    assert parts(read_split(tmp_path / "s.json", GRAPH)) == [[0, 1], [2], [3]]


def test_only_train_is_needed():
    assert parts(split_from_ids({"train": np.array([7])}, GRAPH)) == [[1], [], []]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"train": [8]}', "'8', which is not a node"),
        ('{"train": ["NA"]}', "'NA' has no label"),
        ('{"train": [7], "test": ["7"]}', "both 'train' and 'test'"),
        ('{"train": [7], "tset": []}', "'tset'"),
        ('{"train": [7], "train": []}', "twice"),
        ('{"train": "7"}', "list of node ids"),
        ('{"test": [7]}', "no nodes under 'train'"),
        ("[7]", "JSON object"),
        ('{"train": [7,', "not valid JSON"),
    ],
)
def test_bad_split_files(tmp_path, text, message):
    (tmp_path / "s.json").write_text(text)
    with pytest.raises(InputError, match=rf"s\.json.*{message}"):
        read_split(tmp_path / "s.json", GRAPH)
