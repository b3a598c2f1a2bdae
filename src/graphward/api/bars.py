"""Progress bars on standard error."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from rich import progress as rich
from rich.console import Console

from graphward.audit.runner import Bars, no_bars
from graphward.poison.problem import Progress


@contextmanager
def progress_bars(shown: bool) -> Iterator[Bars]:
    """Bars that vanish when done. A log file gets none."""
    console = Console(stderr=True)
    if not (shown and (console.is_terminal or console.is_jupyter)):
        yield no_bars
        return
    display = rich.Progress(
        rich.TextColumn("{task.description}", markup=False),
        rich.BarColumn(),
        rich.TaskProgressColumn(),
        rich.TimeElapsedColumn(),
        console=console,
        transient=True,
        refresh_per_second=5,
    )

    @contextmanager
    def bar(title: str) -> Iterator[Progress]:
        task = display.add_task(title, total=None)
        try:
            yield lambda done, total: display.update(task, completed=done, total=total)
        finally:
            display.remove_task(task)

    with display:
        yield bar
