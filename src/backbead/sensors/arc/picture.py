"""The paper's input: the resistance STFT as a thresholded picture of 175 × 131."""

import numpy as np

from backbead.core.arrays import Array
from backbead.sensors.arc.preprocessing import ArcPreprocessing
from backbead.sensors.arc.spectra import decibels, resistance_ohm, shared_stft

COLUMNS, ROWS = 175, 131


def stft_pictures(
    current_a: Array, voltage_v: Array, starts: range, preprocessing: ArcPreprocessing
) -> Array:
    """Levels of 0 to 255, shape (windows, 175 times, 131 frequencies). The network colours them.

    The scale is fixed: one fitted to each picture would discard the level.
    """
    frame = preprocessing.frame_samples
    offsets = np.round(np.linspace(0, preprocessing.window_samples - frame, COLUMNS)).astype(int)
    power, rows = shared_stft(
        resistance_ohm(current_a, voltage_v, preprocessing.floor_a),
        np.array(starts)[:, None] + offsets,
        frame,
        max(frame, 2 * (ROWS - 1)) if preprocessing.stft.is_padded else None,
    )
    level = (
        decibels(power, floor_db=-200) - preprocessing.stft.threshold_db
    ) / preprocessing.stft.range_db
    bins = np.round(np.linspace(0, power.shape[1] - 1, ROWS)).astype(int)
    return np.asarray(np.round(255 * np.clip(level[:, bins], 0, 1)).astype(np.uint8)[rows])
