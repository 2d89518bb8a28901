"""The datasets that every audit of partial evidence has: `evidence`, `needed` and `estimates`."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from restpoint.core.arrays import Indexes
from restpoint.evaluation.decision import TIE
from restpoint.verbs.audit.evidence.bounds import Draws
from restpoint.verbs.audit.evidence.known import Known
from restpoint.verbs.audit.evidence.reach import Reach, TooMixedError
from restpoint.verbs.audit.verdict import NOT_IDENTIFIED, Verdict

ENOUGH = 4  # visits, after which a state's rule is seldom in doubt
_HORIZON = 50
_TAILS = 0.025, 0.975


def evidence(known: Known, draws: Draws, doubts: Sequence[str], **about: Any) -> xr.Dataset:
    """The verdict, and the range of each figure over the draws and both bounds."""
    names = [*map(str, [*Verdict][:3]), NOT_IDENTIFIED]
    axes = {"player": [*known.model.players], "end": ["lowest", "highest"], "grade": names}
    found = xr.Dataset({"draws": ("grade", [draws.counts.get(name, 0) for name in names])}, axes)
    for name in ("profit_gain", "temptation", "net_gain", "punishment"):
        by_firm = name != "profit_gain"
        ends = np.full((len(known.firms) if by_firm else 1, 2), np.nan)
        if draws.audit is not None:
            values = draws.audit[name].transpose(*["player"] * by_firm, ...).values
            ends = pd.DataFrame(values.reshape(len(ends), -1).T).quantile([*_TAILS]).to_numpy().T
        found[name] = (("player", "end"), ends) if by_firm else ("end", ends[0])
    if draws.audit is None:
        doubts = [*doubts, "The firms' prices are too random to follow every outcome."]
    verdict = NOT_IDENTIFIED if doubts else draws.verdict
    return found.assign_attrs(
        about, verdict=verdict, doubts="\n".join(doubts), level=known.model.noun
    )


def needed(reach: Reach | None, known: Known, enough: int = ENOUGH) -> xr.Dataset:
    """Each static best response from the path, and how often it and its aftermath were seen."""
    model, table = known.model, []
    if reach:
        chain, rows = reach.chain(), reach.rows()
        is_thin = np.ones(chain.shape[0])
        is_thin[rows] = known.visits[reach.seen] < enough
        is_unseen = np.ones(chain.shape[0])
        is_unseen[rows] = 0
        doubt = np.column_stack([is_thin, is_unseen])
        doubt[rows[reach.path], 0] = 0
        for _ in range(_HORIZON):
            doubt = np.maximum(doubt, chain @ doubt)
        for firm, (edges, rewards) in enumerate(zip(reach.deviations, reach.rewards, strict=True)):
            after = doubt[reach.targets(edges, rows)] * edges.chances[:, None]
            for node, share, earned in zip(reach.path, reach.shares, rewards, strict=True):
                seen, best, usual = reach.seen[node], earned.argmax(), reach.chances[firm][node]
                temptation = earned[best] - usual[usual > 0] @ earned[usual > 0]
                if temptation > TIE * model.payoff_range[firm]:
                    own = after[(edges.sources == node) & (edges.actions == best)].sum(axis=0)
                    table.append((firm, seen, best, share, *own))
    columns = ["firm", "seen", "action", "share", "thin", "unseen"]
    frame = pd.DataFrame(table, columns=columns).drop_duplicates(columns[:2])
    firms, seen, actions = (frame[name].to_numpy(dtype=np.intp) for name in columns[:3])
    counts = [known.firms[firm].counts[k] for firm, k in zip(firms, seen, strict=True)]
    aftermath = np.select(
        [frame["unseen"] > 0.01, frame["thin"] > 0.25], ["never", "seldom"], "often"
    )
    variables = {
        "firm": np.array(model.players)[firms],
        "last_prices": np.array(known.described(seen), dtype=str),
        "price": model.grids[firms, actions],
        "share_of_path": frame["share"].to_numpy(dtype=float),
        "visits": np.array([own.sum() for own in counts], dtype=int),
        "times_seen": np.array([own[k] for own, k in zip(counts, actions, strict=True)], dtype=int),
        "aftermath_seen": aftermath,
    }
    found = xr.Dataset({name: ("need", own) for name, own in variables.items()})
    order = np.lexsort(
        (
            -variables["share_of_path"],
            variables["times_seen"],
            aftermath == "often",
            aftermath != "never",
        )
    )
    return found.isel(need=order).assign_coords(need=np.arange(1, len(order) + 1))


def estimates(known: Known) -> xr.Dataset:
    """Each firm's likeliest price after each history seen, with the chance that it is a rule."""
    model, order = known.model, np.argsort(-known.visits, kind="stable")
    visits, figures = [], []
    for firm, chances in enumerate(known.chances(order)):
        own, best = known.firms[firm], chances.argmax(axis=1)
        visits.append(own.counts[order].sum(axis=1))
        found = model.grids[firm, best], own.posterior[order, best], own.posterior[order, -1]
        figures.append(np.where(model.moves[firm, known.states[order]], found, np.nan))
    names = "price", "chance_of_rule", "chance_of_mixing"
    table = {
        "visits": np.transpose(visits),
        **dict(zip(names, np.transpose(figures, (1, 2, 0)), strict=True)),
    }
    axes = {"history": np.arange(1, len(order) + 1), "player": [*model.players]}
    labels = {"last_prices": ("history", np.array(known.described(order), dtype=str))}
    return xr.Dataset({name: ((*axes,), own) for name, own in table.items()}, axes | labels)


def best_estimate(known: Known, starts: Indexes) -> Reach | None:
    """Play under the likeliest policies; None if they are too mixed to be followed."""
    with suppress(TooMixedError):
        return Reach(known, starts)
    return None
