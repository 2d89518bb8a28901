"""Runs to be played, and what is kept of them. The same for every device."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from restpoint.core.arrays import Array, Indexes, Mask, Record
from restpoint.engine.matchup import Matchup
from restpoint.engine.parts import Arena, Status

Arrays = dict[str, NDArray[Any]]  # by name; each is [run, ...], unless a job says otherwise
Sequel = Callable[[Matchup, Record, Array], Array]  # plays finished records on, and gives a figure

Prepare = Callable[[Record, range], None]  # changes the records of these runs before period 1
_BATCH_BYTES = 32 * 2**20
_BATCH_RUNS = 2048
_SNAPSHOTS = 64


def snapshot_times(periods: int, count: int | None = None) -> NDArray[np.int64]:
    spaced = np.geomspace(1, periods, count or _SNAPSHOTS).round().astype(np.int64)
    return np.unique([0, *spaced[:-1], periods])


@dataclass(frozen=True, eq=False)
class Order:
    """Some runs of one matchup. A `sequel` gets them in whole groups, of one run a player."""

    matchup: Matchup
    indexes: range
    seed: int
    times: Indexes  # of the snapshots; the last is the number of periods
    sequel: Sequel | None = None
    prepare: Prepare | None = None

    @property
    def group(self) -> int:
        return self.matchup.arena.players if self.sequel else 1

    @property
    def batch_size(self) -> int:
        """The most runs to hold at once."""
        most = min(_BATCH_BYTES // self.matchup.bytes_per_run, _BATCH_RUNS)
        return max(most // self.group, 1) * self.group

    def batches(self) -> Iterator[Order]:
        for first in range(0, len(self.indexes), self.batch_size):
            yield replace(self, indexes=self.indexes[first : first + self.batch_size])

    def blank_snapshots(self) -> Record:
        """[run, time]: records for the snapshots, all zero."""
        return np.zeros((len(self.indexes), len(self.times)), self.matchup.snapshot_type)

    def results(self, runs: Record, histories: Array, snapshots: Record) -> Arrays:
        matchup, status = self.matchup, runs["world"]["status"].copy()
        status[status == 0] = Status.PERIOD_LIMIT if matchup.patience else Status.COMPLETED
        found, paths = {"periods": runs["period"].copy(), "status": status}, []
        for key in matchup.player_keys:
            policy = runs[key]["policy"]
            status[~np.isfinite(policy).reshape(len(runs), -1).all(axis=1)] = Status.DIVERGED
            path = policy[:, None] if matchup.arena.snapshots else snapshots[f"{key}_policy"]
            paths.append(_in_common_form(path, matchup.arena))
            if path.ndim > paths[-1].ndim:
                found[f"kept {key} policy"] = policy.copy()
        found |= {"paths": np.stack(paths, axis=2), **_mean_payoffs(runs)}
        if all(program.last_change for program in matchup.programs):
            found["last change"] = runs["last_change"].copy()
        for owner, name in matchup.fields("recorded"):
            found[f"recorded {owner} {name}"] = snapshots[f"{owner}_{name}"].copy()
        for owner, name in matchup.fields("kept"):
            found[f"kept {owner} {name}"] = runs[owner][name].copy()
        if self.sequel:
            found["kept world sequel"] = self.sequel(matchup, runs, histories)
        return found


def _in_common_form(path: NDArray[Any], arena: Arena) -> NDArray[Any]:
    """One player's policies [run, time, ...], as the arena's results give all players' policies.

    An action becomes a mixed action, or a mixed action becomes its likeliest action.
    """
    if path.ndim - 2 < len(arena.policy_shape):
        path = path[..., None] == np.arange(arena.policy_shape[-1])
    elif path.ndim - 2 > len(arena.policy_shape):
        path = path.argmax(axis=-1)
    return path.astype(arena.policy_type, copy=False)


def _mean_payoffs(runs: Record) -> Arrays:
    """[run, player]: the payoffs earned per period, over each whole run and its last tenth."""
    world, periods = runs["world"], runs["period"][:, None]
    oldest = np.arange(len(runs)), runs["marked_periods"].argmin(axis=1)
    late_periods = periods - runs["marked_periods"][oldest][:, None]
    late = (world["earned"] - runs["marked_earnings"][oldest]) / np.maximum(late_periods, 1)
    whole = world["earned"] / np.maximum(periods, 1)
    return {
        "mean payoffs": world["payoff_level"] + whole,
        "late payoffs": world["payoff_level"] + late,
    }


def joined(parts: Iterable[Arrays]) -> Arrays:
    first, *others = parts
    return (
        {name: np.concatenate([first[name], *(other[name] for other in others)]) for name in first}
        if others
        else first
    )


class Job(Protocol):
    """Work in chunks, each a range of numbered runs, that can be done anywhere and in any order."""

    def orders(self, chunk: range) -> Iterable[Order]: ...

    def digest(self, chunk: range, results: Iterable[Arrays]) -> Arrays:
        """What to keep of a chunk, from the results of its orders in turn."""


@dataclass(frozen=True)
class Played:
    times: NDArray[np.int64]  # the periods after which policies were recorded, from 0
    arrays: Arrays
    seconds: float  # spent playing, without compilation

    @property
    def paths(self) -> Array:
        """[run, time, player, ...]. A run that stopped keeps its last policy."""
        return self.arrays["paths"]

    @property
    def periods(self) -> NDArray[np.int64]:
        return self.arrays["periods"]

    @property
    def status(self) -> NDArray[np.int64]:
        return self.arrays["status"]

    @property
    def records(self) -> Mapping[tuple[str, str], Array]:
        """[run, time, ...], by owner and name."""
        return self._fields("recorded")

    @property
    def kept(self) -> Mapping[tuple[str, str], Array]:
        """[run, ...]: the fields that were kept at the end, by owner and name."""
        return self._fields("kept")

    @property
    def is_sound(self) -> Mask:
        return Status.is_sound(self.status)

    @property
    def mixed(self) -> dict[int, Array]:
        """The last policies [run, observation, action] that `paths` cannot hold, by player.

        They are NaN in a run that broke off.
        """
        kept = {i: self.kept.get((f"player{i}", "policy")) for i in range(self.paths.shape[2])}
        sound = self.is_sound[:, None, None]
        return {i: np.where(sound, own, np.nan) for i, own in kept.items() if own is not None}

    def by_player(
        self, fields: Mapping[tuple[str, str], Array], name: str, axis: int
    ) -> Array | None:
        """The players' fields of this name along a new axis, with NaN for one that has none."""
        own = [fields.get((f"player{i}", name)) for i in range(self.paths.shape[2])]
        if (some := next((field for field in own if field is not None), None)) is None:
            return None
        blank = np.full_like(some, np.nan)
        return np.stack([blank if field is None else field for field in own], axis=axis)

    def _fields(self, kind: str) -> dict[tuple[str, str], Array]:
        named = ((key.split(), array) for key, array in self.arrays.items())
        return {(key[1], key[2]): array for key, array in named if key[0] == kind}
