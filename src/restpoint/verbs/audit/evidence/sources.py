"""From a study and a log, or a study and pricing code, to the work that audits them."""

from collections.abc import Callable, Sequence
from numbers import Integral
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np

from restpoint.core.errors import InputError
from restpoint.core.progress import progress_bar
from restpoint.games.tabular.repeated import RepeatedGame
from restpoint.logs.options import LogLike, LogOptions
from restpoint.logs.reading import read_log
from restpoint.study.study import Study
from restpoint.verbs.audit.evidence.calls import BUDGET, Calls
from restpoint.verbs.audit.evidence.from_log import log_datasets
from restpoint.verbs.audit.evidence.functions import pricing_functions
from restpoint.verbs.audit.evidence.market import in_full_sight, market_of
from restpoint.verbs.audit.evidence.observed import observed_play
from restpoint.verbs.audit.evidence.probing import function_datasets
from restpoint.verbs.saving import Datasets, Folder


class Case(NamedTuple):
    """An audit that is ready to run."""

    record: dict[str, Any]  # what its results rest on, beside the study
    compute: Callable[[], Datasets]


def log_case(
    study: Study, log: LogLike, firms: Sequence[str] | str | None, options: LogOptions
) -> Case:
    game = market_of(study, "log")
    grids = cast(RepeatedGame, game.model).grids
    with progress_bar("Reading the log") as progress:
        prices = read_log(
            log, options, progress, (float(np.nanmin(grids)), float(np.nanmax(grids)))
        )
    observed = observed_play(game, prices, firms)

    def compute() -> Datasets:
        with progress_bar("Auditing") as progress:
            return log_datasets(observed, prices, progress) | observed.evaluator.market()

    return Case({"log": prices.digest(), "reading": options.given() | {"firms": firms}}, compute)


def function_case(study: Study, policy: Any, budget: int | None, answers: Folder) -> Case:
    game, budget = market_of(study, "policy"), BUDGET if budget is None else budget
    if isinstance(budget, bool) or not isinstance(budget, Integral) or budget < 0:
        raise InputError("budget", "should be a whole number of calls, such as 500.", budget)
    evaluator = in_full_sight(game, max(game.memory, 1))
    functions = pricing_functions(policy, len(game.names))

    def compute() -> Datasets:
        file = None if answers is None else Path(answers)
        calls = Calls(functions, evaluator.model, game.unit_costs, int(budget), file)
        with progress_bar("Calling the pricing code") as progress:
            expected = max(min(budget, len(calls.counts)), 1)
            calls.progress = lambda: progress(min(len(calls.asked) / expected, 0.99))
            return function_datasets(evaluator, calls) | evaluator.market()

    return Case(
        {"pricing_code": [f"{own.name} {own.source}".strip() for own in functions]}, compute
    )
