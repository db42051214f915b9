"""From the sensors' views to one verdict a step: smoothing, thresholds and the hold time."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from backbead.core.arrays import Array
from backbead.core.sensor import Reading, Step, Wording
from backbead.core.states import COMPLETE, UNDECIDED
from backbead.engine.constants import DecisionConstants
from backbead.engine.fusion import Views, veto
from backbead.engine.smoothing import smooth, weighted


@dataclass(frozen=True, slots=True)
class Verdict:
    step: Step
    """Holds the reason, where the state is undecided."""
    state: str
    confidence: float | None
    sensors: tuple[str, ...]
    suspect: bool = False
    """Even if no defect is reported here, the weld cannot be ok."""

    @property
    def is_defect(self) -> bool:
        return self.state not in (COMPLETE, UNDECIDED)


def _counts(reading: Reading, views: Views) -> bool:
    lead = views[0].step
    # With no current there may still be a weld, if the probe has failed.
    is_welded = lead.settled or (lead.reason != "settling" and reading.step.settled)
    return is_welded and reading.step.reason is None


def smoothed(
    rows: list[Views], classes: int, constants: DecisionConstants, *, guarded: bool
) -> tuple[Array, dict[str, Array]]:
    """Probabilities, shape (steps, classes), from all sensors together and from each alone."""
    weights: dict[str, Array] = {}
    for sensor in sorted({reading.sensor for views in rows for reading in views}):
        table, evidence = np.full((len(rows), classes), np.nan), np.ones((len(rows), 1))
        for n, views in enumerate(rows):
            for reading in views:
                is_used = reading.sensor == sensor and (not guarded or _counts(reading, views))
                if is_used and reading.probabilities is not None:
                    table[n], evidence[n] = reading.probabilities, reading.evidence
        weights[sensor] = weighted(table, evidence)
    isolated = np.array([views[0].step.isolated for views in rows])
    together = smooth(np.prod(list(weights.values()), axis=0), constants, isolated)
    alone = weights if len(weights) > 1 else {}
    return together, {name: smooth(one, constants, isolated) for name, one in alone.items()}


class Verdicts:
    """Decides each step once the steps ahead of it have come."""

    def __init__(
        self,
        classes: list[str],
        sensors: Mapping[str, Wording],
        constants: DecisionConstants,
        *,
        hold_s: float,
    ) -> None:
        self._classes, self._hold_s = classes, hold_s
        self._sensors, self._constants = sensors, constants
        self._complete = classes.index(COMPLETE)
        self._rows: list[Views] = []
        self._decided = 0
        """How many of the kept rows are only there as the past."""
        self._held: list[Verdict] = []
        self._alarm = self._confident = False

    def push(self, rows: list[Views], *, final: bool) -> list[Verdict]:
        """The verdicts that have become final."""
        self._rows += rows
        is_still = bool(rows) and rows[-1][0].step.still is not None
        constants, verdicts = self._constants, []
        stop = len(self._rows) - (0 if final or is_still else constants.steps_ahead)
        if stop > self._decided:
            together, alone = smoothed(self._rows, len(self._classes), constants, guarded=True)
            for n in range(self._decided, stop):
                verdict = self._decide(
                    self._rows[n], together[n], [one[n] for one in alone.values()]
                )
                verdicts += self._hold(verdict)
            self._rows = self._rows[max(stop - constants.steps_behind, 0) :]
            self._decided = min(stop, constants.steps_behind)
        return verdicts + (self._release() if final else [])

    def _decide(self, views: Views, together: Array, alone: list[Array]) -> Verdict:
        step, classes, least = views[0].step, self._classes, self._constants
        counted = [reading for reading in views if _counts(reading, views)]
        sensors = tuple(sorted(reading.sensor for reading in counted or views[:1]))
        likeliest = together.argmax()
        state, confidence = classes[likeliest], float(together[likeliest])
        fault = veto(views, self._sensors)
        # Neither smoothing nor another sensor may erase a defect that one sensor is sure of.
        own = [(r.probabilities, least.sure_step) for r in counted if r.probabilities is not None]
        opinions = [*own, *((one, least.sure_sensor) for one in (*alone, together))]
        sure = [one for one, enough in opinions if 1 - one[self._complete] >= enough]

        if counted and state != COMPLETE and confidence >= least.defect:
            clear = replace(step, reason=None, detail=None)
            return Verdict(clear, state, confidence, sensors, suspect=bool(sure or fault))
        if fault:
            guarded = replace(step, reason=fault[0], detail=fault[1])
            return Verdict(guarded, UNDECIDED, None, sensors)
        if len(classes) == 1:
            return Verdict(step, COMPLETE, None, sensors)
        if sure:
            verdict = Verdict(step, classes[sure[0].argmax()], None, sensors)
            return _withheld(verdict, "brief or disputed", suspect=True)
        if state == COMPLETE and confidence >= least.complete:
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
    return Verdict(step, UNDECIDED, None, verdict.sensors, suspect)
