"""A table of text."""

from typing import NamedTuple

import pandas as pd


class Table(NamedTuple):
    name: str
    title: str
    rows: list[dict[str, str]]
    note: str = ""
    if_brief: bool | None = None  # True to show it only on a screen, and False only on the page

    def frame(self) -> pd.DataFrame:
        return pd.DataFrame(self.rows).map(
            lambda cell: cell.replace("\n    ", " ").replace("\n(", " (").replace("\n", "; ")
        )


def interval(low: float, high: float) -> str:
    return f"{low:.1%} to {high:.1%}"


def some_of(shown: int, total: int) -> str:
    """A note for a table that has been cut short, or nothing."""
    return (
        f"These are {shown} of {total:,}; the saved results hold them all." if shown < total else ""
    )
