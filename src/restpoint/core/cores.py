"""The processors that this process may use, and work shared among them."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

Progress = Callable[[float], None]  # is told the share of the work that is done


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def on_cores[T, R](
    work: Callable[[T], R], parts: Sequence[T], workers: int | None, progress: Progress
) -> list[R]:
    """The results come in order. On Ctrl-C it does not wait for the parts in hand."""
    pool, found = ThreadPoolExecutor(workers or available_cores()), []
    try:
        for result in pool.map(work, parts):
            found.append(result)
            progress(len(found) / len(parts))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    return found
