"""Faults of the measurement, found on the samples as recorded: a filter would blur them."""

from typing import NamedTuple

import numpy as np

from backbead.core.arrays import Array, count_true
from backbead.core.states import Reason

Fault = tuple[Reason, str]
REPEATS: Fault = ("frozen", "the same samples repeat")
Channels = tuple[tuple[str, str], ...]
"""Each one's name and unit."""
_HELD_CHANGES = 5
_ANCHORS = 4
"""In each block. At least two in three of them fall on the same samples in a repeat."""
_MOST_REMEMBERED = 100_000
"""Twenty minutes of them."""
_MIN_PILE = 6
"""Fewer samples share the highest value by chance."""


class BlockHealth(NamedTuple):
    """One step's samples as recorded. The figures are those of the last channel."""

    fault: Fault | None
    mean: float
    swing: float
    is_still: bool
    """No channel changes, or the samples repeat."""


def block_faults(blocks: Array, channels: Channels) -> list[Fault | None]:
    """The fault, if any, of each block of samples, shape (channels, blocks, samples)."""
    count, length = blocks.shape[1:]
    faults: list[Fault | None] = [None] * count
    changes = count_true(blocks[..., 1:] != blocks[..., :-1])

    at_top = count_true(blocks == blocks.max(axis=2, keepdims=True))
    for channel, block in np.argwhere(at_top >= max(_MIN_PILE, 0.02 * length)):
        if _is_clipped(blocks[channel, block]):
            name, unit = channels[channel]
            top = blocks[channel, block].max()
            faults[block] = "clipped", f"the {name} is cut off at {top:.4g} {unit}".strip()

    hold = "hold their values" if len(channels) > 1 else "holds its value"
    for block in np.flatnonzero(changes.max(axis=0) <= _HELD_CHANGES):
        faults[block] = "frozen", f"{' and '.join(name for name, _ in channels)} {hold}"
    for channel, block in np.argwhere((changes == 0) & changes.any(axis=0)):
        name, unit = channels[channel]
        faults[block] = "frozen", f"the {name} is stuck at {blocks[channel, block, 0]:.4g} {unit}"
    return faults


class RepeatFinder:
    """Finds a stalled driver, which hands over a buffer of any length again and again.

    Stretches of one channel are remembered by their hash. Each ends at a steepest rise, so that
    a repeat is cut at the same samples, wherever it falls among the blocks.
    """

    def __init__(self) -> None:
        self._seen: set[int] = set()
        self._burning = False

    def push(self, values: Array, starts: Array, blocks: Array, burning: Array) -> list[bool]:
        """Whether each block repeats something since the arc was last struck or went out."""
        length = blocks.shape[1]
        size = (length - 1) // _ANCHORS
        rises = np.diff(blocks[:, : size * _ANCHORS + 1]).reshape(-1, _ANCHORS, size)
        ends = starts[:, None] + size * np.arange(_ANCHORS) + rises.argmax(axis=2)
        found = []
        for own, is_burning in zip(ends.tolist(), burning.tolist(), strict=True):
            if is_burning != self._burning or len(self._seen) > _MOST_REMEMBERED:
                self._seen, self._burning = set(), is_burning
            stretches = [values[end - length : end] for end in own if end >= length]
            found.append(sum(map(self._is_known, stretches)) > 0)
        return found

    def _is_known(self, stretch: Array) -> bool:
        key = hash(stretch.tobytes())
        is_known = key in self._seen
        self._seen.add(key)
        return is_known and bool((np.abs(np.diff(stretch)) > 0).sum() > 2 * _HELD_CHANGES)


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
