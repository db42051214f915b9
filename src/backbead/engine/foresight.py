"""What is said of the back bead while the arc burns: its height, a warning and a trim."""

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from backbead.core.rig import Rig
from backbead.core.sensor import STEP_S, Reading, Step
from backbead.core.states import BURN_THROUGH, INCOMPLETE, UNDECIDED
from backbead.engine.height import Depth, DepthFilter, HeightModel
from backbead.engine.trim import FOLLOWED, Trimmer

_AHEAD_S = 1.0
_CAUTION = 0.5
"""The warning's margin from the window's edge, in standard deviations of the depth."""
_RELEASE = 0.25
"""A warning ends once the depth is back by this share of the window."""
_LEAST_TREND = 0.02
"""Of the window in a second."""
_HOLD_S = 0.2
_SETTLING_S = 0.5
_STALE_S = 0.3
_APART = 1.75
"""In standard deviations between welds."""
_SURE, _LEANING_S = 0.9, 0.25
_FINEST = 0.2
"""Of the window. A height that is less exact cannot be steered by."""


class Bead(NamedTuple):
    """What is not known is None."""

    height_mm: float | None = None
    height_low_mm: float | None = None
    height_high_mm: float | None = None
    warning: str | None = None
    trim: float | None = None


def sensors_key(sensors: Sequence[str]) -> str:
    return "+".join(sorted(sensors))


def why_no_trim(model: HeightModel, sensors: Sequence[str]) -> str | None:
    """None if those of its sensors can advise one."""
    own = model.calibrations[sensors_key([name for name in sensors if model.gauges_of(name)])]
    low_mm, high_mm = own.edges_mm
    if not any(gauge.is_level and gauge.sensor in sensors for gauge in model.gauges):
        return "that needs current and voltage"
    if not own.beats_settings or own.error_mm > _FINEST * (high_mm - low_mm):
        return "the height is not exact enough"
    if len(model.defects) < 2:
        return "the scans have to show both incomplete penetration and burn-through"
    if not model.feed:
        return (
            "the trials do not show clearly how `wire_feed_m_min` moves the height and the "
            "current. Log it, and weld each gap at three or more feeds"
        )
    if not sees_a_shift(model, sensors):
        return "the voltage level is its only clear cue, and a shift would steer good welds wrong"
    return None


def sees_a_shift(model: HeightModel, sensors: Sequence[str]) -> bool:
    """Whether a gauge that no shift moves can tell one state's depth from the next one's."""
    most_mm = (model.window_mm[1] - model.window_mm[0]) / _APART
    return any(
        g.offset_mm < most_mm for g in model.gauges if g.sensor in sensors and not g.is_level
    )


class _Warner:
    def __init__(self, edges_mm: tuple[float, float], defects: Sequence[str]) -> None:
        self._edges_mm, self._defects, self._held_s = edges_mm, defects, 0.0
        self.warning: str | None = None

    def push(self, depth: Depth, time_s: float) -> None:
        (low_mm, high_mm), found = self._edges_mm, None
        width_mm = high_mm - low_mm
        for state, sign, edge_mm in ((INCOMPLETE, -1, low_mm), (BURN_THROUGH, 1, high_mm)):
            trend_mm_s, is_on = sign * depth.trend_mm_s, state == self.warning
            ahead_mm = sign * (depth.mm + depth.to_come_mm - edge_mm) + _AHEAD_S * trend_mm_s
            beyond_mm = ahead_mm + _CAUTION * depth.deviation_mm + _RELEASE * width_mm * is_on
            is_heading = is_on or trend_mm_s > _LEAST_TREND * width_mm
            if state in self._defects and beyond_mm > 0 and is_heading:
                found = state
        self._held_s = self._held_s + time_s if found != self.warning else 0.0
        if self._held_s >= _HOLD_S - 1e-6:
            self.warning, self._held_s = found, 0.0


