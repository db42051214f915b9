"""Faults of the measurement, found on the samples as recorded: a filter would blur them."""

import numpy as np

from backbead.core.arrays import Array, count_true, framed
from backbead.core.states import Reason

Fault = tuple[Reason, str]
LOOP_LOOKBACK_S = 1.0
_CHANNELS = (("current", "A"), ("voltage", "V"))
_HELD_CHANGES = 5
_SCRAMBLE = np.uint64(0x9E3779B97F4A7C15)
_MIN_PILE = 6
"""Fewer samples share the highest value by chance."""


def block_faults(
    samples: Array, edges: Array, *, length: int, rate_hz: float
) -> list[Fault | None]:
    """The fault, if any, of each block of current and voltage, shape (2, n), between `edges`."""
    faults: list[Fault | None] = [None] * (len(edges) - 1)
    blocks = framed(samples, range(samples.shape[1] - length + 1), length)[:, edges[:-1]]
    changes = count_true(blocks[..., 1:] != blocks[..., :-1])

    at_top = count_true(blocks == blocks.max(axis=2, keepdims=True))
    for channel, block in np.argwhere(at_top >= max(_MIN_PILE, 0.02 * length)):
        if _is_clipped(blocks[channel, block]):
            name, unit = _CHANNELS[channel]
            top = blocks[channel, block].max()
            faults[block] = "clipped", f"the {name} is cut off at {top:.4g} {unit}"

    # A stalled driver may hand over its last buffer again and again.
    moving = np.flatnonzero(changes[1] > 2 * _HELD_CHANGES)
    lookback = round(LOOP_LOOKBACK_S * rate_hz)
    for block in moving[_repeats(samples[1], edges[moving].tolist(), length, lookback)]:
        faults[block] = "frozen", "the same samples repeat"

    for block in np.flatnonzero(changes.max(axis=0) <= _HELD_CHANGES):
        faults[block] = "frozen", "current and voltage hold their values"
    for channel, block in np.argwhere((changes == 0) & changes[::-1].astype(bool)):
        name, unit = _CHANNELS[channel]
        faults[block] = "frozen", f"the {name} is stuck at {blocks[channel, block, 0]:.4g} {unit}"
    return faults


def _repeats(values: Array, starts: list[int], length: int, lookback: int) -> Array:
    """Whether each block's very samples also begin within `lookback` before it."""
    # Searching one scrambled byte a sample is far quicker, and finds every true match too.
    digest = (values.view(np.uint64) * _SCRAMBLE).view(np.uint8)[7::8].tobytes()

    def repeats(start: int) -> bool:
        own, at = slice(start, start + length), max(start - lookback, 0) - 1
        while (at := digest.find(digest[own], at + 1, own.stop - 1)) >= 0:
            if values[at : at + length].tobytes() == values[own].tobytes():
                return True
        return False

    return np.array([repeats(start) for start in starts], bool)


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
