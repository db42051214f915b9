"""The preset aluminium-cmt: the camera paper's butt welds in 6 mm aluminium."""

from dataclasses import dataclass

import numpy as np

from backbead.core.arrays import Array
from backbead.core.signal import Signal
from backbead.simulator.noise import lagged, wander
from backbead.simulator.pool import POOL_RATE_HZ, levels
from backbead.simulator.waveform import as_recorded

SETTINGS = [(round(8.0 + 0.2 * n, 1), round(0.28 + 0.02 * n, 2)) for n in range(8)]
"""Wire feed and travel speed in m/min: the paper's Table 5."""
RAMP_FEEDS_M_MIN, RAMP_SPEED_M_MIN, RAMP_S = (8.2, 9.6), 0.36, 15.0
BURST_HZ = 2.5
"""Pulses and cold transfer alternate at this rate."""
_LAG_S = 0.1


@dataclass(frozen=True, eq=False)
class AluminiumPool:
    """One value every 10 ms of arc time."""

    feed_m_min: Array
    level: Array
    """0 incomplete, 1 complete, 2 burn-through."""
    open_share: Array
    hole_share: Array
    width_mm: Array
    length_mm: Array


def simulate_pool(
    rng: np.random.Generator, feed_m_min: Array, *, held_depth: float | None, scatter: float = 1.0
) -> AluminiumPool:
    samples = len(feed_m_min)

    def slow(scale_s: float) -> Array:
        return wander(rng, samples, scale_samples=scale_s * POOL_RATE_HZ)

    # Table 5 changes state between 8.2 and 8.4 m/min, and between 8.8 and 9.0.
    depth = (feed_m_min - 8.3) / 0.6 + scatter * (rng.normal(0, 0.25) + 0.45 * slow(1.8))
    if held_depth is not None:
        depth = np.full(samples, held_depth)
    level = levels(depth)
    open_share, hole_share = (
        lagged((level >= n).astype(float), tau_samples=_LAG_S * POOL_RATE_HZ) for n in (1, 2)
    )
    # Table 10's widths and shapes, with enough scatter from weld to weld that they overlap.
    width_mm = 12.4 + 2.2 * open_share + 2.0 * hole_share + 1.2 * depth.clip(-0.8, 2)
    width_mm *= np.exp(rng.normal(0, 0.13) + 0.07 * slow(0.7))
    aspect_ratio = (0.72 + 0.38 * hole_share) * np.exp(rng.normal(0, 0.09) + 0.03 * slow(0.7))
    width_mm = width_mm.clip(8, 23)
    return AluminiumPool(
        feed_m_min, level, open_share, hole_share, width_mm, width_mm * aspect_ratio
    )


def in_burst(time_s: Array) -> Array:
    """True while the source pulses, by the time since ignition."""
    return np.asarray(time_s * BURST_HZ % 1 < 0.5)


def simulate_signal(rng: np.random.Generator, pool: AluminiumPool, *, rate_hz: float) -> Signal:
    """CMT plus pulse. The paper shows no waveform, so only its 138 to 180 A are not assumed."""
    slow = len(pool.level)
    time_s = np.arange(round(slow / POOL_RATE_HZ * rate_hz)) / rate_hz

    def fast(values: Array) -> Array:
        return np.interp(time_s * POOL_RATE_HZ, np.arange(slow), values)

    # A sagging pool is farther from the wire, so each dip takes longer.
    dips_hz = 72 * (1 - 0.05 * pool.open_share - 0.09 * pool.hole_share) * rng.lognormal(0, 0.015)
    dip = np.cumsum(fast(dips_hz * (1 + 0.04 * wander(rng, slow, scale_samples=1)))) / rate_hz % 1
    pulsing = in_burst(time_s)
    shorted = ~pulsing & (dip > 0.62)
    demand = np.where(
        pulsing,
        np.where(time_s * 170 % 1 < 0.38, 2.3, 0.5),
        np.select([dip < 0.3, shorted], [1.45, 0.5], 0.45),
    )
    mean_a = np.interp(fast(pool.feed_m_min), [8.0, 9.6], [138, 180]) * rng.normal(1, 0.008)
    current_a = lagged(demand / demand.mean() * mean_a, tau_samples=0.0003 * rate_hz)

    arc_v = 0.6 * pool.open_share + 0.9 * pool.hole_share
    arc_v += rng.normal(0, 0.17) + 0.08 * wander(rng, slow, scale_samples=80)  # torch height
    voltage_v = np.where(shorted, 1.5 + 0.01 * current_a, 14.5 + 0.028 * current_a + fast(arc_v))
    voltage_v = lagged(voltage_v, tau_samples=0.0001 * rate_hz)
    return as_recorded(rng, current_a, voltage_v, rate_hz=rate_hz, restart_s=None)
