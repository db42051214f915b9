"""From verdicts to spans."""

from collections.abc import Sequence
from dataclasses import replace

from backbead.core.results import Span
from backbead.core.rig import Rig
from backbead.core.sensor import ARC_OFF, BLACK, FLICKER_S
from backbead.core.states import COMPLETE, UNDECIDED, Reason
from backbead.engine.verdicts import Verdict


def is_idle(span: Span, spans: Sequence[Span]) -> bool:
    """Whether the arc is off. To a camera alone, that is the dark before and after the weld."""
    is_lead = span is spans[0] and span.detail in (ARC_OFF, BLACK)
    is_tail = span is spans[-1] and span.detail == ARC_OFF
    return span.reason == "no_arc" or ((is_lead or is_tail) and span.start_s is not None)


def shows_no_arc(span: Span, spans: Sequence[Span]) -> bool:
    """Whether a span at either end is idle for longer than a short circuit darkens a picture."""
    return is_idle(span, spans) and (span.reason == "no_arc" or span.duration_s >= FLICKER_S)


def welded_mm(spans: Sequence[Span]) -> float | None:
    """None without positions."""
    ends_mm = [s.start_mm if s.reason == "not_welded" else s.end_mm for s in spans]
    if not (known_mm := [end_mm for end_mm in ends_mm if end_mm is not None]):
        return None
    # With a position channel, the torch may have moved on between two arcs.
    jumps = [(s.start_mm or 0.0, s.end_mm or 0.0) for s in spans if s.reason == "no_arc"]
    return max(known_mm) - sum(max(end - start, 0.0) for start, end in jumps)


def unjudged_mm(spans: Sequence[Span]) -> float | None:
    lengths_mm = [span.length_mm or 0.0 for span in spans if span.state == UNDECIDED]
    return None if spans[0].start_mm is None else round(sum(lengths_mm, 0.0), 3)


class SpanBuilder:
    """Joins consecutive verdicts of one kind."""

    def __init__(self, rig: Rig) -> None:
        self._rig, self._ring = rig, rig.process.ring
        self._run: list[Verdict] = []
        self.suspect: Span | None = None
        """The first step at which a sensor was sure of a defect that was withheld."""
        self.longest_step_s = 0.0
        self.spans: list[Span] = []

    def push(self, verdicts: list[Verdict]) -> list[Span]:
        """The spans that these verdicts close."""
        before = len(self.spans)
        for verdict in verdicts:
            if self._run and _kind(verdict) != _kind(self._run[-1]):
                self._close()
            if verdict.step.reason == "no_arc":
                del self._run[1:]  # idling may last for hours, and only its ends matter
            self._run.append(verdict)
            if verdict.suspect and verdict.state == UNDECIDED and not self.suspect:
                self.suspect = _span([verdict])
            if verdict.state == COMPLETE:
                step_s = verdict.step.end_s - verdict.step.start_s
                self.longest_step_s = max(self.longest_step_s, step_s)
            if verdict.step.still is not None:
                self._close()
        return self.spans[before:]

    def finish(self, damage: str | None) -> list[Span]:
        """Close the last span, and mark what is missing at the end."""
        self._close()
        if not self.spans:
            self.spans.append(Span(0.0, 0.0, None, None, UNDECIDED, reason="no_arc"))
        if damage:
            self._mark_end("gap", damage, self.spans[-1].end_mm, ("no_arc", "settling"))
        self._check_length()
        return self.spans

    def so_far(self) -> list[Span]:
        return self.spans + ([self._placed(_span(self._run))] if self._run else [])

    def _placed(self, span: Span) -> Span:
        return self._ring.placed(span) if self._ring else span

    def _close(self) -> None:
        if self._run:
            self.spans.append(self._placed(_span(self._run)))
        self._run = []

    def _check_length(self) -> None:
        seam_mm, end_mm = self._rig.process.length_mm, self.spans[-1].end_mm
        if seam_mm is None or self.spans[0].start_s is None:
            return
        if end_mm is None:
            detail = "without a travel speed, the welded length cannot be checked"
            self._mark_end("not_welded", detail, None, ("no_arc",))
            return
        length_mm = welded_mm(self.spans) or 0.0
        if length_mm < seam_mm - self._rig.end_tolerance_mm:
            detail = f"{length_mm:.1f} of {seam_mm:g} mm were welded"
            self._mark_end("not_welded", detail, max(seam_mm, end_mm), ("no_arc",))

    def _mark_end(
        self, reason: Reason, detail: str, end_mm: float | None, in_place_of: tuple[Reason, ...]
    ) -> None:
        """Say what is missing at the end: in the idle tail, or else in a span of no duration."""
        last = self.spans[-1]
        # A recording without any arc keeps saying so.
        if (last.reason in in_place_of or is_idle(last, self.spans)) and len(self.spans) > 1:
            self.spans.pop()
        else:
            last = Span(last.end_s, last.end_s, last.end_mm, None, UNDECIDED, sensors=last.sensors)
        self.spans.append(self._placed(replace(last, end_mm=end_mm, reason=reason, detail=detail)))


def _span(run: list[Verdict]) -> Span:
    first, last = run[0].step, run[-1].step
    # In the middle, a disturbance fills the window, and is described best.
    middle = next((verdict for verdict in run if verdict.suspect), run[len(run) // 2])
    confidences = [verdict.confidence for verdict in run if verdict.confidence is not None]
    confidence = round(sum(confidences) / len(confidences), 3) if confidences else None
    # How the picture went tells a dead camera from the end of the arc.
    detail = first.detail if first.reason == "no_picture" else middle.step.detail
    ends = first.start_s, last.end_s, first.start_mm, last.end_mm
    sensors = tuple(sorted({sensor for verdict in run for sensor in verdict.sensors}))
    span = Span(*ends, middle.state, confidence, first.reason, detail, sensors)
    if first.still is not None:
        return replace(span, start_s=None, end_s=None, frame=first.still or None)
    return span


def _kind(verdict: Verdict) -> tuple[object, ...]:
    """A defect stays one indication while a sensor comes and goes."""
    return verdict.state, verdict.step.reason, () if verdict.is_defect else verdict.sensors
