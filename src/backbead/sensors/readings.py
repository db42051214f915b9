"""From a sensor's steps and inputs to its readings."""

from collections.abc import Sequence

from backbead.core.sensor import STEP_S, Reading, Step
from backbead.sensors.kind import Batch, Estimate, Fitted, SensorKind


class ReadingMaker:
    """For one weld. Each input is read once, for its provisional step and its final one."""

    def __init__(self, kind: SensorKind, fitted: Fitted) -> None:
        self._name, self._evidence = kind.name, fitted.card.evidence
        self._read = kind.reader(fitted)
        self._estimates: list[Estimate] = []
        self._first_row = 0

    def provisional(self, steps: Sequence[Step], batch: Batch) -> list[Reading]:
        if len(batch.inputs):
            self._estimates += self._read(batch)
        return [self._reading(step) for step in steps]

    def settled(self, steps: Sequence[Step]) -> list[Reading]:
        readings = [self._reading(step) for step in steps]
        row = next((step.row for step in reversed(steps) if step.row is not None), self._first_row)
        self._estimates, self._first_row = self._estimates[row - self._first_row :], row
        return readings

    def _reading(self, step: Step) -> Reading:
        if step.row is None:
            return Reading(step, None, self._name)
        probabilities, unfamiliar, values, channels, unlike = self._estimates[
            step.row - self._first_row
        ]
        share = min((step.end_s - step.start_s) / STEP_S, 2.0)
        evidence = 1.0 if step.isolated else self._evidence * share
        guarded = step.guarded("unfamiliar", unfamiliar)
        return Reading(
            guarded, probabilities, self._name, evidence, not unfamiliar, values, channels, unlike
        )
