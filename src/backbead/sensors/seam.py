"""Where along the seam the torch is."""

import numpy as np

from backbead.core.arrays import Array
from backbead.sensors.activity import TICKS_PER_S

_JUMP_MM = 10.0
"""No torch moves this far within a tick: the encoder has wrapped, or been reset."""
_BLANK_TICKS = 25


def moves_mm(readings_mm: Array) -> Array:
    """How far the torch has moved at each tick's reading since the one before.

    A missing reading and a jump count as no move, so that neither can add to the welded length.
    """
    known, moves = np.flatnonzero(np.isfinite(readings_mm)), np.zeros(len(readings_mm))
    moves[known[1:]] = np.diff(readings_mm[known])
    return np.where(np.abs(moves) > _JUMP_MM, 0.0, moves)


class SeamPosition:
    """Position counts from the first ignition, and stands still while the arc is out.

    A position channel overrides the travel speed.
    """

    def __init__(self, speed_mm_s: float | None) -> None:
        self._speed_mm_s = speed_mm_s
        self._channel_mm: list[float] = []
        self._is_blank: list[bool] = []
        self._reading_mm = np.nan

    def push(self, readings_mm: Array) -> None:
        """Take the position channel's reading at the start of each tick."""
        known = np.isfinite(readings_mm)
        moves = moves_mm(np.r_[self._reading_mm, readings_mm])
        moves[0] = self._channel_mm[-1] if self._channel_mm else 0.0
        self._channel_mm += np.cumsum(moves)[1:].tolist()
        self._is_blank += (~known).tolist()
        self._reading_mm = readings_mm[known][-1] if known.any() else self._reading_mm

    def position_mm(self, ticks: Array, arcs: list[list[int]]) -> list[float] | list[None]:
        if not self._channel_mm and self._speed_mm_s is None:
            return [None] * len(ticks)
        starts, stops = np.array(arcs, int).reshape(-1, 2).T
        if not len(arcs):
            position_mm = np.zeros(len(ticks))
        elif self._channel_mm:
            arc = np.maximum(np.searchsorted(starts, ticks, side="right") - 1, 0)
            burning = np.minimum(np.clip(ticks, starts[arc], stops[arc]), len(self._channel_mm) - 1)
            readings_mm = np.array([self._channel_mm[tick] for tick in burning])
            position_mm = np.abs(readings_mm - self._channel_mm[starts[0]])
        else:
            burnt = (np.clip(ticks[:, None], starts, stops) - starts).sum(axis=1)
            position_mm = burnt * self._speed_mm_s / TICKS_PER_S
        return [round(float(mm), 3) for mm in position_mm]

    def faults(self, arcs: list[list[int]]) -> tuple[str, ...]:
        blank = sum(sum(self._is_blank[start:stop]) for start, stop in arcs)
        fault = f"the position channel has no reading for {blank / TICKS_PER_S:.2f} s of the arc"
        return (fault,) if blank > _BLANK_TICKS else ()
