"""Following the arc through ticks of 10 ms, whichever channel shows it."""

import numpy as np

from backbead.core.arrays import Array, true_runs

TICKS_PER_S = 100
BLIP_TICKS = 3
"""Anything shorter is noise, or the wire touching."""
STUMBLE_TICKS = 20
"""A shorter outage doesn't split a weld."""


def tick_edges(samples: int, rate_hz: float) -> Array:
    """That many samples, cut evenly into ticks."""
    return np.linspace(0, samples, max(round(samples * TICKS_PER_S / rate_hz), 1) + 1).astype(int)


def slice_means(values: Array, edges: Array) -> Array:
    """The mean from each edge to the next: NaN with a missing sample, the next sample with none."""
    starts = np.minimum(edges[:-1], values.shape[-1] - 1)
    counts = np.maximum(edges[1:] - edges[:-1], 1)
    return np.asarray(np.add.reduceat(values[..., : starts[-1] + counts[-1]], starts, -1) / counts)


class ArcTracker:
    """Joins ticks into arcs."""

    def __init__(self) -> None:
        self._burning = False
        self._open = False
        self.ticks = 0
        self.arcs: list[list[int]] = []
        """First tick and the tick after the last, for each arc."""

    def push(self, burning: Array) -> None:
        """Take 1 for each tick in which it burns, and 0 else. At NaN, it stays as it was."""
        flags = np.concatenate([[self._burning], burning == 1])
        known = np.concatenate([[True], ~np.isnan(burning)])
        flags = flags[np.maximum.accumulate(known * np.arange(len(known)))]
        for start, stop in (true_runs(flags[1:]) + self.ticks).tolist():
            self._close_if_over(start)
            if self._open:
                self.arcs[-1][1] = stop
            else:
                self.arcs.append([start, stop])
                self._open = True
        self._burning = bool(flags[-1])
        self.ticks += len(burning)
        self._close_if_over(self.ticks)

    def finish(self) -> None:
        self._close_if_over(self.ticks + STUMBLE_TICKS)

    @property
    def certain_ticks(self) -> int:
        """Later input cannot change the arcs before this tick."""
        if not self._open:
            return self.ticks
        start, stop = self.arcs[-1]
        return stop if stop - start >= BLIP_TICKS else start

    def _close_if_over(self, tick: int) -> None:
        if self._open and tick - self.arcs[-1][1] >= STUMBLE_TICKS:
            self._open = False
            start, stop = self.arcs[-1]
            if stop - start < BLIP_TICKS:
                self.arcs.pop()
