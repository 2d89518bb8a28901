"""Composes an arena and the players' programs into one compiled loop."""

from collections.abc import Sequence
from functools import cached_property
from textwrap import indent

import numpy as np

from restpoint.core.arrays import Array, Layout, Record
from restpoint.core.compiler import Step, compile_kernel
from restpoint.core.records import new_records, record_type
from restpoint.engine.parts import Arena, Program, Status
from restpoint.engine.random import STREAM, streams

_LOOP = """\
def kernel(runs, histories, until):
    for index in range(len(runs)):
        run = runs[index]
        world = run.world
{bind}
        if not run.started:
            run.started = True
            start(world)
{start}
        period = run.period
        while period < until and world.status == 0:
            # The stopping rule cannot be met before `stop`, so it costs nothing in between.
            stop = min(until, {changed} + run.patience)
            while period < stop and world.status == 0:
                period += 1
{act}
                play(world)
                if world.status == 0:
{learn}
            if world.status == 0 and period >= {changed} + run.patience:
                world.status = {converged}
        run.period = period
"""
_BIND = """\
me{i} = run.player{i}
history{i} = histories[index, run.history_ends[{i}] : run.history_ends[{i} + 1]]
"""
_PUBLISH = """\
for entry in range(me{i}.policy.size):
    run.policies[{i}].flat[entry] = me{i}.policy.flat[entry]
"""
_ACT = """\
observed{i} = world.observed[{i}]
if not {takes_turns} or world.moving[{i}]:
    world.actions[{i}] = act{i}(me{i}, observed{i}, period{world})
"""
_LEARN = """\
world.earned[{i}] += world.payoffs[{i}]
learn{i}(me{i}, history{i}, period, observed{i}, world.actions[{i}], world.payoffs[{i}],
    world.observed[{i}]{needs}{world})
if {can_diverge} and me{i}.diverged:
    world.status = {diverged}
"""
_NEVER = 2**62
_STEPS = ("start", "act", "learn", "last_change")
_NEEDS = {"policies": ", run.policies", "actions": ", world.actions", "ended": ", world.ended"}


