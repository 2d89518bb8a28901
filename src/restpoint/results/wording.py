"""Numbers and lists as the report writes them."""

from collections.abc import Sequence

import numpy as np


def listing(words: Sequence[object], last: str = "and") -> str:
    """The words as a list in a sentence, such as "a, b and c"."""
    texts = [str(word) for word in words]
    return f" {last} ".join(filter(None, [", ".join(texts[:-1]), *texts[-1:]]))


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def figure(value: float, digits: int = 4) -> str:
    """A number to so many significant digits, or a dash for a missing one."""
    return f"{float(f'{value:.{digits}g}'):z,.10g}" if np.isfinite(value) else "-"


def percent(value: float) -> str:
    return f"{value:z.1%}" if np.isfinite(value) else "-"
