"""How quantities follow the state, apart from what differs between welds and between settings.

A change of state within a weld says more than a difference between welds, and that says more than
a difference between settings. So this is a Gaussian process over each weld's mean in each state.
"""

from itertools import product
from typing import NamedTuple

import numpy as np

from backbead.core.arrays import Array

_WELD_VARIANCES = (0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100)
_SETTING_VARIANCES = (0, 0.03, 0.3, 3, 30, 300)
"""In units of the variance within a weld."""
_ONE_SETTING = 0.04
"""Settings are alike within this share."""
_FREE = 1e5
_ALIKE_STEPS = 20
_MOST_WELDS = 150


class Effects(NamedTuple):
    """The last axis of each is the quantity."""

    means: Array
    """Of each class, less their mean."""
    variance: Array
    """Of the error of those."""
    settings: Array
    curve: Array
    """The mean of the classes at each of those settings."""
    offsets: Array
    """How far each weld lies off a fit to the others."""
    weights: Array
    """Of each weld, so that every class counts the same. They add up to 1."""

    @property
    def significance(self) -> Array:
        """How far the classes lie apart, squared, in units of their error."""
        return np.asarray((self.means**2).mean(axis=0) / (self.variance + 1e-30))

    def trust(self, least: float) -> Array:
        """0 up to that significance, and then towards 1. The best quantities always get some."""
        least = min(least, 0.3 * self.significance.max())
        return np.asarray(np.clip(1 - least / (self.significance + 1e-30), 0, 1))

    def usual(self, setting: Array) -> Array:
        return np.column_stack([np.interp(setting, self.settings, one) for one in self.curve.T])


def fit_effects(
    values: Array, shares: Array, welds: Array, setting: Array, bins: Array | None = None
) -> Effects:
    """`values` has a row for each window, and `shares` how much of each class that window holds.

    `setting` is each window's mean current, or the like. Windows of one weld are averaged within
    each of the `bins`, which by default are the classes.
    """
    classes, names = shares.shape[1], np.unique(welds)
    kept = np.isin(welds, names[:: len(names) // _MOST_WELDS + 1])
    values, shares, welds, setting = values[kept], shares[kept], welds[kept], setting[kept]
    bins, kinds = (shares.argmax(axis=1), classes) if bins is None else (bins[kept], bins.max() + 1)
    cells, places = np.unique(welds * kinds + bins, return_inverse=True)
    means, mixes, at = (
        np.array([one[places == n].mean(axis=0) for n in range(len(cells))])
        for one in (values, shares, setting)
    )
    centre, counts, welds = means.mean(axis=0), np.bincount(places), cells // kinds
    scale = (values - means[places]).std(axis=0) + 0.01 * means.std(axis=0) + 1e-6
    means, usual = (means - centre) / scale, np.abs(at).mean() + 1e-9
    grid = np.linspace(at.min() - 0.3 * usual, at.max() + 0.3 * usual, 81)

    def along(some: Array, setting_variance: float) -> Array:
        line = np.outer(some - at.mean(), at - at.mean()) / usual**2
        bend = np.exp(-(((some[:, None] - at) / (_ONE_SETTING * usual)) ** 2) / 2)
        # Over a narrow range of settings, a slope is only noise.
        return np.asarray(_FREE * (np.ptp(at) > 0.05 * usual) * line + setting_variance * bend)

    same, noise = welds[:, None] == welds, np.diag(np.minimum(_ALIKE_STEPS / counts, 1) + 0.01)
    choices = list(product(_WELD_VARIANCES, _SETTING_VARIANCES))

    def covariance(choice: int) -> Array:
        weld_variance, setting_variance = choices[choice]
        own = weld_variance * (same + 0.01 * np.eye(len(cells)))
        return np.asarray(_FREE * mixes @ mixes.T + along(at, setting_variance) + own + noise)

    tried = map(covariance, range(len(choices)))
    losses = [(means * np.linalg.solve(c, means)).sum(0) + np.linalg.slogdet(c)[1] for c in tried]
    best, contrast = np.argmin(losses, axis=0), np.eye(classes) - 1 / classes
    sizes = classes, 1, len(grid), len(np.unique(welds))
    levels, variance, curve, offsets = (np.zeros((size, len(scale))) for size in sizes)
    for choice in np.unique(best):
        own, precision = best == choice, np.linalg.inv(covariance(choice))
        dual = precision @ means[:, own]
        levels[:, own] = _FREE * mixes.T @ dual
        error = _FREE * np.eye(classes) - _FREE**2 * mixes.T @ precision @ mixes
        variance[:, own] = np.abs(np.trace(contrast @ error @ contrast)) / classes
        curve[:, own] = along(grid, choices[choice][1]) @ dual
        for number, rows in enumerate(welds == name for name in np.unique(welds)):
            left_out = np.linalg.solve(precision[np.ix_(rows, rows)], dual[rows])
            offsets[number, own] = np.average(left_out, axis=0, weights=counts[rows])
    curve = (curve + levels.mean(axis=0)) * scale + centre
    held = np.minimum(counts / _ALIKE_STEPS / 5, 1)
    in_all = np.bincount(cells % kinds, held)[cells % kinds]
    # Without the only weld of a class, the fit lacks that class: its offset says nothing.
    is_alone = np.isin(welds, welds[in_all - held < 0.1 * held])
    weights = np.bincount(welds, held / in_all * np.where(is_alone, 1e-6, 1))
    weights = weights[np.unique(welds)] / weights.sum()
    levels, variance = contrast @ levels * scale, variance[0] * scale**2
    return Effects(levels, variance, grid, curve, offsets * scale, weights)
