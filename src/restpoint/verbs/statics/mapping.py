"""The dataset `map`: what can be learnt in each cell of a grid of two parameters."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr

from restpoint.core.arrays import Array
from restpoint.core.progress import progress_bar
from restpoint.dynamics.continuation.atlas import Cell, chart
from restpoint.dynamics.stability import Stability
from restpoint.evaluation.explicit import ExplicitEvaluator
from restpoint.games.continuous.model import MEASURES
from restpoint.study.statics import Against
from restpoint.verbs.statics.axes import Span

_SIDES = ("second", "first")


def learnable(
    evaluator: ExplicitEvaluator[Any], points: Array, stability: Sequence[Stability]
) -> dict[str, Any]:
    """What a study's rest points come to. Outcomes are of the best that can be learnt."""
    stable = np.array(stability, dtype=str) == Stability.STABLE
    judged = np.isin(stability, [Stability.STABLE, Stability.UNSTABLE])
    found = {"rest_points": len(points), "stable": stable.sum(), "unjudged": (~judged).sum()}
    if not evaluator.benchmarks:
        return found
    policy = points[stable].reshape(-1, *evaluator.model.shape)
    found["nash_learnable"] = evaluator.is_static_nash(policy).any()
    if stable.any():
        outcomes = evaluator.outcomes(policy)
        best = outcomes["profit_gain"].argmax()
        found |= {name: outcomes[name][best] for name in MEASURES if name in outcomes}
        found["profit_gain"] = outcomes["profit_gain"][best]
        found["least_profit_gain"] = outcomes["profit_gain"].min()
    return found


def gather(cells: Sequence[dict[str, Any]], axes: dict[str, Any]) -> xr.Dataset:
    """Cells in the order of `axes`. An entry that a cell lacks is NaN, or false."""
    shape, variables = [len(labels) for labels in axes.values()], {}
    for name, sample in {name: value for cell in cells for name, value in cell.items()}.items():
        missing = np.nan if isinstance(sample, float) else type(sample)()
        variables[name] = [*axes], np.reshape([cell.get(name, missing) for cell in cells], shape)
    return xr.Dataset(variables, axes)


def describe_map(span: Span) -> xr.Dataset:
    shares = map_shares(span)
    summaries = {}

    def summarise(row: int, column: int, cell: Cell) -> None:
        evaluator = span.at(shares[column], shares[row]).evaluator
        found = learnable(evaluator, cell.points, [reading.stability for reading in cell.readings])
        summaries[row, column] = found | {"in_doubt": cell.in_doubt}
        progress(len(summaries) / len(shares) ** 2)

    with progress_bar("Mapping") as progress:
        chart(
            lambda row, column: span.at(shares[column], shares[row]).system, len(shares), summarise
        )
    return map_dataset(span, [summaries[place] for place in sorted(summaries)])


def map_shares(span: Span) -> list[float]:
    """The places of the cells along either side, as shares of its range."""
    _, second = span.axes.values()
    assert isinstance(second, Against)
    return np.linspace(0, 1, second.cells).tolist()


def map_dataset(span: Span, cells: Sequence[dict[str, Any]]) -> xr.Dataset:
    """The cells come a row at a time, and the first parameter varies along a row."""
    axes = dict(zip(_SIDES, [*span.axes.values()][::-1], strict=True))
    values = {side: [*map(axis.value, map_shares(span))] for side, axis in axes.items()}
    dataset = gather(cells, values)
    for side, axis in axes.items():
        dataset[side].attrs = span.about(axis)
    return dataset
