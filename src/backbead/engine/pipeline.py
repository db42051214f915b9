"""From the sensors' readings to a weld's result: the one wiring for every way of judging."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from backbead.core.arrays import Array
from backbead.core.results import Span
from backbead.core.rig import Rig
from backbead.core.sensor import Doubts, Reading, Step, Wording
from backbead.core.states import COMPLETE, UNDECIDED, Reason
from backbead.engine.alarm import Alarm, Raised
from backbead.engine.constants import DecisionConstants
from backbead.engine.decision import Evidence
from backbead.engine.foresight import Bead, Foresight
from backbead.engine.fusion import Fusion, Views, veto
from backbead.engine.spans import SpanBuilder
from backbead.engine.tracking import LevelModel
from backbead.engine.verdicts import Verdict, Verdicts

_BEHIND_S = 0.5
"""A sensor that lags another by this much has stopped."""


@dataclass(frozen=True)
class Now:
    """The provisional state of a weld in progress, from the past alone.

    Attributes
    ----------
    state : str
        A class of the model, or `undecided`. A provisional `complete` never passes a weld.
    confidence : float or None
        The state's probability.
    reason, detail : str or None
        Why it is `undecided`.
    time_s, position_mm : float or None
        How far the input has come.
    alarm : str or None
        The defect for which the alarm was raised last. It stays until the weld ends.
    values : dict
        Whatever else the sensors estimate, by name.
    height_mm, height_low_mm, height_high_mm : float or None
        The back bead's height, and its 90% interval.
    warning : str or None
        The defect that the weld is heading for. It is no alarm, and changes no result.
    trim : float or None
        The share by which the set wire feed should be raised; negative for less. It is the whole
        correction, and not one to add to the last. None where no advice can be given.
    """

    state: str = UNDECIDED
    confidence: float | None = None
    reason: Reason | None = "no_arc"
    detail: str | None = None
    time_s: float = 0.0
    position_mm: float | None = None
    alarm: str | None = None
    values: dict[str, float] = field(default_factory=dict)
    height_mm: float | None = None
    height_low_mm: float | None = None
    height_high_mm: float | None = None
    warning: str | None = None
    trim: float | None = None

    def with_bead(self, bead: Bead) -> "Now":
        return replace(self, **bead._asdict())


class Update(NamedTuple):
    """What has newly become final at each stage."""

    views: list[Views]
    verdicts: list[Verdict]
    spans: list[Span]


class Pipeline:
    """Judges one weld. Of the model's `sensors`, the first that is `present` leads."""

    def __init__(
        self,
        classes: list[str],
        constants: DecisionConstants,
        rig: Rig,
        sensors: Mapping[str, Wording],
        present: Sequence[str],
        levels: Mapping[str, LevelModel],
        *,
        is_live: bool = False,
        foresight: Foresight | None = None,
    ) -> None:
        self._rig, self._sensors, self._constants = rig, sensors, constants
        self._levels = levels = {name: one for name, one in levels.items() if name in present}
        self._fusion, self._is_live = Fusion(sensors, present), is_live
        self._verdicts = Verdicts(classes, sensors, constants, levels, hold_s=rig.judging.hold_s)
        self.foresight, then = foresight, foresight.push if foresight else None
        self.alarm = Alarm(
            classes, present, constants, levels, rig.judging, is_live=is_live, then=then
        )
        self.spans = SpanBuilder(rig)
        self._defect_mm = 0.0
        self._sums: dict[tuple[str, str], Array] = defaultdict(lambda: np.zeros(2))
        self.reached_s: dict[str, float] = {}
        """How far each sensor's input has come."""

    def push(self, provisional: list[Reading], settled: list[Reading], *, final: bool) -> Update:
        """Take the newest readings for the alarm, and those that can no longer change."""
        self.alarm.push(provisional, final=final)
        if not (settled or final):
            return Update([], [], [])
        views = self._fusion.push(settled, final=final)
        verdicts = self._verdicts.push(views, final=final)
        for one in verdicts:
            self._note(one)
        return Update(views, verdicts, self.spans.push(verdicts))

    def _note(self, verdict: Verdict) -> None:
        step = verdict.step
        length_mm = math.inf if step.end_mm is None else abs(step.end_mm - (step.start_mm or 0.0))
        self._defect_mm = self._defect_mm + length_mm if verdict.is_defect else 0.0
        is_long = self._defect_mm >= self._rig.judging.min_defect_mm - 1e-6
        if verdict.is_defect and is_long and verdict.state not in self.alarm.raised:
            # It had missed this. The record says where the torch was, as for any alarm.
            self.alarm.raise_for(verdict.state, self._time_s, self.alarm.position_mm)
        for name, value in verdict.values.items() if step.settled else ():
            self._sums[verdict.state, name] += value, 1

    def mean_values(self, name: str) -> dict[str, tuple[float, int]]:
        """For each state, the mean of one of the sensors' values, and the number of its steps."""
        sums = {state: own for (state, key), own in self._sums.items() if key == name}
        return {state: (total / count, int(count)) for state, (total, count) in sums.items()}

    @property
    def _time_s(self) -> float:
        return max(self.reached_s.values(), default=0.0)

    @property
    def raised(self) -> Raised | None:
        """Each further kind of defect raises the alarm anew."""
        return next(reversed(self.alarm.raised.values()), None)

    def now(self) -> Now:
        belief, views = self.alarm.belief, [self._latest(name) for name in self._sensors]
        values = {name: value for one in views for name, value in one.values.items()}
        place = round(self._time_s, 3), self.alarm.position_mm
        alarm = self.raised.state if self.raised else None
        now = Now(belief.state, belief.confidence, None, None, *place, alarm, values)
        guard = veto(views, self._sensors)
        if self.foresight and not guard:
            bead = self.foresight.now
            now = now.with_bead(bead._replace(trim=None) if belief.state == UNDECIDED else bead)
        if belief.state not in (COMPLETE, UNDECIDED):
            return now
        if guard:
            return replace(now, state=UNDECIDED, confidence=None, reason=guard[0], detail=guard[1])
        return now if belief.state == COMPLETE else replace(now, reason="unsure")

    def _latest(self, name: str) -> Reading:
        has_stopped = self._time_s - self.reached_s.get(name, 0.0) > _BEHIND_S
        if name in self.alarm.latest and not has_stopped:
            return self.alarm.latest[name]
        guard = self._sensors[name].absent if has_stopped else ("settling", None)
        return Reading(Step(0.0, 0.0, None, None, False, *guard), None, name)

    def finish(
        self, doubts: Sequence[Doubts], damage: str | None, objections: Sequence[str] = ()
    ) -> Evidence:
        """All that `decide` needs. `doubts` are the present sensors', in their order."""
        faults, spans = [f for one in doubts for f in one.faults], self.spans.finish(damage)
        faults += self.foresight.objections if self.foresight else []
        return Evidence(
            spans=spans,
            alarms=list(self.alarm.raised.values()),
            objections=[*filter(None, [damage]), *objections, *faults, *self._doubted_level(spans)],
            hidden_ends=doubts[0].hidden_ends if doubts else None,
            suspect=self.spans.suspect,
            longest_step_s=self.spans.longest_step_s,
            is_live=self._is_live,
            alarmed_mm=self.alarm.longest_mm,
        )

    def _doubted_level(self, spans: Sequence[Span]) -> list[str]:
        """Of the weld as a whole: a shift moves all of its steps together."""
        good = [span for span in spans if span.state == COMPLETE and span.duration_s]
        if not (self._levels and good) or any(span.is_defect for span in spans):
            return []
        times_s = [span.duration_s for span in good]
        sure = np.average([span.confidence or 0.0 for span in good], weights=times_s)
        doubt = (
            f"it is only {sure:.0%} likely to be complete: a shift of level could hide a defect "
            "from end to end. If the tip or the torch height has changed, make a reference"
        )
        return [doubt] * bool(sure < self._constants.sure_level)
