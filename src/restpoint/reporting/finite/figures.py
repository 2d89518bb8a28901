"""Which of the finite-game figures a set of results allows, with their captions."""

from functools import partial

from restpoint.reporting.finite import courses
from restpoint.reporting.finite.facts import FiniteFacts
from restpoint.reporting.finite.simplex import panels, simplex_portrait
from restpoint.reporting.portrait import MOST_DOTS
from restpoint.reporting.style import Plan, first_of


def finite_figures(facts: FiniteFacts) -> dict[str, Plan]:
    plans = {}
    runs = facts["runs"].sizes["run"] if "runs" in facts and "path" in facts["runs"] else 0
    if "portrait" in facts and (shown := panels(facts)):
        states = first_of(len(facts.states), shown[-1].state + 1, "states")
        caption = f"Paths of the limiting ODE and its numbered rest points{states}."
        if runs:
            caption += f" Dots are the final policies{first_of(runs, MOST_DOTS, 'runs')}."
        if facts.game.sizes["action"] > 3:
            caption += " With over three actions, different mixed actions can fall on one spot."
        plans["portrait"] = Plan(partial(simplex_portrait, facts), caption)
    if not runs:
        return plans
    seats = first_of(
        len(facts.players) * len(facts.states), courses.MOST_PANELS, "players and states"
    )
    caption = (
        f"Policies over time{first_of(runs, courses.MOST_RUNS, 'runs')}{seats}. Run 1 is bold."
    )
    caption += " Records are log-spaced, so a late cycle can look slower than it is."
    if facts.game.sizes["action"] > courses.MOST_LINES:
        caption += " Only the actions that end likeliest are shown."
    plans["paths"] = Plan(partial(courses.paths, facts), caption)
    if "learning" not in facts or not facts["learning"]:
        return plans
    inside = facts["learning"]
    bands = f"Bands hold the middle 80% of runs{first_of(runs, inside.sizes['run'], 'runs')}."
    if "gap" in inside and courses.fast_gaps(facts).sizes["variable"]:
        caption = "The root-mean-square gap between each fast variable and its target."
        plans["gap"] = Plan(partial(courses.gaps, facts), f"{caption} {bands}")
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
    if "lyapunov" in inside and inside["lyapunov"].max() > 0:
        caption = "Leslie's Lyapunov function of the fast timescale, which the ODE drives to 0."
        plans["lyapunov"] = Plan(partial(courses.lyapunov, facts), f"{caption} {bands}")
    return plans
