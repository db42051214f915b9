"""Places round a pipe."""

import math
from dataclasses import dataclass, replace
from typing import Any, TypeVar

T = TypeVar("T", bound=Any)


@dataclass(frozen=True)
class Ring:
    """A girth weld. Degrees count clockwise from the top, which is 12 o'clock."""

    diameter_mm: float
    start_deg: float = 0.0
    clockwise: bool = True

    @property
    def circumference_mm(self) -> float:
        return math.pi * self.diameter_mm

    def degrees(self, position_mm: float) -> float:
        turned_deg = 360 * position_mm / self.circumference_mm
        return round(self.start_deg + (turned_deg if self.clockwise else -turned_deg), 1) % 360

    def placed(self, stretch: T) -> T:
        """A span, or anything with its ends, with those in degrees and o'clock too."""
        if stretch.start_mm is None or stretch.end_mm is None:
            return stretch
        start, end = (round(self.degrees(mm), 1) for mm in (stretch.start_mm, stretch.end_mm))
        return replace(
            stretch, start_deg=start, end_deg=end, start_clock=clock(start), end_clock=clock(end)
        )


def clock(degrees: float) -> str:
    hours, minutes = divmod(round(2 * degrees), 60)
    return f"{hours % 12 or 12}:{minutes:02}"
