"""Plays many seeded runs on threads, in blocks short enough to answer Ctrl-C."""

import math
import os
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from restpoint.core.arrays import Array, Mask, Record
from restpoint.core.errors import InputError
from restpoint.engine.kernel import Table
from restpoint.engine.parts import Status

Progress = Callable[[float], None]  # is told the share of the work that is done
Sequel = Callable[[Record, Array, slice], None]  # gets the records, histories and rows of a batch

MAX_BYTES = 4 * 2**30  # for the runs in play, and again for their recorded paths
_BATCH_BYTES = 32 * 2**20
_BATCH_RUNS = 2048
_BATCH_PERIODS = 4_000_000  # enough work to hide Python's share of a batch
_FEW_RUNS = 16  # share the cost of snapshots, if each worker gets many batches
_BLOCK_SECONDS = 0.05
_SNAPSHOTS = 64


@dataclass(frozen=True)
class Played:
    times: NDArray[np.int64]  # the periods after which policies were recorded, from 0
    paths: Array  # [run, time, player, ...]; a run that stopped keeps its last policy
    periods: NDArray[np.int64]  # [run]
    status: NDArray[np.int64]  # [run]
    seconds: float  # spent playing, without compilation
    records: Mapping[tuple[str, str], Array]  # [run, time, ...], by owner and name
    kept: Mapping[tuple[str, str], Array]  # [run, ...], likewise

    @property
    def is_sound(self) -> Mask:
        return Status.is_sound(self.status)

    def of_players(self, name: str) -> Array | None:
        """[run, time, player, ...]: a recorded field, with NaN for a player that has none."""
        own = [self.records.get((f"player{i}", name)) for i in range(self.paths.shape[2])]
        if (some := next((it for it in own if it is not None), None)) is None:
            return None
        return np.stack([np.full_like(some, np.nan) if it is None else it for it in own], axis=2)


def snapshot_times(periods: int, count: int | None = None) -> NDArray[np.int64]:
    spaced = np.geomspace(1, periods, count or _SNAPSHOTS).round().astype(np.int64)
    return np.unique([0, *spaced[:-1], periods])


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def check_fits(table: Table, runs: int, periods: int) -> None:
    """Refuse a job that is past the memory limit, before anything is allocated."""
    limit = f"the limit is {MAX_BYTES / 2**30:g} GiB"
    if table.bytes_per_run > MAX_BYTES:
        need = f"one run would need {table.bytes_per_run / 2**30:.3g} GiB for its windows"
        raise InputError("periods", f"{need}; {limit}. Use fewer, or shorter windows.", periods)
    arena, times = table.arena, len(snapshot_times(periods, table.arena.snapshots))
    policy = arena.players * math.prod(arena.policy_shape) * np.dtype(arena.policy_type).itemsize
    others = sum(it.nbytes for it in table.fields("recorded").values())
    if (size := runs * (policy * (1 if arena.snapshots else times) + others * times)) > MAX_BYTES:
        need = f"their paths would need {size / 2**30:.3g} GiB"
        raise InputError("runs", f"{need}; {limit}. Use fewer.", runs)


def play(
    table: Table,
    runs: int,
    periods: int,
    seed: int,
    workers: int | None = None,
    progress: Progress | None = None,
    sequel: Sequel | None = None,
) -> Played:
    """The results depend on the seed alone: not on workers, batches or blocks.

    A `sequel` gets each batch once it is played. Batches are then whole groups of as many runs as
    there are players, but for the last.
    """
    check_fits(table, runs, periods)
    workers = min(workers or available_cores(), runs, MAX_BYTES // table.bytes_per_run)
    size = min(math.ceil(runs / workers), _BATCH_BYTES // table.bytes_per_run, _BATCH_RUNS)
    if not any(program.hook for program in table.programs):
        size = min(size, max(_BATCH_PERIODS // periods, min(_FEW_RUNS, runs // (8 * workers))))
    group = table.arena.players if sequel else 1
    size = max(size // group, 1) * group
    job = _Job(table, runs, periods, seed, sequel)
    for count in {size, runs % size} - {0}:
        table.warm_hooks(count)
    began = time.perf_counter()
    batches = (range(first, min(first + size, runs)) for first in range(0, runs, size))
    with ThreadPoolExecutor(workers) as pool:
        try:
            pending = {pool.submit(job.play_batch, batch) for batch in batches}
            while pending:
                done, pending = wait(pending, timeout=0.1, return_when=FIRST_EXCEPTION)
                for future in done:
                    future.result()
                if progress:
                    progress(float(job.reached.mean() / periods))
        finally:
            job.stop.set()
            pool.shutdown(cancel_futures=True)
    seconds = time.perf_counter() - began
    return Played(job.times, job.paths, job.periods, job.status, seconds, job.records, job.kept)


class _Job:
    """The results so far. Each batch writes only its own rows."""

    def __init__(
        self, table: Table, runs: int, periods: int, seed: int, sequel: Sequel | None
    ) -> None:
        self.table = table
        self.sequel = sequel
        self.seed = seed
        _ = table.kernel  # compiles, before the clock starts
        self.stop = threading.Event()
        arena = table.arena
        self.times = snapshot_times(periods, arena.snapshots)
        length = 1 if arena.snapshots else len(self.times)
        self.paths: Array = np.empty(
            (runs, length, arena.players, *arena.policy_shape), arena.policy_type
        )
        self.records, self.kept = (
            {
                key: np.empty((runs, *axes, *it.shape), it.dtype)
                for key, it in table.fields(kind).items()
            }
            for kind, axes in (("recorded", [len(self.times)]), ("kept", []))
        )
        self.reached, self.periods, self.status = np.zeros((3, runs), dtype=np.int64)

    def play_batch(self, indexes: range) -> None:
        table, rows = self.table, slice(indexes.start, indexes.stop)
        runs, histories = table.new_batch(self.seed, indexes)
        policies = [runs[seat]["policy"] for seat in table.seats]
        table.advance(runs, histories, 0, 0)
        period, block = 0, 1
        recorded = [(runs[owner][name], it) for (owner, name), it in self.records.items()]
        if not table.arena.snapshots:
            recorded += [(it, self.paths[:, :, player]) for player, it in enumerate(policies)]
        status = runs["world"]["status"]
        for snapshot, target in enumerate(self.times.tolist()):
            while period < target and not status.all():
                if self.stop.is_set():
                    return
                until = min(target, period + block)
                block = self._advance(runs, histories, until, until - period, block)
                period = self.reached[rows] = until
            for field, record in recorded:
                record[rows, snapshot] = field
        self.paths[rows, -1] = np.stack(policies, axis=1)
        for (owner, name), kept in self.kept.items():
            kept[rows] = runs[owner][name]
        self.periods[rows], self.reached[rows] = runs["period"], self.times[-1]
        finite = np.isfinite(self.paths[rows, -1]).reshape(len(runs), -1).all(axis=1)
        unfinished = Status.PERIOD_LIMIT if table.patience else Status.COMPLETED
        self.status[rows] = np.where(finite, np.where(status, status, unfinished), Status.DIVERGED)
        if self.sequel:
            self.sequel(runs, histories, rows)

    def _advance(self, runs: Record, histories: Array, until: int, length: int, block: int) -> int:
        """Play one block, and return a length for the next that should take `_BLOCK_SECONDS`."""
        began = time.perf_counter()
        self.table.advance(runs, histories, until - length, until)
        seconds = time.perf_counter() - began + 1e-7
        return max(1, min(8 * block, int(length * _BLOCK_SECONDS / seconds)))
