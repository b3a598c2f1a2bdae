import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data_dir() -> Path:
    """The folder of public data sets. Tests that need it are skipped without it."""
    if not os.environ.get("GRAPHWARD_DATA"):
        pytest.skip("GRAPHWARD_DATA is not set")
    return Path(os.environ["GRAPHWARD_DATA"])
