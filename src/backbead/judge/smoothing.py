"""Weighing each window against its neighbours.

States last, so this is a hidden Markov chain over a fixed stretch: clear evidence keeps its
sharp edges, and faint evidence adds up.
"""

import numpy as np

from backbead.core.arrays import Array

STEPS_BEHIND, STEPS_AHEAD = 30, 8
_CHANGE_PER_STEP = 0.005
"""One change in 10 s. Fixed: trial welds that never change state would teach it to miss defects."""
_FLOOR = 1e-4


def weighted(probabilities: Array, evidence: Array | float) -> Array:
    """Rows that can be multiplied together. A row of NaN says nothing."""
    return np.asarray(np.nan_to_num(np.maximum(probabilities, _FLOOR), nan=1.0) ** evidence)


def drifted(belief: Array) -> Array:
    """A step later, when the state may have changed. Classes run along the first axis."""
    return np.asarray(belief + _CHANGE_PER_STEP * ((1 - belief) / max(len(belief) - 1, 1) - belief))


def smooth(weights: Array, isolated: Array | None = None) -> Array:
    """Probabilities, shape (steps, classes). Nothing passes into or out of an isolated step."""
    steps, classes = weights.shape
    if classes == 1:
        return np.ones((steps, 1))
    padded = np.ones((classes, STEPS_BEHIND + steps + STEPS_AHEAD))
    padded[:, STEPS_BEHIND:-STEPS_AHEAD] = weights.T / weights.max(axis=1)
    cuts = (
        np.pad(isolated, (STEPS_BEHIND, STEPS_AHEAD))
        if isolated is not None and isolated.any()
        else None
    )
    leak = _CHANGE_PER_STEP / (classes - 1)

    def carried(offsets: range) -> Array:
        """`drifted`, in fewer steps. Over so short a stretch, scaling to 1 can wait."""
        belief = np.ones((classes, steps))
        for offset in offsets:
            belief *= padded[:, offset : offset + steps]
            if cuts is not None:
                belief[:, cuts[offset : offset + steps] | isolated] = 1.0
            belief += leak / (1 - _CHANGE_PER_STEP - leak) * np.add.reduce(belief)
        return belief

    belief = carried(range(STEPS_BEHIND)) * padded[:, STEPS_BEHIND:-STEPS_AHEAD]
    belief *= carried(range(STEPS_BEHIND + STEPS_AHEAD, STEPS_BEHIND, -1))
    return np.asarray((belief / sum(belief)).T)
