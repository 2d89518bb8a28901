"""A price log of one run's last policies, with some prices drawn at random.

The policies are frozen. Each firm's price is random apart from the others', uniformly on its grid.
"""

import io
from bisect import bisect
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray
from pydantic import Field

from restpoint.core.arrays import Array, Indexes
from restpoint.core.errors import InputError
from restpoint.core.files import replacing
from restpoint.core.seals import is_taken
from restpoint.core.settings import Number, Settings, Whole
from restpoint.evaluation.repeated import player_policies
from restpoint.games.tabular.grid import GridMarket
from restpoint.games.tabular.model import TabularGame
from restpoint.logs.options import MAX_LOG_PERIODS
from restpoint.results.facts import FAULTS
from restpoint.results.formats import DATA
from restpoint.study.study import Study

_MOST_SHEET_ROWS = 1_000_000


def _as_workbook(table: pd.DataFrame) -> bytes:
    table.to_excel(file := io.BytesIO(), index=False)
    return file.getvalue()


_WRITERS = {f".{suffix}": write for suffix, write in DATA.values()} | {".xlsx": _as_workbook}


class LogRequest(Settings):
    """It is checked before anything is played."""

    log: Path
    log_periods: Whole = Field(ge=2, le=MAX_LOG_PERIODS)
    log_run: Whole = Field(ge=1)
    random_prices: Number = Field(ge=0, le=1, description="Give a share, such as 0.05.")

    def check(self, study: Study) -> None:
        suffix, name = self.log.suffix.lower(), str(self.log)
        if getattr(study.model, "levels", None) is None:
            raise InputError("log", "needs a market on a grid, played by tabular learners.", name)
        if suffix not in _WRITERS:
            raise InputError("log", f"should end in one of {', '.join(_WRITERS)}.", name)
        if suffix == ".xlsx" and self.log_periods * len(study.model.players) > _MOST_SHEET_ROWS:
            raise InputError(
                "log", "would have too many rows for Excel. Write CSV or Parquet.", name
            )
        if is_taken(self.log) or not self.log.absolute().parent.is_dir():
            problem = "exists already" if is_taken(self.log) else "is in no folder that exists"
            raise InputError("log", f"{problem}. Choose another name.", name)
        if self.log_run > study.simulation.runs:
            raise InputError(
                "log_run",
                f"should be at most {study.simulation.runs}, the number of runs.",
                self.log_run,
            )

    def write(self, study: Study, runs: xr.Dataset) -> None:
        model, run = cast(TabularGame, study.model), runs.sel(run=[self.log_run])
        if run["status"].item() in FAULTS:
            raise InputError(
                "log_run", "broke off, and so has no policies. Choose another.", self.log_run
            )
        random = np.random.default_rng([study.simulation.seed, self.log_run])
        start = int(np.maximum(run.get("last_state", 0), 0).item())
        policies = [own[0] for own in player_policies(run)]
        states, profiles = _play(
            model, policies, start, self.log_periods, self.random_prices, random
        )
        levels, firms = cast(Array, model.levels), len(model.players)
        table = {
            "period": np.arange(1, len(states) + 1).repeat(firms),
            "firm": np.tile(model.players, len(states)),
            "price": levels[model.stages[states] if len(levels) > 1 else 0, profiles].ravel(),
        }
        if model.cost_shocks is not None:
            base = cast(Array, cast(GridMarket, study.game).unit_costs)
            table["cost"] = (base + model.cost_shocks[states]).ravel()
        with replacing(self.log) as draft:
            draft.write_bytes(_WRITERS[self.log.suffix.lower()](pd.DataFrame(table)))


def _play(
    model: TabularGame,
    policies: Sequence[NDArray[Any]],
    state: int,
    periods: int,
    noise: float,
    random: np.random.Generator,
) -> tuple[Indexes, Indexes]:
    """[period]: the states and the profiles."""

    @cache
    def choices(state: int) -> list[tuple[list[float], list[int]]]:
        """[firm]: the cumulative chances of its actions, and what each adds to the profile."""
        found = []
        for i, policy in enumerate(policies):
            row, actions = model.observed[i, state], np.arange(model.shape[-1])
            usual = policy[row] if policy.ndim > 1 else actions == policy[row]
            chances = (1 - noise) * usual + noise * model.allowed[i, row] / model.counts[i, row]
            digits = model.taken(i, np.array([state]), actions) * model.strides[i]
            found.append(((chances.cumsum() / chances.sum())[:-1].tolist(), digits.tolist()))
        return found

    @cache
    def outcomes(state: int, profile: int) -> tuple[list[float], list[int]]:
        states, chances = model.successors(np.array([state]), np.array([profile]))
        return np.broadcast_to(chances, states.shape).cumsum()[
            :-1
        ].tolist(), states.ravel().tolist()

    played = np.empty((periods, 2), dtype=np.intp)
    for period, draws in enumerate(random.random((periods, len(policies) + 1))):
        *own, last = draws.tolist()
        pairs = zip(choices(state), own, strict=True)
        profile = sum(digits[bisect(chances, draw)] for (chances, digits), draw in pairs)
        played[period] = state, profile
        chances, states = outcomes(state, profile)
        state = states[bisect(chances, last)]
    return played[:, 0], played[:, 1]
