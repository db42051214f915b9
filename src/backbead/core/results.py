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

    Attributes
    ----------
    start_s, end_s : float or None
        From the start of the recording. None for an independent still.
    start_mm, end_mm : float or None
        From the first ignition. None without a travel speed or a position channel.
    state : str
        A class of the model, or `undecided`.
    confidence : float or None
        The mean probability of that class.
    reason, detail : str or None
        Why it is `undecided`.
    sensors : tuple of str
        Those that the state rests on.
    frame : str or None
        The name of a still.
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
    """One weld's result.

    Attributes
    ----------
    weld : str
        Its name.
    result : {'ok', 'not_ok', 'undecided'}
        Only `ok` passes it.
    simulated : bool
        Whether the recording, or any of the model's training welds, is simulated.
    basis : {'labels', 'similarity'}
        The latter if the model has seen good welds alone.
    unjudged_mm : float or None
        The length of all undecided spans.
    spans : list of Span
        They cover the recording without overlap.
    rig : str or None
        The rig file that was used.
    why : list of str
        Sentences that say what kept the weld from `ok`. Empty for `ok`.
    """

    weld: str
    result: Outcome
    simulated: bool
    basis: Basis
    unjudged_mm: float | None
    spans: list[Span]
    rig: str | None = None
    why: list[str] = field(default_factory=list)


def mean_speed_mm_s(spans: Sequence[Span]) -> float | None:
    moving = [s for s in spans if s.length_mm and s.reason not in ("no_arc", "not_welded")]
    time_s = sum(span.duration_s for span in moving)
    return sum(span.length_mm or 0.0 for span in moving) / time_s if time_s else None
