"""Does a job's chunks on a GPU, with the steps that the CPU uses.

Each lane holds one run, and takes its own snapshots. Between launches, the lanes of finished runs
are read back and filled again, from any order that shares the kernel: so the cells of a sweep fill
the card together.
"""

import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np

from restpoint.core.arrays import Indexes, Record
from restpoint.core.errors import InputError
from restpoint.engine.driver import MAX_BYTES
from restpoint.engine.orders import Arrays, Job, Order, joined
from restpoint.engine.threads import Finished

_LANES = 16_384  # with more at once, their tables no longer stay in the card's cache
_THREADS = 131_072  # that a large card keeps busy; fewer runs are spread out, up to one a warp
_BLOCK = 128
_HOST_BYTES = MAX_BYTES  # for the host's copies of the runs that are on the card
_LAUNCH_SECONDS = 0.1


def check_gpu() -> None:
    try:
        from numba import cuda

        found = cuda.is_available()
    except Exception as error:  # a broken library fails in many ways
        cause = f"{type(error).__name__}: {' '.join(str(error).split())[:200]}"
        fix = 'pip install "restpoint[cuda]" brings releases of it and of NumPy that work together.'
        raise InputError(
            "device", f"needs numba-cuda, which failed to load ({cause}). {fix}", "cuda"
        ) from error
    if not found:
        fix = 'It needs an NVIDIA card and its driver, and pip install "restpoint[cuda]".'
        raise InputError("device", f"found no GPU. {fix}", "cuda")


@contextmanager
def _explaining_full_card() -> Iterator[None]:
    """The driver's errors have a class of their own in each release, but always this name."""
    try:
        yield
    except Exception as error:
        if "OUT_OF_MEMORY" not in str(error):
            raise
        fix = "Stop the other programs that use the card, and run the same command again."
        raise InputError("device", f"has run out of memory. {fix}", "cuda") from error


@dataclass
class _Batch:
    """Records on the host, until they have all been to the card and come back."""

    order: Order
    slot: list[Any]  # where its results go
    position: int

    def __post_init__(self) -> None:
        self.runs, self.histories = self.order.matchup.new_batch(
            self.order.seed, self.order.indexes
        )
        self.snapshots = self.order.blank_snapshots()
        self.sent, self.left = 0, len(self.runs)

    @property
    def size(self) -> int:
        """Its bytes on the host."""
        return int(self.runs.nbytes + self.histories.nbytes + self.snapshots.nbytes)


def on_gpu(job: Job, chunks: Sequence[range], tell: Callable[[float], None]) -> Finished:
    """`tell` hears how many runs of the unfinished chunks have been played."""
    started: dict[range, list[list[Any]]] = {}  # for each order, the results of each batch

    def batches() -> Iterator[_Batch]:
        for chunk in chunks:
            orders = [[*order.batches()] for order in job.orders(chunk)]
            slots = started[chunk] = [[None] * len(parts) for parts in orders]
            for parts, slot in zip(orders, slots, strict=True):
                yield from (_Batch(order, slot, k) for k, order in enumerate(parts))

    def finished() -> Finished:
        for chunk in [done for done, slots in started.items() if all(map(all, slots))]:
            yield chunk, job.digest(chunk, map(joined, started.pop(chunk)))

    def signature(batch: _Batch) -> Any:
        """Runs share the card only if they have one kernel, and records of one layout."""
        layout = batch.runs.dtype, batch.snapshots.dtype, batch.histories.shape[1]
        return batch.order.matchup.gpu_kernel, layout, batch.order.times.tobytes()

    def launches() -> Iterator[list[_Batch]]:
        with _explaining_full_card():
            for _, alike in groupby(batches(), signature):
                yield from _Card(alike, sum(map(len, chunks))).play()

    for played in launches():
        for batch in played:
            batch.slot[batch.position] = batch.order.results(
                batch.runs, batch.histories, batch.snapshots
            )
        yield from finished()
        parts: list[Arrays] = [
            part for slots in started.values() for slot in slots for part in slot if part
        ]
        tell(sum(len(part["status"]) for part in parts))
    yield from finished()


