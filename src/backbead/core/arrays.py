"""Array types and the run-finding that most packages need."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def true_runs(flags: Array) -> Array:
    """Start and stop (exclusive) of each run of True, shape (runs, 2)."""
    padded = np.concatenate([[False], flags, [False]])
    return np.flatnonzero(padded[1:] != padded[:-1]).reshape(-1, 2)


def equal_runs(values: Array) -> Array:
    """Start and stop (exclusive) of each run of equal values, shape (runs, 2)."""
    if not len(values):
        return np.zeros((0, 2), int)
    edges = np.concatenate([[0], np.flatnonzero(values[1:] != values[:-1]) + 1, [len(values)]])
    return np.array([edges[:-1], edges[1:]]).T


def framed(values: Array, starts: range, length: int) -> Array:
    """A view of the stretches that begin at `starts` on the last axis: (..., starts, length)."""
    values = np.ascontiguousarray(values)
    shape, size = (*values.shape[:-1], len(starts), length), values.itemsize
    if starts and not 0 <= starts[0] <= starts[-1] <= values.shape[-1] - length:
        raise IndexError(f"{starts} with the length {length} reaches beyond {values.shape}")
    # NumPy's own helpers for this take longer than the sums that follow.
    strides = (*values.strides[:-1], starts.step * size, size)
    return np.ndarray(shape, values.dtype, values, starts.start * size, strides)


def count_true(flags: Array) -> Array:
    """Along the last axis, eight at a time."""
    return np.asarray(np.bitwise_count(np.packbits(flags, axis=-1)).sum(axis=-1, dtype=int))
