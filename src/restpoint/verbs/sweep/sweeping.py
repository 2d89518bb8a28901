"""The dataset `sweep`: summaries of the runs in every cell of a grid of settings."""

import json
import logging
import math
import shutil
import time
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from restpoint.core.errors import InputError
from restpoint.engine.driver import MAX_BYTES, threads_for
from restpoint.engine.threads import play_batch
from restpoint.evaluation.families import evaluator_of
from restpoint.jobs.executor import Executor
from restpoint.learners.custom import explaining_rules
from restpoint.results import storage
from restpoint.study.study import Study
from restpoint.study.variants import Variants
from restpoint.verbs.sweep.cells import Cells, summarise

_CHUNK_PERIODS = 30_000_000
_MOST_CHUNKS = 5000
_SAMPLED_CELLS = 20
_SAMPLE_SECONDS = 1.0
_ESTIMATE_SECONDS = 5.0

_log = logging.getLogger("restpoint")


class Estimate(NamedTuple):
    cells: int
    runs: int
    seconds: float  # on so many threads of this machine
    threads: int
    disk_bytes: int

    def __str__(self) -> str:
        units = {"days": 86_400, "hours": 3600, "minutes": 60, "seconds": 1}
        unit = next((name for name, size in units.items() if self.seconds >= 2 * size), "seconds")
        amount = float(f"{max(self.seconds / units[unit], 2):.2g}")
        return (
            f"{self.cells:,} cells and {self.runs:,} runs: about {amount:,g} {unit} on "
            f"{self.threads} of this machine's threads, and {self.disk_bytes / 1e6:,.1f} MB."
        )


