"""A weld's result in a sentence."""

from collections import Counter
from collections.abc import Sequence

from backbead.core.results import Span
from backbead.core.words import REASONS
from backbead.report.looks import kind


def summary(outcome: str, spans: Sequence[Span]) -> str:
    """Why the result is what it is."""
    if defects := [span for span in spans if span.is_defect]:
        kinds = []
        for state, count in Counter(span.state for span in defects).items():
            lengths_mm = [s.length_mm for s in defects if s.state == state and s.length_mm]
            extent = f", {sum(lengths_mm):.1f} mm" if lengths_mm else ""
            kinds.append(f"{count} indication{'s' * (count > 1)} of {kind(state)}{extent}")
        return "; ".join(kinds) + "."
    if outcome == "ok":
        return "No indication in the part that was judged."
    doubts = [span for span in spans if span.reason not in (None, "no_arc", "settling")]
    worst = max(
        doubts or spans,
        key=lambda span: (span.reason != "no_arc", (span.end_s or 0.0) - (span.start_s or 0.0)),
    )
    return f"No indication, but not passed: {why(worst)}."


def why(span: Span) -> str:
    return ": ".join(filter(None, (REASONS[span.reason or "unsure"], span.detail)))
