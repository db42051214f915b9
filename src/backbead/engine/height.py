"""The back bead's height, followed through a weld from the past alone.

Each gauge reads the depth, plus an offset of the weld, plus noise. A Kalman filter follows the
depth, its trend and the offsets. Several run side by side, since the voltage may have shifted.
The depth is in millimetres of bead, and goes on smoothly where the bead itself does not.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy import special

from backbead.core.arrays import Array
from backbead.core.sensor import STEP_S

_SHIFT_V = 1.2
_RAMP_V = 0.015
"""In each step, for a torch that rises or sinks along the seam."""
_RAMPING = 0.1
_SHARES = {False: (0.8, 0.0, 0.2), True: (0.7, 0.24, 0.06)}
"""Of no shift, the one that a reference has measured, and an unknown one; by whether there is a
reference."""
_WELL_SET = 0.9
"""For advice, the share of welds that are taken to start in the middle of their window."""
_CREEP = 0.1
"""Of a cue's offset, in a second. A cue's own scale differs from weld to weld."""
WANDER_S = 3.0
_TREND_S = 3.0
_SHARPNESS = 3
_POOL_LAG_S = 0.2
_OUTLIER, _LEAP = 3.0, 9.0


@dataclass(frozen=True)
class Gauge:
    """A linear reading of the depth. Its errors were measured on left-out welds."""

    sensor: str
    is_level: bool
    """It reads the voltage, which a shift moves. Any other reads the sensor's cues."""
    weights: list[float]
    currents_a: list[float]
    usual_mm: list[float]
    """What is taken off at those currents."""
    offset_mm: float
    wander_mm: float
    noise_mm2_s: float
    """The variance of a mean over one second."""
    bend: tuple[float, float, float] = (0.0, 1.0, 1.0)
    """A reading, and the factors below and above it that make the gauge straight."""
    outside: tuple[float, float] = (1.0, 1.0)
    """Its slope below the window and above it, where a cue may level off."""

    @cached_property
    def _arrays(self) -> tuple[Array, Array, Array]:
        return np.array(self.weights), np.array(self.currents_a), np.array(self.usual_mm)

    def read(self, values: Array, current_a: Array) -> Array:
        weights, currents_a, usual_mm = self._arrays
        return self.straightened(
            np.vecdot(values, weights) - np.interp(current_a, currents_a, usual_mm)
        )

    def straightened(self, scores_mm: Array) -> Array:
        middle_mm, below, above = self.bend
        return np.asarray(
            middle_mm + (scores_mm - middle_mm) * np.where(scores_mm < middle_mm, below, above)
        )


@dataclass(frozen=True)
class HeightCalibration:
    """From the depth to the height, for one choice of sensors. All of it is from left-out welds."""

    depths_mm: list[float]
    heights_mm: list[float]
    reach: float
    """The 90% interval, in the filter's standard deviations."""
    edges_mm: tuple[float, float]
    """The depths at which welds turned incomplete, and burnt through."""
    error_mm: float
    baseline_error_mm: float
    """These two are mean absolute errors over complete stretches."""
    beats_settings: bool


@dataclass(frozen=True)
class FeedResponse:
    """What one m/min more of wire feed does."""

    depth_mm: float
    means: tuple[float, float, float]
    """To the current, the voltage and the power."""
    feeds_m_min: tuple[float, float]
    currents_a: tuple[float, float]
    """The lowest and the highest feed of the training welds, and their currents."""


@dataclass(frozen=True)
class HeightModel:
    gauges: list[Gauge]
    window_mm: tuple[float, float]
    """The lowest and the highest bead of complete welds."""
    start_mm: float
    depth_per_a: float
    """Without a reading, the depth is `start_mm`, plus this for each ampere."""
    spread_mm: tuple[float, float]
    """Of the depth about that; and about the window's middle, where the current is not known."""
    trend_mm_s: float
    defects: list[str]
    """Those of incomplete and burn-through that the scans have shown."""
    settings_reach_mm: float
    """The 90% interval of a guess from the settings alone."""
    calibrations: dict[str, HeightCalibration] = field(default_factory=dict)
    """By the sensors' names, joined by '+'."""
    feed: FeedResponse | None = None
    judges: str | None = None
    """The sensor whose states come from the depth, since that did better than its network."""
    reference: tuple[float, int] | None = None
    """The shift that a reference has taken out of the voltage, and its number of welds."""

    def gauges_of(self, sensor: str) -> list[Gauge]:
        return [gauge for gauge in self.gauges if gauge.sensor == sensor]


