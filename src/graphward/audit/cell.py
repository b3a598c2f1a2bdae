"""The unit of work of every audit."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, Protocol, TypeAlias

from numpy.typing import NDArray

from graphward.poison.problem import Progress

Record: TypeAlias = Mapping[str, NDArray[Any]]


class Cell(Protocol):
    """A picklable piece of work that holds all its inputs, so it can run in any process."""

    @property
    def title(self) -> str:
        """For progress bars."""

    @property
    def identity(self) -> Mapping[str, object]:
        """Input hashes and settings, as JSON: everything that the result depends on."""

    def run(self, progress: Progress) -> Record:
        """Named arrays of numbers."""


def cell_key(cell: Cell) -> str:
    described = [type(cell).__name__, cell.identity, _code_hash()]
    return hashlib.sha256(json.dumps(described, sort_keys=True).encode()).hexdigest()


@cache
def _code_hash() -> str:
    """Installs from git share a version number, so the source itself is hashed."""
    digest = hashlib.sha256(f"{version('graphward')} {version('torch')}".encode())
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()
