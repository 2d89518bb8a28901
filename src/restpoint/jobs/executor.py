"""Where a job's chunks are done, and where they are kept until its results are saved."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from restpoint.core.errors import InputError, suggest
from restpoint.core.progress import progress_bar
from restpoint.engine.cuda import check_gpu, on_gpu
from restpoint.engine.driver import play, split, threads_for
from restpoint.engine.matchup import Matchup
from restpoint.engine.orders import Job
from restpoint.engine.threads import Finished, on_threads
from restpoint.jobs.cluster import connected, explaining_losses, on_cluster, threads_of
from restpoint.results import storage
from restpoint.results.checkpoints import Checkpoints
from restpoint.study.study import Study

DEVICES = ("cpu", "cuda")

_CHECKED_PERIODS = 1_000_000


def check_workers(workers: int | None) -> None:
    if workers is not None and workers < 1:
        raise InputError("workers", "should be at least 1. Leave it out for all cores.", workers)


@dataclass
class Executor:
    """`scheduler` is the address of a Dask scheduler, or a client."""

    workers: int | None = None
    device: str = "cpu"
    scheduler: Any = None
    _folder: tuple[Path, str] | None = None
    _checkpoints: list[Checkpoints] = field(default_factory=list)

    def __post_init__(self) -> None:
        check_workers(self.workers)
        if self.device not in DEVICES:
            raise InputError("device", f"is unknown. {suggest(self.device, DEVICES)}", self.device)
        if self.device == "cuda" and self.scheduler is None:
            check_gpu()

    @contextmanager
    def saving_in(self, folder: Path, study: str, source: Study | None) -> Iterator[None]:
        """Holds the folder. Chunks are kept there, until the block has ended well."""
        with storage.holding(folder, study, source):
            self._folder = folder, study
            yield
            self.discard_chunks()

    def discard_chunks(self) -> None:
        for store in self._checkpoints:
            store.discard()

    def _on_card(self, matchup: Matchup) -> bool:
        """A matchup with hooks is played on the CPU, and only its hooks use the card."""
        return self.device == "cuda" and not matchup.hooks

    def prepare(self, matchup: Matchup, periods: int, sizes: set[int]) -> None:
        """Compiles, so that no clock counts that. A GPU checks no index, so the CPU tries first."""
        if self._on_card(matchup) and any(program.checked for program in matchup.programs):
            play(matchup, 1, min(periods, _CHECKED_PERIODS), 0)
        if self.scheduler is None and self._on_card(matchup):
            _ = matchup.gpu_kernel
        elif self.scheduler is None:
            matchup.warm(sizes)

    def carry_out(
        self, job: Job, matchup: Matchup, total: int, size: Callable[[int], int], name: str
    ) -> Finished:
        """All chunks of `total` runs, from those saved on. `size` takes the number of workers.

        `matchup` is one that the job plays. Chunks are kept under `name`, unless that is empty.
        """
        store, done = None, []
        if self._folder and name:
            # A card rounds differently, so one job takes all its chunks from one kind of device.
            store = Checkpoints(*self._folder, f"{name}-{self.device}")
            self._checkpoints.append(store)
        for chunk, arrays in store.saved() if store else ():
            done.append(chunk)
            yield chunk, arrays
        if (count := sum(map(len, done))) == total:
            return
        with (
            progress_bar(f"Playing {total:,} runs") as progress,
            connected(self.scheduler) as client,
            explaining_losses(client, store is not None),
        ):

            def tell(runs: float) -> None:
                progress((count + runs) / total)

            if client:
                chunks = split(total, size(threads_of(client)), done)
                finished = on_cluster(client, job, chunks, self._on_card(matchup))
            elif self._on_card(matchup):
                finished = on_gpu(job, split(total, size(1), done), tell)
            else:
                threads = threads_for(matchup, self.workers)
                finished = on_threads(job, split(total, size(threads), done), threads, tell)
            with closing(finished):
                for chunk, arrays in finished:
                    if store:
                        store.save(chunk, arrays)
                    count += len(chunk)
                    tell(0)
                    yield chunk, arrays
