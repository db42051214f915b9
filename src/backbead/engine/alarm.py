"""The provisional word on a weld in progress: the state now, and the alarm.

Spans wait about a second for later windows, and for the crater to be ruled out. This looks back
alone, so it is quicker and less sure. It can stop a weld, and never passes one.
"""

import heapq
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from backbead.core.arrays import Array
from backbead.core.rig import JudgingRig
from backbead.core.sensor import STEP_S, Reading
from backbead.core.states import COMPLETE, UNDECIDED
from backbead.engine.constants import DecisionConstants
from backbead.engine.smoothing import propagate, weighted
from backbead.engine.tracking import LevelModel, Tracker

_STALE_S = 0.3


@dataclass(frozen=True, slots=True)
class Belief:
    state: str
    confidence: float | None = None
    alarm: bool = False
    """The state is a defect that has lasted for the hold time."""


@dataclass(frozen=True)
class Raised:
    state: str
    time_s: float
    position_mm: float | None


class Alarm:
    """Takes the sensors' provisional readings in the order in which a live run has them.

    A defect raises it when the sensors show it together, or when one of them is sure for twice
    as long. A file's or a stream's readings wait for the slowest sensor, so that any chunking
    raises the same alarms; only the lead's own alarm does not. With `is_live` nothing waits.
    """

    def __init__(
        self,
        classes: list[str],
        sensors: Sequence[str],
        constants: DecisionConstants,
        levels: Mapping[str, LevelModel],
        judging: JudgingRig,
        *,
        is_live: bool,
        then: Callable[[Reading, str], None] | None = None,
    ) -> None:
        """`then` gets each reading in that order, with the state after it."""
        self._then, self._classes = then, classes
        self._sensors, self._is_live, self._judging = sensors, is_live, judging
        self._filters = {name: _Filter(classes, constants, levels.get(name)) for name in sensors}
        self._together = _Hold(classes, constants, constants.alarm_on, judging.hold_s)
        self._alone = {
            name: _Hold(classes, constants, constants.sure_sensor, 2 * judging.hold_s)
            for name in (sensors if len(sensors) > 1 else ())
        }
        self._waiting: list[tuple[float, int, int, Reading, Array | None]] = []
        self._reached_s = dict.fromkeys(sensors, -math.inf)
        self._beliefs: dict[str, tuple[Array, float]] = {}
        self._count, self._counted_s = 0, -math.inf
        self._lead: Reading | None = None
        """As far as the other sensors have come."""
        self.latest: dict[str, Reading] = {}
        self.raised: dict[str, Raised] = {}
        """The first alarm for each kind of defect, in order."""
        self.on_s: list[float] = []
        """Each time at which a defect had lasted for the hold time."""
        self.longest_mm = 0.0
        """Of the defects that have done so; infinite if that is not known."""

    @property
    def position_mm(self) -> float | None:
        return next((self.latest[s].step.end_mm for s in self._sensors if s in self.latest), None)

    @property
    def belief(self) -> Belief:
        together, newest_s = self._together.belief, max(self._reached_s.values(), default=0.0)
        alone = [
            h.belief for s, h in self._alone.items() if newest_s - self._reached_s[s] < _STALE_S
        ]
        disputed = [one for one in alone if one.state not in (COMPLETE, UNDECIDED)]
        if together.state not in (COMPLETE, UNDECIDED) or not disputed:
            return together
        return next((one for one in disputed if one.alarm), Belief(UNDECIDED))

    def push(self, readings: Sequence[Reading], *, final: bool) -> None:
        for one in readings:
            self._count += 1
            self._reached_s[one.sensor] = known_s = one.step.known_s
            rank = self._sensors.index(one.sensor)
            belief = None if rank else self._follow(one, one.step.end_mm)
            heapq.heappush(self._waiting, (known_s, rank, self._count, one, belief))
        until_s = math.inf if final or self._is_live else min(self._reached_s.values(), default=0)
        while self._waiting and self._waiting[0][0] <= until_s:
            _, rank, _, reading, belief = heapq.heappop(self._waiting)
            self._lead = self._lead if rank else reading
            position_mm = (self._lead or reading).step.end_mm
            led = self._led(reading) if rank else reading
            self._combine(reading, self._follow(led, position_mm) if rank else belief, position_mm)
            if self._then:
                self._then(led, self._together.belief.state)

    def raise_for(self, state: str, time_s: float, position_mm: float | None) -> None:
        if state not in self.raised or round(time_s, 3) < self.raised[state].time_s:
            self.raised[state] = Raised(state, round(time_s, 3), position_mm)
            self.raised = dict(sorted(self.raised.items(), key=lambda pair: pair[1].time_s))

    def _led(self, reading: Reading) -> Reading:
        """The lead sensor knows better whether the arc has settled, and whether it is out."""
        step, lead = reading.step, self._lead
        if step.senses_nothing:
            return reading
        is_glow = lead is not None and lead.step.reason == "no_arc" and not step.senses_arc
        if lead is None or lead.step.reason == "settling" or is_glow:
            step = replace(step, settled=False, reason="settling", detail=None)
        return replace(reading, step=step)

    def _follow(self, reading: Reading, position_mm: float | None) -> Array | None:
        """The sensor's own belief; None under a guard."""
        self.latest[reading.sensor], own = reading, self._filters[reading.sensor]
        is_new = reading.step.known_s != own.known_s
        belief = own.push(reading) if is_new else own.belief
        if is_new and (hold := self._alone.get(reading.sensor)):
            self._hold(
                hold, belief, reading.step.end_s - reading.step.start_s, reading, position_mm
            )
        return belief

    def _combine(self, reading: Reading, belief: Array | None, position_mm: float | None) -> None:
        step, now_s = reading.step, reading.step.known_s
        fresh = {s: one for s, one in self._beliefs.items() if now_s - one[1] <= _STALE_S}
        self._beliefs, seen_s = {s: one for s, one in fresh.items() if s != reading.sensor}, 0.0
        if belief is not None:
            self._beliefs[reading.sensor] = belief, now_s
            seen_s = min(step.end_s - step.start_s, max(now_s - self._counted_s, 0.0))
            self._counted_s = max(self._counted_s, now_s)
        beliefs = [one for one, _ in self._beliefs.values()]
        together = np.prod(beliefs, axis=0) if beliefs else None
        self._hold(self._together, together, seen_s, reading, position_mm)

    def _hold(
        self,
        hold: "_Hold",
        belief: Array | None,
        seen_s: float,
        reading: Reading,
        at_mm: float | None,
    ) -> None:
        hold.push(belief, seen_s, reading.step.known_s, at_mm)
        if reading.is_smoothed and belief is not None and hold.belief.state == UNDECIDED:
            # A bead that drifts lingers at the edge, and that is when advice is needed most.
            hold.belief = Belief(self._classes[belief.argmax()], float(belief.max() / belief.sum()))
        if hold.belief.alarm:
            self.longest_mm = max(self.longest_mm, hold.length_mm)
            if hold.length_mm >= self._judging.min_defect_mm:
                self.on_s.append(reading.step.known_s)
                self.raise_for(hold.belief.state, reading.step.known_s, at_mm)


