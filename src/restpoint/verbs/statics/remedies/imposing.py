"""Firms that have learnt in one market go on in a changed one, as when a regulator steps in.

A tabular learner keeps all that it holds by state and action. A new action takes the entries of the
nearest old one. A new observation takes those of the nearest old state, and what the firm can no
longer see is filled in as it last was. A continuous learner keeps its policy, and learns the rest
again. A firm that is new, or has another kind of learner, starts afresh.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from restpoint.core.arrays import Array, Indexes, Record
from restpoint.core.errors import InputError
from restpoint.core.records import record_type
from restpoint.engine.driver import MAX_BYTES
from restpoint.engine.matchup import Matchup
from restpoint.engine.orders import Played
from restpoint.study.study import Study
from restpoint.verbs.statics.remedies.matching import Matching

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
    """A study's runs, which were played by a matchup from `keeping_what_is_learnt`."""

    study: Study
    played: Played

    def hand_over(self, changed: Study, matchup: Matchup, runs: Record, indexes: range) -> None:
        """Puts what was learnt in these runs into their first records in the changed market."""
        numbers = np.array(indexes)
        is_sound = self.played.is_sound[numbers]
        sound = [(runs[k], indexes[k]) for k in np.flatnonzero(is_sound).tolist()]
        former = self._former_numbers(changed)
        old: Any = self.study.model
        new: Any = changed.model
        if not changed.player_learners[0].is_tabular:
            for (record, run), (i, was) in product(sound, former.items()):
                policy = dict(zip(old.states, self.played.paths[run, -1, was], strict=True))
                actions = [policy.get(state, np.mean([*policy.values()])) for state in new.states]
                record[matchup.player_keys[i]]["policy"] = np.clip(
                    actions, new.lower[i], new.upper[i]
                )
            return
        if not former:
            return
        matching = Matching(old, new)
        for record, run in sound:
            last = int(self.played.kept["world", "state"][run])
            state, world = matching.new_state(last), record["world"]
            world["state"], world["observed"], world["moving"] = (
                state,
                new.observed[:, state],
                new.moves[:, state],
            )
            for i, was in former.items():
                places = matching.rows(i, was, last, state), matching.actions(i, was)
                self._copy_memory(record[matchup.player_keys[i]], was, run, *places)
                if changed.needs_dense and self.study.needs_dense:
                    _copy(self.played.kept["world", "visits"][run], world["visits"], *places)
                    frequency = world["frequency"][i]
                    _copy(self.played.kept["world", "frequency"][run, was], frequency, *places)
                    frequency *= new.allowed[i]
                    frequency /= frequency.sum(axis=-1, keepdims=True)
        periods = self.played.periods[numbers] * is_sound
        for i in former:
            changed.player_learners[i].resume(runs[matchup.player_keys[i]], new, i, periods)

    @cached_property
    def _learnt(self) -> list[dict[str, Array]]:
        """[player][name][run, ...]: the fields that were kept, apart from the policy."""
        kept = self.played.kept.items()
        return [
            {name: own for (owner, name), own in kept if owner == f"player{i}" and name != "policy"}
            for i in range(len(self.study.player_learners))
        ]

    @cached_property
    def _policies(self) -> list[Array]:
        """[player][run, ...]: the last policies, as chances where a player mixes."""
        last, mixed = self.played.paths[:, -1].swapaxes(0, 1), self.played.mixed
        return [mixed.get(i, own) for i, own in enumerate(last)]

    def _former_numbers(self, changed: Study) -> dict[int, int]:
        """The number that each firm had before, if it goes on with the same kind of learner."""
        before = {
            (name, learner.kind): number
            for number, (name, learner) in enumerate(_firms(self.study))
        }
        return {
            number: before[name, learner.kind]
            for number, (name, learner) in enumerate(_firms(changed))
            if (name, learner.kind) in before
        }

    def _copy_memory(
        self, memory: Record, was: int, run: int, rows: Indexes, actions: Indexes
    ) -> None:
        if self.study.player_learners[was].is_fixed:
            return
        fields = self._learnt[was]
        if memory["policy"].ndim == 2:
            _copy(self._policies[was][run], memory["policy"], rows, actions)
        for name in fields.keys() & {*memory.dtype.names}:
            if len(memory[name]) == len(rows):  # scratch space can look like a field by state
                _copy(fields[name][run], memory[name], rows, actions)


def _firms(study: Study) -> Iterator[tuple[str, Any]]:
    return zip(study.model.players, study.player_learners, strict=True)


def _copy(learnt: Array, target: Array, rows: Indexes, actions: Indexes) -> None:
    target[...] = learnt[rows] if learnt.ndim == 1 else learnt[np.ix_(rows, actions)]
