"""From the sensors' views to one verdict a step: smoothing, thresholds and the hold time."""

from dataclasses import dataclass, replace

import numpy as np

from backbead.core.arrays import Array
from backbead.core.sensor import Reading, Step
from backbead.core.states import COMPLETE, UNDECIDED
from backbead.judge.fusion import Views
from backbead.judge.smoothing import STEPS_AHEAD, STEPS_BEHIND, smooth, weighted

# Passing a bad weld is the worse mistake, so `complete` needs more.
SURE_COMPLETE, _SURE_DEFECT = 0.65, 0.51
_CONFIDENT_RUN = 0.8
"""A run of defect steps is reported only if it reaches this somewhere. Else it is unsure."""
_CONFIDENT_SENSOR = 0.9
_CONFIDENT_WINDOW = 0.99


@dataclass(frozen=True, slots=True)
class Verdict:
    step: Step
    """Holds the reason, where the state is undecided."""
    state: str
    confidence: float | None
    sensors: tuple[str, ...]
    suspect: bool = False
    """Even if no defect is reported here, the weld cannot be ok."""


def _is_heard(reading: Reading, views: Views) -> bool:
    lead = views[0].step
    # With no current there may still be a weld, if the probe has failed.
    counts = lead.settled or (lead.reason != "settling" and reading.step.settled)
    return counts and reading.step.reason is None


def smoothed(rows: list[Views], classes: int, *, guarded: bool) -> tuple[Array, dict[str, Array]]:
    """Probabilities, shape (steps, classes), from all sensors together and from each alone."""
    weights: dict[str, Array] = {}
    for sensor in sorted({reading.sensor for views in rows for reading in views}):
        table, evidence = np.full((len(rows), classes), np.nan), np.ones((len(rows), 1))
        for n, views in enumerate(rows):
            for reading in views:
                is_used = reading.sensor == sensor and (not guarded or _is_heard(reading, views))
                if is_used and reading.probabilities is not None:
                    table[n], evidence[n] = reading.probabilities, reading.evidence
        weights[sensor] = weighted(table, evidence)
    isolated = np.array([views[0].step.isolated for views in rows])
    together = smooth(np.prod(list(weights.values()), axis=0), isolated)
    several = len(weights) > 1
    return together, {name: smooth(one, isolated) for name, one in weights.items() if several}


class Verdicts:
    def __init__(self, classes: list[str], *, hold_s: float) -> None:
        self._classes, self._hold_s = classes, hold_s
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
        stop = len(self._rows) - (0 if final or is_still else STEPS_AHEAD)
        verdicts = []
        if stop > self._decided:
            together, alone = smoothed(self._rows, len(self._classes), guarded=True)
            for n in range(self._decided, stop):
                verdict = self._decide(
                    self._rows[n], together[n], [one[n] for one in alone.values()]
                )
                verdicts += self._hold(verdict)
            self._rows = self._rows[max(stop - STEPS_BEHIND, 0) :]
            self._decided = min(stop, STEPS_BEHIND)
        return verdicts + (self._release() if final else [])

    def _decide(self, views: Views, together: Array, alone: list[Array]) -> Verdict:
        step, classes = views[0].step, self._classes
        heard = [reading for reading in views if _is_heard(reading, views)]
        sensors = tuple(sorted(reading.sensor for reading in heard or views[:1]))
        likeliest = together.argmax()
        state, confidence = classes[likeliest], float(together[likeliest])
        fault = next((reading.step for reading in views if reading.step.reason), None)
        # Neither smoothing nor the other sensor may erase a defect that one sensor is sure of.
        own = [(r.probabilities, _CONFIDENT_WINDOW) for r in heard if r.probabilities is not None]
        opinions = [*own, *((one, _CONFIDENT_SENSOR) for one in (*alone, together))]
        sure = [one for one, enough in opinions if 1 - one[self._complete] >= enough]

        if heard and state != COMPLETE and confidence >= _SURE_DEFECT:
            clear = replace(step, reason=None, detail=None)
            return Verdict(clear, state, confidence, sensors, suspect=bool(sure or fault))
        # One sensor may find a defect, but it takes all of them to pass a weld.
        if fault:
            guarded = replace(step, reason=fault.reason, detail=fault.detail)
            return Verdict(guarded, UNDECIDED, None, sensors)
        if len(classes) == 1:
            return Verdict(step, COMPLETE, None, sensors)
        if sure:
            verdict = Verdict(step, classes[sure[0].argmax()], None, sensors)
            return _withheld(verdict, "brief or disputed", suspect=True)
        if state == COMPLETE and confidence >= SURE_COMPLETE:
            return Verdict(step, state, confidence, sensors)
        first, second = sorted(np.argsort(-together)[:2])
        detail = f"between {classes[first]} and {classes[second]}"
        return Verdict(step.guarded("unsure", detail), UNDECIDED, None, sensors)

    def _hold(self, verdict: Verdict) -> list[Verdict]:
        if verdict.state in (COMPLETE, UNDECIDED) or verdict.step.isolated:
            return [*self._release(), verdict]
        self._held.append(verdict)
        self._confident |= (verdict.confidence or 0.0) >= _CONFIDENT_RUN
        held_s = verdict.step.end_s - self._held[0].step.start_s
        self._alarm |= self._confident and held_s >= self._hold_s - 1e-6
        if not self._alarm:
            return []
        confirmed, self._held = self._held, []
        return confirmed

    def _release(self) -> list[Verdict]:
        """End a run of defect steps. Those that never became an alarm are unsure."""
        how = "brief" if self._confident else "faint"
        verdicts = [
            _withheld(one, how, suspect=self._confident or one.suspect) for one in self._held
        ]
        self._held, self._alarm, self._confident = [], False, False
        return verdicts


def _withheld(verdict: Verdict, how: str, *, suspect: bool) -> Verdict:
    step = verdict.step.guarded("unsure", f"a {how} sign of {verdict.state}")
    return Verdict(step, UNDECIDED, None, verdict.sensors, suspect)