class Foresight:
    """For one weld. Takes the provisional readings in the order in which the alarm does."""

    def __init__(self, model: HeightModel, sensors: Sequence[str], rig: Rig) -> None:
        self._calibration = own = model.calibrations[sensors_key(sensors)]
        self._filter, self._warner = (
            DepthFilter(model, sensors),
            _Warner(own.edges_mm, model.defects),
        )
        self._trimmer, self._rig = None, rig
        self._leaned_s, self._leaned_on = 0.0, 0.0
        """How long the weld was not clearly good without the trim, and the largest such trim."""
        if model.feed and rig.control.max_trim and not why_no_trim(model, sensors):
            self._trimmer = Trimmer(model.feed, own.edges_mm, rig)
        self._known_s = dict.fromkeys(sensors, -np.inf)
        self._sound_s = self._known_s.copy()
        """When each sensor last gave a reading, and one under no guard."""
        self._recent, self._followed_s = deque[Step](maxlen=10), 0.0
        self._lead, self.now = sensors[0], Bead()
        self.by_step: dict[float, Bead] = {}
        """By the start of the lead sensor's step."""

    def push(self, reading: Reading, state: str) -> None:
        """`state` is the provisional one of all sensors together."""
        step, sensor = reading.step, reading.sensor
        if sensor not in self._known_s:
            return
        is_new, self._known_s[sensor] = step.known_s != self._known_s[sensor], step.known_s
        seen_s = min(step.end_s - step.start_s, STEP_S)
        cues = reading.bead if step.settled and not step.reason and seen_s > 0 else None
        if cues is None:
            self._sound_s[sensor] = -np.inf
        elif is_new:
            current_a = cues.means[0] if cues.means else None
            self._filter.push(sensor, cues.scores_mm, current_a, step.end_s, seen_s)
            self._sound_s[sensor] = step.known_s
        is_sound = step.known_s - min(self._sound_s.values()) <= _STALE_S
        if sensor != self._lead:
            self.now = self.now if is_sound else Bead()
            return
        if not is_sound:
            self.now = Bead()
        elif is_new and cues:
            self._recent.append(step)
            self.now = self._bead(state, cues.means, seen_s)
        if self._trimmer and self.now.trim is None:
            self._trimmer.pause()
        if self.now.height_mm is not None or self.now.warning:
            self.by_step[step.start_s] = self.now

    def _bead(self, state: str, means: Sequence[float] | None, seen_s: float) -> Bead:
        own, depth, trim = self._calibration, self._filter.likeliest, None
        cautious = self._filter.cautious
        self._followed_s += seen_s
        if self._followed_s >= _SETTLING_S:
            self._warner.push(cautious, seen_s)
        if self._trimmer and means and state != UNDECIDED:
            trim = self._trimmer.push(cautious, means, self._speed_mm_s(), seen_s)
            self._note_reliance(self._trimmer, seen_s)
        if state == BURN_THROUGH:  # a hole has no bead
            return Bead(warning=self._warner.warning, trim=trim)
        height_mm = float(np.interp(depth.mm, own.depths_mm, own.heights_mm))
        heights_mm = (height_mm + side * own.reach * depth.deviation_mm for side in (0, -1, 1))
        middle, low, high = (round(one, 3) for one in heights_mm)
        return Bead(middle, low, high, self._warner.warning, trim)

    def _note_reliance(self, trimmer: Trimmer, seen_s: float) -> None:
        if abs(trimmer.applied) >= FOLLOWED:
            untrimmed_mm = [edge_mm + trimmer.applied_mm for edge_mm in self._calibration.edges_mm]
            if self._filter.chances(untrimmed_mm)[1] < _SURE:
                self._leaned_s += seen_s
                self._leaned_on = max(self._leaned_on, trimmer.applied, key=abs)

    @property
    def objections(self) -> list[str]:
        """A trim holds the estimate near the middle even where an offset hides a defect."""
        doubt = (
            f"the wire feed followed the trim, by up to {self._leaned_on:+.0%}. Without that, the "
            "weld would not have been clearly good, so inspect it"
        )
        return [doubt] * (self._leaned_s > _LEANING_S)

    def _speed_mm_s(self) -> float | None:
        first, last = self._recent[0], self._recent[-1]
        if self._rig.fixed_speed_mm_s or first.start_mm is None or last.end_mm is None:
            return self._rig.fixed_speed_mm_s
        return abs(last.end_mm - first.start_mm) / (last.end_s - first.start_s)
