"""The progress bar, which shows on standard error if that is a terminal."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from rich.console import Console
from rich.progress import Progress as Bar

from restpoint.core.cores import Progress


@contextmanager
def progress_bar(label: str, wanted: bool = True) -> Iterator[Progress]:
    """A bar that pulses until it is first told the share done."""
    console = Console(stderr=True)
    shown = wanted and console.is_terminal and not console.is_jupyter
    bar = Bar(console=console, transient=True, redirect_stdout=False, refresh_per_second=5)
    task = bar.add_task(label, total=None)
    with bar if shown else nullcontext():
        yield lambda done: bar.update(task, completed=done, total=1.0)
