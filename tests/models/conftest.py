import sys

import pytest

from graphward import Training
from graphward.models.devices import CPU
from graphward.models.user.resolve import resolve_model


@pytest.fixture
def resolve(small_graph, monkeypatch):
    """Gives the checked model and its warnings."""
    monkeypatch.setattr(sys, "path", sys.path.copy())
    return lambda given, epochs=20: resolve_model(given, small_graph, Training(epochs=epochs), CPU)
