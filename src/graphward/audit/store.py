"""Finished cells on disk, one file each."""

from __future__ import annotations

import io
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from graphward.audit.cell import Record
from graphward.errors import InputError
from graphward.files.output import write_atomically


class Store:
    """A cache: a cell that is missing or damaged is simply run again."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def load(self, key: str) -> Record | None:
        try:
            with self._path(key).open("rb") as file, np.load(file, allow_pickle=False) as arrays:
                return dict(arrays)
        except (OSError, ValueError, EOFError, zipfile.BadZipFile):
            return None

    def save(self, key: str, record: Record) -> None:
        content = io.BytesIO()
        arrays: dict[str, Any] = dict(record)
        np.savez(content, **arrays)
        try:
            write_atomically(self._path(key), content.getvalue())
        except OSError as error:
            raise InputError(f"Cannot write to {self._folder}: {error.strerror}.") from error

    def _path(self, key: str) -> Path:
        return self._folder / f"{key}.npz"
