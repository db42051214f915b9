"""Whether a source delivers, how fast, and on what clock."""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from backbead.core.signal import RATE_TOLERANCE

SILENT_S = 0.35
_RATE_OVER_S = 2.0
_CLOCK_OVER_S = 10.0
_MOST_LAG_S, _STEADY_S = 0.2, 0.05
_MOST_LOST_S = 0.13
"""Less than the shortest defect that is reported, so that none fits into what is dropped."""
_CAUGHT_UP_S = 0.25
_SLOT_S, _RECENT_SLOTS, _SLOTS = 0.1, 6, 20

Clock = Callable[[], float]
"""Monotonic, in seconds. Tests give one of their own."""
Condition = Literal["waiting", "live", "lost", "ended"]


@dataclass(frozen=True)
class SourceHealth:
    source: str
    condition: Condition
    rate_hz: float | None
    """Samples or frames a second, as they arrive."""
    problem: str | None


class Flow:
    """One source's arrivals."""

    def __init__(self, source: str, clock: Clock) -> None:
        self.source, self._clock = source, clock
        self.problem: str | None = None
        self.resting: Condition | None = "waiting"
        """Why nothing is expected just now."""
        self.last_s = self._clock()
        self.patience_s, self.slowness = SILENT_S, 1.0
        self._arrivals: deque[tuple[float, int]] = deque()
        self._rate_hz: float | None = None
        self._total = 0
        self.lost = 0
        """Frames that were sent, and did not arrive whole."""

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
        is_lost = self.problem or self.is_silent(self._clock())
        condition = "lost" if is_lost else self.resting or "live"
        rate_hz = self._rate_hz if condition == "live" else None
        return SourceHealth(self.source, condition, rate_hz and round(rate_hz, 1), self.problem)


class Lag:
    """How far a source's samples have fallen behind the clock, because they are slow or lost.

    Samples arrive late and never early, so the least delay of the last half second counts.
    """

    def __init__(self, *, is_hardware: bool) -> None:
        self._allowed_s = _MOST_LOST_S if is_hardware else _MOST_LAG_S
        self._received_s = self._last_s = self._gained_s = self._gaining_s = 0.0
        self._least_s = self._accepted_s = self._delay_s = math.inf
        self._slots: deque[tuple[int, float]] = deque(maxlen=_SLOTS)

    def observe(self, duration_s: float, now_s: float) -> None:
        self._received_s += duration_s
        self._delay_s = delay_s = now_s - self._received_s
        drift_s, self._last_s = RATE_TOLERANCE * (now_s - self._last_s), now_s
        before_s = self._least_s if self._least_s < math.inf else now_s - _MOST_LAG_S
        self._least_s = min(self._least_s + drift_s, delay_s)
        gain_s = before_s - self._least_s - drift_s * bool(self._slots)
        self._gaining_s = now_s if gain_s > 0 else self._gaining_s
        is_over = now_s - self._gaining_s > _CAUGHT_UP_S
        self._gained_s = 0.0 if is_over else max(self._gained_s + gain_s, 0.0)
        self._accepted_s = min(self._accepted_s + drift_s, delay_s)
        slot = int(now_s / _SLOT_S)
        if self._slots and self._slots[-1][0] == slot:
            delay_s = min(self._slots.pop()[1], delay_s)
        self._slots.append((slot, delay_s))

    def would_be_made_up(self, duration_s: float, now_s: float) -> bool:
        """Whether that many more samples would leave none missing."""
        return now_s - self._received_s - duration_s - self._accepted_s <= _MOST_LAG_S / 2

    def accept(self) -> None:
        """Take the samples to be current from here on. What is missing has become a gap."""
        self._accepted_s = math.inf
        self._slots.clear()

    @property
    def behind_s(self) -> float:
        """0 while it keeps up."""
        lag_s = self._recent_s() - self._accepted_s if self._slots else 0.0
        return lag_s if lag_s > self._allowed_s else 0.0

    @property
    def is_catching_up(self) -> bool:
        """Whether samples come faster than they can be taken, and so are from a buffer."""
        return self._gained_s > _MOST_LAG_S

    @property
    def is_current(self) -> bool:
        """Whether the very last samples came in time."""
        return not self._slots or self._delay_s - self._accepted_s <= _MOST_LAG_S

    @property
    def is_steady(self) -> bool:
        """Whether it has had the right rate for two seconds."""
        earlier_s = [delay_s for _, delay_s in self._slots][:_RECENT_SLOTS]
        is_long = bool(self._slots) and self._slots[-1][0] - self._slots[0][0] >= _SLOTS - 1
        return is_long and abs(self._recent_s() - min(earlier_s)) < _STEADY_S

    @property
    def total_s(self) -> float:
        """Since its first samples, also over what was accepted."""
        return self._recent_s() - self._least_s if self._slots else 0.0

    def _recent_s(self) -> float:
        newest = self._slots[-1][0]
        return min(delay_s for slot, delay_s in self._slots if newest - slot < _RECENT_SLOTS)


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
