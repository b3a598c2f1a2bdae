"""The one runner of cells."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import TypeAlias, TypeVar

from graphward.audit.cell import Cell, Record, cell_key
from graphward.audit.store import Store
from graphward.poison.problem import Progress, no_progress

Name = TypeVar("Name", bound=Hashable)

# Opens a progress bar with a title, for as long as the block lasts.
Bars: TypeAlias = Callable[[str], AbstractContextManager[Progress]]


@contextmanager
def no_bars(title: str) -> Iterator[Progress]:
    yield no_progress


@dataclass(frozen=True)
class Runner:
    """Runs each distinct cell once, and stores it at once, so an interrupted run resumes."""

    store: Store | None = None
    bars: Bars = no_bars

    def run(self, title: str, cells: Mapping[Name, Cell]) -> dict[Name, Record]:
        keys = {name: cell_key(cell) for name, cell in cells.items()}
        distinct = {keys[name]: cell for name, cell in cells.items()}
        records: dict[str, Record] = {}
        with self.bars(title) as progress:
            for key, cell in distinct.items():
                progress(len(records), len(distinct))
                records[key] = self._finish(key, cell)
            progress(len(records), len(distinct))
        return {name: records[key] for name, key in keys.items()}

    def _finish(self, key: str, cell: Cell) -> Record:
        if self.store and (stored := self.store.load(key)) is not None:
            return stored
        with self.bars(cell.title) as progress:
            record = cell.run(progress)
        if self.store:
            self.store.save(key, record)
        return record
