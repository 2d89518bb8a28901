"""The verb `screen`, and its results."""

import json
from typing import Unpack

import pandas as pd

from restpoint.core.progress import progress_bar
from restpoint.logs.options import LogKeywords, LogLike, LogOptions
from restpoint.logs.reading import read_log
from restpoint.results.base import Results
from restpoint.verbs.saving import Datasets, Folder, carry_out_on


class ScreenResults(Results):
    @property
    def series(self) -> pd.DataFrame:
        """A row for each firm, product and market, with its measures and its flags."""
        return self.table("series")

    @property
    def groups(self) -> pd.DataFrame:
        """A row for each product and market, with the reactions among its rivals."""
        return self.table("groups")

    @property
    def stretches(self) -> pd.DataFrame:
        """A row for each stretch of time that a screen has marked."""
        return self.table("stretches")


def screen(log: LogLike, *, out: Folder = None, **reading: Unpack[LogKeywords]) -> ScreenResults:
    """Flag the series of a price log that deserve a closer look. It needs no study.

    `log` is a file or a pandas table. The keywords in `reading` name its columns, and settle what
    its contents leave open.
    """
    from restpoint.verbs.screen.findings import screened

    with progress_bar("Reading the log") as progress:
        prices = read_log(log, options := LogOptions(**reading), progress)
    record = {
        "title": f"Screen of {prices.name}",
        "log": prices.digest(),
        "reading": options.given(),
    }

    def compute() -> Datasets:
        with progress_bar(f"Screening {len(prices.labels):,} series") as progress:
            return screened(prices, progress)

    return carry_out_on(ScreenResults, json.dumps(record), out, compute)
