"""The preset steel-steerable: the steel root pass, made 50 ms at a time so that it can be steered.

Unlike in the other presets, every cue follows the depth smoothly. That is an assumption: the arc
paper has measured one value for each state, and these pass through those.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.signal import lfilter

from backbead.core.arrays import Array
from backbead.core.sensor import STEP_S
from backbead.simulator import waveform
from backbead.simulator.noise import wander
from backbead.simulator.pool import HELD_DEPTH, POOL_LAG_S, POOL_RATE_HZ, Pool, levels
from backbead.simulator.pulse import PHASES, TABLE_2, pulse_cycle

SET_FEED_M_MIN, GOOD_GAP_MM = 10.0, 1.5
"""These give the middle of the window."""
DEPTH_PER_M_MIN, DEPTH_PER_MM = 0.33, 0.5
_HEAT_BUILD_UP, _HEATING_S = 0.2, 25.0
_CRATER_S, _OPEN_CIRCUIT_S = 0.35, 0.15
_STATE_DEPTHS = np.array([*HELD_DEPTH.values()])
_JOINT_GAPS_MM = {"even": (-0.15, 0.15), "opening": (1.0, 1.4), "closing": (-1.6, -1.2)}
"""How far the gap has changed by the end of the seam."""
JOINTS = tuple(_JOINT_GAPS_MM)


@dataclass(frozen=True)
class Joint:
    """One seam, and the cell that welds it."""

    duration_s: float = 20.0
    feed_m_min: float = SET_FEED_M_MIN
    gap_mm: float = GOOD_GAP_MM
    gap_change_mm: float = 0.0
    """From a fifth of the seam to seven tenths of it."""
    feeder_lag_s: float = 0.2
    gain: float = 1.0
    """Of a trim on the depth, against that of the set feed."""
    tip_v: float = 0.0
    rate_hz: float = 10_000.0


def gap_change_mm(rng: np.random.Generator, kind: str) -> float:
    return float(rng.uniform(*_JOINT_GAPS_MM[kind]))


@cache
def _cycles() -> tuple[Array, Array, Array]:
    """Each feed of the paper's table, its pulses, and its period and mean current."""
    shapes = np.array([pulse_cycle(row) for row in TABLE_2.values()])
    rest = np.array([(row.period_ms, row.current_a) for row in TABLE_2.values()])
    return np.array([*TABLE_2], float), shapes, rest


def _by_depth(depth: float, values: tuple[float, float, float]) -> float:
    return float(np.interp(depth, _STATE_DEPTHS, values))


class Logger:
    """Adds what a logger adds, to the arc and to idle time."""

    def __init__(self, rng: np.random.Generator, rate_hz: float) -> None:
        self._rng, self._rate_hz, self._samples = rng, rate_hz, 0
        self._hum_v, self._noise = (
            rng.uniform(0.03, 0.15),
            rng.uniform([[1.5], [0.15]], [[2.5], [0.3]]),
        )

    def recorded(self, samples: Array) -> Array:
        mains = 2 * np.pi * 60 * (self._samples + np.arange(samples.shape[1])) / self._rate_hz
        self._samples += samples.shape[1]
        samples = samples + self._rng.normal(0, self._noise, samples.shape)
        samples[1] += self._hum_v * (np.sin(mains) + 0.3 * np.sin(3 * mains))
        return np.asarray(samples)

    def idle(self, duration_s: float, *, before_arc: bool = False) -> Array:
        samples = np.zeros((2, round(duration_s * self._rate_hz)))
        samples[1, -round(_OPEN_CIRCUIT_S * self._rate_hz) :] = waveform.OPEN_CIRCUIT_V * before_arc
        return self.recorded(samples)


