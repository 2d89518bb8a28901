"""Continuous games written as formulas (Possnig, Definition 6)."""

from functools import lru_cache
from typing import Annotated, Any, Literal, cast

import numpy as np
import sympy
from pydantic import AfterValidator, Field

from restpoint.core.errors import InputError
from restpoint.core.settings import IF_GIVEN, Number, OneOrByName, OneOrEach, Whole, by_name, each
from restpoint.formulas.codegen import Expressions, entry, has_jump
from restpoint.formulas.functions import Expression
from restpoint.formulas.parsing import Formula, Scope, check_name
from restpoint.games.continuous import checks
from restpoint.games.continuous.model import MEASURES, ContinuousModel
from restpoint.games.continuous.monitoring import Monitoring, automaton
from restpoint.games.game import DISCOUNT_HELP, Discount, Game
from restpoint.games.tabular.model import Names

MAX_PLAYERS = 20
MAX_STATES = 64


def _interval(bounds: list[float]) -> list[float]:
    if len(bounds) != 2 or not bounds[0] < bounds[1]:
        raise InputError("", "is not an interval. Write [lowest, highest], as in [0, 1.5].", bounds)
    return bounds


Interval = Annotated[list[Number], AfterValidator(_interval)]
Punishment = Annotated[Whole, Field(ge=1, lt=MAX_STATES)]
Delay = Annotated[Number | None, IF_GIVEN, Field(ge=0)]
GridPoints = Annotated[Whole | None, IF_GIVEN, Field(ge=2, le=10_000)]  # for tabular learners


class ContinuousGame(Game):
    """Players choose actions from intervals; payoffs and the state's moves are formulas.

    The state moves by `transitions`, or by `signals` and a `monitoring` rule. With neither, the
    game is static. A signal with a `delay` comes so many periods late, and players keep their
    actions until it does: so the game is one of longer periods, with discount^(1 + delay).
    """

    kind: Literal["continuous"] = "continuous"
    actions: dict[str, Interval] = Field(
        min_length=1,
        max_length=MAX_PLAYERS,
        description="Give each player an action and its bounds, as in { x = [0, 1], y = [0, 1] }.",
    )
    payoffs: OneOrByName[list[Formula]] = Field(
        description="Give a list with one formula per player, or a table with one list per state."
    )
    payoff_noise: OneOrByName[OneOrEach[Formula]] = "0"
    discount: OneOrEach[Discount] | None = Field(None, description=DISCOUNT_HELP)
    parameters: dict[str, Number] = Field(default_factory=dict)
    define: dict[str, Formula] = Field(default_factory=dict)
    states: list[str] | None = Field(None, min_length=1)
    transitions: list[list[Formula]] | None = Field(
        None, description="Give one row of probabilities per state: [from][to]."
    )
    signals: dict[str, Formula] | None = Field(None, min_length=1, max_length=MAX_STATES)
    monitoring: Monitoring | None = None
    punishment: Punishment = 1
    delay: Delay = None
    grid_points: GridPoints = None

    def build(self) -> ContinuousModel:
        if self.punishment != 1 and self.monitoring != "trigger":
            problem = 'applies only with monitoring = "trigger". Remove it, or set it to 1.'
            raise InputError("punishment", problem, self.punishment)
        if self.delay and self.signals is None:
            raise InputError("delay", "applies only to `signals`. Remove it.", self.delay)
        reader = _Reader(scope_of((*self.actions,), (*self.parameters,), (*self.define.items(),)))
        states, transitions = self._moves(reader)
        players = len(self.actions)
        if self.discount is None and len(states) > 1:
            raise InputError("discount", f"missing. {DISCOUNT_HELP}")
        payoffs = [
            reader.row(field, each(field, row, players, "player"))
            for field, row in by_name("payoffs", self.payoffs, states, "state")
        ]
        noise = [
            reader.row(field, each(field, row, players, "player"), "a standard deviation")
            for field, row in by_name("payoff_noise", self.payoff_noise, states, "state")
        ]
        lower, upper = np.array(list(self.actions.values())).T
        discount = np.array(each("discount", self.discount or 0.0, players, "player"))
        model = ContinuousModel(
            players=tuple(self.actions),
            states=tuple(states),
            lower=lower,
            upper=upper,
            discount=discount ** (1 + self.delay) if self.delay else discount,
            parameters=np.array(list(self.parameters.values()) or [0.0]),
            payoffs=tuple(payoffs),
            payoff_noise=tuple(noise),
            transitions=tuple(transitions),
            scope=reader.scope,
            measures={
                name: reader.scope.parse(name, name) for name in MEASURES if name in self.define
            },
            jump=reader.first_jump(),
        )
        if checks.WANTED.get():
            reader.check(model)
        return model

    @property
    def continuous_model(self) -> ContinuousModel:
        return cast(ContinuousModel, self.model)

    def without_memory(self) -> dict[str, Any]:
        moves = ("states", "transitions", "signals", "monitoring", "punishment", "delay")
        return {"game": {key: value for key, value in self.given().items() if key not in moves}}

    def _moves(self, reader: _Reader) -> tuple[list[str], list[Expressions]]:
        """The states, and the row of transition probabilities from each."""
        if self.signals is not None or self.monitoring is not None:
            return self._moves_by_signal(reader)
        rows = self.transitions
        count = 1 if rows is None else len(rows)
        states = self.states or [f"s{index + 1}" for index in range(count)]
        _check_states("states", states)
        if rows is None and len(states) > 1:
            fix = "Give one row of probabilities per state, or `signals` and `monitoring`."
            raise InputError("transitions", f"missing. {fix}")
        read = []
        for index, row in enumerate(each("transitions", rows or [["1"]], len(states), "state")):
            field = f"transitions.{index + 1}"
            read.append(reader.distribution(field, each(field, row, len(states), "state")))
        return states, read

    def _moves_by_signal(self, reader: _Reader) -> tuple[list[str], list[Expressions]]:
        if self.signals is None:
            example = '{ low = "logistic(x + y - 6)", high = "1 - logistic(x + y - 6)" }'
            raise InputError("signals", f"missing. `monitoring` needs their chances: {example}.")
        for field in ("states", "transitions"):
            if getattr(self, field) is not None:
                raise InputError(field, "follow from `signals` and `monitoring`. Remove them.")
        rule = "last-signal" if self.monitoring is None else self.monitoring
        moves = automaton(rule, list(self.signals), self.punishment)
        _check_states("monitoring", list(moves))
        chances = dict(zip(self.signals, reader.distribution("signals", self.signals), strict=True))

        def chance(row: dict[str, str], state: str) -> Expression:
            ways = [chances[signal] for signal in chances if row[signal] == state]
            return sympy.S.One if len(ways) == len(chances) else sympy.Add(*ways)

        return list(moves), [tuple(chance(row, to) for to in moves) for row in moves.values()]


