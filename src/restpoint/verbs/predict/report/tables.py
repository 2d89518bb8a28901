"""The tables of a prediction, and of a market's benchmarks."""

from collections.abc import Iterator, Sequence

import xarray as xr

from restpoint.results.facts import RANKS, Facts, is_complex
from restpoint.results.table import Table, some_of
from restpoint.results.wording import count, figure, percent
from restpoint.verbs.predict.report import rates
from restpoint.verbs.predict.report.finite_answer import minimax_values

_MOST_STATES = 12
_MARKS = {"continuum": "continuum", "on_bound": "on a bound", "static_nash": "static Nash"}


def rest_points(facts: Facts) -> Iterator[Table]:
    yield _points(facts, "rest_points", "Rest points of the learners' ODE")


def details(facts: Facts) -> Iterator[Table]:
    about = facts["rest_points"].attrs
    if "equilibria" in facts and (about.get("biased") or "reason" in about):
        yield _points(facts, "equilibria", "Equilibria: rest points of exact best responses")
    if "minimax" in facts:
        yield _minimax(facts)


def convergence(facts: Facts) -> Iterator[Table]:
    periods = count(facts["rates"]["period"].values[-1], "period")
    note = f"Root-mean-square distances of the policy from its rest point, after {periods}."
    yield Table("rates", "Rates of convergence", rates.rows(facts), note)


def policy_text(facts: Facts, point: xr.Dataset) -> str:
    """A line per player, broken after every few states."""
    lines = []
    for who, what in facts.policy_lines(point):
        starts = range(0, len(what), facts.per_line)
        lines.append(
            f"{who}: " + ",\n    ".join(", ".join(what[k : k + facts.per_line]) for k in starts)
        )
    return "\n".join(lines)


def _points(facts: Facts, name: str, title: str) -> Table:
    rows = []
    # Which equilibrium is learnable is a verdict on best responses, not on these learners.
    marked: Sequence[str] = RANKS if name == "rest_points" else RANKS[:-1]
    marked = marked if len(facts.points(name)) > 1 else ()
    for point in facts.featured(name):
        real, imaginary = (point[f"eigenvalue_{part}"].values[0] for part in ("real", "imaginary"))
        pair = f" \N{PLUS-MINUS SIGN} {abs(imaginary):.3g}i" if is_complex(point)[0] else ""
        if point["stability"] == "non-hyperbolic":
            real = 0.0
        if point.get("timescale", 1) > 1:
            pair += "\n(of a fast ODE)"
        marks = [f"({text})" for mark, text in _MARKS.items() if point.get(mark)]
        row = {
            "#": str(point["point"].item()),
            "policy": policy_text(facts, point),
            "stability": "\n".join([point["stability"].item(), *marks]),
            "leading eigenvalue": figure(real) + pair,
            "exploitability": figure(point["exploitability"].item(), 3),
        }
        if "profit_gain" in point:
            ranks = [f"({rank.replace('_', ' ')})" for rank in marked if point.get(rank)]
            row["profit gain"] = "\n".join([f"{point['profit_gain'].item():z.1%}", *ranks])
        if (
            "earned_gain" in point
            and (facts[name]["earned_gain"] != facts[name]["profit_gain"]).any()
        ):
            row["earned gain"] = percent(point["earned_gain"].item())
        rows.append(row)
    notes = [facts[name].attrs["search"]]
    if len(rows) < (total := len(facts.points(name))):
        notes.insert(0, some_of(len(rows), total))
    if facts[name].attrs.get("timescales", 1) > 1:
        notes.append(
            "Eigenvalues are of the slowest timescale, unless a faster one is not attracted."
        )
    return Table(name, title, rows, " ".join(notes))


def _minimax(facts: Facts) -> Table:
    solved, rows = facts["minimax"], []
    policy, (values, rounding) = solved["policy"].values, minimax_values(facts)
    mixes = [facts.spans(player, policy[player], policy[player]) for player in range(2)]
    for state, name in enumerate(facts.states[:_MOST_STATES]):
        plays = "\n".join(
            f"{who}: {own[state]}" for who, own in zip(facts.players, mixes, strict=True)
        )
        value = figure(values[state], 7)
        rows.append({"state": name, "value of the first player": value, "an optimal policy": plays})
    note = f"Values are right to within {max(solved.attrs['error'], rounding):.0e}."
    if len(rows) < len(facts.states):
        note += " " + some_of(len(rows), len(facts.states))
    return Table("minimax", "Minimax", rows, note, if_brief=False)


def market(facts: Facts) -> Iterator[Table]:
    rows = []
    for name in facts["market"]["benchmark"].values.tolist():
        benchmark = facts["market"].sel(benchmark=name)
        total = figure(benchmark["mean_payoff"].values.sum())
        if "policy" in benchmark:
            row = {"benchmark": name, "policy": policy_text(facts, benchmark)}
        else:
            row = {
                "benchmark": name,
                "actions": ", ".join(figure(a, 6) for a in benchmark["mean_action"].values),
            }
        row["total payoff"] = total
        if "consumer_surplus" in benchmark:
            row["consumer surplus"] = figure(benchmark["consumer_surplus"].item())
        rows.append(row)
    where = "within the action bounds" if "policy" in facts["market"] else "off the grid"
    note = f"Both are found {where}. Payoffs are long-run means per period."
    if substitute := facts["market"].attrs.get("substitute"):
        note = f"The static Nash is {substitute}. Actions and payoffs are means per period."
    yield Table("market", "Benchmarks for profit gain", rows, note, if_brief=False)
    if "product" in facts["market"].dims:
        yield _products(facts["market"])


def _products(market: xr.Dataset) -> Table:
    rows = []
    for k, name in enumerate(market["product"].values.tolist()):
        row = {"product": name, "owner": str(market["owner"].values[k])}
        for benchmark, own in zip(
            ("Nash", "joint"), market["product_price"].values[:, k], strict=True
        ):
            row[f"{benchmark} price"] = figure(own, 6)
        rows.append(row | {"Nash share": percent(market["product_share"].values[0, k])})
    note = "A firm's price, elsewhere in these results, is the mean over its products."
    return Table("products", "Products at the benchmarks", rows, note, if_brief=False)


def assumptions(facts: Facts) -> Iterator[Table]:
    every, failing = [], []
    for check in facts["assumptions"].to_dataframe().itertuples():
        name, detail = {"assumption": f"{check.Index}\n({check.source})"}, {"detail": check.detail}
        every.append(name | {"holds": "yes" if check.holds else "no"} | detail)
        if not check.holds:
            failing.append(name | detail)
    yield Table("assumptions", "Assumptions that fail", failing, if_brief=True)
    yield Table("assumptions", "Assumptions", every, if_brief=False)
