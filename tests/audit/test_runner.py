from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import pytest

from graphward import InputError
from graphward.audit.cell import cell_key
from graphward.audit.runner import Runner
from graphward.audit.store import Store


@dataclass
class Square:
    number: int
    log: list
    interrupt: bool = False
    title = "square"

    @property
    def identity(self):
        return {"number": self.number}

    def run(self, progress):
        if self.interrupt:
            raise KeyboardInterrupt
        self.log.append(self.number)
        return {"square": np.full(50, self.number**2)}


def squares(runner, numbers, log, interrupt_at=None):
    cells = {place: Square(n, log, n == interrupt_at) for place, n in enumerate(numbers)}
    return [int(record["square"][0]) for record in runner.run("Squaring", cells).values()]


def test_equal_cells_run_once_and_progress_reaches_the_end():
    log, steps = [], []

    @contextmanager
    def bars(title):
        yield lambda done, total: steps.append((done, total))

    assert squares(Runner(bars=bars), [2, 3, 2], log) == [4, 9, 4]
    assert log == [2, 3]
    assert steps == [(0, 2), (1, 2), (2, 2)]


def test_an_interrupted_run_resumes_without_repeating_a_cell(tmp_path):
    log = []
    with pytest.raises(KeyboardInterrupt):
        squares(Runner(Store(tmp_path)), [1, 2, 3, 4], log, interrupt_at=3)
    assert squares(Runner(Store(tmp_path)), [1, 2, 3, 4], log) == [1, 4, 9, 16]
    assert log == [1, 2, 3, 4]


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        lambda data: b"not an archive",
        lambda data: data[:300] + b"\xff" + data[301:],
    ],
    ids=["empty", "cut short", "replaced", "one byte"],
)
def test_a_damaged_cell_runs_again_and_is_mended(tmp_path, damage):
    log, runner = [], Runner(Store(tmp_path))
    squares(runner, [2, 3], log)
    (file,) = tmp_path.glob(f"{cell_key(Square(3, log))}.*")
    file.write_bytes(damage(file.read_bytes()))
    assert squares(runner, [2, 3], log) == squares(runner, [2, 3], log) == [4, 9]
    assert log == [2, 3, 3]


def test_the_store_never_unpickles(tmp_path):
    np.savez(tmp_path / "key.npz", value=np.array([{}], dtype=object))
    assert Store(tmp_path).load("key") is None


def test_a_store_that_cannot_be_written_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="Cannot write to"):
        squares(Runner(Store(tmp_path / "file" / "cells")), [2], [])
