"""Setting a network's confidence by how it did on what it was not fitted on."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import softmax

from backbead.core.arrays import Array
from backbead.engine.constants import DecisionConstants
from backbead.engine.smoothing import smooth, weighted
from backbead.learn.examples import class_weights
from backbead.learn.fit import balanced_loss

_EVIDENCES = (0.08, 0.15, 0.25, 0.4, 0.6)


class Calibration(NamedTuple):
    weights: Array
    """What each kind of member counts for. All near 0 where none does better than chance."""
    evidence: float
    classes: Array
    """The likeliest of each row, after smoothing."""
    loss: float


def calibrate(logits: Array, labels: Array, steps: Array) -> Calibration:
    """The mix of `logits`, shape (kinds, rows, classes), that does best after smoothing."""
    mixes = [np.array(parts) for parts in product((0, 1), repeat=len(logits)) if any(parts)]
    tried = (one for mix in mixes for one in _trials(mix / mix.sum(), logits, labels, steps))
    return min(tried, key=lambda calibration: calibration.loss)


def _trials(mix: Array, logits: Array, labels: Array, steps: Array) -> Iterator[Calibration]:
    mixed = np.tensordot(mix, logits, 1)
    inverse_temperature = best_inverse_temperature(mixed, labels, most=2)
    line = np.full((steps.max() + 1, mixed.shape[1]), np.nan)
    line[steps] = softmax(inverse_temperature * mixed, axis=1)
    for evidence in _EVIDENCES:
        smoothed = smooth(weighted(line, evidence), DecisionConstants())[steps]
        # The floor keeps a few wrong labels from deciding.
        losses = -np.log(smoothed[np.arange(len(labels)), labels] + 0.01)
        loss = float(np.average(losses, weights=class_weights(labels)))
        yield Calibration(inverse_temperature * mix, evidence, smoothed.argmax(axis=1), loss)


def best_inverse_temperature(logits: Array, labels: Array, *, most: float) -> float:
    """The factor on `logits` that makes their probabilities true."""
    found = minimize_scalar(
        lambda factor: balanced_loss(factor * logits, labels),
        bounds=(0, most),
        options={"xatol": 0.01},
    )
    return float(found.x)
