"""Channels with their own start times and rates, brought onto one grid."""

from fractions import Fraction
from typing import NamedTuple

import numpy as np

from backbead.core.arrays import Array
from backbead.core.errors import InputError

_ARC_V = (8.0, 50.0)
_STRAY_SHARE = 0.05


class TimedValues(NamedTuple):
    values: Array
    rate_hz: float
    start_s: float

    @property
    def duration_s(self) -> float:
        return len(self.values) / self.rate_hz


def align(tracks: list[TimedValues], *, arc_on_a: float) -> tuple[float, list[Array], str | None]:
    """The rate, the channels on it, and what was lost. Current and voltage come first.

    The slower of those two sets the rate, since the other's detail cannot be made up for it.
    """
    current, voltage = tracks[:2]
    rate_hz = min(current.rate_hz, voltage.rate_hz)
    first_s = min(current.start_s, voltage.start_s)
    tracks = [track._replace(start_s=track.start_s - first_s) for track in tracks]
    if all(one.rate_hz == rate_hz and abs(one.start_s) * rate_hz <= 0.5 for one in tracks):
        lengths = [len(track.values) for track in tracks]
        lost = max(lengths) - min(lengths)
        damage = f"one channel ends {lost} samples before another" if lost else None
        return rate_hz, [track.values[: min(lengths)] for track in tracks], damage

    ends_s = [track.start_s + track.duration_s for track in tracks]
    if max(track.start_s for track in tracks) >= min(ends_s):
        raise InputError(
            "by their start times, its channels were not recorded together. Record them in one "
            "task, on one clock."
        )
    count = round(max(ends_s[:2]) * rate_hz)
    columns, covered = zip(*(_resampled(track, rate_hz, count) for track in tracks), strict=True)
    both = np.flatnonzero(covered[0] & covered[1])
    if len(both):
        for edge, rest in ((both[0], np.s_[: both[0]]), (both[-1], np.s_[both[-1] + 1 :])):
            if _is_idle(columns[0][rest], columns[1][rest], columns[0][edge], arc_on_a):
                for column, known in zip(columns, covered, strict=True):
                    column[rest][~known[rest]] = column[edge]
    return rate_hz, list(columns), None


def _resampled(track: TimedValues, rate_hz: float, count: int) -> tuple[Array, Array]:
    """The values on the grid, and where the track reaches."""
    values, own_hz = track.values, track.rate_hz
    ratio = Fraction(rate_hz / own_hz).limit_denominator(100)
    if 0 < ratio < 1:
        from scipy.signal import resample_poly

        values = resample_poly(values, ratio.numerator, ratio.denominator, padtype="edge")
        own_hz *= float(ratio)
    # To the nearest sample, so that a shift does not blur the waveform.
    places = (np.arange(count) - round(track.start_s * rate_hz)) * (own_hz / rate_hz)
    covered = (places >= 0) & (places < len(values))
    return np.where(covered, np.interp(places, np.arange(len(values)), values), np.nan), covered


def _is_idle(current_a: Array, voltage_v: Array, edge_a: float, arc_on_a: float) -> bool:
    """Of a stretch at either end that only one channel covers. An arc there stays a gap."""
    like_arc = np.isnan(current_a) & (_ARC_V[0] < voltage_v) & (voltage_v < _ARC_V[1])
    burning = (current_a > arc_on_a) | like_arc
    return len(burning) <= 2 or bool(edge_a <= arc_on_a and burning.mean() < _STRAY_SHARE)
