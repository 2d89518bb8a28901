"""Firms that have learnt in one market go on in a changed one, as when a regulator steps in.

A tabular learner keeps all that it holds by state and action. A new action takes the entries of the
nearest old one. A new observation takes those of the nearest old state, and what the firm can no
longer see is filled in as it last was. A continuous learner keeps its policy, and learns the rest
again. A firm that is new, or has another kind of learner, starts afresh.
"""

from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np

from restpoint.core.arrays import Array, Indexes, Record
from restpoint.core.errors import InputError
from restpoint.core.records import record_type
from restpoint.engine.driver import MAX_BYTES
from restpoint.engine.matchup import Matchup
from restpoint.engine.orders import Played
from restpoint.games.tabular.model import TabularGame
from restpoint.study.study import Study

_OF_THE_GAME = ("counts", "floor", "shock_rows")  # fields by state that are not learnt
_PUBLIC = ("frequency", "visits")  # the record of play that fictitious players share


def keeping_what_is_learnt(study: Study, matchup: Matchup, runs: int) -> Matchup:
    """The same matchup, whose results have each tabular learner's fields by state."""
    model: Any = study.model
    arena, programs = matchup.arena, [*matchup.programs]
    if (size := runs * matchup.bytes_per_run) > MAX_BYTES:
        problem = (
            f"would keep {size / 2**30:.3g} GiB of trained firms, and the limit is "
            f"{MAX_BYTES / 2**30:g} GiB."
        )
        raise InputError("remedies.imposed", f"{problem} Give fewer `remedies.runs`.")
    for i, (program, learner) in enumerate(zip(programs, study.player_learners, strict=True)):
        if learner.is_tabular:
            fields = record_type(program.layout)
            names = [
                name
                for name in fields.names or ()
                if fields[name].shape in (model.shape[1:2], model.shape[1:])
                and fields[name].base.names is None
                and name not in (*_OF_THE_GAME, *program.kept)
            ]
            programs[i] = replace(program, kept=(*program.kept, *names))
    if study.needs_dense:
        arena = replace(arena, kept=(*arena.kept, *_PUBLIC))
    return Matchup(arena, programs, matchup.patience, study.simulation.stop_no_earlier_than or 0)


@dataclass(frozen=True)
class Trained:
    study: Study
    played: Played

    def hand_over(self, changed: Study, matchup: Matchup, runs: Record, indexes: range) -> None:
        """Puts what was learnt in these runs into their first records in the changed market."""
        old: Any = self.study.model
        new: Any = changed.model
        before = dict(zip(old.players, enumerate(self.study.player_learners), strict=True))
        kept = {
            i: before[name][0]
            for i, (name, learner) in enumerate(
                zip(new.players, changed.player_learners, strict=True)
            )
            if name in before and before[name][1].kind == learner.kind and not learner.is_fixed
        }
        sound = [(k, run) for k, run in enumerate(indexes) if self.played.is_sound[run]]
        if not (self.study.player_learners[0].is_tabular and changed.player_learners[0].is_tabular):
            for (k, run), (i, was) in product(sound, kept.items()):
                policy = dict(zip(old.states, self.played.paths[run, -1, was], strict=True))
                actions = [policy.get(state, np.mean([*policy.values()])) for state in new.states]
                runs[matchup.player_keys[i]]["policy"][k] = np.clip(
                    actions, new.lower[i], new.upper[i]
                )
            return
        matching = _Matching(old, new)
        for k, run in sound:
            last = int(self.played.kept["world", "state"][run])
            state, world = matching.new_state(last), runs["world"][k]
            world["state"], world["observed"], world["moving"] = (
                state,
                new.observed[:, state],
                new.moves[:, state],
            )
            for i, was in kept.items():
                rows, actions = matching.rows(i, was, last, state), matching.actions(i, was)
                self._copy(runs[k], matchup.player_keys[i], i, was, run, rows, actions)
        periods = (
            self.played.periods[indexes.start : indexes.stop]
            * self.played.is_sound[indexes.start : indexes.stop]
        )
        for i in kept:
            changed.player_learners[i].resume(runs[matchup.player_keys[i]], new, i, periods)

    def _copy(
        self,
        record: Record,
        key: str,
        player: int,
        was: int,
        run: int,
        rows: Indexes,
        actions: Indexes,
    ) -> None:
        played, memory = self.played, record[key]
        fields = {
            name: own for (owner, name), own in played.kept.items() if owner == f"player{was}"
        }
        if memory["policy"].ndim == 2:
            fields["policy"] = played.mixed.get(was, played.paths[:, -1, was])
        pairs = [
            (memory[name], own[run]) for name, own in fields.items() if name in memory.dtype.names
        ]
        if "frequency" in record["world"].dtype.names:
            pairs.append((record["world"]["visits"], played.kept["world", "visits"][run]))
            pairs.append(
                (record["world"]["frequency"][player], played.kept["world", "frequency"][run, was])
            )
        for target, learnt in pairs:
            if len(target) == len(rows):  # scratch space can look like a field by state
                target[...] = learnt[rows] if learnt.ndim == 1 else learnt[np.ix_(rows, actions)]
        if "frequency" in record["world"].dtype.names:
            frequency = record["world"]["frequency"][player]
            frequency *= np.arange(len(actions)) < memory["counts"][:, None]
            frequency /= frequency.sum(axis=-1, keepdims=True)


