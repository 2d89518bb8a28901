"""Does a job's chunks on threads, in blocks short enough to answer Ctrl-C."""

import threading
import time
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, ThreadPoolExecutor, wait
from itertools import islice

from restpoint.engine.orders import Arrays, Job, Order, joined

Finished = Generator[tuple[range, Arrays]]  # chunks, in the order in which they end

_BLOCK_SECONDS = 0.05


def on_threads(
    job: Job, chunks: Sequence[range], workers: int, tell: Callable[[float], None]
) -> Finished:
    """`tell` hears how many runs' worth of the unfinished chunks has been played."""
    stop, waiting, reached = threading.Event(), iter(chunks), dict[range, float]()

    def work(chunk: range) -> tuple[range, Arrays]:
        def between_blocks(runs: float) -> None:
            reached[chunk] = reached.get(chunk, 0.0) + runs
            if stop.is_set():
                raise CancelledError

        return chunk, do_chunk(job, chunk, between_blocks)

    pending: set[Future[tuple[range, Arrays]]] = set()
    with ThreadPoolExecutor(workers) as pool:
        try:
            while pending := pending | {
                pool.submit(work, chunk) for chunk in islice(waiting, 2 * workers - len(pending))
            }:
                done, pending = wait(pending, timeout=0.1, return_when=FIRST_COMPLETED)
                for future in sorted(done, key=lambda task: task.exception() is not None):
                    reached.pop(future.result()[0], None)
                    yield future.result()
                tell(sum([*reached.values()]))
        finally:
            stop.set()
            pool.shutdown(cancel_futures=True)


def do_chunk(
    job: Job, chunk: range, between_blocks: Callable[[float], None] = lambda runs: None
) -> Arrays:
    orders = job.orders(chunk)
    return job.digest(
        chunk,
        (
            joined(play_batch(batch, between_blocks) for batch in order.batches())
            for order in orders
        ),
    )


def play_batch(order: Order, between_blocks: Callable[[float], None]) -> Arrays:
    matchup, snapshots, periods = order.matchup, order.blank_snapshots(), int(order.times[-1])
    runs, histories = matchup.new_batch(order.seed, order.indexes)
    fields = [
        (runs[owner][name], snapshots[f"{owner}_{name}"]) for owner, name in matchup.snapshot_fields
    ]
    matchup.advance(runs, histories, 0, 0)
    if order.prepare:
        order.prepare(runs, order.indexes)
    period, block, status = 0, 1, runs["world"]["status"]
    for snapshot, target in enumerate(order.times.tolist()):
        while period < target and not status.all():
            began, length = time.perf_counter(), min(target - period, block)
            matchup.advance(runs, histories, period, period + length)
            seconds, period = time.perf_counter() - began + 1e-7, period + length
            block = max(1, min(8 * block, int(length * _BLOCK_SECONDS / seconds)))
            between_blocks(len(runs) * length / periods)
        for field, record in fields:
            record[:, snapshot] = field
    between_blocks(len(runs) * (1 - period / periods))
    return order.results(runs, histories, snapshots)
