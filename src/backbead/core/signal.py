"""A weld's current and voltage."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from backbead.core.arrays import Array
from backbead.core.errors import InputError

MIN_RATE_HZ = 1000.0
"""Slower recordings miss the short circuits and pulses that judging rests on."""

RATE_TOLERANCE = 0.005
"""Two loggers set to one rate differ by less than this share."""


@dataclass(frozen=True, eq=False)
class Signal:
    """Evenly spaced samples, time counted from the first. NaN marks a missing sample."""

    current_a: Array
    voltage_v: Array
    rate_hz: float
    position_mm: Array | None = None
    simulated: bool = False
    damage: str | None = None
    """What was lost, where the file breaks off."""

    @property
    def duration_s(self) -> float:
        return len(self.current_a) / self.rate_hz

    @property
    def time_s(self) -> Array:
        return np.arange(len(self.current_a)) / self.rate_hz

    def chunks(self, size: int) -> Iterator[list[Array]]:
        """Current, voltage and any position, `size` samples at a time."""
        rows = [self.current_a, self.voltage_v, self.position_mm]
        for start in range(0, len(self.current_a), size):
            yield [row[start : start + size] for row in rows if row is not None]


def as_samples(
    current_a: ArrayLike,
    voltage_v: ArrayLike,
    position_mm: ArrayLike | None,
    *,
    channels: int | None,
) -> Array:
    """Shape (2 or 3, n), with as many `channels` as before. A copy: callers reuse their buffers."""
    given = [current_a, voltage_v] + ([] if position_mm is None else [position_mm])
    shapes = [np.shape(np.atleast_1d(values)) for values in given]
    if len(set(shapes)) > 1 or len(shapes[0]) > 1:
        raise InputError(f"expected flat arrays of one length; found the shapes {shapes}.")
    if channels not in (None, len(given)):
        raise InputError("give the position with every chunk, or with none.")
    return np.array(given, dtype=float).reshape(len(given), -1)