class SteerableArc:
    """One arc, from its ignition to the end of its crater. The seed fixes all but the trim."""

    def __init__(self, rng: np.random.Generator, joint: Joint) -> None:
        self._rng, self._joint, steps = rng, joint, round(joint.duration_s / STEP_S)
        time_s, self._end_s = np.arange(steps) * STEP_S, steps * STEP_S

        def slow(scale_s: float) -> Array:
            return wander(rng, steps, scale_samples=scale_s / STEP_S)

        gap_mm = joint.gap_mm + joint.gap_change_mm * np.clip(2 * time_s / self._end_s - 0.4, 0, 1)
        self._untrimmed = (
            0.45
            + DEPTH_PER_M_MIN * (joint.feed_m_min - SET_FEED_M_MIN)
            + DEPTH_PER_MM * (gap_mm - GOOD_GAP_MM)
            + rng.normal(0, 0.05)  # fit-up
            + 0.05 * slow(2.2)  # the root face
            + _HEAT_BUILD_UP * -np.expm1(-time_s / _HEATING_S)
            - 0.5 * np.exp(-time_s / 0.25)  # a cold start
        )
        # As in steel-pulse.
        torch_mm = rng.normal(0, 0.45) + rng.normal(0, 0.4) * (time_s / self._end_s - 0.5)
        self._torch_v = waveform.V_PER_MM * (torch_mm + 0.2 * slow(0.8))
        self._tip_v = joint.tip_v + rng.normal(0, 0.06) + 0.04 * slow(5)
        self._pace = 1 + rng.normal(0, 0.005) + 0.015 * slow(0.03)
        self._amperes = 1 + rng.normal(0, 0.005) + 0.004 * slow(0.5)
        self._pool_hz = rng.lognormal(0, 0.12) * (1 + 0.1 * slow(0.1))
        self._ripple_v, self._spikes = rng.uniform(0.02, 0.06), rng.lognormal(0, 0.3)
        self._shorts_per_s = rng.uniform(0.3, 2.5)
        self._trim = self._cycle = self._swing = 0.0
        self.depths: list[float] = []

    @property
    def is_out(self) -> bool:
        return len(self.depths) * STEP_S >= self._end_s - 1e-6

    def stop(self) -> None:
        """Begin the crater now."""
        self._end_s = min(self._end_s, len(self.depths) * STEP_S + _CRATER_S)

    def step(self, trim: float = 0.0) -> Array:
        """The next 50 ms of current and voltage, with the feeder told this trim."""
        joint, n = self._joint, len(self.depths)
        self._trim += (trim - self._trim) * -np.expm1(-STEP_S / max(joint.feeder_lag_s, 1e-6))
        aim = self._untrimmed[n] + joint.gain * DEPTH_PER_M_MIN * joint.feed_m_min * self._trim
        before = self.depths[-1] if self.depths else aim
        self.depths.append(before + (aim - before) * -np.expm1(-STEP_S / POOL_LAG_S))
        current_a, voltage_v = self._pulses(n, joint.feed_m_min * (1 + self._trim))
        since_s = n * STEP_S + np.arange(len(current_a)) / joint.rate_hz
        crater = np.clip((since_s - self._end_s + _CRATER_S) / _CRATER_S, 0, 1)
        current_a *= (1 + 0.2 * np.exp(-since_s / 0.12)) * (1 - 0.5 * crater)
        return np.array([current_a, voltage_v + 5 * np.exp(-since_s / 0.15) - 4 * crater])

    def _pulses(self, n: int, feed_m_min: float) -> tuple[Array, Array]:
        rng, rate_hz, depth = self._rng, self._joint.rate_hz, self.depths[-1]
        (feeds, shapes, rest), count = _cycles(), round(STEP_S * rate_hz)
        shares = np.maximum(1 - np.abs(feeds - np.clip(feed_m_min, feeds[0], feeds[-1])), 0)
        (period_ms, mean_a), ticks = shares @ rest, np.arange(1, count + 1) / rate_hz
        phase = self._cycle + ticks * self._pace[n] * 1000 / period_ms
        swing = self._swing + ticks * _by_depth(depth, waveform.POOL_HZ) * self._pool_hz[n]
        cycle, self._cycle, self._swing = phase.astype(int), phase[-1] % 1, swing[-1] % 1
        shape_a, shape_v = (
            np.interp(phase, PHASES, one, period=1) for one in np.tensordot(shares, shapes, 1)
        )
        droplets = rng.normal(0, [[0.005], [0.25]], (2, 64))[:, cycle]
        current_a = shape_a * self._amperes[n] * (1 + droplets[0])
        level_v = np.interp(
            depth, [-9, 0.5, 9], [9.5 * waveform.INCOMPLETE_V, 0, 8.5 * waveform.BURN_THROUGH_V]
        )
        keep = np.exp(-1 / (0.00008 * rate_hz))
        voltage_v = (
            lfilter([1 - keep], [1, -keep], shape_v - shape_v[0])
            + shape_v[0]
            + 1.5e-6 * np.gradient(current_a) * rate_hz  # the cable's inductance
            + (np.clip(level_v, -1.4, 2.2) + self._torch_v[n]) * (0.5 + 0.5 * current_a / mean_a)
            + self._tip_v[n]
            + self._ripple_v * np.sin(2 * np.pi * swing)
            + droplets[1]
        )
        # Spikes and shorts come as the current falls.
        starts = np.flatnonzero(np.diff((phase + 0.15).astype(int)))
        spike, short, size = rng.random((3, 64))[:, : len(starts)]
        spikes_per_s = _by_depth(depth, waveform.SPIKES_PER_S) * self._spikes
        for start, own in zip(
            starts[(chosen := spike < spikes_per_s * period_ms / 1000)], size[chosen], strict=True
        ):
            part = voltage_v[start : start + round(0.001 * rate_hz)]
            part += (2 + 6 * own) * np.exp(-np.arange(len(part)) / (0.0003 * rate_hz))
        for start, own in zip(
            starts[(chosen := short < self._shorts_per_s * period_ms / 1000)],
            size[chosen],
            strict=True,
        ):
            shorted = np.s_[start : start + max(round((0.0003 + 0.0017 * own) * rate_hz), 1)]
            voltage_v[shorted] = 2.5 + 0.012 * current_a[shorted]
            current_a[shorted] += np.linspace(0, 40, len(current_a[shorted]))
        return current_a, voltage_v

    @property
    def pool(self) -> Pool:
        """The truth so far."""
        steps = np.arange(len(self.depths)) + 0.5
        times = np.arange(round(len(self.depths) * STEP_S * POOL_RATE_HZ)) / POOL_RATE_HZ / STEP_S
        depth = np.interp(times, steps, self.depths)
        return Pool(depth, levels(depth), *np.zeros((3, len(depth))))
