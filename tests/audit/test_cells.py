import pickle
from dataclasses import replace

import numpy as np
import pytest

from graphward import Flips, Problem, Training
from graphward.audit.cell import cell_key
from graphward.audit.poisoning.cells import AttackCell, VictimCell
from graphward.models.training import built_in_model
from graphward.poison.methods import METHODS
from graphward.poison.problem import no_progress


@pytest.fixture
def victim(small_graph):
    model = built_in_model("gat", training=Training(epochs=5))
    return VictimCell(model, small_graph, Flips.of(small_graph, small_graph.pairs[:3]), 0)


def attack_cell(graph, name="implicit", budget=5, **settings):
    return AttackCell(name, METHODS[name], Problem(graph=graph, budget=budget, **settings))


def test_a_pickled_cell_gives_the_same_result(small_graph, victim):
    for cell, field in (victim, "last"), (attack_cell(small_graph), "pairs"):
        copy = pickle.loads(pickle.dumps(cell))
        np.testing.assert_array_equal(copy.run(no_progress)[field], cell.run(no_progress)[field])
        assert cell_key(copy) == cell_key(cell)


def test_every_input_of_a_cell_is_in_its_key(small_graph, victim):
    graphs = [
        replace(small_graph, edges=small_graph.edges[1:]),
        replace(small_graph, features=2 * small_graph.features),
        replace(small_graph, labels=(small_graph.labels + 1) % 3),
        replace(small_graph, split=replace(small_graph.split, train=small_graph.train_nodes[1:])),
    ]
    cells = [
        *(replace(victim, graph=graph) for graph in [small_graph, *graphs]),
        replace(victim, seed=1),
        replace(victim, flips=Flips.of(small_graph, small_graph.pairs[1:4])),
        replace(victim, model=built_in_model("gat", training=Training(epochs=6))),
        replace(victim, model=built_in_model("gcn", training=Training(epochs=5))),
        *(attack_cell(graph) for graph in [small_graph, *graphs]),
        attack_cell(small_graph, "dice"),
        attack_cell(small_graph, budget=6),
        attack_cell(small_graph, seed=1),
        attack_cell(small_graph, max_homophily_drop=0.01),
    ]
    assert len(set(map(cell_key, cells))) == len(cells)


def test_a_model_gets_the_poisoned_graph_without_test_labels(small_graph, victim):
    seen = []

    class Spy:
        early_stopped = None

        def fit(self, graphs, seed):
            seen.extend(graphs)
            return self

        def predict(self, graph):
            seen.append(graph)
            return np.zeros((200, 3))

    replace(victim, model=Spy()).run(no_progress)
    assert len(seen) == 2
    for graph in seen:
        np.testing.assert_array_equal(graph.pairs, small_graph.pairs[3:])
        assert (graph.labels[small_graph.test_nodes] == -1).all()
