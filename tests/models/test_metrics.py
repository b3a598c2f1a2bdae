import numpy as np
import pytest
from sklearn import metrics

from graphward import InputError
from graphward.models.metrics import METRICS


@pytest.mark.filterwarnings("ignore:y_pred contains classes not in y_true")
@pytest.mark.parametrize("present", [[0, 1, 2, 3], [0, 2]], ids=["all classes", "some classes"])
@pytest.mark.parametrize(
    ("name", "oracle"),
    [
        ("accuracy", metrics.accuracy_score),
        ("balanced-accuracy", metrics.balanced_accuracy_score),
        ("macro-f1", lambda *given: metrics.f1_score(*given, average="macro")),
    ],
)
def test_scores_equal_scikit_learns(name, oracle, present):
    rng = np.random.default_rng(0)
    labels, probabilities = rng.choice(present, 90), rng.dirichlet([1, 2, 1, 0.001], 90)
    expected = 100 * oracle(labels, probabilities.argmax(1))
    assert METRICS[name](labels, probabilities) == pytest.approx(expected)


@pytest.mark.parametrize("classes", [2, 4])
def test_roc_auc_equals_scikit_learns(classes):
    rng = np.random.default_rng(0)
    labels, probabilities = rng.integers(classes, size=90), rng.dirichlet(np.ones(classes), 90)
    scores = probabilities[:, 1] if classes == 2 else probabilities
    expected = 100 * metrics.roc_auc_score(labels, scores, multi_class="ovr")
    assert METRICS["roc-auc"](labels, probabilities) == pytest.approx(expected)


def test_roc_auc_of_one_class_is_refused_rather_than_nan():
    with pytest.raises(InputError, match="two classes"):
        METRICS["roc-auc"](np.zeros(3, dtype=int), np.full((3, 2), 0.5))
