"""Where along the seam the torch is."""

import numpy as np

from backbead.core.arrays import Array
from backbead.core.sensor import STEPS_PER_S
from backbead.sensors.activity import TICKS_PER_S

_JUMP_MM = 10.0
"""No torch moves this far within a tick: the encoder has wrapped, or been reset."""
_BLANK_TICKS = 25
_STILL_TICKS = 300
"""A torch may dwell at the start and in the crater, but not for this long."""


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
        self._jumps_mm: dict[int, float] = {}
        """By tick, those that are no reset to zero or from it."""

    def push(self, readings_mm: Array) -> None:
        """Take the position channel's reading at the start of each tick."""
        known = np.isfinite(readings_mm)
        joined_mm = np.r_[self._reading_mm, readings_mm]
        steps_mm, off_zero = np.diff(joined_mm), np.abs(joined_mm) > 1
        for n in np.flatnonzero((np.abs(steps_mm) > _JUMP_MM) & off_zero[1:] & off_zero[:-1]):
            self._jumps_mm[len(self._channel_mm) + int(n)] = steps_mm[n]
        moves = moves_mm(joined_mm)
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
            # A move between two arcs belongs to the pause, also where the next is struck mid-step.
            arc = np.maximum(np.searchsorted(starts, ticks + TICKS_PER_S // STEPS_PER_S) - 1, 0)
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
        if blank > _BLANK_TICKS:
            return (fault,)
        return tuple(filter(None, (self._motion_fault(*arc) for arc in arcs if self._channel_mm)))

    def _motion_fault(self, start: int, stop: int) -> str | None:
        """During one arc, the torch neither stands nor leaps."""
        along_mm = np.array(self._channel_mm[start : stop + 1])
        if len(along_mm) < TICKS_PER_S:
            return None
        moves = np.diff(along_mm) * np.sign(along_mm[-1] - along_mm[0])
        changes = np.flatnonzero(moves)
        waits = np.diff(changes, prepend=-1, append=len(moves))
        is_still = len(moves) >= _STILL_TICKS and abs(along_mm[-1] - along_mm[0]) < 1
        if is_still or waits.max() > _STILL_TICKS:
            return "the position channel stands still while the arc burns"
        if not len(changes):
            return None
        # An encoder that is coarse or read seldom moves in steps of its own.
        usual_mm, tick_mm = np.quantile(np.abs(moves[changes]), 0.9), moves.mean()
        beyond_mm = moves[changes] - 2 * usual_mm - (waits[:-1] + _BLANK_TICKS) * tick_mm
        leaps = {start + 1 + int(n): moves[n] for n in changes[beyond_mm > 0]}
        sign = np.sign(along_mm[-1] - along_mm[0])
        leaps |= {n: sign * mm for n, mm in self._jumps_mm.items() if start < n <= stop}
        for tick, leap_mm in leaps.items():
            if leap_mm > 0:  # a wrap goes against the travel
                return (
                    f"the position leaps by {leap_mm:.1f} mm at {tick / TICKS_PER_S:.2f} s, so "
                    "samples are missing there"
                )
        return None
