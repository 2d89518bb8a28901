"""Names for the array types used throughout."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[np.floating[Any]]
Mask: TypeAlias = NDArray[np.bool_]
Indexes: TypeAlias = NDArray[np.intp]

# One element of a NumPy structured array. Compiled steps read its fields as attributes.
Record: TypeAlias = Any

# The fields of a record, as `numpy.dtype` takes them: (name, type) or (name, type, shape).
Layout: TypeAlias = list[tuple[Any, ...]]
