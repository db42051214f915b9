"""What a sensor hands to the rest of the engine."""

from dataclasses import dataclass, replace
from typing import Literal, Protocol

from backbead.core.arrays import Array
from backbead.core.states import Reason

SensorName = Literal["arc", "camera"]
STEPS_PER_S = 20
STEP_S = 1 / STEPS_PER_S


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
    isolated: bool = False
    """Not close enough in time to its neighbours to be weighed against them."""
    still: str | None = None
    """The name of an independent still, which has no times."""
    known_s: float = 0.0
    """For a provisional step, when a live run has it."""
    steady_light: bool = False
    """A camera sees light that is not fading, as an arc's is and a cooling pool's is not."""

    def guarded(self, reason: Reason, detail: str | None) -> "Step":
        """This step under a further guard, if that has something to say and is the first."""
        return self if self.reason or not detail else replace(self, reason=reason, detail=detail)


@dataclass(frozen=True, slots=True, eq=False)
class Reading:
    """A sensor's view of one step."""

    step: Step
    probabilities: Array | None
    """In the order of the model's classes. Kept under a guard too, to score without guards."""
    sensor: SensorName
    evidence: float = 1.0
    """What the probabilities count for in smoothing, since neighbouring steps are near copies."""
    familiar: bool = True
    """Like the training welds, whichever guard holds."""


@dataclass(frozen=True)
class Doubts:
    """What a sensor can only say of a whole recording."""

    faults: tuple[str, ...] = ()
    hidden_ends: str | None = None
    """Why the idle at its ends may not be the arc's start and end."""


class Sensor(Protocol):
    """Turns what was pushed into it into readings, in time order."""

    def provisional(self, *, final: bool) -> list[Reading]:
        """The newest readings, from the past alone. The crater still counts as settled."""

    def take(self, *, final: bool) -> list[Reading]:
        """After `provisional`, the readings that no later input can change; or all of them."""

    def doubts(self) -> Doubts:
        """After the last `take`."""
