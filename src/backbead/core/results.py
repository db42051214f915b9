"""What judging a weld gives. Attribute names are the JSON keys."""

from collections.abc import Sequence
from dataclasses import InitVar, dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from backbead.core.errors import UsageError
from backbead.core.states import COMPLETE, UNDECIDED, Reason
from backbead.core.views import Viewable

if TYPE_CHECKING:
    from pandas import DataFrame

    from backbead.core.steps import StepTable

Basis = Literal["labels", "similarity"]
Outcome = Literal["ok", "not_ok", "undecided", "not_judged"]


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
    start_deg, end_deg : float or None
        On a pipe, clockwise from the top.
    start_clock, end_clock : str or None
        The same as o'clock, such as "4:30".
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
    start_deg: float | None = None
    end_deg: float | None = None
    start_clock: str | None = None
    end_clock: str | None = None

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
class OutOfLimits:
    """A stretch over which a limit of the procedure was broken. It is placed as a `Span` is.

    Attributes
    ----------
    quantity : str
        Its key under [limits], which names the unit.
    value : float
        The running mean that lay farthest outside.
    start_mm, end_mm : float or None
        From the ignition of its own pass.
    """

    quantity: str
    value: float
    start_s: float
    end_s: float
    start_mm: float | None
    end_mm: float | None
    start_deg: float | None = None
    end_deg: float | None = None
    start_clock: str | None = None
    end_clock: str | None = None


@dataclass(frozen=True)
class Measured:
    """One quantity over a pass's settled arc, beside its limits.

    Attributes
    ----------
    quantity : str
        Its key under [limits], which names the unit.
    lowest, highest : float or None
        The limits.
    mean : float or None
        None where it could not be measured.
    min, max : float or None
        Of the running mean.
    """

    quantity: str
    lowest: float | None
    highest: float | None
    mean: float | None
    min: float | None
    max: float | None


@dataclass(frozen=True)
class PassResult:
    """One pass of a weld, against its procedure.

    Attributes
    ----------
    name : str or None
        None where neither the rig nor the trial log names passes.
    is_root : bool
        Whether its penetration counts.
    result : {'ok', 'not_ok', 'undecided', 'not_judged'}
        At best, a pass after the root is `not_judged`: nothing was found against it.
    why : list of str
        As in `Result`.
    start_s, end_s : float or None
        Its part of the recording.
    length_mm : float or None
        How far it was welded.
    efficiency : float
        The thermal efficiency in its heat input.
    measured : list of Measured
    out_of_limits : list of OutOfLimits
    """

    name: str | None
    is_root: bool
    result: Outcome
    why: list[str]
    start_s: float | None
    end_s: float | None
    length_mm: float | None
    efficiency: float
    measured: list[Measured]
    out_of_limits: list[OutOfLimits]


@dataclass(frozen=True, repr=False)
class Result(Viewable):
    """One weld's result.

    Attributes
    ----------
    weld : str
        Its name.
    result : {'ok', 'not_ok', 'undecided', 'not_judged'}
        Only `ok` passes it. `not_judged` is for a weld whose penetration was not to be judged,
        such as a fill pass, and which broke no limit.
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
    out_of_limits : list of OutOfLimits
        Any of these makes it `not_ok`.
    passes : list of PassResult
        Empty if the rig has no limits and no passes for it.
    part, seam : str or None
    job : int or None
        From the trial log.
    """

    weld: str
    result: Outcome
    simulated: bool
    basis: Basis
    unjudged_mm: float | None
    spans: list[Span]
    rig: str | None = None
    why: list[str] = field(default_factory=list)
    out_of_limits: list[OutOfLimits] = field(default_factory=list)
    passes: list[PassResult] = field(default_factory=list)
    part: str | None = None
    seam: str | None = None
    job: int | None = None
    step_table: InitVar[Any] = None  # pydantic could not check a StepTable

    def __post_init__(self, step_table: "StepTable | None") -> None:
        object.__setattr__(self, "step_table", step_table)  # no field, so it is not in the JSON

    @property
    def steps(self) -> "DataFrame":
        """A row for each step of 50 ms, with its state and each class's probability."""
        table: StepTable | None = self.__dict__["step_table"]
        if table is None:
            raise UsageError("this result was read from a file, which has no steps.")
        return table.to_frame(self.weld)

    def __repr__(self) -> str:
        count = sum(span.is_defect for span in self.spans)
        found = f"{count} indication{'s' * (count != 1)}"
        found += ", out of limits" * bool(self.out_of_limits)
        return f"<Result {self.weld!r}: {self.result}, {found}{', simulated' * self.simulated}>"


def mean_speed_mm_s(spans: Sequence[Span]) -> float | None:
    moving = [s for s in spans if s.length_mm and s.reason not in ("no_arc", "not_welded")]
    time_s = sum(span.duration_s for span in moving)
    return sum(span.length_mm or 0.0 for span in moving) / time_s if time_s else None


def settled_s(spans: Sequence[Span], reason: Reason | None = None) -> float:
    """The time of arc clear of ignition and crater, or the part of it under that guard."""
    settled = [span for span in spans if span.reason not in ("no_arc", "settling", "no_picture")]
    return sum(span.duration_s for span in settled if reason in (None, span.reason))
