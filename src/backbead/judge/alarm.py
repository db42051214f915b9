"""The early word on a weld in progress: the state now, and the alarm.

Spans wait about a second for later windows, and for the crater to be ruled out. This looks back
alone, so it is quicker and less sure. It can stop a weld, and never passes one.
"""

from dataclasses import dataclass

import numpy as np

from backbead.core.arrays import Array
from backbead.core.sensor import Reading, SensorName
from backbead.core.states import COMPLETE, UNDECIDED
from backbead.judge.smoothing import drifted, weighted
from backbead.judge.verdicts import SURE_COMPLETE

_RAISE, _LOWER = 0.8, 0.5
"""A defect's probability must reach the first, and then stay above the second."""
_STALE_S = 0.3


@dataclass(frozen=True, slots=True)
class Outlook:
    state: str
    confidence: float | None = None
    alarm: bool = False
    """The state is a defect that has lasted for the hold time."""


class Alarm:
    def __init__(self, classes: list[str], *, hold_s: float) -> None:
        self._classes, self._hold_s = classes, hold_s
        self._complete = classes.index(COMPLETE)
        self._beliefs: dict[SensorName, tuple[Array, float]] = {}
        self._since_s: float | None = None

    def push(self, reading: Reading, now_s: float) -> Outlook:
        """Take a reading at the time when it became known."""
        self._beliefs = {s: one for s, one in self._beliefs.items() if now_s - one[1] <= _STALE_S}
        step = reading.step
        if step.settled and step.reason is None and reading.probabilities is not None:
            belief = weighted(reading.probabilities, reading.evidence)
            if reading.sensor in self._beliefs and not step.isolated:
                belief = belief * drifted(self._beliefs[reading.sensor][0])
            self._beliefs[reading.sensor] = belief / belief.sum(), now_s
        if not self._beliefs:
            self._since_s = None
            return Outlook(UNDECIDED)

        together = np.prod([belief for belief, _ in self._beliefs.values()], axis=0)
        together /= together.sum()
        defect = 1 - together[self._complete]
        if defect < _LOWER:
            self._since_s = None
        elif defect >= _RAISE and self._since_s is None:
            self._since_s = now_s - (step.end_s - step.start_s)
        if self._since_s is not None:
            together[self._complete] = 0.0
            worst = int(together.argmax())
            held = now_s - self._since_s >= self._hold_s - 1e-6
            return Outlook(self._classes[worst], float(together[worst]), held)
        if 1 - defect >= SURE_COMPLETE:
            return Outlook(COMPLETE, float(1 - defect) if len(self._classes) > 1 else None)
        return Outlook(UNDECIDED)
