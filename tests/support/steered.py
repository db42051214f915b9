"""A model in a closed loop with the steerable process, through `now()` alone."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

import backbead
from backbead.core.arrays import equal_runs
from backbead.core.states import PENETRATION_STATES
from backbead.simulator.steerable import Joint, gap_change_mm
from backbead.simulator.steering import LEAD_S, defective_mm, weld_joint


def joint_of(kind, number, **cell):
    return Joint(gap_change_mm=gap_change_mm(np.random.default_rng([5, number]), kind), **cell)


@dataclass
class Loop:
    weld: object
    nows: list
    """One for each 50 ms of arc."""
    result: object

    @property
    def defective_mm(self):
        return defective_mm(self.weld.pool)

    @property
    def levels(self):
        return self.weld.pool.level[4::5]

    @property
    def complete_mm(self):
        return (self.levels == 1).sum() / 4

    @property
    def trims(self):
        return np.array([now.trim or 0.0 for now in self.nows])

    @property
    def reversals(self):
        """How often the advice turns round by over 3% of the feed."""
        count, way, extreme = 0, 0, 0.0
        for trim in (now.trim for now in self.nows if now.trim is not None):
            if (trim - extreme) * way > 0:
                extreme = trim
            elif abs(trim - extreme) > 0.03:
                count, way, extreme = count + bool(way), np.sign(trim - extreme), trim
        return count

    @property
    def height_misses(self):
        """Over complete stretches, against the bead under the arc at that moment."""
        true_mm = np.interp((np.arange(len(self.nows)) + 1) / 4, *self.weld.scan)
        given = [(n.height_mm, n.height_low_mm, n.height_high_mm) for n in self.nows]
        middle, low, high = np.array(given, float).T
        found = np.array([np.abs(middle - true_mm), (low <= true_mm) & (true_mm <= high)])
        return found[:, (self.levels == 1) & np.isfinite(middle)]

    def _warnings(self):
        warned = np.array([now.warning or "" for now in self.nows], object)
        return [(a, b, warned[a]) for a, b in equal_runs(warned) if warned[a]]

    @property
    def leads_s(self):
        """For each defect that follows 2 s of good weld."""
        runs, leads_s = equal_runs(self.levels), []
        for (first, onset), _ in pairwise(runs):
            if self.levels[first] == 1 and onset - first >= 40:
                state = PENETRATION_STATES[self.levels[onset]]
                own = [a for a, b, s in self._warnings() if s == state and a <= onset <= b + 10]
                leads_s.append((onset - min(own, default=onset)) / 20)
        return leads_s

    @property
    def false_warnings(self):
        return sum(
            self.levels[a] == 1 and PENETRATION_STATES.index(s) not in self.levels[a : b + 40]
            for a, b, s in self._warnings()
        )


def steered(model, joint, seed, *, apply=True, rig=None, spoil=None):
    """`spoil` takes the arc's time and a chunk, and gives what the logger delivers."""
    if model is None:
        return Loop(weld_joint(joint, seed), [], None)
    rig = backbead.Rig(**{"process": {"travel_speed_mm_s": 5}} | (rig or {}))
    stream, nows = model.stream(rate_hz=joint.rate_hz, rig=rig), []

    def steer(chunk):
        stream.push_signal(*(spoil(stream.now().time_s - LEAD_S, chunk.copy()) if spoil else chunk))
        nows.append(stream.now())
        return apply * (nows[-1].trim or 0.0)

    weld = weld_joint(joint, seed, steer)
    return Loop(weld, nows[1:-1], stream.finish())