class _Filter:
    """One sensor's belief from its past."""

    def __init__(
        self, classes: list[str], constants: DecisionConstants, level: LevelModel | None
    ) -> None:
        self._constants, self._complete = constants, classes.index(COMPLETE)
        self._tracker = level and Tracker(level.for_alarm, constants.change_per_step)
        self._takes_newest = bool(level and level.newest)
        self._last: Array | None = None
        self.belief: Array | None = None
        self.known_s = self._seen_s = -math.inf

    def push(self, reading: Reading) -> Array | None:
        step, constants = reading.step, self._constants
        self.known_s, self.belief = step.known_s, None
        if not step.settled or step.reason or reading.probabilities is None:
            return None
        unseen_s, self._seen_s = step.known_s - self._seen_s, step.known_s
        if self._tracker:
            channels = reading.newest_channels if self._takes_newest else reading.channels
            self._tracker.push(channels, (), resumes=unseen_s > _STALE_S)
            belief = self._tracker.newest(self._complete, constants.shift_caution)
        else:
            belief = weighted(reading.probabilities, reading.evidence)
            if self._last is not None and unseen_s <= _STALE_S and not reading.is_smoothed:
                share = min((step.end_s - step.start_s) / STEP_S, 1.0)
                propagate(before := self._last.copy(), constants.change_per_step * share)
                belief = belief * before
        self._last = self.belief = np.asarray(belief / belief.sum())
        return self.belief


class _Hold:
    """How long a belief has shown a defect. That counts only what was seen."""

    def __init__(
        self, classes: list[str], constants: DecisionConstants, on: float, hold_s: float
    ) -> None:
        self._classes, self._constants, self._on, self._hold_s = classes, constants, on, hold_s
        self._complete = classes.index(COMPLETE)
        self._held_s: float | None = None
        self._seen_s, self._first_mm = -math.inf, math.nan
        self.belief, self.length_mm = Belief(UNDECIDED), 0.0

    def push(self, belief: Array | None, seen_s: float, now_s: float, at_mm: float | None) -> None:
        self.belief = Belief(UNDECIDED)
        if belief is None:
            return
        belief, least = belief / belief.sum(), self._constants
        defect = 1 - belief[self._complete]
        if defect < least.alarm_off or now_s - self._seen_s > _STALE_S:
            self._held_s = None
        self._seen_s = now_s
        if defect >= self._on and self._held_s is None:
            self._held_s, self._first_mm = 0.0, at_mm or 0.0
        if self._held_s is not None:
            self._held_s += seen_s
            self.length_mm = math.inf if at_mm is None else abs(at_mm - self._first_mm)
            belief[self._complete] = 0.0
            worst, is_held = int(belief.argmax()), self._held_s >= self._hold_s - 1e-6
            self.belief = Belief(self._classes[worst], float(belief[worst]), is_held)
        elif 1 - defect >= least.complete:
            self.belief = Belief(COMPLETE, float(1 - defect) if len(self._classes) > 1 else None)
