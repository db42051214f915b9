"""The seam as a strip: states side by side, with a ruler. The template draws it."""

from collections.abc import Sequence
from typing import NamedTuple

from matplotlib.ticker import MaxNLocator

from backbead.core.results import PassResult, Span
from backbead.core.states import OUT_OF_LIMITS


class Piece(NamedTuple):
    """Placed in percent of the strip's width."""

    left: float
    width: float
    state: str
    number: int | None
    """Of the indication."""


class Strip(NamedTuple):
    unit: str
    bars: dict[str, list[Piece]]
    ticks: list[tuple[float, str]]
    restarts: list[float]


def restarts(spans: Sequence[Span]) -> list[Span]:
    """The pauses between two arcs."""
    later = [n for n, span in enumerate(spans) if span.reason == "not_judged" and span.detail]
    spans = spans[: min(later, default=len(spans))]  # a pause before the next pass is no restart
    lit = [n for n, span in enumerate(spans) if span.reason not in ("no_arc", "not_welded")]
    return [s for s in spans[lit[0] : lit[-1]] if s.reason == "no_arc"] if lit else []


def broken_spans(own: PassResult) -> list[Span]:
    """Its broken limits, to be drawn."""
    return [
        Span(o.start_s, o.end_s, o.start_mm, o.end_mm, OUT_OF_LIMITS) for o in own.out_of_limits
    ]


def strip_of(
    spans: Sequence[Span], truth: Sequence[Span] = (), passes: Sequence[PassResult] = ()
) -> Strip:
    """In millimetres where they are known, else in seconds, or counting stills."""
    has_mm = spans[0].start_mm is not None and any(span.length_mm for span in spans)
    unit = "mm" if has_mm else "frames" if spans[0].start_s is None else "s"

    def ends(place: int, span: Span) -> list[float]:
        given = (span.start_mm, span.end_mm) if has_mm else (span.start_s, span.end_s)
        return [place, place + 1] if unit == "frames" else sorted(end or 0.0 for end in given)

    limits = {
        "Limits" if len(passes) == 1 else f"Pass {number}": broken_spans(own)
        for number, own in enumerate(passes, 1)
        if own.out_of_limits and unit != "frames"
    }
    drawn = [*spans, *(span for some in limits.values() for span in some)]
    every = [end for place, span in enumerate(drawn) for end in ends(place, span)]
    first, extent = min(every), max(every) - min(every) or 1.0

    def percent(at: float) -> float:
        return round(100 * (at - first) / extent, 3)

    def pieces(some: Sequence[Span]) -> list[Piece]:
        numbers = iter(range(1, len(some) + 1))
        found = []
        for place, span in enumerate(some):
            left, right = map(percent, ends(place, span))
            number = next(numbers) if span.is_defect and some is spans else None
            found.append(Piece(left, round(right - left, 3), span.state, number))
        return [piece for piece in found if piece.width or piece.number]

    marks = MaxNLocator(10, integer=unit == "frames", steps=[1, 2, 5, 10])
    ticks = [(percent(at), f"{at + 0:g}") for at in marks.tick_values(first, first + extent)]
    return Strip(
        unit,
        {"Judged": pieces(spans)}
        | ({"Truth": pieces(truth)} if truth else {})
        | {name: pieces(some) for name, some in limits.items()},
        [(place, text) for place, text in ticks if 0 <= place <= 100],
        [percent(ends(0, span)[0]) for span in restarts(spans)],
    )
