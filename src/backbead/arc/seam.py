"""Where along the seam the torch is."""

import numpy as np

from backbead.arc.activity import TICKS_PER_S
from backbead.core.arrays import Array


class Seam:
    """Position counts from the first ignition, and stands still while the arc is out.

    A position channel overrides the travel speed.
    """

    def __init__(self, speed_mm_s: float | None) -> None:
        self._speed_mm_s = speed_mm_s
        self._channel_mm: list[float] = []

    def push(self, channel_mm: Array) -> None:
        """Take the position channel's reading at the start of each tick."""
        self._channel_mm += channel_mm.tolist()

    def position_mm(self, ticks: Array, arcs: list[list[int]]) -> list[float] | list[None]:
        if not self._channel_mm and self._speed_mm_s is None:
            return [None] * len(ticks)
        starts, stops = np.array(arcs, int).reshape(-1, 2).T
        if not len(arcs):
            position_mm = np.zeros(len(ticks))
        elif self._channel_mm:
            arc = np.maximum(np.searchsorted(starts, ticks, side="right") - 1, 0)
            burning = np.minimum(np.clip(ticks, starts[arc], stops[arc]), len(self._channel_mm) - 1)
            readings_mm = np.array([self._reading_mm(tick) for tick in burning])
            position_mm = np.abs(readings_mm - self._reading_mm(starts[0]))
        else:
            burnt = (np.clip(ticks[:, None], starts, stops) - starts).sum(axis=1)
            position_mm = burnt * self._speed_mm_s / TICKS_PER_S
        return [round(float(mm), 3) for mm in position_mm]

    def _reading_mm(self, tick: int) -> float:
        """The last reading up to `tick`: the channel may have missing samples."""
        readings = (self._channel_mm[earlier] for earlier in range(tick, -1, -1))
        return next((mm for mm in readings if not np.isnan(mm)), 0.0)