class Sweep:
    """Refuses a sweep that cannot run when it is made, before anything slow has started."""

    def __init__(self, study: Study, executor: Executor, audit: bool, policies: bool) -> None:
        self.cells, self._executor = Cells(study, audit, policies, executor.device), executor
        self._matchup = self.cells.check()
        self._total = self.cells.count * study.simulation.runs
        if policies and (size := self._total * self._policy_bytes) > MAX_BYTES:
            limit = f"the limit is {MAX_BYTES / 2**30:g} GiB"
            raise InputError("policies", f"would take {size / 2**30:.3g} GiB; {limit}.")

    @property
    def _policy_bytes(self) -> int:
        """The size of one run's policies, which are all kept as chances if any are."""
        shape, players = self._matchup.widest_policy, self._matchup.arena.players
        return 8 * players * math.prod(shape) if len(shape) > 1 else self._matchup.policy_bytes

    @property
    def _chunk_size(self) -> int:
        """The study alone sets it, so sums are taken in one order however the job is done."""
        settings = self.cells.study.simulation
        usual = min(settings.periods, 20 * (settings.stop_when_unchanged_for or settings.periods))
        return max(
            min(_CHUNK_PERIODS // usual, 4096, self._total // 16),
            -(-self._total // _MOST_CHUNKS),
            1,
        )

    def estimate(self) -> Estimate:
        """Times one run in each of a few cells. A slow one counts as going to the limit."""
        cells, runs = self.cells, self.cells.study.simulation.runs
        count = min(_SAMPLED_CELLS, 1 + self._total // 200, cells.count)
        timings = []
        for cell in cells.sample(count):
            timings.append(self._seconds_of(cell * runs))
            if np.minimum(timings, _SAMPLE_SECONDS).sum() >= _ESTIMATE_SECONDS:
                break
        seconds = np.mean(timings)
        threads = threads_for(self._matchup, self._executor.workers)
        chunks = self._total // self._chunk_size + 1
        disk = (
            8192 * chunks
            + 600 * cells.count
            + 2 * self._total * self._policy_bytes * cells.policies
        )
        return Estimate(
            cells.count, self._total, float(seconds) * self._total / threads, threads, disk + 10**6
        )

    def _seconds_of(self, run: int) -> float:
        orders = [*self.cells.orders(range(run, run + 1))]
        for order in orders:
            order.matchup.warm([1])
        began, share = time.perf_counter(), 0.0

        def between_blocks(played: float) -> None:
            nonlocal share
            share += played
            if time.perf_counter() - began > _SAMPLE_SECONDS and share < 1:
                raise CancelledError

        with explaining_rules(self.cells.study.player_learners), suppress(CancelledError):
            for order in orders:
                play_batch(order, between_blocks)
        return (time.perf_counter() - began) / (share or 1.0)

    def datasets(self, folder: Path | None) -> dict[str, xr.Dataset]:
        """A saved sweep is opened, unless it lacks what is asked or is from another release."""
        study = self.cells.study.model_dump_json()
        if folder and (saved := storage.read_of(folder, study).get("sweep")) is not None:
            audit, policies = bool(saved.attrs["audited"]), "policy" in saved
            is_enough = audit >= self.cells.audit and policies >= self.cells.policies
            if is_enough and not storage.is_of_another_release(saved):
                return {"sweep": saved}
            self.cells = replace(
                self.cells,
                audit=audit or self.cells.audit,
                policies=policies or self.cells.policies,
            )
        cells, estimate = self.cells, self.estimate()
        _log.warning("Sweeping %s", estimate)
        if folder and (free := shutil.disk_usage(folder).free) < estimate.disk_bytes / 4:
            raise InputError(
                str(folder), f"has only {free / 1e6:,.1f} MB free. Make room, or choose another."
            )
        self._executor.prepare(self._matchup, cells.study.simulation.periods, set())
        name = "-".join(
            [
                "sweep",
                *(["audit"] if cells.audit else []),
                *(["policies"] if cells.policies else []),
            ]
        )
        began = time.perf_counter()
        with explaining_rules(cells.study.player_learners):
            chunks = dict(
                self._executor.carry_out(
                    cells, self._matchup, self._total, lambda _: self._chunk_size, name
                )
            )
        parts = [chunks[chunk] for chunk in sorted(chunks, key=lambda chunk: chunk.start)]
        if all(part["fault"].astype(bool).all() for part in parts):
            self._executor.discard_chunks()  # or the same command would only repeat their faults
            raise InputError(
                "sweep", f"could play none of its cells. In the first, {parts[0]['fault'][0]}"
            )
        return {"sweep": self._describe(parts).assign_attrs(seconds=time.perf_counter() - began)}

    def _describe(self, parts: list[Any]) -> xr.Dataset:
        cells = self.cells
        axes, shape = [*cells.values], cells.shape
        found = {
            name: (axes, values.reshape(shape))
            for name, values in summarise(parts, cells.count).items()
        }
        coords: dict[str, Any] = {key: _labels(values) for key, values in cells.values.items()}
        first_cell = {key: values[0] for key, values in cells.values.items()}
        first = Variants(cells.study).at(first_cell).model
        coords |= {"player": [*first.players], "state": np.empty(0, dtype=str)}
        if cells.policies:
            shape_of_one, arena = self._matchup.widest_policy, self._matchup.arena
            are_positions = len(shape_of_one) == 1 and arena.snapshots
            blank = (-1, arena.policy_type) if are_positions else (np.nan, float)
            policy: Any = np.full((self._total, arena.players, *shape_of_one), *blank)
            for part in parts:
                policy[part["played"]] = part["policy"].reshape(-1, *policy.shape[1:])
            inner = ["run", "player", "state", "action"][: policy.ndim]
            found["policy"] = [*axes, *inner], policy.reshape(*shape, -1, *policy.shape[1:])
            coords |= evaluator_of(first).policy_labels(not are_positions)
            coords |= {"run": np.arange(1, cells.study.simulation.runs + 1)}
        about = {"runs": cells.study.simulation.runs, "audited": int(cells.audit)}
        return xr.Dataset(found, coords, about)


def _labels(values: list[Any]) -> list[Any]:
    """A key's values as numbers if one array holds them all exactly, and otherwise as text."""
    if all(isinstance(value, int | float) and not isinstance(value, bool) for value in values):
        numbers = np.array(values)
        if numbers.dtype.kind in "iuf" and numbers.tolist() == values:
            return values
    return [
        value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        for value in values
    ]
