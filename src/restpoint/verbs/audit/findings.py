"""The dataset `audit`, for the runs of any learner or for given policies."""

from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from restpoint.core.cores import on_cores
from restpoint.core.errors import InputError
from restpoint.core.progress import progress_bar
from restpoint.evaluation.evaluator import Evaluator
from restpoint.verbs.audit.firm import DEVIATIONS, LAGS, Findings, Firm
from restpoint.verbs.audit.verdict import verdicts

_BATCH_ENTRIES = 600_000
_NEEDED = ("policy", "mixed_policy", "last_state", "stationary", "estimate")
_POOLED = "action_response"  # kept only as a mean over the runs


def check_market(evaluator: Evaluator[Any]) -> None:
    if not evaluator.benchmarks:
        lacks = "a static Nash equilibrium, and a joint optimum with a higher total payoff"
        raise InputError("game", f"is no market, so it cannot be audited. That takes {lacks}.")


def describe_audit(
    evaluator: Evaluator[Any], runs: xr.Dataset, workers: int | None = None, shown: bool = True
) -> dict[str, xr.Dataset]:
    """The audit of the runs that have a profit gain, which are those that did not break off."""
    model = evaluator.model
    runs = runs.isel(run=np.isfinite(runs["profit_gain"].values))
    if not runs.sizes["run"]:
        return {}
    needed = runs[[name for name in _NEEDED if name in runs]]
    mixers = runs.sizes.get("mixing_player", 0)
    size = max(1, _BATCH_ENTRIES // (evaluator.entries_per_run * model.shape[-1] ** mixers))
    batches = [needed.isel(run=slice(k, k + size)) for k in range(0, runs.sizes["run"], size)]
    with progress_bar("Auditing", shown) as progress:
        parts = on_cores(partial(_findings, evaluator), batches, workers, progress)
    variables = {
        name: (("run", "player", *axes), np.concatenate([part[name][1] for part in parts]))
        for name, (axes, _) in parts[0].items()
    }
    coords = {
        "run": runs["run"].values,
        "player": [*model.players],
        "deviation": [*DEVIATIONS],
        "lag": np.arange(LAGS),
        "side": ["deviator", "rivals"],
    }
    about = {"level": evaluator.level_name, "states_matter": int(evaluator.stage_games.differ)}
    about["hides_state"] = int(getattr(model, "hides_state", False))
    audit = xr.Dataset(variables, coords, about)
    audit[_POOLED] = audit[_POOLED].sum("run") / audit[_POOLED].count("run").where(
        lambda count: count > 0
    )
    audit["profit_gain"] = "run", runs["profit_gain"].values
    if (options := evaluator.option_levels) is not None:
        audit = audit.assign_coords(option_level=(("player", "option"), options))
    return {"audit": audit.assign(verdict=verdicts(audit, evaluator.rules_bar_competition))}


def _findings(evaluator: Evaluator[Any], runs: xr.Dataset) -> Findings:
    """The findings for these runs, with an axis for the player after that for the run."""
    play, each = evaluator.play(runs), []
    for player in range(len(play.discount)):
        firm = Firm(play, player, evaluator)
        exploiter = evaluator.as_policy(firm.best_response[0], player, firm.options)
        others: Findings = {"exploiting_policy": (("state",), exploiter.reshape(play.runs, -1))}
        if "estimate" in runs:
            learnt = runs["estimate"].values[:, player, evaluator.model.observed[player]]
            others["learnt_value"] = (), firm.mean(learnt.ravel()[firm.path])
        each.append(firm.equilibrium_tests() | firm.deviations() | others)
    return {
        name: (axes, np.stack([player_findings[name][1] for player_findings in each], axis=1))
        for name, (axes, _) in each[0].items()
    }
