"""What a sensor hands to the engine."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from backbead.core.arrays import Array
from backbead.core.states import Reason

STEPS_PER_S = 20
STEP_S = 1 / STEPS_PER_S
ARC_OFF, BLACK = "the arc is off", "the picture is black"
"""The details of `no_picture` that an arc's absence can cause."""
MISSING = "samples are missing"
FLICKER_S = 0.11
"""A short circuit darkens a picture for less than this."""

Guard = tuple[Reason, str | None]
"""Why a step gets no state, with the detail."""


@dataclass(frozen=True, slots=True)
class Step:
    """One slice of a recording, and the guard that holds there, if any."""

    start_s: float
    end_s: float
    start_mm: float | None
    end_mm: float | None
    settled: bool
    """The arc burns, clear of ignition and crater: this step counts in training and scores."""
    reason: Reason | None = None
    detail: str | None = None
    row: int | None = None
    """The number of its input among all of this weld's, if it has one."""
    isolated: bool = False
    """Not close enough in time to its neighbours to be weighed against them."""
    still: str | None = None
    """The name of an independent still, which has no times."""
    known_s: float = 0.0
    """For a provisional step, when a live run has it."""
    senses_arc: bool = False
    """The sensor shows an arc, and not merely a cooling pool."""

    @property
    def senses_nothing(self) -> bool:
        return self.reason in ("no_arc", "no_picture")

    def guarded(self, reason: Reason, detail: str | None) -> "Step":
        """This step under a further guard, if that has something to say and is the first."""
        return self if self.reason or not detail else replace(self, reason=reason, detail=detail)


class BeadCues(NamedTuple):
    """What one window or frame says of the back bead."""

    scores_mm: list[float]
    """Those of its sensor's gauges."""
    means: list[float] | None
    """The current, the voltage and the power, if its sensor has those."""


@dataclass(frozen=True, slots=True, eq=False)
class Reading:
    """A sensor's view of one step."""

    step: Step
    probabilities: Array | None
    """In the order of the model's classes. Kept under a guard too, to score without guards."""
    sensor: str
    evidence: float = 1.0
    """The weight of the probabilities in smoothing, since neighbouring steps are near copies."""
    familiar: bool = True
    """Like the training welds, whichever guard holds."""
    values: Mapping[str, float] = field(default_factory=dict)
    """Whatever else the sensor estimates, by name and with the unit in the name."""
    channels: Array | None = None
    """For a sensor whose level may shift: what its `LevelModel` describes."""
    newest_channels: Array | None = None
    """The same for that model's `for_alarm`."""
    unlike_complete: str | None = None
    """How it differs from the complete training welds, however unlike a defect it is."""
    bead: BeadCues | None = None
    is_smoothed: bool = False
    """Its probabilities already rest on all that came before."""


@dataclass(frozen=True)
class Doubts:
    """What a sensor can only say of a whole recording."""

    faults: tuple[str, ...] = ()
    hidden_ends: str | None = None
    """Why the idle at its ends may not be the arc's start and end."""


class Wording(NamedTuple):
    """How messages speak of a sensor."""

    device: str
    data: str
    absent: Guard
    arc_on: str
    arc_off: str
