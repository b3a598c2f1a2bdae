"""What a greedy attack maximises, from the unlabelled nodes' logits and one-hot pseudo-labels."""

from collections.abc import Callable
from typing import TypeAlias

from torch import Tensor

FLAT = 1000

Objective: TypeAlias = Callable[[Tensor, Tensor], Tensor]


# Classes run down the columns here, where PyTorch's softmax is far faster.
def cross_entropy(logits: Tensor, labels: Tensor) -> Tensor:
    return -(logits.T.log_softmax(0) * labels.T).sum() / len(labels)


def lost_probability(logits: Tensor, labels: Tensor) -> Tensor:
    """GraD's loss. Unlike cross-entropy, it spends nothing on nodes that are already wrong."""
    return -(logits.T.softmax(0) * labels.T).sum() / len(labels)


def flattened_cross_entropy(logits: Tensor, labels: Tensor) -> Tensor:
    """AtkSE's loss: so high a temperature weighs all nodes alike.

    It is scaled back up, so that an ε binds it as hard as it does the other losses.
    """
    return FLAT * cross_entropy(logits / FLAT, labels)
