"""The outcomes of one variant, run by run or start by start."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from restpoint.core.arrays import Array, Indexes
from restpoint.evaluation.evaluator import Evaluator
from restpoint.verbs.audit.findings import describe_audit
from restpoint.verbs.audit.verdict import Verdict

EFFECTS = ("price", "consumer_surplus", "earned_gain", "profit_gain", "payoff", "collusion")
_COLLUSIVE = Verdict.COLLUSION, Verdict.COLLUSIVE_EQUILIBRIUM


class Samples(NamedTuple):
    """Sample k of every variant has the same random numbers. A run that broke off has NaN."""

    values: Mapping[str, Array]  # [sample], by the names in `EFFECTS` that the game has
    verdicts: NDArray[np.str_]  # [sample]; blank where there is none
    method: Literal["simulated", "predicted"]
    benchmarks: Array  # [2]: the total payoffs between which gains are measured; empty if none
    cut_off: float = 0.0  # the share of runs that were ended only to save time
    settled: float = 1.0

    def chosen(self, rows: Indexes) -> Samples:
        """Those of these rows. A row of -1 has no outcome."""
        values = {name: np.append(own, np.nan)[rows] for name, own in self.values.items()}
        return self._replace(values=values, verdicts=np.append(self.verdicts, "")[rows])


def audited(
    evaluator: Evaluator[Any], runs: xr.Dataset, workers: int | None, method: Any
) -> Samples:
    """The samples for described policies, each of which is audited if the game is a market."""
    values = {name: runs[name].values for name in EFFECTS if name in runs}
    values["payoff"] = runs["mean_payoff"].values.mean(axis=1)
    verdicts = np.full(runs.sizes["run"], "")
    if evaluator.benchmarks and (found := describe_audit(evaluator, runs, workers, shown=False)):
        verdicts = found["audit"]["verdict"].reindex(run=runs["run"], fill_value="").values
        values["collusion"] = np.where(verdicts == "", np.nan, np.isin(verdicts, _COLLUSIVE))
    totals = evaluator.benchmarks.payoffs.sum(axis=1) if evaluator.benchmarks else np.empty(0)
    return Samples(values, verdicts, method, totals)
