"""From verdicts to spans, and from spans to the weld's result."""

import math
from dataclasses import replace

from backbead.core.results import Outcome, Span
from backbead.core.rig import Rig
from backbead.core.states import COMPLETE, UNDECIDED, Reason
from backbead.judge.verdicts import Verdict
from backbead.pool.health import ARC_OFF, BLACK

_HARMLESS = (None, "no_arc", "settling", "unsure")


class SpanBuilder:
    def __init__(self, rig: Rig) -> None:
        self._rig = rig
        self._run: list[Verdict] = []
        self._suspect = False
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
            self._suspect |= verdict.suspect
            if verdict.step.still is not None:
                self._close()
        return self.spans[before:]

    def finish(self, damage: str | None) -> tuple[Outcome, float | None]:
        """Close the last span. Gives the result and the millimetres left unjudged."""
        self._close()
        if not self.spans:
            self.spans.append(Span(0.0, 0.0, None, None, UNDECIDED, reason="no_arc"))
        if damage:
            self._mark_end("gap", damage, self.spans[-1].end_mm, ("no_arc", "settling"))
        self._check_length()
        lengths_mm = [span.length_mm for span in self.spans if span.state == UNDECIDED]
        known = self.spans[0].start_mm is not None
        return self._outcome(), round(sum(filter(None, lengths_mm), 0.0), 3) if known else None

    def so_far(self) -> list[Span]:
        return self.spans + ([_span(self._run)] if self._run else [])

    def _close(self) -> None:
        if self._run:
            self.spans.append(_span(self._run))
        self._run = []

    def _check_length(self) -> None:
        seam_mm, end_mm = self._rig.process.seam_length_mm, self.spans[-1].end_mm
        if seam_mm is None or self.spans[0].start_s is None:
            return
        if end_mm is None:
            detail = "without a travel speed, the welded length cannot be checked"
            self._mark_end("not_welded", detail, None, ("no_arc",))
            return
        # With a position channel, the torch may have moved on between two arcs.
        jumps = [(s.start_mm or 0.0, s.end_mm or 0.0) for s in self.spans if s.reason == "no_arc"]
        reached_mm = max(span.end_mm or 0.0 for span in self.spans)
        welded_mm = reached_mm - sum(max(end - start, 0.0) for start, end in jumps)
        if welded_mm < seam_mm - self._rig.judging.end_tolerance_mm:
            detail = f"{welded_mm:.1f} of {seam_mm:g} mm were welded"
            self._mark_end("not_welded", detail, max(seam_mm, end_mm), ("no_arc",))

    def _mark_end(
        self, reason: Reason, detail: str, end_mm: float | None, in_place_of: tuple[Reason, ...]
    ) -> None:
        """Say what is missing at the end: in the idle tail, or else in a span of no duration."""
        last = self.spans[-1]
        # A recording without any arc keeps saying so.
        if (last.reason in in_place_of or self._is_idle_end(last)) and len(self.spans) > 1:
            self.spans.pop()
        else:
            last = Span(last.end_s, last.end_s, last.end_mm, None, UNDECIDED, sensors=last.sensors)
        self.spans.append(replace(last, end_mm=end_mm, reason=reason, detail=detail))

    def _is_idle_end(self, span: Span) -> bool:
        """To a camera alone, the dark before and after the weld is no fault."""
        is_lead = span is self.spans[0] and span.detail in (ARC_OFF, BLACK)
        is_tail = span is self.spans[-1] and span.detail == ARC_OFF
        return (is_lead or is_tail) and span.start_s is not None and span.sensors == ("camera",)

    def _outcome(self) -> Outcome:
        if any(span.is_defect for span in self.spans):
            return "not_ok"
        # An unsure still is too much doubt, since it has no time to count.
        unsure_s = sum(
            math.inf if span.start_s is None or span.end_s is None else span.end_s - span.start_s
            for span in self.spans
            if span.reason == "unsure"
        )
        is_ok = (
            any(span.state == COMPLETE for span in self.spans)
            and all(span.reason in _HARMLESS or self._is_idle_end(span) for span in self.spans)
            and unsure_s <= self._rig.judging.unsure_s + 1e-6
            and not self._suspect
        )
        return "ok" if is_ok else "undecided"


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
    is_defect = verdict.state not in (COMPLETE, UNDECIDED)
    return verdict.state, verdict.step.reason, () if is_defect else verdict.sensors
