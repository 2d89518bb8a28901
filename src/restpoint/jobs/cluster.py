"""Does a job's chunks on the workers of a Dask scheduler. They need no folder in common."""

import multiprocessing
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from importlib.metadata import version
from itertools import islice
from multiprocessing.pool import ThreadPool
from typing import Any

from restpoint.core.errors import InputError
from restpoint.engine.cuda import check_gpu, on_gpu
from restpoint.engine.orders import Arrays, Job
from restpoint.engine.threads import Finished, do_chunk
from restpoint.jobs.parcel import Parcel, opened, packed

_CONNECT_SECONDS = 10
_GPU_RUNS = 100_000  # in one task, so that a card stays full


@contextmanager
def connected(scheduler: Any) -> Iterator[Any]:
    """A client of this address. A client that is given, or None, is passed on and left open."""
    if not isinstance(scheduler, str):
        yield scheduler
        return
    try:
        from distributed import Client
    except ImportError:
        raise InputError("scheduler", 'needs Dask: pip install "restpoint[cluster]".') from None
    options = {"timeout": _CONNECT_SECONDS, "set_as_default": False}
    try:
        # Dask's own limit leaves out the handshake, which never ends at a port that is not its own.
        with ThreadPool(1) as pool:
            client = pool.apply_async(Client, [scheduler], options).get(_CONNECT_SECONDS + 1)
    except OSError, ValueError, multiprocessing.TimeoutError:
        fix = "Give the address that `dask scheduler` printed, such as tcp://10.0.0.5:8786."
        raise InputError("scheduler", f"does not answer. {fix}", scheduler) from None
    with client:
        yield client


def threads_of(client: Any) -> int:
    """The cluster's threads, counted as at least 1 since workers may come later."""
    return max(int(sum(client.nthreads().values())), 1)


def on_cluster(client: Any, job: Job, chunks: Sequence[range], on_card: bool) -> Finished:
    """The scheduler gives a lost worker's chunks to another, and waits if there is none."""
    from distributed import as_completed

    share = len(chunks) // max(len(client.nthreads()), 1)
    step = max(1, min(_GPU_RUNS // len(chunks[0]), share)) if on_card else 1
    tasks = (chunks[first : first + step] for first in range(0, len(chunks), step))
    pending, running = as_completed(loop=client.loop), set[Any]()
    with packed(job) as parcel, ExitStack() as cleanup:
        cleanup.callback(lambda: client.cancel([*running]))
        while True:
            # Few at a time, so that results never pile up on the workers.
            room = 3 * threads_of(client) - len(running)
            for task in islice(tasks, max(room, 0)):
                future = client.submit(
                    _work, parcel, task, on_card, version("restpoint"), pure=False
                )
                running.add(future)
                pending.add(future)
            if not running:
                return
            for future in pending.next_batch():
                running.remove(future)
                yield from future.result()


def _work(
    parcel: Parcel, chunks: Sequence[range], on_card: bool, wanted: str
) -> list[tuple[range, Arrays]]:
    if (own := version("restpoint")) != wanted:
        raise InputError(
            "scheduler", f"has a worker with restpoint {own}. Install {wanted} on all."
        )
    with opened(parcel) as job:
        if on_card:
            check_gpu()
            return [*on_gpu(job, chunks, lambda runs: None)]
        return [(chunk, do_chunk(job, chunk)) for chunk in chunks]
