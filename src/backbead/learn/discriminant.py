"""The mixes of features that best tell the states of whole welds apart.

A network is trained on single windows, whose noise hides what differs from weld to weld. Over a
weld that noise averages out, and only this difference is left.
"""

from typing import NamedTuple

import numpy as np

from backbead.core.arrays import Array
from backbead.learn.channels import centred
from backbead.learn.effects import fit_effects

_SIGNIFICANCE = 25.0
_INDEPENDENT_WINDOWS = 40


class Discriminant(NamedTuple):
    weights: Array
    """Shape (features, classes - 1): each score is 0 for complete, and 1 for one other class."""
    settings: Array
    curve: Array
    """The usual scores at those settings."""

    def scores(self, values: Array, setting: Array) -> Array:
        usual = [np.interp(setting, self.settings, one) for one in self.curve.T]
        return np.asarray(values @ self.weights - np.column_stack(usual))


def fit_discriminant(
    values: Array,
    shares: Array,
    welds: Array,
    setting: Array,
    complete: int,
    bins: Array | None = None,
) -> Discriminant:
    """As `fit_effects` takes them."""
    effects = fit_effects(values, shares, welds, setting, bins)
    trust = effects.trust(_SIGNIFICANCE)
    kept = np.flatnonzero(trust)
    means, offsets, curve = (
        one[:, kept] for one in (effects.means, effects.offsets, effects.curve)
    )
    rest = centred(values[:, kept] - shares @ means, welds)
    # Tens of welds say nothing of how hundreds of features vary together.
    covariance = np.diag((offsets**2).mean(axis=0) + effects.variance[kept] + 1e-9)
    covariance += rest.T @ rest / len(rest) / _INDEPENDENT_WINDOWS
    contrasts = np.delete(means - means[complete], complete, axis=0) * trust[kept]
    weights = np.zeros((len(trust), len(contrasts)))
    weights[kept] = np.linalg.solve(covariance, contrasts.T)
    # On one scale, so that the fits of several folds can stand in for each other.
    weights /= np.vecdot(np.delete(means - means[complete], complete, 0), weights[kept].T) + 1e-9
    return Discriminant(weights, effects.settings, (curve + means[complete]) @ weights[kept])
