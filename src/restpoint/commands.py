"""The command list: a line for each verb that computes.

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
    panel: str | None = None  # the heading that `--help` lists it under


class Command(NamedTuple):
    folder: str  # of `verbs`; its module `verb` has a function with the command's name
    help: str
    options: tuple[Option, ...] = ()
    always_saves: bool = False  # if so, there is a default folder for `--out`
    takes_study: bool = True  # if not, it takes a price log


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
_HOW_TO_READ = {
    "time": ("COLUMN", "The date or period; or several, as in date,hour."),
    "firm": ("COLUMN", "The seller."),
    "product": ("COLUMN", "The product. For any column, none says that there is none."),
    "price": ("COLUMN", "The price; or one column for each firm, as in a,b."),
    "cost": ("COLUMN", "The unit cost."),
    "owner": ("COLUMN", "The owner or brand. Firms that share one are not rivals."),
    "market": ("COLUMN", "The place in which firms are rivals."),
    "only": ("COLUMN=VALUE", "Keep only these rows. It may be repeated."),
    "dates": ("ORDER", "day-first, month-first or year-first."),
    "decimal": ("MARK", "The decimal mark: a point or a comma."),
    "missing": ("PRICES", "The prices that mean no price, as in 0,9999; or none."),
    "rows": ("KIND", "Whether it has a row for all periods or only for changes."),
    "period": ("LENGTH", "The length of a period, as in '1 hour'."),
}
_READING = tuple(
    Option(name, (list[str] if name == "only" else str) | None, None, text, shown, "Reading a log")
    for name, (shown, text) in _HOW_TO_READ.items()
)
_LOGGING = (
    Option("log", Path | None, None, "Write a price log of one run's last policies.", "FILE"),
    Option("log_periods", int, 5000, "The length of that log."),
    Option("log_run", int, 1, "The run that it is of."),
    Option("random_prices", float, 0.05, "The share of its prices that are drawn at random."),
)
_AUDITING = (
    Option("log", Path | None, None, "Audit a price log instead.", "FILE"),
    Option("firms", str | None, None, "The log's firms, in the study's order.", "A,B"),
    Option(
        "policy",
        list[str] | None,
        None,
        "Audit a file of policies, or run and audit a pricing function; repeat it for each firm.",
        "FILE | FILE.py:NAME",
    ),
    Option("budget", int | None, None, "The most calls of the function. Default: 20,000."),
    Option("answers", Path | None, None, "Keep its answers here, and use them again.", "FILE"),
    Option("controls", bool, False, "Also play the matched controls."),
)
_STARTS = Option("starts", int, 10_000, "Policies to follow.")

# A folder imports only from the folders before it.
COMMANDS = {
    "predict": Command("predict", "Find the rest points, and say which can be learnt."),
    "simulate": Command("simulate", "Play many seeded runs.", _PLAYING + _LOGGING),
    "audit": Command(
        "audit", "Tell collusion from mere high prices.", _AUDITING + _PLAYING + _READING
    ),
    "screen": Command("screen", "Flag the series of a price log.", _READING, takes_study=False),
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
