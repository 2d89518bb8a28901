"""The command list: a line for each verb that takes a study.

The command line is built from this list, and `results` finds the verbs' datasets and sections of
the report through it. It imports nothing, so that `restpoint --help` is quick.
"""

from pathlib import Path
from typing import Any, NamedTuple


class Option(NamedTuple):
    """A keyword of a verb, which is also an option of its command."""

    name: str
    type: Any
    default: Any
    help: str
    metavar: str | None = None


class Command(NamedTuple):
    folder: str  # of `verbs`; its module `verb` has a function with the command's name
    help: str
    options: tuple[Option, ...] = ()
    always_saves: bool = False  # if so, there is a default folder for `--out`


OUT = Option("out", Path | None, None, "Save results and the report here.", "DIR")
WORKERS = Option("workers", int | None, None, "Threads to play on. Default: one per core.")
DEVICE = Option("device", str, "cpu", "Where to play: cpu or cuda.")
_SCHEDULER = Option("scheduler", str | None, None, "Play on a Dask cluster.", "ADDRESS")
_PLAYING = (WORKERS, DEVICE, _SCHEDULER)
_SWEEPING = (
    Option("audit", bool, False, "Add the share of each verdict."),
    Option("policies", bool, False, "Keep every last policy."),
    Option("estimate", bool, False, "Only say what it would take."),
)
_AUDITING = (
    Option("policy", Path | None, None, "Audit these policies instead.", "FILE"),
    Option("controls", bool, False, "Also play the matched controls."),
)
_STARTS = Option("starts", int, 10_000, "Policies to follow.")

# A folder imports only from the folders before it.
COMMANDS = {
    "predict": Command("predict", "Find the rest points, and say which can be learnt."),
    "simulate": Command("simulate", "Play many seeded runs.", _PLAYING),
    "audit": Command("audit", "Tell collusion from mere high prices.", _AUDITING + _PLAYING),
    "trace": Command("statics", "Follow the rest points and their stability as a parameter moves."),
    "basins": Command("statics", "Find each attractor's share of the starts.", (_STARTS, WORKERS)),
    "sensitivities": Command("statics", "Rank the settings by how fast they end each rest point."),
    "remedies": Command("statics", "Rank changes to a market by what buyers gain.", (WORKERS,)),
    "sweep": Command(
        "sweep", "Simulate a grid of settings; resumable.", _SWEEPING + _PLAYING, True
    ),
    "run": Command("run", "Predict, simulate and audit; write the report.", _PLAYING, True),
}


def folders() -> list[str]:
    return [*dict.fromkeys(command.folder for command in COMMANDS.values())]
