"""The remedy table, and what it shows."""

from collections.abc import Iterator

import numpy as np
import xarray as xr

from restpoint.results.facts import HIGH_GAIN, Facts
from restpoint.results.table import Table
from restpoint.results.wording import figure, listing
from restpoint.verbs.predict.report.ladder import cut_off


def sentences(facts: Facts) -> Iterator[str]:
    own = facts["remedies"].isel(market=0)
    if own["rest_points"].any() or "simulated_runs" not in own:
        yield from _predicted(facts)
    if "simulated_profit_gain" in facts["remedies"]:
        yield from _simulated(facts["remedies"].dropna("learner", subset=["simulated_profit_gain"]))
        yield from cut_off(facts["remedies"]["simulated_cut_off"])


def _simulated(data: xr.Dataset) -> Iterator[str]:
    """The changes that move the first Q-learner's mean gain by over two standard errors."""
    if not data.sizes["learner"]:
        return
    gains, errors = (
        data[f"simulated_{name}"].values[:, 0] for name in ("profit_gain", "standard_error")
    )
    changes = np.where(
        np.abs(gains - gains[0]) > np.maximum(2 * np.hypot(errors, errors[0]), HIGH_GAIN),
        gains - gains[0],
        0,
    )
    told = {
        sign: [
            f'to {gains[k]:z.0%} with "{data["market"].values[k]}"'
            for k in np.argsort(gains)
            if np.sign(changes[k]) == sign
        ]
        for sign in (-1, 1)
    }
    moves = [
        f"{verb} {listing(told[sign])}"
        for sign, verb in ((-1, "falls"), (1, "rises"))
        if told[sign]
    ]
    yield f"Simulated at the learners' own steps, the mean profit gain is {gains[0]:z.0%}. " + (
        f"It {'; it '.join(moves)}." if moves else "No change moves it by more than its error."
    )


def _predicted(facts: Facts) -> Iterator[str]:
    if "profit_gain" not in facts["remedies"]:
        return
    data = facts["remedies"]
    gains, markets = data["profit_gain"].values, data["market"].values
    if not (gains[0] > HIGH_GAIN).any():
        if raising := markets[(gains > HIGH_GAIN).any(axis=1)].tolist():
            yield (
                "The search found that the learners compared can settle at a profit gain with "
                f"{_quoted(raising)}, and found no such rest point in the other markets."
            )
        return
    # A variant with no stable rest point may still pay well on a cycle, so it is no proven remedy.
    sure = (gains <= HIGH_GAIN) & ~data["in_doubt"].values & (data["share_cycling"].values == 0)
    if cures := markets[(sure | (data["reason"].values != "")).all(axis=1)].tolist():
        yield (
            f"With {_quoted(cures)}, the search found no rest point at which any of the learners "
            "compared can settle at a profit gain."
        )
    else:
        yield "No variant in the remedy table is seen to stop every learner from gaining."


def _quoted(names: list[str]) -> str:
    return listing([f'"{name}"' for name in names], "or")


def tables(facts: Facts) -> Iterator[Table]:
    data = facts["remedies"]
    rows = [
        {"market": market}
        | {
            name: _cell(data.sel(market=market, learner=name))
            for name in data["learner"].values.tolist()
        }
        for market in data["market"].values.tolist()
    ]
    note = f"Shares and means are over {data.attrs['starts']} uniformly drawn starts of the ODE."
    if "simulated_runs" in data:
        note = (
            "Q-learners' shares are of uniformly drawn Q. Their runs take their own steps, and "
            "share seeds."
        )
    if "share_high_gain" in data:
        note += f" A start gains if it rests at a profit gain above {HIGH_GAIN:.0%}."
    yield Table("remedies", "Remedies: what each learner can settle at", rows, note)


def _cell(cell: xr.Dataset) -> str:
    def known(name: str) -> bool:
        return name in cell and bool(np.isfinite(cell[name].item()))

    if cell["reason"].item():
        return "no limiting ODE"
    is_simulated = cell.get("simulated_runs", 0) > 0
    found = f"{cell['stable'].item()} of {cell['rest_points'].item()} rest points found are stable"
    lines = [] if is_simulated and not cell["rest_points"] else [found]
    if known("profit_gain"):
        lines.append(f"best profit gain {cell['profit_gain'].item():z.0%}")
    if cell.get("nash_learnable"):
        lines.append("static Nash is stable")
    shares = {
        "share_high_gain": "gain",
        "share_cycling": "cycle",
        "share_unresolved": "are unresolved",
    }
    if told := [
        f"{cell[n].item():.0%} {verb}" for n, verb in shares.items() if known(n) and cell[n] > 0
    ]:
        lines.append(f"of starts, {listing(told)}")
    if known("mean_consumer_surplus"):
        lines.append(f"mean consumer surplus {figure(cell['mean_consumer_surplus'].item())}")
    if known("simulated_profit_gain"):
        gain, error = (
            cell[f"simulated_{name}"].item() for name in ("profit_gain", "standard_error")
        )
        lines.append(f"simulated profit gain {gain:z.1%} \N{PLUS-MINUS SIGN} {error:.1%}")
    if known("simulated_consumer_surplus"):
        lines.append(
            f"simulated consumer surplus {figure(cell['simulated_consumer_surplus'].item())}"
        )
    return "\n".join(lines + (["(the search is in doubt)"] if cell["in_doubt"] else []))
