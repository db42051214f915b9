"""What a logger records of a simulated pulsed weld."""

import numpy as np

from backbead.core.arrays import Array
from backbead.core.signal import Signal
from backbead.simulator.noise import lagged, wander
from backbead.simulator.pool import POOL_RATE_HZ, Pool
from backbead.simulator.pulse import PHASES, TABLE_2, pulse_cycle

INCOMPLETE_V, BURN_THROUGH_V = -0.9, 1.4
"""The paper's cue: mean voltage at equal current, against complete penetration."""
V_PER_MM = 0.36
"""The paper's 0.9 V for 2.5 mm of wire extension. Torch height acts the same way."""
SPIKES_PER_S = (1.5, 10.0, 24.0)
POOL_HZ = (85.0, 45.0, 25.0)
OPEN_CIRCUIT_V = 70.0
_PAUSE_S = 1.5


def simulate_signal(
    rng: np.random.Generator,
    pool: Pool,
    *,
    wire_feed_m_min: int,
    rate_hz: float,
    weave_hz: float | None,
    restart_s: float | None,
) -> Signal:
    current_a, voltage_v = _burning_arc(rng, pool, wire_feed_m_min, rate_hz, weave_hz)
    return as_recorded(rng, current_a, voltage_v, rate_hz=rate_hz, restart_s=restart_s)


def as_recorded(
    rng: np.random.Generator,
    current_a: Array,
    voltage_v: Array,
    *,
    rate_hz: float,
    restart_s: float | None,
) -> Signal:
    """Idle, open circuit, the arc with its hot start and crater, and idle again."""
    cuts = [] if restart_s is None else [round(restart_s * rate_hz)]
    pieces: list[Array] = []
    for arc in np.split(np.array([current_a, voltage_v]), cuts, axis=1):
        since_s = np.arange(arc.shape[1]) / rate_hz
        crater = np.clip((since_s - since_s[-1] + 0.35) / 0.35, 0, 1)
        arc[0] *= (1 + 0.2 * np.exp(-since_s / 0.12)) * (1 - 0.5 * crater)
        arc[1] += 5 * np.exp(-since_s / 0.15) - 4 * crater
        idle_s = _PAUSE_S if pieces else rng.uniform(0.3, 0.6)
        lead = np.zeros((2, round(idle_s * rate_hz)))
        lead[1, -round(0.15 * rate_hz) :] = OPEN_CIRCUIT_V
        pieces += [lead, arc]
    current_a, voltage_v = np.hstack([*pieces, np.zeros((2, round(0.3 * rate_hz)))])

    mains = 2 * np.pi * 60 * np.arange(len(current_a)) / rate_hz + rng.uniform(0, 2 * np.pi)
    hum_v = rng.uniform(0.03, 0.15) * (np.sin(mains) + 0.3 * np.sin(3 * mains))
    voltage_v += hum_v + rng.normal(0, rng.uniform(0.15, 0.3), len(voltage_v))
    current_a += rng.normal(0, 0.5) + rng.normal(0, rng.uniform(1.5, 2.5), len(current_a))
    return Signal(current_a, voltage_v, rate_hz, simulated=True)


def _burning_arc(
    rng: np.random.Generator,
    pool: Pool,
    wire_feed_m_min: int,
    rate_hz: float,
    weave_hz: float | None,
) -> tuple[Array, Array]:
    row = TABLE_2[wire_feed_m_min]
    slow = len(pool.depth)
    time_s = np.arange(round(slow / POOL_RATE_HZ * rate_hz)) / rate_hz

    def fast(values: Array) -> Array:
        return np.interp(time_s * POOL_RATE_HZ, np.arange(slow), values)

    def by_state(values: tuple[float, float, float]) -> Array:
        first, second, third = values
        return first + (second - first) * pool.open_share + (third - second) * pool.hole_share

    torch_mm = (
        rng.normal(0, 0.45)  # set-up
        + rng.normal(0, 0.4) * np.linspace(-0.5, 0.5, slow)  # a tilted plate
        + 0.2 * wander(rng, slow, scale_samples=0.8 * POOL_RATE_HZ)
        - pool.tack_mm
    )
    if weave_hz:  # the groove's walls come closer at either turn, and seldom equally
        swing = np.sin(2 * np.pi * weave_hz * np.arange(slow) / POOL_RATE_HZ + rng.uniform(0, 7))
        torch_mm += 3.0 * (0.5 - swing**2) + rng.normal(0, 0.5) * swing
    extension_v = (
        by_state((INCOMPLETE_V, 0.0, BURN_THROUGH_V))
        + 0.2 * np.clip(pool.depth - pool.level + 0.5, -0.5, 0.5)  # a little within a state too
        + V_PER_MM * torch_mm
    )

    # The source holds its arc length by trimming the pulse rate.
    pace = 1 + rng.normal(0, 0.005) + 0.015 * wander(rng, slow, scale_samples=3)
    phase = np.cumsum(fast(pace)) / (rate_hz * row.period_ms / 1000)
    cycle = phase.astype(int)
    shape_a, shape_v = (np.interp(phase, PHASES, one, period=1) for one in pulse_cycle(row))
    gain = 1 + rng.normal(0, 0.005) + 0.004 * wander(rng, slow, scale_samples=50)
    current_a = shape_a * fast(gain) * (1 + rng.normal(0, 0.005, cycle[-1] + 1))[cycle]

    tip_drift_v = rng.normal(0, 0.06) + 0.04 * wander(rng, slow, scale_samples=5 * POOL_RATE_HZ)
    pool_hz = by_state(POOL_HZ) * rng.lognormal(0, 0.12)
    pool_hz *= 1 + 0.1 * wander(rng, slow, scale_samples=10)
    voltage_v = (
        lagged(shape_v, tau_samples=0.00008 * rate_hz)
        + 1.5e-6 * np.gradient(current_a) * rate_hz  # the cable's inductance
        + fast(extension_v) * (0.5 + 0.5 * current_a / row.current_a)  # half arc, half hot wire
        + fast(tip_drift_v)
        + rng.uniform(0.02, 0.06) * np.sin(2 * np.pi * np.cumsum(fast(pool_hz)) / rate_hz)
        + rng.normal(0, 0.25, cycle[-1] + 1)[cycle]  # no two droplets are alike
    )

    def in_base(per_s: Array | float) -> Array:
        """Where events begin: at random cycles, as the current comes down."""
        cycles = np.arange(cycle[-1])
        starts = np.searchsorted(phase, cycles + 1 - max(row.base_a_ms, 0.5) / row.period_ms)
        chance = np.broadcast_to(per_s, phase.shape)[starts] * row.period_ms / 1000
        return np.asarray(starts[rng.random(len(cycles)) < chance])

    for start in in_base(fast(by_state(SPIKES_PER_S)) * rng.lognormal(0, 0.3)):
        spike = voltage_v[start : start + round(0.001 * rate_hz)]
        spike += rng.uniform(2, 8) * np.exp(-np.arange(len(spike)) / (0.0003 * rate_hz))
    for start in in_base(rng.uniform(0.3, 2.5)):
        short = slice(start, start + max(round(rng.uniform(0.0003, 0.002) * rate_hz), 1))
        voltage_v[short] = 2.5 + 0.012 * current_a[short]
        current_a[short] += np.linspace(0, 40, len(current_a[short]))
    return current_a, voltage_v
