"""When the arc burns."""

import numpy as np

from backbead.core.arrays import Array
from backbead.core.signal import Signal
from backbead.sensors.activity import TICKS_PER_S, ArcTracker, slice_means

_OPEN_CIRCUIT_V = 55.0
_SENSOR_OFFSET_FACTOR = 3


def burns(samples: Array, edges: Array, arc_on_a: float) -> Array:
    """For each tick, 1 if the arc burns, 0 if not, and NaN where the current is missing.

    Current decides. Going by voltage too, a loose voltage probe would pass for a pause.
    """
    current_a, voltage_v = slice_means(samples[:2], edges)
    open_circuit = (voltage_v > _OPEN_CIRCUIT_V) & (current_a < _SENSOR_OFFSET_FACTOR * arc_on_a)
    return np.where(np.isnan(current_a), np.nan, (current_a > arc_on_a) & ~open_circuit)


def arc_on_spans(signal: Signal, *, arc_on_a: float) -> list[tuple[float, float]]:
    """Start and end of each arc, in seconds."""
    ticks = np.arange(round(signal.duration_s * TICKS_PER_S) + 1)
    edges = np.round(ticks * signal.rate_hz / TICKS_PER_S).astype(int)
    edges = np.minimum(edges, len(signal.current_a))
    tracker = ArcTracker()
    if len(edges) > 1:
        tracker.push(burns(np.array([signal.current_a, signal.voltage_v]), edges, arc_on_a))
    tracker.finish()
    return [(a / TICKS_PER_S, min(b / TICKS_PER_S, signal.duration_s)) for a, b in tracker.arcs]


def burning_samples(signal: Signal, spans_s: list[tuple[float, float]]) -> Array:
    """True for the samples within `spans_s` that are not missing."""
    burning = np.zeros(len(signal.current_a), bool)
    for start_s, end_s in spans_s:
        burning[round(start_s * signal.rate_hz) : round(end_s * signal.rate_hz)] = True
    return np.asarray(burning & np.isfinite(signal.current_a + signal.voltage_v))
