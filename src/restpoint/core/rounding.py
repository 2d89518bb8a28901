"""Tolerances that do not depend on the units or the level of what is compared."""

import numpy as np

from restpoint.core.arrays import Array

_ROUNDING = 2 * np.finfo(float).eps  # a few units in the last digit, as a share of a number


def negligible(values: Array, share: float, axis: int | None = None) -> Array:
    """A share of the range of the finite values, and no less than their rounding errors."""
    finite = np.isfinite(values)
    low = np.min(values, axis, where=finite, initial=np.inf)
    high = np.max(values, axis, where=finite, initial=-np.inf)
    size = np.max(np.abs(values), axis, where=finite, initial=0.0)
    return np.asarray(share * np.maximum(high - low, 0) + _ROUNDING * size)
