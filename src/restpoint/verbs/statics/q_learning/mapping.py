"""The dataset `map` for epsilon-greedy Q-learners: where each policy is a rest point.

The rest points that searches find on a coarse lattice are tested in every cell.
"""

from itertools import product
from typing import cast

import numpy as np
import xarray as xr

from restpoint.core.progress import progress_bar
from restpoint.learners.tabular.greedy.branches import carried
from restpoint.learners.tabular.greedy.points import Points, margins
from restpoint.learners.tabular.greedy.strict import every_regime
from restpoint.verbs.predict.q_learning.decay import followed_sliding
from restpoint.verbs.predict.q_learning.greedy import GreedyPredictor
from restpoint.verbs.predict.q_learning.outcomes import point_outcomes
from restpoint.verbs.statics.axes import Span
from restpoint.verbs.statics.mapping import map_dataset, map_shares

COUPLED = "a sliding point"

_SEARCHED_A_SIDE = 4
_QUICK_SEARCH = 1000  # joint policies, which are then all tested in every cell


def describe_greedy_map(span: Span) -> xr.Dataset:
    shares = map_shares(span)

    def at(across: float, up: float) -> GreedyPredictor:
        return cast(GreedyPredictor, span.at(across, up))

    lattice = np.linspace(0.05, 0.95, _SEARCHED_A_SIDE).tolist()
    systems = [at(*place).limit for place in product(lattice, lattice)]
    found, game = systems[0].strict, systems[0].game
    if is_complete := found.complete and found.tried <= _QUICK_SEARCH:
        strict = Points.strict(every_regime(game, game.learners))
    else:
        strict = Points.joined(system.strict.points for system in systems).distinct()
    sliding = strict[:0]
    if game.model.state_count == 1:  # with more, sliding points are many, and seldom attract
        sliding = Points.joined(followed_sliding(system, most=1) for system in systems)
        sliding = sliding[sliding.together]
    names = at(0.5, 0.5).names.of(systems[0].shares(strict))
    cells, rests = [], []
    with progress_bar("Mapping") as progress:
        for up, across in product(shares, shares):
            predictor = at(across, up)
            game = predictor.limit.game
            exists = margins(game, strict) > 0
            slides = len(sliding) and carried(game, sliding)[1].any()
            rests.append({*names[exists].tolist(), COUPLED if slides else ""} - {""})
            cells.append({"stable": exists.sum(), "in_doubt": not is_complete})
            if exists.any() and predictor.evaluator.benchmarks:
                gains = point_outcomes(predictor.evaluator, game, strict[exists])["profit_gain"]
                cells[-1] |= {"profit_gain": gains.max(), "least_profit_gain": gains.min()}
            progress(len(cells) / len(shares) ** 2)
    known = sorted(set().union(*rests))
    exist = np.reshape(
        [[name in cell for cell in rests] for name in known], (len(known), len(shares), len(shares))
    )
    dataset = map_dataset(span, cells).assign_coords(name=np.array(known, dtype=str))
    return dataset.assign(rests=(("name", "second", "first"), exist.astype(bool)))
