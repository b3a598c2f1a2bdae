import pickle
import random
from dataclasses import replace

import numpy as np
import pytest
import torch

from graphward import InputError, Training, generate_graph
from graphward.models.devices import find_device
from graphward.models.metrics import METRICS, accuracy
from graphward.models.training import OPTIMIZERS, built_in_model, classification_loss


def model(name="gcn", epochs=30, **settings):
    return built_in_model(name, training=Training(epochs=epochs, **settings))


def with_split(graph, **parts):
    return replace(graph, split=replace(graph.split, **parts))


@pytest.mark.parametrize("name", ["gcn", "gat", "sage", "gin", "mlp"])
def test_every_victim_learns_and_repeats_with_its_seed(small_graph, name):
    first, again, other = (
        model(name).fit([small_graph], seed).predict(small_graph) for seed in (3, 3, 4)
    )
    assert accuracy(small_graph.labels, first) > 60
    np.testing.assert_allclose(first.sum(1), 1, rtol=1e-5)
    np.testing.assert_array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_every_optimizer_fits_the_training_nodes(small_graph, optimizer):
    fitted = model(optimizer=optimizer, learning_rate=0.1).fit([small_graph], 0)
    train = small_graph.train_nodes
    assert accuracy(small_graph.labels[train], fitted.predict(small_graph)[train]) > 80


@pytest.mark.parametrize("metric", ["accuracy", "roc-auc"])
def test_both_stopping_rules_equal_runs_that_end_there(small_graph, metric):
    settings, val = {"learning_rate": 0.2, "metric": metric}, small_graph.validation_nodes
    unvalidated = with_split(small_graph, val=np.arange(0))
    runs = [model(epochs=n, **settings).fit([unvalidated], 0) for n in range(1, 16)]
    predicted = [run.predict(small_graph) for run in runs]
    best = np.argmax([METRICS[metric](small_graph.labels[val], p[val]) for p in predicted])
    assert runs[-1].early_stopped is None

    fitted = model(epochs=15, **settings).fit([small_graph], 0)
    assert fitted.early_stopped.epoch == best + 1 < fitted.epoch == 15
    np.testing.assert_array_equal(fitted.predict(small_graph), predicted[-1])
    np.testing.assert_array_equal(fitted.early_stopped.predict(small_graph), predicted[best])


def test_global_random_state_is_left_alone(small_graph):
    def state():
        numpy_state = pickle.dumps(np.random.get_state())  # noqa: NPY002
        return random.getstate(), numpy_state, torch.get_rng_state().tolist()

    before = state()
    model(epochs=2).fit([small_graph], 5).predict(small_graph)
    assert state() == before


def test_it_fits_several_graphs_and_predicts_on_another(small_graph):
    def part(classes):
        nodes = np.flatnonzero(np.isin(small_graph.labels, classes))
        return with_split(small_graph, train=nodes, val=np.arange(0), test=np.arange(0))

    fitted = model().fit([part([0]), part([1, 2])], 0)
    assert accuracy(small_graph.labels, fitted.predict(small_graph)) > 80
    assert fitted.predict(generate_graph(50, num_features=60, num_classes=3)).shape == (50, 3)


def test_the_loss_hook_drives_training_even_under_no_grad(small_graph):
    contrary = replace(model(), loss=lambda network, batch: -classification_loss(network, batch))
    with torch.no_grad():
        predicted = contrary.fit([small_graph], 0).predict(small_graph)
    assert accuracy(small_graph.labels, predicted) < 35


def test_divergence_is_an_error_rather_than_a_score(small_graph):
    with pytest.raises(InputError, match="diverged"):
        model(learning_rate=1e30).fit([small_graph], 0)


@pytest.mark.parametrize(
    "setting",
    [
        {"optimizer": "newton"},
        {"metric": "luck"},
        {"epochs": 0},
        {"learning_rate": float("nan")},
        {"learning_rate": float("inf")},
        {"weight_decay": -1},
    ],
    ids=str,
)
def test_bad_settings_are_refused(setting):
    with pytest.raises(InputError):
        Training(**setting)


def test_a_missing_device_is_refused():
    with pytest.raises(InputError, match="it has cpu"):
        find_device("cuda:99")