class Table:
    """A game with its players seated: makes batches of runs, and the kernel that advances them."""

    def __init__(
        self, arena: Arena, programs: Sequence[Program], patience: int | None = None
    ) -> None:
        """With `patience`, a run stops once no policy has changed for so many periods."""
        self.patience = patience
        self.arena = arena
        self.programs = programs
        self.seats = [f"player{i}" for i in range(arena.players)]
        ends = np.cumsum([0, *(program.history_length for program in programs)])
        values = {seat: program.values for seat, program in zip(self.seats, programs, strict=True)}
        values |= {"world": arena.values}
        self._blank = new_records(
            1, self._layout(), {**values, "history_ends": ends, "patience": patience or _NEVER}
        )
        self._history_ends: list[int] = ends.tolist()

    @property
    def bytes_per_run(self) -> int:
        return self._blank.itemsize + 8 * self._history_ends[-1]

    def fields(self, kind: str) -> dict[tuple[str, str], Record]:
        """A blank of each field that is "recorded", or "kept", by its owner and name."""
        parts: list[Arena | Program] = [self.arena, *self.programs]
        owners = zip(["world", *self.seats], parts, strict=True)
        keys = [(it, name) for it, part in owners for name in getattr(part, kind)]
        keys += [("world", "earned")] * (kind == "kept")
        return {(owner, name): self._blank[owner][name][0] for owner, name in keys}

    def new_batch(self, seed: int, indexes: range) -> tuple[Record, Array]:
        """Records and histories for these runs, before their first period."""
        runs = self._blank.repeat(len(indexes))
        owners = ["world", *self.seats]
        keys = np.array([streams(seed, index, len(owners)) for index in indexes])
        for owner, column in zip(owners, keys.T, strict=True):
            runs[owner]["stream"] = column
        return runs, np.empty((len(runs), self._history_ends[-1]))

    def restart(self, runs: Record) -> None:
        """Lets runs that have stopped play on, from period 0 and with no stopping rule."""
        runs["period"], runs["patience"], runs["world"]["status"] = 0, _NEVER, 0

    def advance(self, runs: Record, histories: Array, since: int, until: int) -> None:
        """Play a batch on from period `since` to `until`, stopping for each hook that falls due."""
        hooks = {i: program.hook for i, program in enumerate(self.programs) if program.hook}
        if not until:
            self.kernel(runs, histories, 0)
        while since < until:
            since = min([until, *(since + it.every - since % it.every for it in hooks.values())])
            self.kernel(runs, histories, since)
            for player, hook in hooks.items():
                if since % hook.every == 0:
                    hook.call(runs[self.seats[player]], self.history(histories, player), since)

    @cached_property
    def kernel(self) -> Step:
        return self.compile()

    def warm_hooks(self, count: int) -> None:
        """Lets hooks compile for batches of this size, on runs that are thrown away."""
        for player, program in enumerate(self.programs):
            if program.hook and program.hook.compiles:
                runs, histories = self.new_batch(0, range(count))
                program.hook.call(
                    runs[self.seats[player]], self.history(histories, player), program.hook.every
                )

    def history(self, histories: Array, player: int) -> Array:
        return histories[:, self._history_ends[player] : self._history_ends[player + 1]]

    def compile(self) -> Step:
        """`kernel(runs, histories, until)` plays each run on to period `until`, without the GIL."""
        steps = {"start": self.arena.start, "play": self.arena.play}
        for i, program in enumerate(self.programs):
            steps |= {f"{name}{i}": it for name in _STEPS if (it := getattr(program, name))}
        return compile_kernel(self._source(), steps, self._blank, np.empty((2, 2)), 0)

    @property
    def _watched(self) -> bool:
        return any("policies" in program.needs for program in self.programs)

    def _source(self) -> str:
        def for_each(template: str, depth: int) -> str:
            lines = "".join(
                template.format(
                    i=i,
                    takes_turns=self.arena.takes_turns,
                    can_diverge=it.can_diverge,
                    diverged=int(Status.DIVERGED),
                    needs="".join(map(_NEEDS.__getitem__, it.needs)),
                    world=", world" * it.informed,
                )
                for i, it in enumerate(self.programs)
            )
            return indent(lines.rstrip(), "    " * depth)

        changed = [f"last_change{i}(me{i})" for i, it in enumerate(self.programs) if it.last_change]
        return _LOOP.format(
            bind=for_each(_BIND, 2),
            start=for_each("start{i}(me{i}{world})\n", 3),
            act=for_each(_PUBLISH * self._watched + _ACT, 4),
            learn=for_each(_LEARN, 5),
            changed=f"max(0, {', '.join(changed)})" if changed else "0",
            converged=int(Status.CONVERGED),
        )

    def _layout(self) -> Layout:
        arena, each = self.arena, (self.arena.players,)
        world = [
            *STREAM,
            ("status", np.int64),
            ("ended", np.bool_),
            ("observed", np.int64, each),
            ("moving", np.int64, each),
            ("actions", arena.action_type, each),
            ("payoffs", np.float64, each),
            ("earned", np.float64, each),
            *arena.layout,
        ]
        shared = [
            *STREAM,
            ("diverged", np.bool_),
            ("policy", arena.policy_type, arena.policy_shape),
        ]
        memories = [record_type([*shared, *program.layout]) for program in self.programs]
        return [
            ("started", np.bool_),
            ("period", np.int64),
            ("history_ends", np.int64, (arena.players + 1,)),
            ("patience", np.int64),
            *[("policies", np.float64, (*each, *arena.policy_shape))] * self._watched,
            ("world", record_type(world)),
            *zip(self.seats, memories, strict=True),
        ]
