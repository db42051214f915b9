"""The change of wire feed that would bring the bead back to the middle of its window."""

import math
from collections.abc import Sequence

from backbead.core.rig import Rig
from backbead.engine.height import Depth, FeedResponse

_LEARNING_S = 0.4
"""The first settled arc shows the set feed."""
_AHEAD_S = 0.5
_DEAD_BAND = 0.08
"""Of the window's width. Within it, the feed is left as it is."""
_GAIN, _EASING_S = 0.8, 0.4
_MEANS_S = 0.15
_MARGIN = 0.02
"""Kept from a limit, as a share of it."""
_MEMORY_S = 1.0
_MOST_BREAKS = 2
FOLLOWED = 0.02
"""A change of the feed that is no noise."""


class Trimmer:
    """For one weld. The current shows how much of the advice has reached the arc.

    So a feeder's lag causes no overshoot, and advice that nobody follows does not pile up.
    """

    def __init__(self, feed: FeedResponse, edges_mm: tuple[float, float], rig: Rig) -> None:
        self._feed, self._edges_mm, self._rig = feed, edges_mm, rig
        self._means: list[float] | None = None
        self._set_a = self._learnt_s = self._trim = 0.0
        self.applied = self.applied_mm = 0.0
        """How much of the advice the current shows, and what that does to the depth."""
        self._breaks = 0
        self._advised = [0.0, 0.0]
        """The least and the most that has been advised lately."""

    def pause(self) -> None:
        """The outputs carry 0 meanwhile, so the next advice starts from there.

        The trim itself may have tripped a guard. It then comes back more slowly, and at last not.
        """
        self._breaks += abs(self.applied) >= FOLLOWED
        self._trim = self.applied = self.applied_mm = 0.0

    def push(
        self, depth: Depth, means: Sequence[float], speed_mm_s: float | None, time_s: float
    ) -> float | None:
        """`means` are the current, the voltage and the power over the last `time_s`."""
        feed, control, share = self._feed, self._rig.control, -math.expm1(-time_s / _MEANS_S)
        self._means = [
            a + share * (b - a) for a, b in zip(self._means or means, means, strict=True)
        ]
        if self._learnt_s < _LEARNING_S - 1e-6:
            self._learnt_s += time_s
            self._set_a += (means[0] - self._set_a) * time_s / self._learnt_s
            return None
        set_m_min = self._feed_at(self._set_a)
        (lowest, highest), slack = feed.feeds_m_min, 0.03 * set_m_min
        if not lowest - slack <= set_m_min <= highest + slack or self._breaks > _MOST_BREAKS:
            return None
        # Any further change of the current is the program's, or the torch height's.
        seen = self._feed_at(self._means[0]) / set_m_min - 1
        applied = min(max(seen, self._advised[0]), self._advised[1])
        self.applied, self.applied_mm = applied, applied * set_m_min * feed.depth_mm

        low_mm, high_mm = self._edges_mm
        off_mm = (low_mm + high_mm) / 2 - depth.mm - depth.to_come_mm - _AHEAD_S * depth.trend_mm_s
        off_mm = math.copysign(max(abs(off_mm) - _DEAD_BAND * (high_mm - low_mm), 0), off_mm)
        wanted = applied + _GAIN * off_mm / (feed.depth_mm * set_m_min)

        room = self._room_m_min(speed_mm_s)
        if room is None:
            return None
        least, most = (applied + change / set_m_min for change in room)
        least, most = max(min(least, 0), -control.max_trim), min(max(most, 0), control.max_trim)
        change = (min(max(wanted, least), most) - self._trim) * -math.expm1(-time_s / _EASING_S)
        fastest = control.max_trim_per_s * time_s / 3**self._breaks
        self._trim += min(max(change, -fastest), fastest)
        fade = -math.expm1(-time_s / _MEMORY_S)
        for side, extreme in enumerate((min, max)):
            own = extreme(self._trim, 0.0)
            self._advised[side] = extreme(
                own, self._advised[side] + fade * (own - self._advised[side])
            )
        return round(self._trim, 4) + 0.0

    def _feed_at(self, current_a: float) -> float:
        return (
            self._feed.feeds_m_min[0] + (current_a - self._feed.currents_a[0]) / self._feed.means[0]
        )

    def _room_m_min(self, speed_mm_s: float | None) -> tuple[float, float] | None:
        """How far the feed may fall and rise from the present one. None if that is not known."""
        assert self._means
        feed, limits, now_m_min = self._feed, self._rig.limits, self._feed_at(self._means[0])
        rooms = [[end - now_m_min for end in feed.feeds_m_min]]
        power_w = None
        if limits.heat_input_kj_mm:
            if not speed_mm_s:
                return None
            per_kj_mm = 1000 * speed_mm_s / self._rig.process.efficiency
            power_w = limits.heat_input_kj_mm[0] * per_kj_mm, limits.heat_input_kj_mm[1] * per_kj_mm
        ranges = limits.current_a, limits.voltage_v, power_w
        for own, value, slope in zip(ranges, self._means, feed.means, strict=True):
            if own and slope:
                margin = min(_MARGIN * value, (own[1] - own[0]) / 4)
                rooms.append(
                    sorted((end - value) / slope for end in (own[0] + margin, own[1] - margin))
                )
        return max(room[0] for room in rooms), min(room[1] for room in rooms)
