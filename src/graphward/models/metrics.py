"""Scores of class probabilities against true labels, in points from 0 to 100."""

from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import TypeAlias

import numpy as np

from graphward.errors import InputError
from graphward.graph.graph import Floats, Ints

Metric: TypeAlias = Callable[[Ints, Floats], float]


def accuracy(labels: Ints, probabilities: Floats) -> float:
    return 100 * float(np.mean(probabilities.argmax(1) == labels))


def balanced_accuracy(labels: Ints, probabilities: Floats) -> float:
    """Mean recall over the classes that occur."""
    right, actual, _ = _class_counts(labels, probabilities)
    return 100 * float(np.mean(right[actual > 0] / actual[actual > 0]))


def macro_f1(labels: Ints, probabilities: Floats) -> float:
    """Mean F1 over the classes that occur or are predicted."""
    right, actual, predicted = _class_counts(labels, probabilities)
    total = actual + predicted
    return 100 * float(np.mean(2 * right[total > 0] / total[total > 0]))


def roc_auc(labels: Ints, probabilities: Floats) -> float:
    """Mean one-against-the-rest area under the ROC curve, over the classes that occur."""
    from sklearn.metrics import roc_auc_score  # Slow to import, and rarely needed.

    present = np.unique(labels)
    if len(present) < 2:
        raise InputError("roc-auc needs two classes among the validation nodes and the test nodes.")
    return 100 * float(np.mean([roc_auc_score(labels == c, probabilities[:, c]) for c in present]))


METRICS: Mapping[str, Metric] = MappingProxyType(
    {
        "accuracy": accuracy,
        "balanced-accuracy": balanced_accuracy,
        "macro-f1": macro_f1,
        "roc-auc": roc_auc,
    }
)


def _class_counts(labels: Ints, probabilities: Floats) -> tuple[Ints, ...]:
    """Per class: how many are right, how many there are, and how many are predicted."""
    predicted = probabilities.argmax(1)
    groups = labels[predicted == labels], labels, predicted
    return tuple(np.bincount(group, minlength=probabilities.shape[1]) for group in groups)