class Depth(NamedTuple):
    mm: float
    trend_mm_s: float
    """Apart from what a change of the current does."""
    deviation_mm: float
    to_come_mm: float
    """Of a change of current that the pool has yet to follow."""


class DepthFilter:
    """For one weld."""

    def __init__(self, model: HeightModel, sensors: Sequence[str]) -> None:
        self._model, self._gauges = model, [g for g in model.gauges if g.sensor in sensors]
        count, width_mm = len(self._gauges), model.window_mm[1] - model.window_mm[0]
        self._places = {
            s: [n for n, g in enumerate(self._gauges) if g.sensor == s] for s in sensors
        }
        # The state: depth, trend, each gauge's offset, and each one's wander.
        reads = np.hstack([np.ones((count, 1)), np.zeros((count, 1)), *2 * [np.eye(count)]])
        is_level = np.array([gauge.is_level for gauge in self._gauges])
        per_v = is_level * np.array([gauge.weights[0] for gauge in self._gauges])
        offsets_mm, wanders_mm = np.array([(g.offset_mm, g.wander_mm) for g in self._gauges]).T
        nothing = np.zeros(count)
        self._steady = np.r_[0, model.trend_mm_s, nothing, wanders_mm] ** 2
        self._lags_s = np.r_[np.inf, _TREND_S, nothing + np.inf, nothing + WANDER_S]
        # A reference weld has an offset and a depth of its own, so a small shift may be none.
        shift_v, welds = model.reference or (0.0, 1)
        shift_mm, error = shift_v * per_v, is_level * (offsets_mm**2 + (width_mm / 5) ** 2) / welds
        unknown = (_SHIFT_V * per_v) ** 2
        levels = [
            (-shift_mm, nothing, error),
            (nothing, error, error + unknown),
            (nothing, unknown, error + unknown),
        ]
        rows = []
        for (share, (mean_mm, variance, of_shift)), ramps, is_well_set in product(
            zip(_SHARES[bool(model.reference)], levels, strict=True), (False, True), (False, True)
        ):
            if model.reference and is_level.any():
                share *= np.exp(
                    -((shift_mm**2).sum() / of_shift.sum() + np.log(of_shift.sum())) / 2
                )
            start = np.r_[(width_mm / 6) ** 2, 0, offsets_mm**2 + variance, nothing]
            creep = ramps * (_RAMP_V * per_v) ** 2 / STEP_S + ~is_level * (_CREEP * offsets_mm) ** 2
            walk = np.r_[0.1 * model.trend_mm_s**2, 0, creep, nothing]
            # A sudden change of the level is the pool's, or else the torch's.
            leaps = (
                np.r_[0, 0, is_level, nothing]
                if ramps or is_well_set
                else np.r_[1, 0, nothing, nothing]
            )
            own = share * (_RAMPING if ramps else 1 - _RAMPING), is_well_set
            rows += [(*own, np.r_[0, 0, mean_mm, nothing], start, walk, leaps)] * bool(share)
        shares, self._is_well_set, self._state, starts, self._walks, leaps = map(
            np.array, zip(*rows, strict=True)
        )
        self._rows = np.repeat(reads[:, None], len(rows), axis=1)
        self._usual = shares * ~self._is_well_set
        self._advising = shares * np.where(self._is_well_set, _WELL_SET, 1 - _WELL_SET)
        self._eye, self._logs = np.eye(len(self._steady)), np.zeros(len(rows))
        self._covariance, self._leaps = (
            (one[:, None] * self._eye) for one in (starts + self._steady, leaps)
        )
        self._time_s: float | None = None
        self._followed_a: float | None = None
        self._to_come_mm = 0.0

    def push(
        self,
        sensor: str,
        scores_mm: Sequence[float],
        current_a: float | None,
        time_s: float,
        seen_s: float,
    ) -> None:
        """Take a sensor's gauges, which stand for `seen_s` of the weld."""
        if self._time_s is None:
            self._begin(current_a)
        elif time_s > self._time_s:
            self._advance(min(time_s - self._time_s, _TREND_S))
        self._time_s = max(time_s, self._time_s or time_s)
        if current_a is not None:
            before_a = current_a if self._followed_a is None else self._followed_a
            self._followed_a = before_a + (current_a - before_a) * -np.expm1(-seen_s / _POOL_LAG_S)
            self._state[:, 0] += self._model.depth_per_a * (self._followed_a - before_a)
            self._to_come_mm = self._model.depth_per_a * (current_a - self._followed_a)
        for place, score_mm in zip(self._places[sensor], scores_mm, strict=True):
            gauge, depth_mm = self._gauges[place], self._state[:, 0]
            beyond_mm = depth_mm - depth_mm.clip(*self._model.window_mm)
            rows, noise = self._rows[place], gauge.noise_mm2_s / seen_s
            rows[:, 0] = np.array([gauge.outside[0], 1, gauge.outside[1]])[
                np.sign(beyond_mm).astype(int) + 1
            ]
            read_mm = np.vecdot(self._state, rows) + (1 - rows[:, 0]) * (depth_mm - beyond_mm)
            shared, miss = np.vecdot(self._covariance, rows[:, None]), score_mm - read_mm
            variance = np.vecdot(shared, rows) + noise
            excess = np.maximum(miss**2 / _OUTLIER**2 - variance, 0)
            variance += excess
            # One odd window of a cue decides nothing. The level is exact, and has really leapt.
            if gauge.is_level and excess.any():
                self._covariance += _LEAP * excess[:, None, None] * self._leaps
                shared = np.vecdot(self._covariance, rows[:, None])
                variance = np.vecdot(shared, rows) + noise
            self._logs -= (miss**2 / variance + np.log(variance)) / 2
            gain = shared / variance[:, None]
            self._state += gain * miss[:, None]
            self._covariance -= gain[:, :, None] * shared[:, None]

    def _begin(self, current_a: float | None) -> None:
        model, usual = self._model, ~self._is_well_set
        self._state[:, 0] = sum(model.window_mm) / 2
        if current_a is not None:
            self._state[usual, 0] = model.start_mm + model.depth_per_a * current_a
        self._covariance[usual, 0, 0] = model.spread_mm[current_a is None] ** 2

    def _advance(self, time_s: float) -> None:
        keep = np.exp(-time_s / self._lags_s)
        move = self._eye * keep
        move[0, 1] = time_s
        self._state = self._state @ move.T
        fresh = self._steady * (1 - keep**2) + self._walks * time_s
        self._covariance = move @ self._covariance @ move.T + fresh[:, None] * self._eye

    @property
    def likeliest(self) -> Depth:
        """For a weld like those of the campaign."""
        return self._mixed(self._usual)

    @property
    def cautious(self) -> Depth:
        """For advice, which must not follow a shift of the voltage out of the window."""
        return self._mixed(self._advising)

    def chances(self, edges_mm: Sequence[float]) -> Array:
        """That the depth lies below, between and above those."""
        apart = (np.array(edges_mm)[:, None] - self._state[:, 0]) / np.sqrt(
            self._covariance[:, 0, 0]
        )
        return np.asarray(
            np.diff(special.ndtr(apart) @ self._weights(self._usual), prepend=0, append=1)
        )

    def _weights(self, shares: Array) -> Array:
        logs = np.where(shares > 0, self._logs, -np.inf)
        weights = shares * np.exp(logs - logs.max())
        return np.asarray(weights / weights.sum())

    def _mixed(self, shares: Array) -> Depth:
        weights = self._weights(shares)
        # Near the median. The mean would follow every doubt about a shift a part of the way.
        leading = weights**_SHARPNESS
        depth_mm, trend_mm_s = (leading @ self._state[:, :2] / leading.sum()).tolist()
        variance = weights @ (self._covariance[:, 0, 0] + (self._state[:, 0] - depth_mm) ** 2)
        return Depth(depth_mm, trend_mm_s, float(variance) ** 0.5, float(self._to_come_mm))