class _Card:
    def __init__(self, batches: Iterator[_Batch], most: int) -> None:
        from numba import cuda

        self._cuda, self._batches = cuda, batches
        self._filling: _Batch | None = (first := next(batches))
        self._kernel, self._times = first.order.matchup.gpu_kernel, first.order.times
        room = cuda.current_context().get_memory_info().free / 2
        size = first.order.matchup.bytes_per_run + first.snapshots[0].nbytes
        if (count := int(min(most, _LANES, room / size, max(_HOST_BYTES / size, 1)))) < 1:
            raise InputError(
                "device", f"has too little free memory for a run of {size:,} bytes.", "cuda"
            )
        self._runs = cuda.device_array(count, first.runs.dtype)
        self._histories = cuda.device_array((count, max(first.histories.shape[1], 1)))
        self._snapshots = cuda.device_array((count, len(self._times)), first.snapshots.dtype)
        self._taken = np.full(count, len(self._times))  # snapshots so far; all, in an empty lane
        self._holders: list[tuple[_Batch, int] | None] = [None] * count
        self._host_bytes = 0  # of the batches that have runs on the card

    def play(self) -> Iterator[list[_Batch]]:
        """After each launch, the batches that are complete. The next launch runs meanwhile."""
        lanes, times = len(self._taken), self._cuda.to_device(self._times)
        spread, budget = min(32, 2 ** int(np.log2(max(_THREADS // lanes, 1)))), 64
        complete: list[_Batch] = []
        while self._fill():
            began, taken = time.perf_counter(), self._cuda.to_device(self._taken)
            launch = self._kernel[-(-lanes * spread // _BLOCK), min(_BLOCK, lanes * spread)]
            launch(self._runs, self._histories, times, self._snapshots, taken, budget, spread)
            paused = time.perf_counter()
            yield complete
            paused = time.perf_counter() - paused
            self._taken = taken.copy_to_host()
            # While the host is the slower, launches grow to match it.
            allowed = max(_LAUNCH_SECONDS, 1.5 * paused) / (time.perf_counter() - began)
            # If every run ended early, the launch says nothing of how long its budget takes.
            most = 8 if (self._taken < len(self._times)).any() else 1
            budget = max(int(budget * min(allowed, most)), 16)
            complete = self._empty()
        yield complete

    def _fill(self) -> bool:
        """Says whether any lane holds a run."""
        free = deque(_stretches(np.flatnonzero([holder is None for holder in self._holders])))
        while free and (batch := self._filling):
            if not batch.sent:
                # A few long runs can each keep a whole batch on the host.
                if self._host_bytes and self._host_bytes + batch.size > _HOST_BYTES:
                    break
                self._host_bytes += batch.size
            lanes = free.popleft()
            count = min(len(lanes), len(batch.runs) - batch.sent)
            rows = range(batch.sent, batch.sent + count)
            self._runs[lanes[0] : lanes[0] + count].copy_to_device(
                batch.runs[rows.start : rows.stop]
            )
            self._holders[lanes[0] : lanes[0] + count] = [(batch, row) for row in rows]
            self._taken[lanes[:count]], batch.sent = 0, rows.stop
            free.extendleft([lanes[count:]] if count < len(lanes) else [])
            if batch.sent == len(batch.runs):
                self._filling = next(self._batches, None)
        return any(self._holders)

    def _empty(self) -> list[_Batch]:
        held = np.array([holder is not None for holder in self._holders])
        complete = []
        for lanes in _stretches(np.flatnonzero(held & (self._taken == len(self._times)))):
            span = slice(lanes[0], lanes[-1] + 1)
            runs: Record = self._runs[span].copy_to_host()
            snapshots: Record = self._snapshots[span].copy_to_host()
            for k, holder in enumerate(self._holders[span]):
                assert holder
                batch, row = holder
                batch.runs[row], batch.snapshots[row] = runs[k], snapshots[k]
                batch.left -= 1
                complete += [batch] if batch.left == 0 else []
            self._holders[span] = [None] * len(lanes)
        self._host_bytes -= sum(batch.size for batch in complete)
        return complete


def _stretches(lanes: Indexes) -> list[Indexes]:
    """The stretches of neighbouring lanes, each of which takes one copy."""
    return np.split(lanes, np.flatnonzero(np.diff(lanes) > 1) + 1) if len(lanes) else []
