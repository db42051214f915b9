"""The hidden side of a simulated steel weld: its depth along the seam, and the back bead."""

from dataclasses import dataclass

import numpy as np

from backbead.core.arrays import Array
from backbead.core.states import BURN_THROUGH, COMPLETE, INCOMPLETE
from backbead.simulator.noise import lagged, wander

POOL_RATE_HZ = 100
SPEED_MM_S = 5.0
POOL_LAG_S = 0.17
"""The paper's pool reaches 90% of a new depth in 0.4 s."""
_HYSTERESIS = 0.03
_TACK_MM = 9.0

# Depth is 0 where the root just melts through and 1 where the pool drops out. These means
# follow the paper's Figure 4, but lie nearer the limits, so that most settings mix states.
_MEAN_DEPTH = {
    1.0: {7: -0.75, 8: -0.45, 9: -0.2, 10: 0.0, 11: 0.55, 12: 1.05},
    2.0: {7: -0.25, 8: 0.0, 9: 0.15, 10: 0.5, 11: 0.85, 12: 1.2},
}
_PUBLISHED_DEPTH = {
    1.0: {7: -0.75, 8: -0.6, 9: -0.5, 10: -0.4, 11: 0.5, 12: 1.5},
    2.0: {7: -0.4, 8: -0.03, 9: 0.04, 10: 0.45, 11: 0.6, 12: 1.6},
}
_PUBLISHED_SCATTER = 0.3
"""Figure 4 itself: the depth strays so little that only two settings mix states."""
HELD_DEPTH = {INCOMPLETE: -0.5, COMPLETE: 0.5, BURN_THROUGH: 1.5}
SETTINGS = [(feed, gap_mm) for gap_mm, depths in _MEAN_DEPTH.items() for feed in depths]
"""Wire feed in m/min and root gap in mm."""


@dataclass(frozen=True, eq=False)
class Pool:
    """One value every 10 ms of arc time."""

    depth: Array
    level: Array
    """0 incomplete, 1 complete, 2 burn-through."""
    open_share: Array
    """How far the pool has sagged into a molten root, 0 to 1. It lags the level."""
    hole_share: Array
    tack_mm: Array
    """The height of tack welds under the arc."""


def simulate_pool(
    rng: np.random.Generator,
    *,
    wire_feed_m_min: int,
    root_gap_mm: float,
    duration_s: float,
    held_depth: float | None,
    tacks: bool,
    restart_s: float | None,
    as_published: bool = False,
) -> Pool:
    samples = round(duration_s * POOL_RATE_HZ)
    time_s = np.arange(samples) / POOL_RATE_HZ
    depth = (
        _MEAN_DEPTH[root_gap_mm][wire_feed_m_min]
        + rng.normal(0, 0.12)  # fit-up
        + 0.27 * wander(rng, samples, scale_samples=2.2 * POOL_RATE_HZ)  # gap and root face
        + 0.15 * (time_s / duration_s - 0.5)  # the plate heats up
    )
    if as_published:
        strays = depth - _MEAN_DEPTH[root_gap_mm][wire_feed_m_min]
        depth = _PUBLISHED_DEPTH[root_gap_mm][wire_feed_m_min] + _PUBLISHED_SCATTER * strays
    for ignition_s in (0.0, restart_s):
        if ignition_s is not None:  # a cold start
            depth -= 0.5 * np.exp(-np.abs(time_s - ignition_s) / 0.4) * (time_s >= ignition_s)
    tack = np.zeros(samples)
    for share in (0.3, 0.7) if tacks else ():
        centre_s = duration_s * (share + rng.uniform(-0.05, 0.05))
        tack += np.exp(-(((time_s - centre_s) * SPEED_MM_S / (_TACK_MM / 2)) ** 4))
    depth -= 0.6 * tack
    if held_depth is not None:
        depth = np.full(samples, held_depth)

    level = levels(depth)
    open_share, hole_share = (
        lagged((level >= n).astype(float), tau_samples=POOL_LAG_S * POOL_RATE_HZ) for n in (1, 2)
    )
    return Pool(depth, level, open_share, hole_share, tack_mm=1.0 * tack)


def levels(depth: Array) -> Array:
    return np.asarray(_passes(depth, 0.0).astype(int) + _passes(depth, 1.0))


def _passes(depth: Array, limit: float) -> Array:
    """Surface tension holds a pool a little past the limit, in either direction."""
    clear = np.abs(depth - limit) > _HYSTERESIS
    return np.asarray(depth[np.maximum.accumulate(clear * np.arange(len(depth)))] > limit)


def scan_back_bead(rng: np.random.Generator, pool: Pool) -> tuple[Array, Array]:
    """Position and height in mm, as the paper's laser takes them: every 0.07 mm, to 0.02 mm."""
    position_mm = np.arange(0, len(pool.depth) / POOL_RATE_HZ * SPEED_MM_S, 0.07)
    at = (position_mm / SPEED_MM_S * POOL_RATE_HZ).astype(int)
    depth = pool.depth[at]
    heights_mm = [np.clip(depth + 0.05, -1.2, 0.08), 0.4 + 1.6 * depth, -3 - 4 * (depth - 1)]
    height_mm = np.choose(pool.level[at], heights_mm) + rng.normal(0, 0.02, len(at))
    return position_mm, np.round(height_mm / 0.02) * 0.02
