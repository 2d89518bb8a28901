"""Monitoring rules: automata that turn a public signal into the state (Possnig, Example 1)."""

from collections.abc import Mapping, Sequence
from typing import Annotated

from pydantic import Discriminator, Tag

from restpoint.core.errors import InputError, suggest
from restpoint.core.settings import by_name

Automaton = dict[str, dict[str, str]]  # state -> signal -> next state
Monitoring = Annotated[
    Annotated[str, Tag("<rule>")] | Annotated[Automaton, Tag("<automaton>")],
    Discriminator(lambda value: "<automaton>" if isinstance(value, Mapping) else "<rule>"),
]

RULES = ("last-price", "last-signal", "regime-switching", "trigger")


def automaton(monitoring: str | Automaton, signals: Sequence[str], punishment: int) -> Automaton:
    """The automaton of a named rule, or the user's own once checked.

    The first signal is the alarm: it switches the regime, or starts the punishment.
    """
    if not isinstance(monitoring, str):
        return _checked(monitoring, signals)

    def on_alarm(then: str, otherwise: str) -> dict[str, str]:
        return dict.fromkeys(signals, otherwise) | {signals[0]: then}

    match monitoring:
        case "last-price" | "last-signal":
            return {state: {signal: signal for signal in signals} for state in signals}
        case "regime-switching":
            return {"calm": on_alarm("war", "calm"), "war": on_alarm("calm", "war")}
        case "trigger":
            wars = [f"war{period + 1}" for period in range(punishment)]
            onward = zip(wars, [*wars[1:], "calm"], strict=True)
            punishing = {war: dict.fromkeys(signals, following) for war, following in onward}
            return {"calm": on_alarm(wars[0], "calm"), **punishing}
    raise InputError("monitoring", f"unknown rule. {suggest(monitoring, RULES)}", monitoring)


def _checked(moves: Automaton, signals: Sequence[str]) -> Automaton:
    if not moves:
        example = 'calm = { low = "war", high = "calm" }'
        raise InputError("monitoring", f"is empty. Give a line per state, such as {example}.")
    for state, row in moves.items():
        for field, following in by_name(f"monitoring.{state}", row, signals, "signal"):
            if following not in moves:
                raise InputError(field, f"unknown state. {suggest(following, moves)}", following)
    return moves
