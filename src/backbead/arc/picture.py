"""The paper's input: the resistance STFT as a thresholded picture of 175 × 131."""

import numpy as np

from backbead.arc.spectra import decibels, resistance_ohm, shared_stft
from backbead.core.arrays import Array

COLUMNS, ROWS = 175, 131
FRAME_S = 0.026
"""At 10 kHz, 260 samples give exactly 131 frequencies, so the picture needs no resizing."""
THRESHOLD_DB, TOP_DB = -70.0, 0.0
"""Relative to 1 ohm. The scale is fixed: one fitted to each picture would discard the level."""


def stft_pictures(
    current_a: Array, voltage_v: Array, starts: Array, *, length: int, rate_hz: float
) -> Array:
    """Levels of 0 to 255, shape (windows, 175 times, 131 frequencies). The network colours them."""
    frame = round(FRAME_S * rate_hz)
    offsets = np.round(np.linspace(0, length - frame, COLUMNS)).astype(int)
    power, rows = shared_stft(
        resistance_ohm(current_a, voltage_v), starts[:, None] + offsets, frame
    )
    level = (decibels(power, floor_db=-200) - THRESHOLD_DB) / (TOP_DB - THRESHOLD_DB)
    bins = np.round(np.linspace(0, power.shape[1] - 1, ROWS)).astype(int)
    return np.asarray(np.round(255 * np.clip(level[:, bins], 0, 1)).astype(np.uint8)[rows])
