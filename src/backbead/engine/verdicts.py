"""From the sensors' views to one verdict a step: smoothing, thresholds and the hold time."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from backbead.core.arrays import Array
from backbead.core.sensor import Step, Wording
from backbead.core.states import COMPLETE, UNDECIDED
from backbead.engine.constants import DecisionConstants
from backbead.engine.fusion import Views, veto
from backbead.engine.posteriors import ChainSmoother, TrackedSmoother, counts
from backbead.engine.tracking import LevelModel

_LINGERS_S = 2.6
"""A defect stays in the means that a sensor compares with its complete welds for this long."""


@dataclass(frozen=True, slots=True)
class Verdict:
    step: Step
    """Holds the reason, where the state is undecided."""
    state: str
    confidence: float | None
    sensors: tuple[str, ...]
    suspect: bool = False
    """Even if no defect is reported here, the weld cannot be ok."""
    probabilities: Array | None = None
    values: Mapping[str, float] = field(default_factory=dict)

    @property
    def is_defect(self) -> bool:
        return self.state not in (COMPLETE, UNDECIDED)


class Verdicts:
    """Decides each step once the steps ahead of it have come."""

    def __init__(
        self,
        classes: list[str],
        sensors: Mapping[str, Wording],
        constants: DecisionConstants,
        levels: Mapping[str, LevelModel],
        *,
        hold_s: float,
    ) -> None:
        self._classes, self._hold_s = classes, hold_s
        self._sensors, self._constants = sensors, constants
        self._complete = classes.index(COMPLETE)
        self._smoother: ChainSmoother | TrackedSmoother = ChainSmoother(len(classes), constants)
        for sensor, model in levels.items():
            self._smoother = TrackedSmoother(sensor, model, constants, is_alone=len(sensors) == 1)
        self._held: list[Verdict] = []
        self._alarm = self._confident = False
        self._defect_s = -math.inf

    def push(self, rows: list[Views], *, final: bool) -> list[Verdict]:
        """The verdicts that have become final."""
        verdicts = []
        for views, together, alone in self._smoother.push(rows, final=final):
            verdict = self._decide(views, together, list(alone.values()))
            values = {name: value for one in views for name, value in one.values.items()}
            verdicts += self._hold(replace(verdict, probabilities=together, values=values))
        return verdicts + (self._release() if final else [])

    def _decide(self, views: Views, together: Array, alone: list[Array]) -> Verdict:
        step, classes, least = views[0].step, self._classes, self._constants
        counted = [reading for reading in views if counts(reading, views)]
        sensors = tuple(sorted(reading.sensor for reading in counted or views[:1]))
        likeliest = together.argmax()
        state, confidence = classes[likeliest], float(together[likeliest])
        fault = veto(views, self._sensors)
        # Neither smoothing nor another sensor may erase a defect that one sensor is sure of.
        own = [
            (reading.probabilities, least.sure_step)
            for reading in counted
            if reading.probabilities is not None and reading.channels is None
        ]
        opinions = [*own, *((one, least.sure_sensor) for one in (*alone, together))]
        sure = [one for one, enough in opinions if 1 - one[self._complete] >= enough]

        if counted and state != COMPLETE and confidence >= least.defect:
            self._defect_s = step.end_s
            clear = replace(step, reason=None, detail=None)
            return Verdict(clear, state, confidence, sensors, suspect=bool(sure or fault))
        unlike = next(filter(None, (reading.unlike_complete for reading in counted)), None)
        if unlike and not fault and step.end_s > self._defect_s + _LINGERS_S:
            fault = "unfamiliar", unlike
        if fault:
            guarded = replace(step, reason=fault[0], detail=fault[1])
            return Verdict(guarded, UNDECIDED, None, sensors)
        if len(classes) == 1:
            return Verdict(step, COMPLETE, None, sensors)
        if sure:
            verdict = Verdict(step, classes[sure[0].argmax()], None, sensors)
            return _withheld(verdict, "brief or disputed", suspect=True)
        # An error of the depth lasts for the whole weld, and so one step has to be as sure as that.
        enough = least.sure_level if any(one.is_smoothed for one in counted) else least.complete
        if state == COMPLETE and confidence >= enough:
            return Verdict(step, state, confidence, sensors)
        first, second = sorted(np.argsort(-together)[:2])
        detail = f"between {classes[first]} and {classes[second]}"
        return Verdict(step.guarded("unsure", detail), UNDECIDED, None, sensors)

    def _hold(self, verdict: Verdict) -> list[Verdict]:
        if not verdict.is_defect or verdict.step.isolated:
            return [*self._release(), verdict]
        self._held.append(verdict)
        self._confident |= (verdict.confidence or 0.0) >= self._constants.defect_peak
        held_s = verdict.step.end_s - self._held[0].step.start_s
        self._alarm |= self._confident and held_s >= self._hold_s - 1e-6
        if not self._alarm:
            return []
        confirmed, self._held = self._held, []
        return confirmed

    def _release(self) -> list[Verdict]:
        """End a run of defect steps. Those that never became an alarm are unsure."""
        kind = "brief" if self._confident else "faint"
        verdicts = [
            _withheld(one, kind, suspect=self._confident or one.suspect) for one in self._held
        ]
        self._held, self._alarm, self._confident = [], False, False
        return verdicts


def _withheld(verdict: Verdict, kind: str, *, suspect: bool) -> Verdict:
    step = verdict.step.guarded("unsure", f"a {kind} sign of {verdict.state}")
    return replace(verdict, step=step, state=UNDECIDED, confidence=None, suspect=suspect)
