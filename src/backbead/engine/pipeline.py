"""From the sensors' readings to a weld's result: the one wiring for every way of judging."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from backbead.core.results import Span
from backbead.core.rig import Rig
from backbead.core.sensor import Doubts, Reading, Step, Wording
from backbead.core.states import COMPLETE, UNDECIDED, Reason
from backbead.engine.alarm import Alarm, Raised
from backbead.engine.constants import DecisionConstants
from backbead.engine.decision import Decision, Evidence, decide
from backbead.engine.fusion import Fusion, Views, veto
from backbead.engine.spans import SpanBuilder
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
    """

    state: str = UNDECIDED
    confidence: float | None = None
    reason: Reason | None = "no_arc"
    detail: str | None = None
    time_s: float = 0.0
    position_mm: float | None = None
    alarm: str | None = None
    values: dict[str, float] = field(default_factory=dict)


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
        *,
        is_live: bool = False,
    ) -> None:
        self._rig, self._sensors, hold_s = rig, sensors, rig.judging.hold_s
        self._fusion, self._is_live = Fusion(sensors, present), is_live
        self._verdicts = Verdicts(classes, sensors, constants, hold_s=hold_s)
        self.alarm = Alarm(classes, present, constants, hold_s=hold_s, is_live=is_live)
        self.spans = SpanBuilder(rig)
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
            if one.is_defect:  # the alarm may have missed it
                self.alarm.raise_for(one.state, self._time_s, one.step.start_mm)
        return Update(views, verdicts, self.spans.push(verdicts))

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
        if belief.state not in (COMPLETE, UNDECIDED):
            return now
        if guard := veto(views, self._sensors):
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
    ) -> Decision:
        """`doubts` are those of the sensors that are present, in their order."""
        faults = [fault for one in doubts for fault in one.faults]
        evidence = Evidence(
            spans=self.spans.finish(damage),
            alarms=list(self.alarm.raised.values()),
            objections=[*filter(None, [damage]), *objections, *faults],
            hidden_ends=doubts[0].hidden_ends if doubts else None,
            suspect=self.spans.suspect,
            longest_step_s=self.spans.longest_step_s,
            is_live=self._is_live,
        )
        return decide(evidence, self._rig)
