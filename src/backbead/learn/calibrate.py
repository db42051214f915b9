"""Setting a network's confidence by how it did on what it was not fitted on."""

import numpy as np
from scipy.optimize import minimize

from backbead.core.arrays import Array
from backbead.judge.smoothing import smooth
from backbead.learn.fit import balanced_loss, class_weights

_EVIDENCES = (0.02, 0.05, 0.1, 0.15, 0.25, 0.4, 0.6)


def kind_weights(logits: Array, labels: Array) -> Array:
    """What each kind of member counts for. All near 0 where none does better than chance."""

    def loss(weights: Array) -> float:
        # The small extra term shares the weight among kinds that do equally well.
        return balanced_loss(np.tensordot(weights, logits, 1), labels) + 0.005 * weights @ weights

    start = np.full(len(logits), 1 / len(logits))
    return np.asarray(minimize(loss, start, bounds=[(0, 1.5)] * len(logits)).x)


def best_evidence(probabilities: Array, labels: Array, steps: Array) -> tuple[float, float]:
    """What a window should count for in smoothing, and the accuracy that this gives."""
    line = np.full((steps.max() + 1, probabilities.shape[1]), np.nan)
    line[steps] = probabilities
    tried = [smooth(line, evidence)[steps] for evidence in _EVIDENCES]
    # The floor keeps a few wrong labels from deciding.
    losses = [
        -class_weights(labels) @ np.log(smoothed[np.arange(len(labels)), labels] + 0.01)
        for smoothed in tried
    ]
    best = int(np.argmin(losses))
    return _EVIDENCES[best], float(np.mean(tried[best].argmax(axis=1) == labels))
