"""Objects with their own fit and predict."""

import numpy as np
import pytest
import torch
from sklearn.linear_model import LogisticRegression

from graphward import InputError


class Smoothed:
    def fit(self, features, adj, labels, idx_train):
        self.model = LogisticRegression().fit((adj @ features)[idx_train], labels[idx_train])

    def predict(self, features, adj):
        return self.model.predict_proba(adj @ features)


def answering(answer):
    class Constant:
        def fit(self, data):
            pass

        def predict(self):
            return answer() if callable(answer) else answer

    return Constant


@pytest.mark.parametrize("given", [Smoothed, Smoothed(), lambda features, classes: Smoothed()])
def test_arguments_are_supplied_by_name(resolve, small_graph, given):
    x, train = (small_graph.adjacency @ small_graph.features).toarray(), small_graph.train_nodes
    expected = LogisticRegression().fit(x[train], small_graph.labels[train]).predict_proba(x)
    fitted = resolve(given)[0].fit([small_graph], 0)
    np.testing.assert_allclose(fitted.predict(small_graph), expected, atol=1e-4)
    assert fitted.early_stopped is None
    assert not hasattr(given, "model")


def test_classes_and_logits_become_probabilities(resolve, small_graph):
    labels = small_graph.labels
    for answer in labels, labels.tolist(), 5 * torch.eye(3)[labels.tolist()] - 9:
        predicted = resolve(answering(answer))[0].fit([small_graph], 0).predict(small_graph)
        np.testing.assert_array_equal(predicted.argmax(1), labels)
        np.testing.assert_allclose(predicted.sum(1), 1, rtol=1e-5)


@pytest.mark.parametrize(
    "answer", [None, np.zeros(5), np.full(200, 3), np.full((200, 3), np.nan), [["a"] * 3] * 200]
)
def test_an_unusable_answer_is_refused(resolve, small_graph, answer):
    with pytest.raises(InputError, match="200 class numbers from 0 to 2"):
        resolve(answering(answer))[0].fit([small_graph], 0).predict(small_graph)


def test_global_generators_follow_the_seed(resolve, small_graph):
    model, _ = resolve(answering(lambda: np.random.rand(200, 3)))  # noqa: NPY002
    first, again, other = (model.fit([small_graph], s).predict(small_graph) for s in (1, 1, 2))
    np.testing.assert_array_equal(first, again)
    assert not np.array_equal(first, other)


def test_unknown_parameters_of_both_methods_are_named(resolve):
    class Unusual:
        def fit(self, loader, patience=3):
            pass

        def predict(self, sample):
            pass

    with pytest.raises(InputError, match=r"(?s)fit needs loader\..*predict needs sample\."):
        resolve(Unusual)


def test_a_built_module_may_already_be_trained(resolve):
    class SelfTraining(Smoothed, torch.nn.Module):
        pass

    assert "already trained" in resolve(SelfTraining())[1][0]
    assert resolve(SelfTraining)[1] == []


def test_a_live_objects_results_are_never_reused(resolve):
    estimator = Smoothed()
    assert resolve(estimator)[0].fingerprint != resolve(estimator)[0].fingerprint
