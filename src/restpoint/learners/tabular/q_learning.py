"""`q-learning`: the tabular learner of the published simulations of collusion (Watkins, 1989).

    Q(s, a) <- Q(s, a) + step (payoff + discount max Q(next, .) - Q(s, a))

It plays the action with the highest Q, or with the chance `exploration` a uniform draw; or else
softmax(Q / temperature). An asynchronous learner updates the action that it played. A synchronous
one updates every action, with what each would have brought against the rivals' (Asker, Fershtman
and Pakes, 2022). When N firms take turns, the payoff is the discounted sum over the N periods until
its next move, and the discount is raised to the power N (Klein, 2021).

Its policy is the greedy one. Schedules count periods. `greedy/trembling.py` gives its limit.
"""

import math
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
from pydantic import BeforeValidator, model_validator

from restpoint.core.arrays import Array, Indexes, Layout, Record
from restpoint.core.errors import InputError
from restpoint.core.settings import IF_GIVEN, is_list
from restpoint.engine.parts import Program
from restpoint.games.tabular.dense import DenseGame
from restpoint.games.tabular.model import TabularGame
from restpoint.learners.schedule import SCHEDULE, Level, Rate, Schedule
from restpoint.learners.tabular import q_steps
from restpoint.learners.tabular.base import MixedLearner, Pace, PlayerView, kept_values
from restpoint.solvers.tabular.field import Chooser

_COOLING = Schedule(decay=1e-5)
_MOST_ACTIONS = 2**15 - 1
_FADED = 1e-3  # a chance of exploring, or a temperature as a share of the payoffs' range
_LONGEST_FADE, _WITHOUT_FADE = 10**8, 10**6  # periods
_PERIODS_PER_ENTRY = 1000
_FORGETTING_TIMES = 100  # in each of which an error in Q shrinks by the factor e


class TimeNeeded(NamedTuple):
    """The periods that a Q-learner needs for three things, from which a run's length follows."""

    exploring: int  # until its exploration has all but ended
    forgetting: float  # for an error in Q to die out
    trying: int  # for every entry of Q to settle


def _initial(value: Any) -> Any:
    ends = [*value] if is_list(value) else [value, value]
    numeric = all(
        isinstance(end, int | float | np.number) and not isinstance(end, bool) for end in ends
    )
    if numeric and len(ends) == 2 and -1e100 < ends[0] <= ends[1] < 1e100:
        return [*map(float, ends)] if is_list(value) else float(value)
    if not (isinstance(value, str) and value == "uniform-rivals"):
        forms = '"uniform-rivals", one number, or [lowest, highest] for uniform draws'
        raise InputError("", f"is no first Q. Give {forms}.", value)
    return value


