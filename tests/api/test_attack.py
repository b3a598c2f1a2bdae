import json

import numpy as np
import pytest

import graphward
from graphward.graph.flips_file import read_flips


def test_the_files_hold_the_result(small_graph, tmp_path, capsys):
    result = graphward.attack_graph(small_graph, out=tmp_path)
    written = json.loads((tmp_path / "result.json").read_text())
    flips = read_flips(tmp_path / "flips.csv", small_graph)
    np.testing.assert_array_equal(flips.pairs, result.flips.pairs)
    assert (result.poisoned.adjacency != small_graph.adjacency).nnz == 2 * written["flips"] > 0
    assert (written["allowed"], written["seconds"]) == (20, result.seconds)
    assert capsys.readouterr() == ("", "")


def test_the_written_split_replays_the_attack(tmp_path):
    graph = graphward.generate_graph(100, num_features=30)
    first = graphward.attack_graph(graph, seed=3, out=tmp_path)
    again = graphward.attack_graph(graph, seed=3, split=tmp_path / "flips-split.json")
    np.testing.assert_array_equal(again.flips.pairs, first.flips.pairs)


def test_a_few_labels_are_taken_for_the_training_set(small_graph):
    labels = np.where(np.arange(200) < 30, small_graph.labels, -1)
    graph = graphward.from_arrays(small_graph.edges, small_graph.features, labels)
    assert graphward.attack_graph(graph, method="dice").graph.train_nodes.tolist() == [*range(30)]


def test_a_users_file_is_never_overwritten(small_graph, tmp_path):
    (tmp_path / "flips.csv").write_text("mine")
    with pytest.raises(graphward.InputError, match="is not graphward's"):
        graphward.attack_graph(small_graph, out=tmp_path)
    assert (tmp_path / "flips.csv").read_text() == "mine"


@pytest.mark.parametrize("name", graphward.__all__)
def test_every_public_name_can_be_imported(name):
    assert getattr(graphward, name).__name__ == name
