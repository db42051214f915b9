"""Recordings and chunks of samples at a fixed rate."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from backbead.core.arrays import Array
from backbead.core.errors import InputError
from backbead.core.signal import Signal
from backbead.sensors.activity import BLIP_TICKS
from backbead.sensors.kind import Activity, Chunk

_CHUNK_SAMPLES = 2**19
"""Of a file, so that a long one takes no more working memory than a short one."""


@dataclass(frozen=True, eq=False)
class SampledRecording:
    """Evenly spaced samples, a row for each channel. NaN marks a missing sample."""

    rows: Sequence[Array]
    rate_hz: float
    simulated: bool = False
    damage: str | None = None

    @classmethod
    def of(cls, signal: Signal) -> "SampledRecording":
        rows = signal.current_a, signal.voltage_v, signal.position_mm
        known = [row for row in rows if row is not None]
        return cls(known, signal.rate_hz, signal.simulated, signal.damage)

    def chunks(self, duration_s: float | None = None) -> Iterator[Chunk]:
        size = round(duration_s * self.rate_hz) if duration_s else _CHUNK_SAMPLES
        for start in range(0, len(self.rows[0]), size):
            data = np.array([row[start : start + size] for row in self.rows], float)
            yield Chunk(data, (start + data.shape[1]) / self.rate_hz)


def as_samples(rows: Any, channels: Sequence[int]) -> Array:
    """Shape (channels, n), with NaN for what is masked. A copy: callers reuse their buffers."""
    if channels[0] == 1 and np.ndim(rows) < 2:
        rows = [rows]
    shapes = [np.shape(np.atleast_1d(row)) for row in rows]
    if len(set(shapes)) > 1 or len(shapes) not in channels or len(shapes[0]) > 1:
        raise InputError(
            f"expected flat arrays of one length; found {len(shapes)} of shape {set(shapes)}."
        )
    try:
        samples = np.array(rows, dtype=float).reshape(len(shapes), -1)
    except (TypeError, ValueError):
        raise InputError("expected samples as numbers.") from None
    for row, given in zip(samples, rows, strict=True):
        if np.ma.is_masked(given):
            row[np.ma.getmaskarray(given)] = np.nan
    return samples


def activity_of(burning: Array) -> Activity:
    """Of one step, from its ticks."""
    is_lit = bool((burning == 1).sum() >= BLIP_TICKS)
    return Activity(is_lit if is_lit or not np.isnan(burning).any() else None)