class QLearning(MixedLearner):
    is_greedy: ClassVar[bool] = True
    follows_game: ClassVar[tuple[str, ...]] = ("temperature", "update")

    kind: Literal["q-learning"] = "q-learning"
    step: Rate = Schedule(scale=0.15)
    choice: Literal["epsilon-greedy", "boltzmann"] = "epsilon-greedy"
    exploration: Rate = Schedule(decay=1e-5)
    temperature: Level = _COOLING
    update: Literal["asynchronous", "synchronous"] = "asynchronous"
    initial: Annotated[Any, BeforeValidator(_initial)] = "uniform-rivals"
    ties: Literal["lowest", "highest", "random"] = "lowest"
    stale_shocks: Annotated[bool | None, IF_GIVEN] = None

    @model_validator(mode="after")
    def _uses_its_temperature(self) -> Self:
        if self.choice != "boltzmann" and self.temperature != _COOLING:
            raise InputError("temperature", 'applies only with choice = "boltzmann". Add that.')
        return self

    def defaults_for(self, model: TabularGame, player: int) -> dict[str, Any]:
        """A Boltzmann learner starts as hot as its values can differ, and so at random play."""
        found = {"update": "synchronous"} if model.gives_feedback else {}
        if self.choice != "boltzmann":
            return found
        spread = model.payoff_range[player] or 1.0
        return found | {"temperature": _COOLING.scaled(spread / (1 - model.discount[player]))}

    def faded(self, model: TabularGame, player: int) -> float:
        """The level of its `randomness` at which exploring has all but ended."""
        return _FADED * ((model.payoff_range[player] or 1.0) if self.choice == "boltzmann" else 1.0)

    def time_needed(self, model: TabularGame, player: int) -> TimeNeeded:
        """A learner that never stops exploring cannot settle every entry, and has no `trying`."""
        fades = (exploring := self.randomness.reaches(self.faded(model, player))) <= _LONGEST_FADE
        exploring = math.ceil(exploring) if fades else _WITHOUT_FADE
        rate = self.step.at(exploring) * (1 - model.discount[player])
        trying = _PERIODS_PER_ENTRY * math.prod(model.shape[1:]) if fades else 0
        return TimeNeeded(exploring, _FORGETTING_TIMES * (1 / rate) if rate else 0.0, trying)

    def can_settle_in(self, model: TabularGame, player: int, periods: int) -> bool:
        """Exploration that fades must have done so, and errors in Q need time to shrink."""
        needed = self.time_needed(model, player)
        return periods >= max(needed.exploring if needed.trying else 0, needed.forgetting)

    def why_no_field(self) -> str | None:
        if self.stale_shocks:
            return "it values the next state at shocks that are out of date, which is not modelled"
        return None if self.step.at(1) else "its step is 0, so it never leaves its first guess"

    @property
    def randomness(self) -> Schedule:
        """The schedule that makes it try other actions: its temperature, or its exploration."""
        return self.temperature if self.choice == "boltzmann" else self.exploration

    @property
    def is_smooth(self) -> bool:
        """Whether its choice stays a softmax for ever, so that its field has no jump."""
        return self.choice == "boltzmann" and self.temperature.limit > 0

    def exploration_at(self, period: float | None) -> float:
        """Its chance of a uniform draw in this period, or in the limit if none is given."""
        if self.choice == "boltzmann":
            return 0.0
        return self.exploration.limit if period is None else self.exploration.at(period)

    def held_at(self, period: float) -> Self:
        """This learner, with its temperature or its exploration kept as it is in this period."""
        name = "temperature" if self.choice == "boltzmann" else "exploration"
        return self.model_copy(update={name: Schedule(scale=self.randomness.at(period))})

    def variables(self, model: TabularGame, player: int) -> dict[str, Pace]:
        return {"q": Pace(self.step, self.update == "asynchronous", by_period=True)}

    def chooser(self, model: DenseGame, player: int) -> Chooser:
        temperature = self.temperature.limit if self.is_smooth else 0.0
        return Chooser(temperature, self.exploration_at(None) * model.uniform[player], greedy=True)

    def mixes(self, view: PlayerView) -> Array:
        exploration, uniform = self.exploration_at(None), view.model.uniform[view.player]
        return (1 - exploration) * view.logit(view.own["q"]) + exploration * uniform

    def targets(self, view: PlayerView, plays: Array) -> dict[str, Array]:
        return {"q": view.payoffs(plays, view.highest(view.own["q"]))}

    def check(self, model: TabularGame, player: int) -> None:
        if model.shape[-1] > _MOST_ACTIONS:
            raise InputError("kind", f"takes at most {_MOST_ACTIONS:,} actions.", self.kind)
        if self.update == "synchronous" and not model.rules.next_value:
            problem = "needs a game in which the players move together, and payoffs have no noise."
            raise InputError("update", problem, self.update)
        if self.stale_shocks and (self.update == "synchronous" or model.shock_rows(player) is None):
            raise InputError(
                "stale_shocks", "needs asynchronous updates, and a lasting shock that is seen."
            )

    def resume(self, memories: Record, model: TabularGame, player: int, periods: Indexes) -> None:
        """Periods count from 0 again, so its schedules are moved on by those that have passed."""
        q = memories["q"]
        lowest = q.min(axis=-1, keepdims=True, where=np.isfinite(q), initial=np.inf)
        q[...] = np.where(model.allowed[player], np.maximum(q, lowest), -np.inf)
        memories["value"] = memories["bound"] = q.max(axis=-1)
        from_top = q.shape[-1] - 1 - q[..., ::-1].argmax(axis=-1)
        memories["policy"] = from_top if self.ties == "highest" else q.argmax(axis=-1)
        for schedule in (memories[name] for name in ("step", "exploration", "temperature")):
            schedule["scale"] *= np.exp(-schedule["decay"] * periods)
            schedule["offset"] += periods

    def prepare_rematch(self, memories: Record, periods: Indexes) -> None:
        """It stops exploring. Periods count from 0 again, so its step is held where it was."""
        for name in ("step", "exploration", "temperature"):
            memories[name] = np.zeros((), SCHEDULE)
        memories["step"]["scale"] = [*map(self.step.at, periods.tolist())]

    def program(self, model: TabularGame, player: int, periods: int) -> Program:
        _, states, actions = model.shape
        schedules = self.model_dump(include={"step", "exploration", "temperature"})
        layout: Layout = [
            *((name, SCHEDULE) for name in schedules),
            *((name, np.float64) for name in ("discount", "spread", "thinning_chance")),
            ("greedy_moves_left", np.int64),
            ("last_updates", np.int64, (2,)),  # that left the policy as it was, and that changed it
            *((name, np.float64, (states,)) for name in ("value", "bound")),
            ("counts", np.int16, (states,)),
            ("mix", np.float64, (actions,)),
            ("q", np.float64, (states, actions)),
        ]
        first, spread = self.first_q(model, player)
        values = schedules | {
            "discount": model.discount_per_move[player],
            "spread": spread,
            "counts": model.counts[player],
            "thinning_chance": 1.0,
            "q": np.where(model.allowed[player], first, -np.inf),
        }
        start, rank, learn = q_steps.asynchronous(self.ties)
        is_synchronous = self.update == "synchronous"
        if is_synchronous:
            stride, rules = int(model.strides[player]), model.rules
            learn = q_steps.synchronous(rank, rules.instead, rules.next_value, player, stride)
        elif self.stale_shocks:
            layout.append(("shock_rows", np.int32, (model.state_count,)))
            values["shock_rows"], learn = model.shock_rows(player), q_steps.with_stale_shocks(learn)
        return Program(
            layout,
            values,
            start,
            q_steps.boltzmann if self.choice == "boltzmann" else q_steps.epsilon_greedy,
            learn,
            needs=("world",) if is_synchronous or self.stale_shocks else (),
            policy=(np.int16, (states,)),
            kept=kept_values(model),
            last_change=q_steps.last_change,
            can_diverge=False,
        )

    def first_q(self, model: TabularGame, player: int) -> tuple[Array, float]:
        """The lowest first Q, and the width of the uniform draw that is added to it.

        By default it is the value of earning for ever what an action earns against uniform rivals.
        """
        if self.initial != "uniform-rivals":
            return np.min(self.initial), float(np.ptp(self.initial))
        means = np.zeros((len(model.stage_games), model.shape[-1]))
        for row, stage in zip(means, model.stage_games, strict=True):
            by_action = np.moveaxis(stage[player], player, -1).reshape(-1, stage.shape[1 + player])
            row[: by_action.shape[1]] = by_action.mean(axis=0)
        return model.by_observation(player, means) / (1 - model.discount[player]), 0.0
