"""What a model predicts of a weld, beside what is true."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from backbead.core.arrays import Array
from backbead.core.results import Outcome
from backbead.core.sensor import Step
from backbead.core.states import COMPLETE, IGNORE, UNDECIDED
from backbead.core.steps import StepTable

Rule = tuple[str, float]
RULES = [
    *(("min_defect_mm", length_mm) for length_mm in (0.0, 1.0, 2.0, 5.0)),
    *(("unsure_s", time_s) for time_s in (0.0, 0.25, 0.5, 1.0)),
]
"""The keys under [judging] that trade false rejects against escapes, with values to try."""


class StepPredictions(NamedTuple):
    """A value for each step of a weld."""

    state: Array
    """As `predict` gives it."""
    confidence: Array
    before_guards: Array
    unsmoothed: Array
    """From each window or frame alone, as the papers count."""
    alarmed: Array
    """Whether a live alarm is on when the step ends."""

    @classmethod
    def nothing(cls, steps: int) -> "StepPredictions":
        state, before_guards, unsmoothed = np.full((3, steps), UNDECIDED, object)
        return cls(state, np.full(steps, np.nan), before_guards, unsmoothed, np.zeros(steps, bool))


class BeadPredictions(NamedTuple):
    """Of a scanned weld, a row for each step."""

    scan_mm: Array
    heights_mm: Array
    warning: Array
    by_settings_mm: tuple[float, float]
    """The height guessed from the settings alone, and the reach of its interval."""


@dataclass(frozen=True, eq=False)
class Predictions:
    weld: str
    origin: int
    """Copies of one recording share a number."""
    steps: list[Step]
    truth: Array
    """'ignore' at the steps that are not scored."""
    predicted: StepPredictions
    result: Outcome | None
    """None where several models each judged a part."""
    by_settings: Array | None = None
    """The state guessed from the weld's settings alone."""
    why: tuple[str, ...] = ()
    settings: Mapping[str, float | str] = field(default_factory=dict)
    has_defect_label: bool = False
    """Anywhere, also at steps that are not scored."""
    under_rules: Mapping[Rule, Outcome] = field(default_factory=dict)
    bead: BeadPredictions | None = None
    table: StepTable | None = None
    """Only for all sensors together, as recorded."""

    @property
    def is_bad(self) -> bool:
        return self.has_defect_label or bool(self.is_defect.any())

    @property
    def scored(self) -> Array:
        return np.asarray(self.truth != IGNORE)

    @property
    def right(self) -> Array:
        return np.asarray(self.predicted.state == self.truth)

    @property
    def is_defect(self) -> Array:
        return np.asarray(self.scored & (self.truth != COMPLETE))

    @property
    def passed(self) -> Array:
        """The defect steps that were called complete."""
        return np.asarray(self.is_defect & (self.predicted.state == COMPLETE))

    @property
    def undecided(self) -> Array:
        return np.asarray(self.scored & (self.predicted.state == UNDECIDED))

    @property
    def indicated(self) -> Array:
        return np.asarray((self.predicted.state != COMPLETE) & (self.predicted.state != UNDECIDED))

    @property
    def edges_s(self) -> Array:
        """Shape (steps, 2); NaN for stills."""
        edges = [(s.start_s, s.end_s) if s.still is None else (None, None) for s in self.steps]
        return np.array(edges, float)

    @property
    def edges_mm(self) -> Array:
        return np.array([(step.start_mm, step.end_mm) for step in self.steps], float)
