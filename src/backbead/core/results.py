"""What judging a weld gives. Attribute names are the JSON keys."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from backbead.core.states import COMPLETE, UNDECIDED, Reason

Basis = Literal["labels", "similarity"]
Outcome = Literal["ok", "not_ok", "undecided"]


@dataclass(frozen=True)
class Span:
    """A stretch of the recording with one state.

    Positions are None without a travel speed. An independent still has no times, and a `frame`.
    """

    start_s: float | None
    end_s: float | None
    start_mm: float | None
    end_mm: float | None
    state: str
    confidence: float | None = None
    reason: Reason | None = None
    detail: str | None = None
    sensors: tuple[str, ...] = ()
    frame: str | None = None

    @property
    def is_defect(self) -> bool:
        return self.state not in (COMPLETE, UNDECIDED)

    @property
    def duration_s(self) -> float:
        return (self.end_s or 0.0) - (self.start_s or 0.0)

    @property
    def length_mm(self) -> float | None:
        if self.start_mm is None or self.end_mm is None:
            return None
        return abs(self.end_mm - self.start_mm)


@dataclass(frozen=True)
class Result:
    """One weld's result. Its spans cover the recording without overlap."""

    weld: str
    result: Outcome
    simulated: bool
    basis: Basis
    unjudged_mm: float | None
    spans: list[Span]
    rig: str | None = None
    """The rig file that was used."""
    why: list[str] = field(default_factory=list)
    """Sentences that say what kept the weld from `ok`. Empty for `ok`."""


def mean_speed_mm_s(spans: Sequence[Span]) -> float | None:
    moving = [s for s in spans if s.length_mm and s.reason not in ("no_arc", "not_welded")]
    time_s = sum(span.duration_s for span in moving)
    return sum(span.length_mm or 0.0 for span in moving) / time_s if time_s else None
