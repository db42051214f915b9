"""Shares of steps, and how far they would move on other welds."""

from collections.abc import Callable, Sequence

import numpy as np

from backbead.core.arrays import Array
from backbead.learn.splits import numbered
from backbead.scoring.predictions import Predictions

Interval = tuple[float, float]
Count = Callable[[Predictions], Array]

_RESAMPLES = 2000


def ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole > 0 else None


def share(welds: Sequence[Predictions], part: Count, among: Count) -> float | None:
    return ratio(*_sums(welds, part, among).sum(axis=0))


def interval(welds: Sequence[Predictions], part: Count, among: Count) -> Interval | None:
    """95%, from resampling whole welds: a weld's steps rise and fall together."""
    return resampled([weld.origin for weld in welds], _sums(welds, part, among))


def resampled(origins: Sequence[int], parts_and_wholes: Array) -> Interval | None:
    origin = numbered(origins)
    sums = np.zeros((origin.max() + 1, 2))
    np.add.at(sums, origin, parts_and_wholes)
    sums = sums[sums[:, 1] > 0]
    if len(sums) < 2:
        return None
    drawn = np.random.default_rng(0).integers(len(sums), size=(_RESAMPLES, len(sums)))
    parts, wholes = sums[drawn].sum(axis=1).T
    low, high = np.quantile(parts / wholes, [0.025, 0.975])
    return float(low), float(high)


def _sums(welds: Sequence[Predictions], part: Count, among: Count) -> Array:
    return np.array([(part(one)[among(one)].sum(), among(one).sum()) for one in welds], float)
