"""Many seeded runs of one matchup, in chunks. Results depend on the seed alone."""

import math
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from restpoint.core.cores import available_cores
from restpoint.core.errors import InputError
from restpoint.engine.matchup import Matchup
from restpoint.engine.orders import Arrays, Order, Played, Prepare, joined, snapshot_times
from restpoint.engine.threads import Finished, on_threads

MAX_BYTES = 4 * 2**30  # for the runs in play, and again for their recorded paths

_CHUNK_PERIODS = 4_000_000  # enough work to hide Python's share of a chunk
_FEW_RUNS = 16  # share the cost of snapshots, if each worker gets many chunks


def check_fits(matchup: Matchup, runs: int, periods: int) -> None:
    """Refuse a job that is past the memory limit, before anything is allocated."""
    limit = f"the limit is {MAX_BYTES / 2**30:g} GiB"
    if matchup.bytes_per_run > MAX_BYTES:
        need = f"one run would need {matchup.bytes_per_run / 2**30:.3g} GiB for its windows"
        raise InputError("periods", f"{need}; {limit}. Use fewer, or shorter windows.", periods)
    times = len(snapshot_times(periods, matchup.arena.snapshots))
    if (size := runs * (matchup.policy_bytes + matchup.snapshot_type.itemsize * times)) > MAX_BYTES:
        need = f"their paths would need {size / 2**30:.3g} GiB"
        raise InputError("runs", f"{need}; {limit}. Use fewer.", runs)


def threads_for(matchup: Matchup, workers: int | None) -> int:
    return min(workers or available_cores(), MAX_BYTES // matchup.bytes_per_run)


@dataclass(frozen=True)
class Runs:
    """The job of playing one order, of which everything is kept."""

    order: Order

    @classmethod
    def of(cls, matchup: Matchup, runs: int, periods: int, seed: int) -> Runs:
        return cls(
            Order(matchup, range(runs), seed, snapshot_times(periods, matchup.arena.snapshots))
        )

    def chunk_size(self, workers: int) -> int:
        order, runs = self.order, len(self.order.indexes)
        size = min(math.ceil(runs / workers), order.batch_size)
        if not order.matchup.hooks:
            size = min(
                size, max(_CHUNK_PERIODS // order.times[-1], min(_FEW_RUNS, runs // (8 * workers)))
            )
        return int(max(size // order.group, 1) * order.group)

    def orders(self, chunk: range) -> list[Order]:
        return [replace(self.order, indexes=chunk)]

    def digest(self, chunk: range, results: Iterable[Arrays]) -> Arrays:
        return joined(results)

    def gather(self, finished: Finished) -> Played:
        began, whole = time.perf_counter(), Arrays()
        for chunk, arrays in finished:
            for name, part in arrays.items():
                if name not in whole:
                    whole[name] = np.empty((len(self.order.indexes), *part.shape[1:]), part.dtype)
                whole[name][chunk.start : chunk.stop] = part
        return Played(self.order.times, whole, time.perf_counter() - began)


def split(total: int, size: int, done: Sequence[range] = ()) -> list[range]:
    """Chunks of at most `size` that cover the runs which are not done."""
    edges = [range(0), *sorted(done, key=lambda chunk: chunk.start), range(total, total)]
    gaps = (range(before.stop, after.start) for before, after in pairwise(edges))
    return [gap[first : first + size] for gap in gaps for first in range(0, len(gap), size)]


def play(
    matchup: Matchup,
    runs: int,
    periods: int,
    seed: int,
    workers: int | None = None,
    prepare: Prepare | None = None,
) -> Played:
    """Plays the runs on threads, and saves nothing on the way."""
    check_fits(matchup, runs, periods)
    job = Runs(replace(Runs.of(matchup, runs, periods, seed).order, prepare=prepare))
    workers = threads_for(matchup, workers)
    chunks = split(runs, job.chunk_size(workers))
    matchup.warm(map(len, chunks))
    return job.gather(on_threads(job, chunks, workers, lambda runs: None))
