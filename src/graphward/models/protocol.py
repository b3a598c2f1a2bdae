"""What every model meets: built-in victims, the user's own, and defences."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

from graphward.graph.graph import Floats, Graph


class Fitted(Protocol):
    """A trained model."""

    def predict(self, graph: Graph) -> Floats:
        """N×C class probabilities, for any graph with the features and classes it trained on."""

    @property
    def early_stopped(self) -> Fitted | None:
        """The same run at its best validation epoch, where it has one."""


@runtime_checkable
class Model(Protocol):
    """A recipe for training. It keeps no state, so it can be fitted any number of times."""

    @property
    def name(self) -> str:
        """What reports call it."""

    @property
    def fingerprint(self) -> str:
        """Text that changes whenever the recipe does. Stored results are keyed by it."""

    def fit(self, graphs: Sequence[Graph], seed: int) -> Fitted:
        """Train on the training nodes of each graph; validation nodes may choose the epoch."""
