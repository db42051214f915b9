"""Whether a source delivers, how fast, and on what clock."""

import time
from collections import deque
from dataclasses import dataclass
from typing import Literal

SILENT_S = 0.35
_RATE_OVER_S = 2.0
_CLOCK_OVER_S = 10.0

Condition = Literal["waiting", "live", "lost", "ended"]


@dataclass(frozen=True)
class SourceHealth:
    source: str
    condition: Condition
    rate_hz: float | None
    """Samples or frames a second, as they arrive."""
    problem: str | None


class Flow:
    def __init__(self, source: str) -> None:
        self.source = source
        self.problem: str | None = None
        self.resting: Condition | None = "waiting"
        """Why nothing is expected just now."""
        self.last_s = time.monotonic()
        self.patience_s, self.slowness = SILENT_S, 1.0
        self._arrivals: deque[tuple[float, int]] = deque()
        self._rate_hz: float | None = None
        self._total = 0

    def arrive(self, count: int, now_s: float, problem: str | None = None) -> None:
        self._total += count
        arrivals = self._arrivals
        if self.resting or self.is_silent(now_s):
            arrivals.clear()
        arrivals.append((now_s, self._total))
        while len(arrivals) > 2 and arrivals[1][0] < now_s - _RATE_OVER_S:
            arrivals.popleft()
        first_s, before = arrivals[0]
        self._rate_hz = (self._total - before) / (now_s - first_s) if now_s > first_s else None
        self.last_s, self.resting, self.problem = now_s, None, problem

    def is_silent(self, now_s: float) -> bool:
        return not self.resting and now_s - self.last_s > self.patience_s * self.slowness

    def health(self) -> SourceHealth:
        is_lost = self.problem or self.is_silent(time.monotonic())
        condition = "lost" if is_lost else self.resting or "live"
        rate_hz = self._rate_hz if condition == "live" else None
        return SourceHealth(self.source, condition, rate_hz and round(rate_hz, 1), self.problem)


class SampleClock:
    """Turns the monotonic clock into the time that the samples count, as the two drift apart.

    Samples arrive late and never early, so the least delay of the last seconds is the true one.
    """

    def __init__(self) -> None:
        self._offsets: deque[tuple[float, float]] = deque()

    def observe(self, sample_time_s: float, arrived_s: float) -> None:
        offsets, offset_s = self._offsets, arrived_s - sample_time_s
        while offsets and offsets[-1][1] >= offset_s:
            offsets.pop()
        offsets.append((arrived_s, offset_s))
        while offsets[0][0] < arrived_s - _CLOCK_OVER_S:
            offsets.popleft()

    def time_s(self, monotonic_s: float) -> float:
        if not self._offsets:
            self.observe(0.0, monotonic_s)
        return monotonic_s - self._offsets[0][1]
