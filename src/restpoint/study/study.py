"""A study: a game, a learner for each player, and how long to simulate."""

from functools import cached_property, partial
from typing import Annotated, Any, Self

from pydantic import (
    BeforeValidator,
    Field,
    SerializeAsAny,
    SerializerFunctionWrapHandler,
    model_serializer,
    model_validator,
)

from restpoint.core.errors import InputError
from restpoint.core.settings import FALSE_AS_NONE, IF_GIVEN, Settings, inside
from restpoint.evaluation.evaluator import Evaluator
from restpoint.evaluation.families import evaluator_of
from restpoint.games.continuous.checks import refuse_jump
from restpoint.games.game import AnyModel, Game
from restpoint.games.tabular.model import TabularGame
from restpoint.learners.custom import VariantCodes
from restpoint.learners.learner import Learner
from restpoint.study.kinds import BUILT_IN, LEARNERS, as_game, from_table
from restpoint.study.simulation import Simulation
from restpoint.study.statics import Remedies, Trace

_GRID_POINTS = 15  # in a continuous game, for tabular learners


def _why_unsuited(learner: Learner, model: AnyModel) -> str | None:
    if not isinstance(model, TabularGame):
        fix = "It plays on a grid, so the other learners must do so too."
        return fix if learner.is_tabular else None
    if not learner.is_tabular:
        return f"Choose from: {', '.join(kind for kind in BUILT_IN if BUILT_IN[kind].is_tabular)}."
    if learner.needs_dense and model.why_unlisted:
        fix = " Give the game `memory = 1`, and no limit on what firms observe." * model.hides_state
        return f"It needs every transition written out, but {model.why_unlisted}.{fix}"
    return None


AnyGame = Annotated[SerializeAsAny[Game], BeforeValidator(as_game)]
AnyLearner = Annotated[SerializeAsAny[Learner], BeforeValidator(partial(from_table, LEARNERS))]


class Study(Settings):
    """Give one `learner` for every player, or a list of `learners` in the players' order."""

    title: str = ""
    game: AnyGame = Field(description="Add a [game] table; `restpoint examples` lists some.")
    learner: AnyLearner | None = None
    learners: list[AnyLearner] | None = Field(
        None, description="Write [[learners]] once per player, or [learner] once for all."
    )
    simulation: Simulation = Simulation()
    trace: Annotated[Trace | None, FALSE_AS_NONE] = None
    remedies: Annotated[Remedies | None, FALSE_AS_NONE, IF_GIVEN] = None
    sweep: Annotated[dict[str, Any] | None, FALSE_AS_NONE, IF_GIVEN] = None
    variant_codes: VariantCodes = None  # after `remedies` and `sweep`, which it reads

    @cached_property
    def model(self) -> AnyModel:
        """The game in the form that these learners play."""
        learners = self._given_learners
        with inside("game"):
            if not all(learner.is_tabular for learner in learners):
                if continuous := self.game.continuous_model:
                    refuse_jump(continuous.jump)
                return continuous or self.game.model
            model = self.game.model_for(learners)
        try:
            game = model.on_grid(getattr(self.game, "grid_points", None) or _GRID_POINTS)
            # Some learners may play a market that is too large to write out for its prediction.
            is_preferred = any(learner.prefers_unlisted(game, learners) for learner in learners)
            if game.why_unlisted or (is_preferred and not self.needs_dense):
                return game
            return game.dense
        except InputError as error:
            problem = f"written out in full for these learners, {error.problem}"
            raise InputError("game", problem) from None

    def evaluator(self, audited: bool = False) -> Evaluator[Any]:
        gives_values = not all(learner.is_greedy for learner in self._given_learners)
        return evaluator_of(self.model, audited=audited, gives_values=gives_values)

    @property
    def has_q_learner(self) -> bool:
        return any(learner.is_greedy for learner in self._given_learners)

    @property
    def needs_dense(self) -> bool:
        """Whether some player is a fictitious one, for whom a public record of play is kept."""
        return any(learner.needs_dense for learner in self._given_learners)

    @property
    def _given_learners(self) -> list[Learner]:
        players = len(self.game.model.players)
        return [self.learner] * players if self.learner else self.learners or []

    @cached_property
    def player_learners(self) -> list[Any]:
        """The learner of each player, with the defaults that suit this game."""
        return [learner.suited_to(self.model, i) for i, learner in enumerate(self._given_learners)]

    def learner_settings(self) -> dict[str, Any]:
        """The players' learners under a study's keys: one `learner` if that was given for all."""
        first, *others = self.player_learners
        if self.learner and all(learner == first for learner in others):
            return {"learner": first, "learners": None}
        return {"learner": None, "learners": self.player_learners}

    @model_serializer(mode="wrap", when_used="json")
    def _record(self, serialise: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """Saved results name the very numbers that the learners used."""
        return serialise(self.model_copy(update=self.learner_settings()))

    @model_validator(mode="after")
    def _has_a_learner_for_every_player(self) -> Self:
        given, players = self._given_learners, len(self.game.model.players)
        if self.learner is None and self.learners is None:
            fix = f"Add a [learner] table with a kind: {', '.join(BUILT_IN)}."
            raise InputError("learner", f"missing. {fix}")
        if self.learner is not None and self.learners is not None:
            raise InputError("learners", "cannot be combined with [learner]. Keep one of the two.")
        if len(given) != players:
            fix = f"Give {players}, one per player, or one [learner] for all."
            raise InputError("learners", f"has {len(given)} entries. {fix}")
        model: Any = self.model
        keys = ["learner" if self.learner else f"learners.{i + 1}" for i in range(players)]
        for key, learner in zip(keys, given, strict=True):
            if remedy := _why_unsuited(learner, model):
                problem = f"cannot play this kind of game. {remedy}"
                raise InputError(f"{key}.kind", problem, learner.kind)
        for player, learner in enumerate(self.player_learners):
            with inside(keys[player]):
                learner.check(model, player)
        with inside("simulation"):
            # A frozen study can be completed only here, while it is being made.
            self.__dict__["simulation"] = self.simulation.suited_to(model, self.player_learners)
        return self
