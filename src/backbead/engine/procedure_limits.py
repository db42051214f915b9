"""One pass's running means against the limits of its procedure."""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from backbead.core.procedure import MM_S_PER_SPEED_UNIT
from backbead.core.results import Measured, OutOfLimits
from backbead.core.rig import Rig
from backbead.core.sensor import STEP_S, Step
from backbead.core.states import OUT_OF_LIMITS
from backbead.core.words import QUANTITIES
from backbead.engine.alarm import Raised

_SLOWEST_MM_S = 0.01
"""Keeps the heat input of a torch that stands still finite."""
_FORGIVING = 0.25
"""A window within the limits takes this much off the hold time, so that swings add up."""
_LEAST_ARC_V = 5.0
_ALWAYS_SHOWN = ("current_a", "voltage_v", "heat_input_kj_mm")


@dataclass
class _Excursion:
    stretch: OutOfLimits
    outside: float = 0.0
    """Its windows outside the limits, less some for those within."""
    is_held: bool = False
    is_outside: bool = True


class LimitCheck:
    """Each mean is centred on its step, so that a broken limit is placed where it happened."""

    def __init__(self, rig: Rig) -> None:
        self._rig, self._ranges, mean_s = rig, rig.limits.ranges, rig.limits.mean_s
        if weave_hz := rig.process.weave_hz:
            mean_s = math.ceil(mean_s * weave_hz - 1e-9) / weave_hz
        self._size, self._hold = round(mean_s / STEP_S), max(round(rig.limits.hold_s / STEP_S), 1)
        self._window: deque[tuple[Step, Sequence[float]]] = deque(maxlen=self._size)
        self._settled: list[tuple[Step, Sequence[float]]] = []
        self._windows = self._most_windows = 0
        self._extremes: dict[str, tuple[float, float]] = {}
        self._open: dict[str, _Excursion] = {}
        self._closed: list[OutOfLimits] = []
        self.raised: Raised | None = None

    def push(self, step: Step, means: Sequence[float] | None) -> None:
        """`means` are the step's current, voltage and power."""
        if means is None or not step.settled:
            self.interrupt()
            return
        self._window.append((step, means))
        self._settled.append((step, means))
        if len(self._window) < self._size:
            return
        self._windows += 1
        self._most_windows = max(self._most_windows, self._windows)
        for key, value in self._values(self._window).items():
            least, most = self._extremes.get(key, (value, value))
            self._extremes[key] = min(least, value), max(most, value)
            if key in self._ranges:
                self._follow(key, value)

    def interrupt(self) -> None:
        """The settled arc ends, and the steps since the last mean's centre share that mean."""
        for key, excursion in list(self._open.items()):
            last = self._window[-1][0]
            if excursion.is_outside:
                excursion.stretch = replace(excursion.stretch, end_s=last.end_s, end_mm=last.end_mm)
            self._close(key)
        self._window.clear()
        self._windows = 0

    @property
    def out_of_limits(self) -> list[OutOfLimits]:
        """So far, and in order."""
        held = [one.stretch for one in self._open.values() if one.is_held]
        found, ring = (
            sorted([*self._closed, *held], key=lambda o: o.start_s),
            self._rig.process.ring,
        )
        return [ring.placed(one) if ring else one for one in found]

    @property
    def measured(self) -> list[Measured]:
        means = self._values(self._settled) if self._settled else {}
        keys = [key for key in QUANTITIES if key in _ALWAYS_SHOWN or key in self._ranges]
        if self._rig.signal.position and not self._ranges.keys() & MM_S_PER_SPEED_UNIT:
            keys.append("travel_speed_cm_min")
        found = []
        for key in keys:
            lowest, highest = self._ranges.get(key, (None, None))
            least, most = self._extremes.get(key, (None, None))
            found.append(Measured(key, lowest, highest, means.get(key), least, most))
        return found

    def unchecked(self) -> Iterator[str]:
        """Why a limit may have been broken unnoticed."""
        if self._ranges and self._most_windows < self._hold:
            least_s = (self._size + self._hold - 1) * STEP_S
            yield f"its limits could not be checked, which takes {least_s:.2f} s of settled arc"
            return
        if (least_v := self._extremes.get("voltage_v", [math.inf])[0]) < _LEAST_ARC_V:
            yield f"the voltage reads only {least_v:.1f} V while current flows. Check its leads"
        for key in self._ranges:
            if key not in self._extremes:
                name = QUANTITIES[key][0]
                yield f"the limit on the {name} cannot be checked without a travel speed"

    def _values(self, steps: Sequence[tuple[Step, Sequence[float]]]) -> dict[str, float]:
        sums = (sum(column) for column in zip(*(means for _, means in steps), strict=True))
        current_a, voltage_v, power_w = (total / len(steps) for total in sums)
        values = {"current_a": current_a, "voltage_v": voltage_v}
        if steps[0][0].start_mm is not None:
            way_mm = abs(sum((s.end_mm or 0.0) - (s.start_mm or 0.0) for s, _ in steps))
            # Positions are rounded, so a stated speed is taken as it is.
            speed_mm_s = self._rig.fixed_speed_mm_s or way_mm / (len(steps) * STEP_S)
            heat_w = self._rig.process.efficiency * power_w
            values["heat_input_kj_mm"] = heat_w / max(speed_mm_s, _SLOWEST_MM_S) / 1000
            values |= {key: speed_mm_s / factor for key, factor in MM_S_PER_SPEED_UNIT.items()}
        return {key: round(value, 4) for key, value in values.items()}

    def _follow(self, key: str, value: float) -> None:
        lowest, highest = self._ranges[key]
        centre, now = self._window[self._size // 2][0], self._open.get(key)
        if lowest <= value <= highest:
            if now:
                now.outside, now.is_outside = now.outside - _FORGIVING, False
                if now.outside <= 0:
                    self._close(key)
            return
        first = self._window[0][0] if self._windows == 1 else centre
        fresh = OutOfLimits(key, value, first.start_s, first.end_s, first.start_mm, first.end_mm)
        now = self._open.setdefault(key, _Excursion(fresh))
        worst = max(value, now.stretch.value, key=lambda one: abs(one - (lowest + highest) / 2))
        now.stretch = replace(now.stretch, value=worst, end_s=centre.end_s, end_mm=centre.end_mm)
        now.outside, now.is_outside = min(now.outside + 1, self._hold), True
        if now.outside >= self._hold and not now.is_held:
            now.is_held = True
            # Only then is the newest step known not to lie in the crater.
            known_s = self._window[-1][0].end_s + self._rig.blind_zones.crater_s
            self.raised = self.raised or Raised(
                OUT_OF_LIMITS, round(known_s, 3), now.stretch.start_mm
            )

    def _close(self, key: str) -> None:
        if (excursion := self._open.pop(key)).is_held:
            self._closed.append(excursion.stretch)
