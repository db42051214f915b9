"""Welding a steerable joint from end to end, with or without someone who trims the feed."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from backbead.core.arrays import Array
from backbead.core.signal import Signal
from backbead.simulator.pool import POOL_RATE_HZ, SPEED_MM_S, Pool, scan_back_bead
from backbead.simulator.steel_pulse import SimulatedWeld, Trial
from backbead.simulator.steerable import Joint, Logger, SteerableArc

Steer = Callable[[Array], float]
"""Takes the newest samples, and gives the trim for those that follow."""
LEAD_S, TAIL_S = 0.4, 0.3
_START_MM = 2.5
"""The cold start is incomplete in every weld, and no trim comes early enough for it."""
_FEEDS_M_MIN, _GAPS_MM = (8.0, 9.0, 10.0, 11.0, 12.0), (1.0, 1.5, 2.0)


@dataclass(frozen=True, eq=False)
class Welded:
    signal: Signal
    pool: Pool
    scan: tuple[Array, Array]


def defective_mm(pool: Pool) -> float:
    first = round(_START_MM / SPEED_MM_S * POOL_RATE_HZ)
    return round(float((pool.level[first:] != 1).sum() * SPEED_MM_S / POOL_RATE_HZ), 2)


def weld_joint(joint: Joint, seed: list[int], steer: Steer = lambda _: 0.0) -> Welded:
    """The same seed gives the same joint and the same noise, however it is steered."""
    rngs = np.random.default_rng(seed).spawn(3)
    arc, logger = SteerableArc(rngs[0], joint), Logger(rngs[1], joint.rate_hz)
    pieces = [logger.idle(LEAD_S, before_arc=True)]
    while not arc.is_out:
        pieces.append(logger.recorded(arc.step(steer(pieces[-1]))))
    steer(pieces[-1])
    pieces.append(logger.idle(TAIL_S))
    steer(pieces[-1])
    current_a, voltage_v = np.hstack(pieces)
    signal = Signal(current_a, voltage_v, joint.rate_hz, simulated=True)
    return Welded(signal, arc.pool, scan_back_bead(rngs[2], arc.pool))


def steerable_trial(number: int, trial: Trial, *, seed: int) -> SimulatedWeld:
    """Weld `number` of a campaign. Its gap tapers by 1 to 2 mm, of which the mean is logged."""
    feed_m_min, gap_mm = _FEEDS_M_MIN[(2 + number) % 5], _GAPS_MM[(1 + number) % 3]
    change_mm = np.random.default_rng([seed, number, 1]).uniform(1, 2) * (-1) ** number
    joint = Joint(
        trial.duration_s, feed_m_min, gap_mm - change_mm / 2, change_mm, rate_hz=trial.rate_hz
    )
    weld = weld_joint(joint, [seed, number])
    return SimulatedWeld(feed_m_min, gap_mm, weld.signal, *weld.scan)
