"""The dataset `controls`: the same study without memory, without patience, and re-paired."""

from typing import Any

import numpy as np
import xarray as xr

from restpoint.core.errors import InputError
from restpoint.evaluation.evaluator import Evaluator
from restpoint.jobs.executor import Executor
from restpoint.study.files import load_study
from restpoint.study.study import Study
from restpoint.verbs.audit.findings import describe_audit
from restpoint.verbs.simulate.simulator import Simulator


class Controls:
    def __init__(self, study: Study, executor: Executor) -> None:
        self._workers = executor.workers
        self._others: dict[str, Simulator | None] = {}
        for name, change in {
            "no memory": study.game.without_memory(),
            "no patience": {"game.discount": 0.0},
        }.items():
            try:
                self._others[name] = (
                    Simulator(load_study(study, change), executor, name) if change else None
                )
            except InputError:
                self._others[name] = None

    def datasets(
        self, evaluator: Any, runs: xr.Dataset, audit: xr.Dataset
    ) -> dict[str, xr.Dataset]:
        found = {"as it is": audit}

        def add(name: str, own: Any, played: xr.Dataset) -> None:
            if audited := describe_audit(own, played, self._workers):
                found[name] = audited["audit"]

        for name, simulator in self._others.items():
            if simulator and (own := simulator.study.evaluator(audited=True)).benchmarks:
                add(name, own, simulator.datasets(own)["runs"])
        sound = runs.sel(run=audit["run"])
        if sound.sizes["run"] >= sound.sizes["player"]:
            add("re-paired, frozen", evaluator, _trained_apart(evaluator, sound))
        if "rematched_gain" in runs and np.isfinite(gain := runs["rematched_gain"].values).any():
            variables = {"profit_gain": ("run", gain), "verdict": ("run", [""] * len(gain))}
            found["re-paired, still learning"] = xr.Dataset(variables, {"run": runs["run"].values})
        parts = [control[["profit_gain", "verdict"]] for control in found.values()]
        controls = xr.concat(
            parts, "control", join="outer", fill_value={"verdict": ""}, combine_attrs="drop"
        )
        controls["verdict"] = controls["verdict"].astype(str)
        left_out = [name for name in self._others if name not in found]
        return {
            "controls": controls.assign_coords(control=[*found]).assign_attrs(
                left_out=", ".join(left_out)
            )
        }


def _trained_apart(evaluator: Evaluator[Any], runs: xr.Dataset) -> xr.Dataset:
    """The runs, with each player's policy taken from one run later than the last player's."""
    shifted = [
        np.roll(own, -i, axis=0) for i, own in enumerate(runs["policy"].values.swapaxes(0, 1))
    ]
    mixed = {
        i: np.roll(runs["mixed_policy"].sel(mixing_player=name).values, -i, axis=0)
        for i, name in enumerate(evaluator.model.players)
        if name in runs.indexes.get("mixing_player", ())
    }
    starts = np.asarray(runs.get("last_state", np.full(runs.sizes["run"], -1)))
    return evaluator.describe_runs(np.stack(shifted, axis=1), starts, mixed)
