"""Where one pass of a seam ends, in a recording that holds several."""

import numpy as np

from backbead.core.arrays import Array
from backbead.core.rig import Rig
from backbead.sensors.activity import STUMBLE_TICKS, TICKS_PER_S, ArcTracker
from backbead.sensors.arc.activity import burns
from backbead.sensors.seam import SeamPosition

NO_LENGTH = "its passes cannot be told from restarts without the seam's length and a travel speed"
_SHORTEST_TICKS = 100
"""Of a pass whose length is not known."""


class PassEnd:
    """A pass is over once it has covered the seam, and its arc is out. Until then, a further
    arc is a restart."""

    def __init__(self, rate_hz: float, rig: Rig) -> None:
        self._rate_hz, self._rig = rate_hz, rig
        self._tracker, self._seam = ArcTracker(), SeamPosition(rig.process.speed_mm_s)
        self._rest: Array | None = None
        self._samples = self._checked_arcs = 0
        self.is_sure = bool(rig.process.length_mm)

    def push(self, samples: Array) -> int | None:
        """If the pass ends among these samples, how many of them still belong to it."""
        before, self._samples = self._samples, self._samples + samples.shape[1]
        joined = samples if self._rest is None else np.hstack([self._rest, samples])
        ticks = np.arange(self._tracker.ticks, self._samples * TICKS_PER_S // self._rate_hz + 1)
        edges = self._sample_at(ticks) - (self._samples - joined.shape[1])
        self._rest = joined[:, edges[-1] :].copy()
        if len(edges) < 2:
            return None
        self._tracker.push(burns(joined, edges, self._rig.signal.arc_on_a))
        if len(joined) > 2:
            self._seam.push(joined[2, edges[:-1]])
        arcs = self._tracker.arcs
        for number in range(self._checked_arcs, len(arcs)):
            if (end := arcs[number][1] + STUMBLE_TICKS) > self._tracker.ticks:
                break
            self._checked_arcs = number + 1
            if self._is_covered(arcs[: number + 1]):
                return max(int(self._sample_at(np.array(end))) - before, 0)
        return None

    def _sample_at(self, ticks: Array) -> Array:
        return np.asarray(ticks * self._rate_hz // TICKS_PER_S, int)

    def _is_covered(self, arcs: list[list[int]]) -> bool:
        (reached_mm,) = self._seam.position_mm(np.array([arcs[-1][1]]), arcs)
        if reached_mm is None or not (seam_mm := self._rig.process.length_mm):
            self.is_sure = False
            return sum(stop - start for start, stop in arcs) >= _SHORTEST_TICKS
        return reached_mm >= seam_mm - self._rig.end_tolerance_mm
