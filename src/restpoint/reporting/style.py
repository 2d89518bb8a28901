"""How figures look. Colours are Okabe and Ito's, which colour-blind readers can tell apart."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from restpoint.reporting.facts import Facts

INK = "#222222"
FAINT = "#b4bcc4"
_NO_OUTCOME = "#777777"
_PALETTE = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")

_SETTINGS: Any = {
    "text.parse_math": False,  # a dollar sign in a state's name is a dollar sign
    "text.usetex": False,
    "axes.formatter.use_mathtext": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "font.size": 10,
    "legend.frameon": False,
    "legend.fontsize": 9,
    "svg.hashsalt": "restpoint",
}
_MARKERS = {"stable": ("o", INK), "unstable": ("o", "white")}


@contextmanager
def styled() -> Iterator[None]:
    with matplotlib.rc_context(_SETTINGS):
        yield


def new_figure(width: float, height: float) -> Figure:
    return Figure(figsize=(width, height), layout="constrained")


def marker(stability: str) -> dict[str, Any]:
    """Filled for stable, hollow for unstable, and a diamond where there is no verdict."""
    shape, face = _MARKERS.get(stability, ("D", FAINT))
    return {"marker": shape, "mfc": face, "mec": INK, "mew": 1.3, "ms": 7, "ls": "none"}


def outcome_colours(facts: Facts) -> list[str]:
    """A colour for each outcome of the match, from 0. The commonest get the first colours."""
    if "match" not in facts:
        return [_PALETTE[0]]
    counts = facts["match"]["count"].values[1:]
    ranks = (-counts).argsort(kind="stable").argsort()
    return [_NO_OUTCOME, *(_PALETTE[rank % len(_PALETTE)] for rank in ranks)]
