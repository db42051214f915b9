"""From readings to one verdict a step: smoothing, thresholds and the hold time."""

from dataclasses import dataclass, replace

import numpy as np

from backbead.core.arrays import Array
from backbead.core.sensor import Reading, Step
from backbead.core.states import COMPLETE, UNDECIDED
from backbead.judge.card import Card
from backbead.judge.smoothing import STEPS_AHEAD, STEPS_BEHIND, smooth

# Passing a bad weld is the worse mistake, so `complete` needs more.
_SURE_COMPLETE, _SURE_DEFECT = 0.65, 0.51
_CONFIDENT_RUN = 0.8
"""A run of defect steps is reported only if it reaches this somewhere. Else it is unsure."""
_CONFIDENT_WINDOW = 0.97


@dataclass(frozen=True, slots=True)
class Verdict:
    step: Step
    """Holds the reason, where the state is undecided."""
    state: str
    confidence: float | None
    sensors: tuple[str, ...]
    suspect: bool = False
    """A confident defect that was too brief to report. The weld cannot be ok."""


def stacked(readings: list[Reading], classes: int, *, guarded: bool) -> Array:
    """Probabilities, shape (steps, classes): NaN without any, and if `guarded`, under a guard."""
    rows = np.full((len(readings), classes), np.nan)
    for row, reading in zip(rows, readings, strict=True):
        if reading.probabilities is not None and not (guarded and reading.step.reason):
            row[:] = reading.probabilities
    return rows


class Verdicts:
    def __init__(self, card: Card, *, hold_s: float) -> None:
        self._card, self._hold_s = card, hold_s
        self._readings: list[Reading] = []
        self._decided = 0
        """How many of the kept readings are only there as the past."""
        self._held: list[Verdict] = []
        self._alarm = self._confident = False

    def push(self, readings: list[Reading], *, final: bool) -> list[Verdict]:
        """The verdicts that have become final."""
        self._readings += readings
        stop = len(self._readings) - (0 if final else STEPS_AHEAD)
        verdicts = []
        if stop > self._decided:
            rows = stacked(self._readings, len(self._card.classes), guarded=True)
            smoothed = smooth(rows, self._card.arc.evidence)
            for n in range(self._decided, stop):
                verdicts += self._hold(self._decide(self._readings[n], rows[n], smoothed[n]))
            self._readings = self._readings[max(stop - STEPS_BEHIND, 0) :]
            self._decided = min(stop, STEPS_BEHIND)
        return verdicts + (self._release() if final else [])

    def _decide(self, reading: Reading, own: Array, smoothed: Array) -> Verdict:
        step, sensors, classes = reading.step, reading.sensors, self._card.classes
        if step.reason:
            return Verdict(step, UNDECIDED, None, sensors)
        if self._card.basis == "similarity":
            return Verdict(step, COMPLETE, None, sensors)
        state, confidence = classes[smoothed.argmax()], float(smoothed.max())
        if state != COMPLETE and confidence >= _SURE_DEFECT:
            return Verdict(step, state, confidence, sensors)
        # Smoothing must not erase a defect that its own window is sure of.
        if 1 - own[classes.index(COMPLETE)] >= _CONFIDENT_WINDOW:
            return _withheld(Verdict(step, classes[own.argmax()], None, sensors), suspect=True)
        if state == COMPLETE and confidence >= _SURE_COMPLETE:
            return Verdict(step, state, confidence, sensors)
        first, second = sorted(np.argsort(-smoothed)[:2])
        detail = f"between {classes[first]} and {classes[second]}"
        return Verdict(replace(step, reason="unsure", detail=detail), UNDECIDED, None, sensors)

    def _hold(self, verdict: Verdict) -> list[Verdict]:
        if verdict.state in (COMPLETE, UNDECIDED):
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
        verdicts = [_withheld(verdict, suspect=self._confident) for verdict in self._held]
        self._held, self._alarm, self._confident = [], False, False
        return verdicts


def _withheld(verdict: Verdict, *, suspect: bool) -> Verdict:
    detail = f"a {'brief' if suspect else 'faint'} sign of {verdict.state}"
    step = replace(verdict.step, reason="unsure", detail=detail)
    return Verdict(step, UNDECIDED, None, verdict.sensors, suspect)
