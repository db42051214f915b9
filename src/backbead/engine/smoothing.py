"""Weighing each step against its neighbours.

States last, so this is a hidden Markov chain over a fixed stretch: clear evidence keeps its
sharp edges, and faint evidence adds up.
"""

import numpy as np

from backbead.core.arrays import Array
from backbead.engine.constants import DecisionConstants

_FLOOR = 1e-4


def weighted(probabilities: Array, evidence: Array | float) -> Array:
    """Rows that can be multiplied together. A row of NaN says nothing."""
    return np.asarray(np.nan_to_num(np.maximum(probabilities, _FLOOR), nan=1.0) ** evidence)


def propagate(belief: Array, change: float) -> None:
    """Allow in place for a change of state with that chance. Classes run along the first axis.

    The result is not scaled to 1.
    """
    leak = change / max(len(belief) - 1, 1)
    belief += leak / (1 - change - leak) * np.add.reduce(belief)


def smooth(weights: Array, constants: DecisionConstants, isolated: Array | None = None) -> Array:
    """Probabilities, shape (steps, classes). Nothing passes into or out of an isolated step."""
    (steps, classes), behind, ahead = weights.shape, constants.steps_behind, constants.steps_ahead
    if classes == 1:
        return np.ones((steps, 1))
    padded = np.ones((classes, behind + steps + ahead))
    padded[:, behind:-ahead] = weights.T / weights.max(axis=1)
    cuts = np.pad(isolated, (behind, ahead)) if isolated is not None and isolated.any() else None

    def carried(offsets: range) -> Array:
        belief = np.ones((classes, steps))
        for offset in offsets:
            belief *= padded[:, offset : offset + steps]
            if cuts is not None:
                belief[:, cuts[offset : offset + steps] | isolated] = 1.0
            propagate(belief, constants.change_per_step)
        return belief

    belief = carried(range(behind)) * padded[:, behind:-ahead]
    belief *= carried(range(behind + ahead, behind, -1))
    return np.asarray((belief / sum(belief)).T)
