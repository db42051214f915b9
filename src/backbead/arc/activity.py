"""When the arc burns."""

import numpy as np

from backbead.core.arrays import Array, true_runs
from backbead.core.signal import Signal

TICKS_PER_S = 100
_STUMBLE_TICKS = 20
"""A shorter outage doesn't split a weld."""
_BLIP_TICKS = 3
"""Anything shorter is noise, or the wire touching."""
_OPEN_CIRCUIT_V = 55.0
_SENSOR_OFFSET_FACTOR = 3


def slice_means(values: Array, edges: Array) -> Array:
    """The mean from each edge to the next: NaN with a missing sample, the next sample with none."""
    starts = np.minimum(edges[:-1], values.shape[-1] - 1)
    counts = np.maximum(edges[1:] - edges[:-1], 1)
    return np.asarray(np.add.reduceat(values[..., : starts[-1] + counts[-1]], starts, -1) / counts)


def burns(current_a: Array, voltage_v: Array, arc_on_a: float) -> Array:
    """For each tick's means, whether the arc burns."""
    open_circuit = (voltage_v > _OPEN_CIRCUIT_V) & (current_a < _SENSOR_OFFSET_FACTOR * arc_on_a)
    return np.asarray((current_a > arc_on_a) & ~open_circuit)


class ArcTracker:
    """Follows the arc through ticks of 10 ms.

    Current decides. Going by voltage too, a loose voltage probe would pass for a pause.
    """

    def __init__(self, arc_on_a: float) -> None:
        self._arc_on_a = arc_on_a
        self._burning = False
        self._open = False
        self.ticks = 0
        self.arcs: list[list[int]] = []
        """First tick and the tick after the last, for each arc."""

    def push(self, current_a: Array, voltage_v: Array) -> None:
        """Take each tick's means. Where the current is missing, the arc stays as it was."""
        flags = np.concatenate([[self._burning], burns(current_a, voltage_v, self._arc_on_a)])
        known = np.concatenate([[True], ~np.isnan(current_a)])
        flags = flags[np.maximum.accumulate(known * np.arange(len(known)))]
        for start, stop in (true_runs(flags[1:]) + self.ticks).tolist():
            self._close_if_over(start)
            if self._open:
                self.arcs[-1][1] = stop
            else:
                self.arcs.append([start, stop])
                self._open = True
        self._burning = bool(flags[-1])
        self.ticks += len(current_a)
        self._close_if_over(self.ticks)

    def finish(self) -> None:
        self._close_if_over(self.ticks + _STUMBLE_TICKS)

    @property
    def certain_ticks(self) -> int:
        """Later input cannot change the arcs before this tick."""
        if not self._open:
            return self.ticks
        start, stop = self.arcs[-1]
        return stop if stop - start >= _BLIP_TICKS else start

    def _close_if_over(self, tick: int) -> None:
        if self._open and tick - self.arcs[-1][1] >= _STUMBLE_TICKS:
            self._open = False
            start, stop = self.arcs[-1]
            if stop - start < _BLIP_TICKS:
                self.arcs.pop()


def arc_on_spans(signal: Signal, *, arc_on_a: float) -> list[tuple[float, float]]:
    """Start and end of each arc, in seconds."""
    ticks = np.arange(round(signal.duration_s * TICKS_PER_S) + 1)
    edges = np.round(ticks * signal.rate_hz / TICKS_PER_S).astype(int)
    edges = np.minimum(edges, len(signal.current_a))
    tracker = ArcTracker(arc_on_a)
    if len(edges) > 1:
        tracker.push(slice_means(signal.current_a, edges), slice_means(signal.voltage_v, edges))
    tracker.finish()
    return [(a / TICKS_PER_S, min(b / TICKS_PER_S, signal.duration_s)) for a, b in tracker.arcs]


def burning_samples(signal: Signal, spans_s: list[tuple[float, float]]) -> Array:
    """True for the samples within `spans_s` that are not missing."""
    burning = np.zeros(len(signal.current_a), bool)
    for start_s, end_s in spans_s:
        burning[round(start_s * signal.rate_hz) : round(end_s * signal.rate_hz)] = True
    return np.asarray(burning & np.isfinite(signal.current_a + signal.voltage_v))
