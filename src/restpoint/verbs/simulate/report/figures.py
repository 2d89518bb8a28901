"""Which figures of the runs a set of results allows, with their captions."""

from functools import partial
from typing import Any

from restpoint.results.finite_facts import FiniteFacts
from restpoint.results.style import Plan, first_of
from restpoint.verbs.simulate.report import courses
from restpoint.verbs.simulate.report.continuous_figures import continuous_figures
from restpoint.verbs.simulate.report.grid_figures import grid_figures


def run_figures(facts: Any) -> dict[str, Plan]:
    if not facts.has_paths:
        return grid_figures(facts)
    if "path" not in facts["runs"]:
        return {}
    return (_finite_figures if "action" in facts["runs"].dims else continuous_figures)(facts)


def _finite_figures(facts: FiniteFacts) -> dict[str, Plan]:
    plans, runs = {}, facts["runs"].sizes["run"]
    panels_shown = first_of(
        len(facts.players) * len(facts.states), courses.MOST_PANELS, "players and states"
    )
    caption = f"Policies over time{first_of(runs, courses.MOST_RUNS, 'runs')}"
    caption += f"{panels_shown}. Run 1 is bold."
    caption += " Records are log-spaced, so a late cycle can look slower than it is."
    if facts.game.sizes["action"] > courses.MOST_LINES:
        caption += " Only the actions that end likeliest are shown."
    plans["paths"] = Plan(partial(courses.paths, facts), caption)
    if "learning" not in facts or not facts["learning"]:
        return plans
    inside = facts["learning"]
    bands = f"Bands hold the middle 80% of runs{first_of(runs, inside.sizes['run'], 'runs')}."
    if "minimax" in facts or len(facts.states) > 1:
        what = (
            "own estimates of its values"
            if courses.shows_estimates(facts)
            else "values under the current policies"
        )
        states = first_of(len(facts.states), courses.MOST_LINES, "states")
        plans["values"] = Plan(
            partial(courses.values, facts), f"The first player's {what}{states}. {bands}"
        )
    if "gap" in inside and courses.fast_gaps(facts).sizes["variable"]:
        caption = "The root-mean-square gap between each fast variable and its target."
        plans["gap"] = Plan(partial(courses.gaps, facts), f"{caption} {bands}")
    if "lyapunov" in inside and inside["lyapunov"].max() > 0:
        caption = "Leslie's Lyapunov function of the fast timescale, which the ODE drives to 0."
        plans["lyapunov"] = Plan(partial(courses.lyapunov, facts), f"{caption} {bands}")
    return plans
