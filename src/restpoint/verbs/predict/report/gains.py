"""What a reader must know beside a profit gain: earnings, bias, bounds and the benchmark."""

from collections.abc import Iterator

import xarray as xr

from restpoint.results.facts import Facts
from restpoint.results.wording import figure, listing

SLIGHT = 0.005  # a difference in profit gain that rounds to nothing
_HANGS = 0.02  # a change in profit gain that makes a result hang on the bounds
_ON_BOUND = 1e-6  # as a share of the interval


def predicted_earnings(points: list[xr.Dataset]) -> Iterator[str]:
    """At these rest points, if exploration makes them differ from the profit gains."""
    earned = [point["earned_gain"].item() for point in points if "earned_gain" in point]
    if earned and any(
        abs(point["earned_gain"] - point["profit_gain"]) > SLIGHT for point in points
    ):
        span = " to ".join(dict.fromkeys(f"{gain:z.0%}" for gain in (min(earned), max(earned))))
        loss = (
            ", which is less than at the static Nash equilibrium" if max(earned) < -SLIGHT else ""
        )
        yield f"With their exploration counted, the gain that they earn there is {span}{loss}."


def unbiased(facts: Facts, stable: list[xr.Dataset]) -> Iterator[str]:
    """The gain of exact best responses, beside that of biased learners at these rest points."""
    if not (stable and "unbiased_gain" in stable[0]):
        return
    equilibria = facts["equilibria"]["stability"].values
    point = max(stable, key=lambda point: point["profit_gain"].item())
    gain, exact = point["profit_gain"].item(), point["unbiased_gain"].item()
    verdict = equilibria[point["equilibrium"].item() - 1]
    which = "" if verdict == "stable" else f", at an equilibrium that is {verdict}"
    yield f"Without the bias, the profit gain would be {exact:z.0%} and not {gain:z.0%}{which}."


def bounds(facts: Facts, stable: list[xr.Dataset]) -> Iterator[str]:
    for point in stable:
        if "gain_in_narrower_bounds" in point:
            gain, other = point["profit_gain"].item(), point["gain_in_narrower_bounds"].item()
            if abs(other - gain) > _HANGS:
                yield (
                    "The result hangs on the action bounds, since the learners explore between "
                    f"them: with each bound half as far from their actions, the profit gain would "
                    f"be {other:z.0%} and not {gain:z.0%}."
                )
    if "market" in facts and any(point.get("on_bound") for point in stable):
        yield "The result hangs on the action bounds: a stable rest point lies on one."


def benchmark(facts: Facts) -> Iterator[str]:
    market = facts["market"]
    if substitute := market.attrs.get("substitute"):
        total = figure(market["mean_payoff"].values[0].sum())
        yield (
            "No static Nash equilibrium in pure actions was found. The benchmark for a profit gain "
            f"of 0% is instead {substitute}, which has a total payoff of {total}."
        )
    elif "lower" in market.coords:
        share = (market["policy"] - market["lower"]) / (market["upper"] - market["lower"])
        # No firm can choose less than nothing, so a bound of 0 is part of the market.
        at_lower = (share < _ON_BOUND) & (market["lower"] != 0)
        bound = (at_lower | (share > 1 - _ON_BOUND)).any(["player", "state"])
        if names := market["benchmark"].values[bound.values].tolist():
            verb = "lies" if len(names) == 1 else "lie"
            yield f"The {listing(names)} {verb} on a bound, so profit gain hangs on the bounds."
