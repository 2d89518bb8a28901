"""The dataset `responses`: the deviations that a log shows, and what followed, as an event study.

An event is a period on the path in which one firm alone leaves its policy. Prices around it are
compared with those around the periods that had the same history and no deviation.
"""

import math

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import stdtrit

from restpoint.core.arrays import Array, Indexes
from restpoint.evaluation.play import rivals_mean
from restpoint.verbs.audit.evidence.observed import Observed
from restpoint.verbs.audit.evidence.reach import Reach
from restpoint.verbs.audit.firm import DEVIATIONS

LAGS_SHOWN = np.arange(-2, 13)
_MOST_CONTROLS = 100_000


def responses(observed: Observed, reach: Reach, seen: Indexes) -> xr.Dataset:
    """`seen` has each period's position among the known histories, or -1."""
    known, model = reach.known, reach.known.model
    assert known.evaluator.benchmarks
    nodes = reach.path if len(reach.path) else np.arange(reach.draws)  # or else the starts
    path, firsts = np.unique(reach.seen[nodes], return_index=True)
    periods = np.flatnonzero(np.isin(seen, path) & (observed.actions >= 0).all(axis=0))
    places, actions = np.searchsorted(path, seen[periods]), observed.actions[:, periods]
    chances, moves = known.chances(path), model.moves[:, observed.states[periods]]
    departs = moves & [
        own[places, chosen] == 0 for own, chosen in zip(chances, actions, strict=True)
    ]
    controls = np.flatnonzero(~departs.any(axis=0))
    controls = np.random.default_rng(0).permutation(controls)[:_MOST_CONTROLS]
    padded = np.pad(
        observed.prices, ((0, 0), (-LAGS_SHOWN[0], LAGS_SHOWN[-1])), constant_values=np.nan
    )

    def around(chosen: Indexes) -> Array:
        """[period, lag, firm]."""
        return padded.T[periods[chosen, None] + np.arange(len(LAGS_SHOWN))]

    usual = (
        pd.DataFrame(around(controls).reshape(len(controls), padded.shape[0] * len(LAGS_SHOWN)))
        .groupby(places[controls])
        .mean()
    )
    baseline = usual.reindex(range(len(path))).to_numpy().reshape(len(path), len(LAGS_SHOWN), -1)
    shape = len(chances), len(DEVIATIONS)
    numbers, found = np.zeros(shape, dtype=int), np.full((3, *shape, len(LAGS_SHOWN), 2), np.nan)
    for firm, own in enumerate(chances):
        events, grid = (
            np.flatnonzero(departs[firm] & (departs.sum(axis=0) == 1)),
            model.action_values(firm),
        )
        chosen, gaps = actions[firm, events], around(events) - baseline[places[events]]
        sides = np.stack([gaps[..., firm], rivals_mean(gaps, firm)], axis=-1)
        softer = known.evaluator.benchmarks.upward * (grid[chosen] - (own @ grid)[places[events]])
        best = (
            reach.rewards[firm].argmax(axis=1)[firsts]
            if len(reach.path)
            else np.full(len(path), -1)
        )
        for kind, is_kind in enumerate((chosen == best[places[events]], softer < 0, softer >= 0)):
            numbers[firm, kind], found[:, firm, kind] = is_kind.sum(), _with_band(sides[is_kind])
    axes = {
        "player": [*model.players],
        "deviation": [*DEVIATIONS],
        "lag": LAGS_SHOWN,
        "side": ["deviator", "rivals"],
    }
    variables = {
        name: ((*axes,), own)
        for name, own in zip(("change", "lowest", "highest"), found, strict=True)
    }
    return xr.Dataset(variables | {"events": (("player", "deviation"), numbers)}, axes)


def _with_band(gaps: Array) -> Array:
    """[3, lag, side]: the mean over the events, and the ends of its 95% interval."""
    frame = pd.DataFrame(gaps.reshape(len(gaps), math.prod(gaps.shape[1:])))
    mean, margin = frame.mean(), frame.sem() * stdtrit(frame.count() - 1, 0.975)
    return np.array([mean, mean - margin, mean + margin]).reshape(3, *gaps.shape[1:])
