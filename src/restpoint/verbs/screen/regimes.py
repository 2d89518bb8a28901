"""High and low regimes of one series, from a Markov-switching model with two means.

A break test finds one stretch. This describes a series that goes in and out of price wars, as in
Porter's study of the railroad cartel. It is a description, and raises no flag.
"""

import math
import warnings
from contextlib import suppress

import numpy as np
import pandas as pd

from restpoint.core.arrays import Array, Mask
from restpoint.verbs.screen.breaks import block_means

_MOST_POINTS = 500
_LEAST_POINTS = 50
_LEAST_DURATION = 4  # points, of each regime on average
_LEAST_CORRELATION = 0.2  # from point to point, without which no regime lasts
_STARTS = (0.25, 0.5, 0.75)  # the quantiles that part the regimes in the first guesses


def high_regime(margins: Array) -> Mask | None:
    """[period]: where the high regime is likelier. None unless two lasting regimes fit better."""
    length = math.ceil(len(margins) / _MOST_POINTS)
    points = pd.Series(block_means(margins[None], length)[0])
    if (known := points.dropna()).size < _LEAST_POINTS or known.std() <= 1e-9 * known.abs().max():
        return None
    scaled = ((known - known.mean()) / known.std(ddof=0)).to_numpy()
    if np.mean(scaled[1:] * scaled[:-1]) < _LEAST_CORRELATION:
        return None
    from statsmodels.tsa.regime_switching.markov_regression import MarkovRegression

    model, fits = MarkovRegression(scaled, k_regimes=2), []
    splits = np.quantile(scaled, _STARTS, method="lower").clip(
        max=scaled[scaled < scaled.max()].max()
    )
    for split in np.unique(splits):
        guess = [0.9, 0.1, scaled[scaled <= split].mean(), scaled[scaled > split].mean(), 0.5]
        # A start that does not converge only loses to the others.
        with warnings.catch_warnings(action="ignore"), suppress(ValueError, RuntimeError):
            fits.append(model.fit(guess, cov_type="none", maxiter=50))
    if not (fits := [fit for fit in fits if np.isfinite(fit.llf)]):
        return None
    best = max(fits, key=lambda fit: fit.llf)
    one_regime = len(scaled) * (1 + math.log(2 * math.pi)) + 2 * math.log(len(scaled))  # its BIC
    is_high = best.smoothed_marginal_probabilities[:, best.params[2:4].argmax()] > 0.5
    spells = 1 + np.diff(is_high).sum()
    if (
        best.bic >= one_regime
        or min(is_high.sum(), (~is_high).sum()) < _LEAST_DURATION * spells / 2
    ):
        return None
    by_point = (
        pd.Series(is_high, known.index, float).reindex(points.index).ffill(limit_area="inside")
    )
    return (by_point == 1).to_numpy().repeat(length)[: len(margins)]
