"""From a column of time stamps to a sample rate and each sample's place."""

import numpy as np

from backbead.core.arrays import Array
from backbead.core.errors import InputError

_MAX_WANDER_S = 0.005
_MAX_MISSING_SAMPLES = 50_000_000


def place_samples(time_s: Array) -> tuple[float, Array]:
    """The rate in Hz, and each sample's index on an even grid. Missing stretches leave holes."""
    steps_s = np.diff(time_s)
    if not len(steps_s) or time_s[-1] == time_s[0]:
        raise InputError("its time does not advance, so it has no sample rate.")
    if steps_s.min() < 0:
        row = int(np.argmax(steps_s < 0))
        raise InputError(
            f"its time runs backwards after {time_s[row]:g} s (row {row + 1} of the data). "
            "Export the samples in order, on the logger's own clock, one recording a file."
        )
    # Rounded stamps make steps of two sizes, and neither is a gap.
    moving_s = steps_s[steps_s > 0]
    is_gap = steps_s > 1.5 * np.quantile(moving_s[:: len(moving_s) // 5000 + 1], 0.95)
    step_s = float(steps_s[~is_gap].mean())
    strides = np.where(is_gap, np.maximum(np.round(steps_s / step_s), 1), 1)
    if strides.sum() - len(strides) > _MAX_MISSING_SAMPLES:
        row = int(np.argmax(steps_s))
        raise InputError(
            f"its time jumps by {steps_s[row]:g} s after {time_s[row]:g} s. "
            "Correct that stamp, or save each recording as a file of its own."
        )
    places = np.r_[0, np.cumsum(strides)].astype(int)
    step_s = float(time_s[-1] - time_s[0]) / places[-1]
    wander_s = np.abs(time_s - time_s[0] - places * step_s).max()
    if wander_s > max(_MAX_WANDER_S, 2 * step_s):
        raise InputError(
            f"its time stamps stray up to {wander_s:.3g} s from an even {1 / step_s:.4g} samples "
            "a second. Record at a fixed rate, and export the logger's own time."
        )
    return 1 / step_s, places
