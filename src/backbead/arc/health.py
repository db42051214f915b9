"""Faults of the measurement, found on the samples as recorded: a filter would blur them."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from backbead.core.arrays import Array
from backbead.core.states import Reason

Fault = tuple[Reason, str]
LOOP_LOOKBACK_S = 1.0
_CHANNELS = (("current", "A"), ("voltage", "V"))
_HELD_CHANGES = 5
_MIN_PILE = 6
"""Fewer samples share the highest value by chance."""


def block_faults(
    samples: Array, edges: Array, *, length: int, rate_hz: float
) -> list[Fault | None]:
    """The fault, if any, of each block of current and voltage, shape (2, n), between `edges`."""
    faults: list[Fault | None] = [None] * (len(edges) - 1)
    blocks = sliding_window_view(samples, length, axis=1)[:, edges[:-1]]
    changes = np.count_nonzero(blocks[..., 1:] != blocks[..., :-1], axis=2)

    at_top = np.count_nonzero(blocks == blocks.max(axis=2, keepdims=True), axis=2)
    for channel, block in np.argwhere(at_top >= max(_MIN_PILE, 0.02 * length)):
        if _is_clipped(blocks[channel, block]):
            name, unit = _CHANNELS[channel]
            top = blocks[channel, block].max()
            faults[block] = "clipped", f"the {name} is cut off at {top:.4g} {unit}"

    # A stalled driver may hand over its last buffer again and again.
    voltage_bytes, size = samples[1].tobytes(), samples.itemsize
    lookback = round(LOOP_LOOKBACK_S * rate_hz)
    for block in np.flatnonzero(changes[1] > 2 * _HELD_CHANGES):
        start = int(edges[block])
        own = voltage_bytes[start * size : (start + length) * size]
        if (
            voltage_bytes.find(own, max(start - lookback, 0) * size, (start + length - 1) * size)
            >= 0
        ):
            faults[block] = "frozen", "the same samples repeat"

    for block in np.flatnonzero(changes.max(axis=0) <= _HELD_CHANGES):
        faults[block] = "frozen", "current and voltage hold their values"
    for channel, block in np.argwhere((changes == 0) & changes[::-1].astype(bool)):
        name, unit = _CHANNELS[channel]
        faults[block] = "frozen", f"the {name} is stuck at {blocks[channel, block, 0]:.4g} {unit}"
    return faults


def _is_clipped(block: Array) -> bool:
    """Whether samples pile up on the highest value.

    A real pulse top carries noise, so its highest value is among its rarest. Where the base
    is just as flat, the source is noise-free and the top is real too.
    """
    levels, counts = np.unique(block, return_counts=True)
    if len(levels) < 3 or levels[-1] - levels[0] < 8 * np.diff(levels).min():
        return False  # too few steps of the converter to tell
    flat_base = levels[0] > 0 and counts[0] >= max(4, 4 * counts[1])
    return bool(counts[-1] >= 3 * counts[-3:-1].sum() and not flat_base)
