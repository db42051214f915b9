"""Array types and the run-finding that most packages need."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def true_runs(flags: Array) -> Array:
    """Start and stop (exclusive) of each run of True, shape (runs, 2)."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)


def equal_runs(values: Array) -> Array:
    """Start and stop (exclusive) of each run of equal values, shape (runs, 2)."""
    if not len(values):
        return np.zeros((0, 2), int)
    edges = np.r_[0, np.flatnonzero(values[1:] != values[:-1]) + 1, len(values)]
    return np.column_stack([edges[:-1], edges[1:]])
