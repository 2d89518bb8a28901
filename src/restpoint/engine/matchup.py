"""Composes an arena and the players' programs into one compiled loop."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import product
from typing import Any, Self

import numpy as np

from restpoint.core.arrays import Array, Layout, Record
from restpoint.core.compiler import Step, compile_for_gpu, compile_kernel, times
from restpoint.core.records import new_records, record_type
from restpoint.engine.parts import Arena, Hook, Program
from restpoint.engine.random import STREAM, streams
from restpoint.engine.source import MARKS, cpu_source, gpu_source, is_watched

_NEVER = 2**62
_STEPS = ("start", "act", "learn", "last_change", "note_change")


class Matchup:
    """A game and its players' programs. It makes batches of runs, and the kernel for them."""

    def __init__(
        self,
        arena: Arena,
        programs: Sequence[Program],
        patience: int | None = None,
        earliest_stop: int = 0,
    ) -> None:
        """With `patience`, a run stops once no policy has changed for so many periods.

        It does not stop before the period `earliest_stop`.
        """
        self.patience = patience
        self.arena = arena
        self.programs = programs
        self.player_keys = [f"player{i}" for i in range(arena.players)]
        ends = np.cumsum([0, *(program.history_length for program in programs)])
        values = {
            key: program.values for key, program in zip(self.player_keys, programs, strict=True)
        }
        values |= {"world": {**arena.values, "payoff_level": arena.payoff_level}}
        stopping = {"patience": patience or _NEVER, "earliest_stop": earliest_stop}
        self._blank = new_records(1, self._layout(), {**values, **stopping, "history_ends": ends})
        self._history_ends: list[int] = ends.tolist()
        self._kernels: dict[Any, Any] = {}

    @property
    def bytes_per_run(self) -> int:
        return self._blank.itemsize + 8 * self._history_ends[-1]

    @property
    def policy_bytes(self) -> int:
        return sum(self._blank[key]["policy"].nbytes for key in self.player_keys)

    @property
    def widest_policy(self) -> tuple[int, ...]:
        """The shape that holds any player's policy."""
        shapes = (self._blank[key]["policy"].shape[1:] for key in self.player_keys)
        return max(self.arena.policy_shape, *shapes, key=len)

    @cached_property
    def snapshot_fields(self) -> dict[tuple[str, str], Record]:
        policies = {(key, "policy"): self._blank[key]["policy"][0] for key in self.player_keys}
        return self.fields("recorded") | ({} if self.arena.snapshots else policies)

    @cached_property
    def snapshot_type(self) -> np.dtype[Any]:
        fields = self.snapshot_fields.items()
        return record_type(
            [(f"{owner}_{name}", field.dtype, field.shape) for (owner, name), field in fields]
        )

    def fields(self, kind: str) -> dict[tuple[str, str], Record]:
        """A blank of each field that is "recorded", or "kept", by its owner and name."""
        parts: list[Arena | Program] = [self.arena, *self.programs]
        owners = zip(["world", *self.player_keys], parts, strict=True)
        keys = [(owner, name) for owner, part in owners for name in getattr(part, kind)]
        if kind == "recorded" and self.arena.snapshots:
            keys = [("world", name) for name in self.arena.recorded]
        return {(owner, name): self._blank[owner][name][0] for owner, name in keys}

    def new_batch(self, seed: int, indexes: range) -> tuple[Record, Array]:
        """Records and histories for these runs, before their first period."""
        runs = self._blank.repeat(len(indexes))
        owners = ["world", *self.player_keys]
        keys = np.array([streams(seed, index, len(owners)) for index in indexes])
        for owner, column in zip(owners, keys.T, strict=True):
            runs[owner]["stream"] = column
        return runs, np.empty((len(runs), self._history_ends[-1]))

    def restart(self, runs: Record) -> None:
        """Lets runs that have stopped play on, from period 0 and with no stopping rule."""
        runs["period"], runs["patience"], runs["world"]["status"] = 0, _NEVER, 0
        if self.arena.takes_turns:
            runs["world"]["moved_in"] = -1

    def advance(self, runs: Record, histories: Array, since: int, until: int) -> None:
        """Play a batch on from period `since` to `until`, stopping for each hook that falls due."""
        hooks = self.hooks
        if not until:
            self.kernel(runs, histories, 0)
        while since < until:
            since = min(
                [until, *(since + hook.every - since % hook.every for hook in hooks.values())]
            )
            self.kernel(runs, histories, since)
            for player, hook in hooks.items():
                if since % hook.every == 0:
                    hook.call(
                        runs[self.player_keys[player]], self.history(histories, player), since
                    )

    @cached_property
    def hooks(self) -> dict[int, Hook]:
        return {i: program.hook for i, program in enumerate(self.programs) if program.hook}

    @cached_property
    def kernel(self) -> Step:
        """`kernel(runs, histories, until)` plays each run on to period `until`, without the GIL."""
        source = cpu_source(self.arena, self.programs)
        return self._compiled(compile_kernel, source, self._blank, np.empty((2, 2)), 0)

    @cached_property
    def gpu_kernel(self) -> Any:
        shapes = {
            (owner, name): field.shape for (owner, name), field in self.snapshot_fields.items()
        }
        return self._compiled(compile_for_gpu, gpu_source(self.arena, self.programs, shapes))

    def sharing(self, kernels: dict[Any, Any]) -> Self:
        """Matchups that share this find a kernel by their steps, without hashing the steps' code.

        It must last for one job only, since a user may change what a step reads between jobs.
        """
        self._kernels = kernels
        return self

    def _compiled(self, compiler: Any, source: str, *arguments: Any) -> Any:
        steps = {"start": self.arena.start, "play": self.arena.play, "times": times}
        for i, program in enumerate(self.programs):
            steps |= {f"{name}{i}": it for name in _STEPS if (it := getattr(program, name))}
        if (key := (source, self._blank.dtype, *steps.values())) not in self._kernels:
            self._kernels[key] = compiler(source, steps, *arguments)
        return self._kernels[key]

    def warm(self, sizes: Iterable[int]) -> None:
        """Compiles the kernel, and the hooks for batches of these sizes."""
        _ = self.kernel
        compiling = {player: hook for player, hook in self.hooks.items() if hook.compiles}
        for size, (player, hook) in product(set(sizes), compiling.items()):
            runs, histories = self.new_batch(0, range(size))
            hook.call(runs[self.player_keys[player]], self.history(histories, player), hook.every)

    def history(self, histories: Array, player: int) -> Array:
        return histories[:, self._history_ends[player] : self._history_ends[player + 1]]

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
            ("payoff_level", np.float64, each),
            ("earned", np.float64, each),
            *arena.layout,
        ]
        usual, flags = (arena.policy_type, arena.policy_shape), [*STREAM, ("diverged", np.bool_)]
        memories = [
            record_type([*flags, ("policy", *(program.policy or usual)), *program.layout])
            for program in self.programs
        ]
        return [
            ("started", np.bool_),
            ("period", np.int64),
            ("history_ends", np.int64, (arena.players + 1,)),
            *((name, np.int64) for name in ("patience", "earliest_stop", "last_change")),
            *((name, np.int64) for name in ("next_mark", "mark_count")),
            ("marked_periods", np.int64, (MARKS,)),
            ("marked_earnings", np.float64, (MARKS, *each)),
            *(
                [("policies", np.float64, (*each, *arena.policy_shape))]
                if is_watched(self.programs)
                else []
            ),
            ("world", record_type(world)),
            *zip(self.player_keys, memories, strict=True),
        ]
