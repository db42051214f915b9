"""A girth weld as a ring, seen along the pipe with 12 o'clock at the top. The template draws it."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from backbead.core.results import PassResult, Span
from backbead.core.ring import Ring
from backbead.core.states import UNDECIDED
from backbead.report.strip import broken_spans

_RADIUS, _BAND, _LIMIT_BAND = 58.0, 14.0, 5.0


class Sector(NamedTuple):
    path: str
    state: str


class RingDrawing(NamedTuple):
    sectors: list[Sector]
    circles: list[float]
    """The radius of each pass's track for its limits."""
    hours: list[tuple[float, float, int]]
    start: str
    """An arrow, from where the arc was struck."""
    size: float
    ring: Ring


def ring_of(
    ring: Ring | None, spans: Sequence[Span], passes: Sequence[PassResult]
) -> RingDrawing | None:
    """The overlap lies just inside the first turn, and the limits outside it."""
    if ring is None or not (
        any(s.length_mm and s.state != UNDECIDED for s in spans)
        or any(own.out_of_limits for own in passes)
    ):
        return None
    round_mm, sectors = ring.circumference_mm, []
    for span in sorted(spans, key=lambda span: span.is_defect):
        low_mm, high_mm = sorted((span.start_mm or 0.0, span.end_mm or 0.0))
        high_mm = max(high_mm, low_mm + round_mm / 240 * span.is_defect)
        first, overlap = (low_mm, min(high_mm, round_mm)), (max(low_mm, round_mm), high_mm)
        for (start, end), band in (
            (first, (_RADIUS - _BAND, _RADIUS)),
            (overlap, (_RADIUS - 1.6 * _BAND, _RADIUS - 1.1 * _BAND)),
        ):
            if start < end:
                sectors.append(Sector(_sector(ring, start, end, *band), span.state))
    limited = [own for own in passes if any(one.highest for one in own.measured)]
    circles = [_RADIUS + (number + 0.9) * (_LIMIT_BAND + 2) for number in range(len(limited))]
    for radius, own in zip(circles, limited, strict=True):
        band = radius - _LIMIT_BAND / 2, radius + _LIMIT_BAND / 2
        for one in broken_spans(own):
            sectors.append(
                Sector(_sector(ring, one.start_mm or 0.0, one.end_mm or 0.0, *band), one.state)
            )
    outer = max(circles, default=_RADIUS) + 12
    hours = [(*_point(30 * hour, outer), hour) for hour in (12, 3, 6, 9)]
    sign, inner = 1 if ring.clockwise else -1, _RADIUS - 2.2 * _BAND
    way = [
        (0, inner + 6),
        *((turn, inner) for turn in range(0, 61, 10)),
        (48, inner + 3),
        (48, inner - 3),
        (60, inner),
    ]
    arrow = _path([_point(ring.start_deg + sign * turn, radius) for turn, radius in way])
    return RingDrawing(sectors, circles, hours, arrow, outer + 9, ring)


def _point(degrees: float, radius: float) -> tuple[float, float]:
    angle = math.radians(degrees)
    return round(radius * math.sin(angle), 1), round(-radius * math.cos(angle), 1)


def _path(points: Sequence[tuple[float, float]]) -> str:
    return "M" + "L".join(f"{x:g} {y:g}" for x, y in points)


def _sector(ring: Ring, start_mm: float, end_mm: float, inner: float, outer: float) -> str:
    count = min(int(90 * abs(end_mm - start_mm) / ring.circumference_mm), 180) + 2
    angles = [ring.degrees(mm) for mm in np.linspace(start_mm, end_mm, count)]
    return (
        _path([_point(a, outer) for a in angles] + [_point(a, inner) for a in angles[::-1]]) + "Z"
    )