@lru_cache(maxsize=16)
def scope_of(actions: Names, parameters: Names, define: tuple[tuple[str, str], ...]) -> Scope:
    """Shared by games that differ only in their numbers, which then parse nothing again."""
    symbols: dict[str, Expression] = {}
    for field, sequence, names in (("actions", "a", actions), ("parameters", "p", parameters)):
        for index, name in enumerate(names):
            check_name(field, name, symbols)
            symbols[name] = entry(sequence, index)
    return Scope(symbols, dict(define))


def _check_states(field: str, states: list[str]) -> None:
    if len(states) > MAX_STATES:
        raise InputError(field, f"has {len(states)} states. Use at most {MAX_STATES}.")
    if len(set(states)) < len(states):
        raise InputError(field, "repeats a name. Give each state its own.", states)
    if not all(state.strip() and state.isprintable() for state in states):
        raise InputError(field, "has a blank or unprintable name. Use one line of text.", states)


class _Reader:
    """Parses formulas, and remembers where each came from until the model exists to check it."""

    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self._formulas: dict[tuple[Expression, str], tuple[str, str]] = {}
        self._distributions: dict[Expressions, tuple[str, object]] = {}

    def row(self, field: str, texts: list[str] | dict[str, str], meaning: str = "") -> Expressions:
        """Formulas; `meaning` says what they are if that forbids a negative value."""
        row = []
        for key, text in texts.items() if isinstance(texts, dict) else enumerate(texts, start=1):
            row.append(self.scope.parse(f"{field}.{key}", text))
            self._formulas.setdefault((row[-1], meaning), (f"{field}.{key}", text))
        return tuple(row)

    def distribution(self, field: str, texts: list[str] | dict[str, str]) -> Expressions:
        row = self.row(field, texts, "a probability")
        self._distributions.setdefault(row, (field, texts))
        return row

    def first_jump(self) -> tuple[str, str] | None:
        """The field and the text of the first formula that jumps as an action changes."""
        found = (place for (formula, _), place in self._formulas.items() if has_jump(formula))
        return next(found, None)

    def check(self, model: ContinuousModel) -> None:
        for (expression, meaning), (field, text) in self._formulas.items():
            checks.check_finite(model, field, text, expression)
            if meaning:
                checks.check_not_negative(model, field, text, expression, meaning)
        for row, (field, texts) in self._distributions.items():
            checks.check_sums_to_one(model, field, texts, row)
