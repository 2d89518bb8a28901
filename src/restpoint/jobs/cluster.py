"""Does a job's chunks on the workers of a Dask scheduler. They need no folder in common."""

import multiprocessing
import pickle
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from importlib.metadata import version
from itertools import chain
from multiprocessing.pool import ThreadPool
from queue import Empty, SimpleQueue
from typing import Any

from restpoint.core.errors import InputError
from restpoint.engine.cuda import check_gpu, on_gpu
from restpoint.engine.orders import Arrays, Job
from restpoint.engine.threads import Finished, do_chunk
from restpoint.jobs.parcel import Parcel, opened, packed

_CONNECT_SECONDS = 10
_WAIT_SECONDS = 0.5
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
    """The scheduler gives a lost worker's chunks to another, and waits if there is none.

    A card's task is many chunks, so that the card stays full. It sends each back as it ends.
    """
    from distributed import Queue

    share = len(chunks) // max(len(client.nthreads()), 1)
    step = max(1, min(_GPU_RUNS // len(chunks[0]), share)) if on_card else 1
    tasks = deque(chunks[first : first + step] for first in range(0, len(chunks), step))
    left, running, ended = {*chunks}, set[Any](), SimpleQueue[Any]()
    mail = Queue(client=client) if on_card else None
    with packed(job) as parcel:
        try:
            while tasks or running:
                # Few at a time, so that results never pile up on the workers.
                for _ in range(min(3 * threads_of(client) - len(running), len(tasks))):
                    arguments = parcel, tasks.popleft(), mail and mail.name, version("restpoint")
                    running.add(future := client.submit(_work, *arguments, pure=False))
                    future.add_done_callback(ended.put)
                done = _next_ended(ended)
                running.difference_update(done)
                letters = mail.get(batch=True) if mail else []
                # What has finished is handed on before any failure is raised.
                results = (
                    own.result() for own in sorted(done, key=lambda own: own.status != "finished")
                )
                for chunk, arrays in chain(
                    map(pickle.loads, letters), chain.from_iterable(results)
                ):
                    if chunk in left:  # a task that is done again sends its chunks again
                        left.remove(chunk)
                        yield chunk, arrays
        finally:
            with suppress(Exception):  # a scheduler that is lost has nothing to cancel
                if client.status == "running":
                    client.cancel([*running])
                    if mail:
                        mail.close()


def _next_ended(ended: SimpleQueue[Any]) -> list[Any]:
    """The tasks that have ended; none after a short wait."""
    with suppress(Empty):
        return [ended.get(timeout=_WAIT_SECONDS), *(ended.get() for _ in range(ended.qsize()))]
    return []


@contextmanager
def explaining_losses(client: Any, is_saved: bool) -> Iterator[None]:
    """Turns the loss of workers or of the scheduler into an error that says how to go on."""
    if client is None:
        yield
        return
    from distributed import KilledWorker
    from distributed.comm import CommClosedError

    fix = (
        "The finished chunks are kept: run the same command again to resume."
        if is_saved
        else "Run it again with --out, which keeps finished chunks and resumes from them."
    )
    try:
        yield
    except KilledWorker as error:
        problem = "lost several workers on one chunk, as when they run out of memory."
        raise InputError("scheduler", f"{problem} {fix}") from error
    except Exception as error:
        if client.status == "running" and not isinstance(
            error, CancelledError | ConnectionError | CommClosedError
        ):
            raise
        raise InputError("scheduler", f"was lost, or cancelled the job. {fix}") from error


def _work(
    parcel: Parcel, chunks: Sequence[range], mailbox: str | None, wanted: str
) -> list[tuple[range, Arrays]]:
    """With a `mailbox`, it plays on a card and sends each chunk to the queue of that name."""
    from distributed import Queue, get_client, get_worker

    if (own := version("restpoint")) != wanted:
        raise InputError(
            "scheduler", f"has a worker with restpoint {own}. Install {wanted} on all."
        )
    task = (worker := get_worker()).state.tasks[worker.get_current_task()]

    def stop_if_cancelled(runs: float) -> None:
        """Dask cannot stop a thread, and only marks its task."""
        if task.state == "cancelled":
            raise CancelledError

    with opened(parcel) as job:
        if not mailbox:
            return [(chunk, do_chunk(job, chunk, stop_if_cancelled)) for chunk in chunks]
        check_gpu()
        mail = Queue(mailbox, get_client())
        try:
            for finished in on_gpu(job, chunks, stop_if_cancelled):
                mail.put(pickle.dumps(finished))
        finally:
            mail.close()
    return []
