"""The provisional word on a weld in progress: the state now, and the alarm.

Spans wait about a second for later windows, and for the crater to be ruled out. This looks back
alone, so it is quicker and less sure. It can stop a weld, and never passes one.
"""

import heapq
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from backbead.core.arrays import Array
from backbead.core.sensor import STEP_S, Reading
from backbead.core.states import COMPLETE, UNDECIDED
from backbead.engine.constants import DecisionConstants
from backbead.engine.smoothing import propagate, weighted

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

    A file's or a stream's readings wait for the slowest sensor, so that any chunking raises the
    same alarms. With `is_live` they are in order as they come, and a dead sensor holds up nothing.
    """

    def __init__(
        self,
        classes: list[str],
        sensors: Sequence[str],
        constants: DecisionConstants,
        *,
        hold_s: float,
        is_live: bool,
    ) -> None:
        self._filter = _Filter(classes, constants, hold_s)
        self._sensors, self._is_live = sensors, is_live
        self._waiting: list[tuple[float, int, int, Reading]] = []
        self._reached_s = dict.fromkeys(sensors, -math.inf)
        self._count = 0
        self.belief = Belief(UNDECIDED)
        self.latest: dict[str, Reading] = {}
        self.raised: dict[str, Raised] = {}
        """The first alarm for each kind of defect, in order."""
        self.on_s: list[float] = []
        """Each time at which a defect had lasted for the hold time."""

    @property
    def position_mm(self) -> float | None:
        return next((self.latest[s].step.end_mm for s in self._sensors if s in self.latest), None)

    def push(self, readings: Sequence[Reading], *, final: bool) -> None:
        for one in readings:
            self._count += 1
            self._reached_s[one.sensor] = known_s = one.step.known_s
            rank = self._sensors.index(one.sensor)
            heapq.heappush(self._waiting, (known_s, rank, self._count, one))
        until_s = math.inf if final or self._is_live else min(self._reached_s.values(), default=0)
        while self._waiting and self._waiting[0][0] <= until_s:
            self._take(self._led(heapq.heappop(self._waiting)[-1]))

    def raise_for(self, state: str, time_s: float, position_mm: float | None) -> None:
        self.raised.setdefault(state, Raised(state, round(time_s, 3), position_mm))

    def _led(self, reading: Reading) -> Reading:
        """The lead sensor knows better whether the arc has settled, and whether it is out."""
        step, lead = reading.step, self.latest.get(self._sensors[0])
        if reading.sensor == self._sensors[0] or step.senses_nothing:
            return reading
        is_glow = lead is not None and lead.step.reason == "no_arc" and not step.senses_arc
        if lead is None or lead.step.reason == "settling" or is_glow:
            step = replace(step, settled=False, reason="settling", detail=None)
        return replace(reading, step=step)

    def _take(self, reading: Reading) -> None:
        before, self.latest[reading.sensor] = self.latest.get(reading.sensor), reading
        if before and before.step.known_s == reading.step.known_s:
            return
        self.belief = self._filter.push(reading)
        if self.belief.alarm:
            self.on_s.append(reading.step.known_s)
            self.raise_for(self.belief.state, reading.step.known_s, self.position_mm)


class _Filter:
    """Each sensor's belief from its past, and how long they have shown a defect together."""

    def __init__(self, classes: list[str], constants: DecisionConstants, hold_s: float) -> None:
        self._classes, self._constants, self._hold_s = classes, constants, hold_s
        self._complete = classes.index(COMPLETE)
        self._beliefs: dict[str, tuple[Array, float]] = {}
        self._guarded: set[str] = set()
        self._held_s: float | None = None
        self._counted_s = -math.inf

    def push(self, reading: Reading) -> Belief:
        step, sensor, now_s = reading.step, reading.sensor, reading.step.known_s
        self._beliefs = {s: one for s, one in self._beliefs.items() if now_s - one[1] <= _STALE_S}
        if not self._beliefs:
            self._held_s = None
        # The hold time counts only what was seen, and pauses under a guard.
        seen_s = 0.0
        if step.settled and step.reason is None and reading.probabilities is not None:
            belief = weighted(reading.probabilities, reading.evidence)
            if sensor in self._beliefs:
                before, share = self._beliefs[sensor][0], (step.end_s - step.start_s) / STEP_S
                propagate(before, self._constants.change_per_step * min(share, 1.0))
                belief = belief * before
            self._beliefs[sensor] = belief / belief.sum(), now_s
            self._guarded.discard(sensor)
            seen_s = min(step.end_s - step.start_s, max(now_s - self._counted_s, 0.0))
            self._counted_s = max(self._counted_s, now_s)
        else:
            self._guarded.add(sensor)
        beliefs = [belief for s, (belief, _) in self._beliefs.items() if s not in self._guarded]
        return self._overall(np.prod(beliefs, axis=0), seen_s) if beliefs else Belief(UNDECIDED)

    def _overall(self, together: Array, seen_s: float) -> Belief:
        together /= together.sum()
        defect = 1 - together[self._complete]
        if defect < self._constants.alarm_off:
            self._held_s = None
        elif defect >= self._constants.alarm_on or self._held_s is not None:
            self._held_s = (self._held_s or 0.0) + seen_s
        if self._held_s is not None:
            together[self._complete] = 0.0
            worst = int(together.argmax())
            is_held = self._held_s >= self._hold_s - 1e-6
            return Belief(self._classes[worst], float(together[worst]), is_held)
        if 1 - defect >= self._constants.complete:
            return Belief(COMPLETE, float(1 - defect) if len(self._classes) > 1 else None)
        return Belief(UNDECIDED)