class _Matching:
    """The states and actions of two games, matched by what they stand for."""

    def __init__(self, old: TabularGame, new: TabularGame) -> None:
        self.old, self.new = old, new
        names = sorted({*old.state_parts, *new.state_parts})

        def table(game: TabularGame) -> Array:
            """[state, part], with 0 for a part that the game lacks, and one more column of 0."""
            blank = np.zeros(game.state_count)
            return np.column_stack([*(game.state_parts.get(name, blank) for name in names), blank])

        self.old_parts, self.new_parts = table(old), table(new)
        widths = np.maximum(np.ptp(self.old_parts, axis=0), np.ptp(self.new_parts, axis=0))
        for parts in (self.old_parts, self.new_parts):
            parts /= np.where(widths, widths, 1)
        self.in_old = np.array([*(name in old.state_parts for name in names), True])
        self.in_new = np.array([*(name in new.state_parts for name in names), True])
        self._searches: dict[int, tuple[Indexes, Any]] = {}

    def new_state(self, last: int) -> int:
        gaps = (self.new_parts - self.old_parts[last])[:, self.in_old & self.in_new]
        return int(np.abs(gaps).sum(axis=1).argmin())

    def rows(self, player: int, was: int, last: int, state: int) -> Indexes:
        """[new observation]: the old one, for a run that went from the state `last` to `state`."""
        from scipy.spatial import KDTree

        if was not in self._searches:
            moving = np.flatnonzero(self.old.moves[was])
            self._searches[was] = moving, KDTree(self.old_parts[moving])
        old_states, tree = self._searches[was]
        states = np.flatnonzero(self.new.moves[player])
        states = states[
            np.abs(self.new_parts[states] - self.new_parts[state])
            .sum(axis=1)
            .argsort(kind="stable")
        ]
        observations, first = np.unique(self.new.observed[player, states], return_index=True)
        wanted = np.where(self.in_new, self.new_parts[states[first]], self.old_parts[last])
        rows = np.zeros(self.new.shape[1], dtype=np.intp)
        rows[observations] = self.old.observed[was, old_states[tree.query(wanted * self.in_old)[1]]]
        return rows

    def actions(self, player: int, was: int) -> Indexes:
        """[new action]: the nearest old one."""
        gaps = np.abs(self.new.action_values(player)[:, None] - self.old.action_values(was))
        return np.pad(gaps.argmin(axis=1), (0, self.new.shape[-1] - len(gaps)))
