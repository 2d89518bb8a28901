"""`actor-critic-q`: the payoff-based learner of Possnig's Appendix B.

Each period it plays its policy, or with probability `exploration` a uniform draw; adds the state,
its own action, its own payoff and the next state to its window; and moves (equation 6)

    x <- x + step_n (argmax_a Q~(s, a) - x + M),

where Q~ is the fixed point of the critic's fitted payoffs and transitions (equation 5). The
limiting field replaces the window by the population that it is drawn from.
"""

import math
from collections.abc import Sequence
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from restpoint.core.arrays import Array, Record
from restpoint.core.compiler import inline
from restpoint.core.settings import Number, Whole
from restpoint.engine.parts import Program
from restpoint.games.continuous.model import ContinuousModel
from restpoint.learners.continuous import window
from restpoint.learners.continuous.actor import (
    Actor,
    ContinuousLearner,
    actor_layout,
    explore,
    move_actor,
    set_next_refit,
    start_actor,
    unexplored,
)
from restpoint.learners.continuous.critic import (
    critic_grid,
    critic_layout,
    plan_with_critic,
    scaled,
)
from restpoint.learners.continuous.defaults import MAX_DEGREE, payoff_degree, transition_degree
from restpoint.learners.continuous.population import population_aim
from restpoint.learners.continuous.window import fit_window, remember
from restpoint.learners.schedule import SCHEDULE, Rate, Schedule
from restpoint.solvers.continuous.best_response import planner_values
from restpoint.solvers.continuous.field import Aim


class ActorCriticQ(Actor):
    """Moves toward the best action of a model fitted to its own recent experience."""

    follows_game: ClassVar[tuple[str, ...]] = ("payoff_degree", "transition_degree")

    kind: Literal["actor-critic-q"] = "actor-critic-q"
    exploration: Rate = Schedule(scale=0.2)
    payoff_degree: Whole = Field(2, ge=1, le=MAX_DEGREE)
    transition_degree: Whole = Field(1, ge=0, le=MAX_DEGREE)
    window_power: Number = Field(
        0.75, gt=0, le=1, description="Give v for a window of visits^v, below the step's power."
    )
    window_scale: Number = Field(1.0, gt=0, le=1e12)

    def defaults_for(self, model: ContinuousModel, player: int) -> dict[str, Any]:
        return {
            "payoff_degree": payoff_degree(model, player),
            "transition_degree": transition_degree(model, player),
        }

    @property
    def lasting_exploration(self) -> float:
        return self.exploration.limit

    def why_no_field(self) -> str | None:
        return unexplored(self.exploration) or super().why_no_field()

    def aim(
        self, model: ContinuousModel, player: int, learners: Sequence[ContinuousLearner]
    ) -> Aim:
        exploration = tuple(learner.lasting_exploration for learner in learners)
        return population_aim(
            model, player, exploration, self.payoff_degree, self.transition_degree
        )

    def program(self, model: ContinuousModel, player: int, periods: int) -> Program:
        states, degrees = len(model.states), (self.payoff_degree, self.transition_degree)
        capacity = window.window_capacity(periods, self.window_power, self.window_scale)
        return Program(
            layout=[
                *actor_layout(states),
                ("exploration", SCHEDULE),
                ("first_payoff", np.float64),
                *window.window_layout(states),
                *critic_layout(states, *degrees, nodes=2 * window.BINS),
            ],
            values={
                **self.actor_values(model, player),
                **planner_values(model, player, critic_grid(*degrees)),
                **self.model_dump(include={"exploration", "window_power", "window_scale"}),
                "capacity": capacity,
                # Each refit starts from the last, and these errors are far below sampling error.
                "tolerance": 1e-2,
                "least_gain": 1e-5,
            },
            start=start_actor,
            act=explore,
            learn=_learn,
            needs=("past",),
            history_length=window.history_length(states, capacity),
        )


@inline
def _learn(
    me: Record, period: int, state: int, action: float, payoff: float, next_state: int, past: Array
) -> None:
    if period == 1:
        me.first_payoff = payoff  # sums of payoffs from this level keep their digits
    remember(me, past, state, scaled(me, action), payoff - me.first_payoff, next_state)
    # A state that has just been met for the first time has no value to plan with yet.
    if period >= me.next_refit and me.visits[next_state] > 0:
        _refit(me, period)
    move_actor(me, period)


def _refit(me: Record, period: int) -> None:
    for state in range(len(me.aim)):
        fit_window(me, state)
    plan_with_critic(me)
    for state in range(len(me.aim)):
        me.aim[state] = me.best[state] if me.visits[state] > 1 else me.policy[state]
    set_next_refit(me, period, math.inf)
