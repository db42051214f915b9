"""What judging says of a live weld, and to whom."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from backbead.core.results import Outcome, OutOfLimits, PassResult, Span
from backbead.core.states import UNDECIDED
from backbead.engine.alarm import Raised
from backbead.engine.pipeline import Now
from backbead.live.events import LiveWeld

News = Literal["started", "progress", "alarm", "result"]


@dataclass(frozen=True)
class Means:
    """Means over arc-on time."""

    current_a: float | None = None
    voltage_v: float | None = None
    arc_energy_kj_mm: float | None = None
    level_v: float | None = None
    """The voltage against that of the complete training welds, at equal current."""
    offset_v: float | None = None
    """What is left of that once the weld's states are allowed for."""


@dataclass(frozen=True)
class Judgement:
    """Of one weld, so far. It has a result once the weld has ended."""

    weld: LiveWeld
    now: Now = field(default_factory=Now)
    alarms: Sequence[Raised] = ()
    """One for each kind of defect, in their order."""
    spans: Sequence[Span] = ()
    levels: Means = field(default_factory=Means)
    result: Outcome | None = None
    why: Sequence[str] = ()
    passes: Sequence[PassResult] = ()
    unjudged_mm: float | None = None
    problem: str | None = None
    interrupted: bool = False
    ended_s: float | None = None
    """On the monotonic clock."""

    @property
    def alarm(self) -> Raised | None:
        return self.alarms[-1] if self.alarms else None

    @property
    def out_of_limits(self) -> list[OutOfLimits]:
        return [one for own in self.passes for one in own.out_of_limits]

    @property
    def heat_input_kj_mm(self) -> float | None:
        energy_kj_mm = self.levels.arc_energy_kj_mm
        return energy_kj_mm and energy_kj_mm * self.weld.setup.rig.pass_rigs[0].process.efficiency


Listener = Callable[[News, Judgement], None]
"""Runs on the judging thread, and must return at once."""


def broken_off(
    spans: Sequence[Span], why: str | None, reached_s: float | None, reached_mm: float | None
) -> list[Span]:
    """With a last span that reaches as far as the weld came, and says why it was not judged."""
    start_s, start_mm = (spans[-1].end_s or 0.0, spans[-1].end_mm) if spans else (0.0, None)
    start_mm = 0.0 if reached_mm is not None and not spans else start_mm
    end_mm = start_mm if start_mm is None or reached_mm is None else max(start_mm, reached_mm)
    end_s = max(start_s, reached_s or 0.0)
    return [*spans, Span(start_s, end_s, start_mm, end_mm, UNDECIDED, reason="gap", detail=why)]
