"""The presets steel-pulse and steel-published: the arc paper's root passes in 25 mm steel."""

from dataclasses import dataclass

import numpy as np

from backbead.core.arrays import Array
from backbead.core.signal import Signal
from backbead.simulator.pool import HELD_DEPTH, SETTINGS, SPEED_MM_S, scan_back_bead, simulate_pool
from backbead.simulator.waveform import simulate_signal


@dataclass(frozen=True)
class Trial:
    """How every weld of a simulated campaign is made."""

    duration_s: float = 30.0
    rate_hz: float = 10_000.0
    weave_hz: float | None = None
    tacks: bool = False
    restart: bool = False
    hold: str | None = None
    """A state to keep along the whole seam, as a backing does for complete."""
    fps: float = 30.0
    frame_width_px: int = 400
    as_published: bool = False

    @property
    def seam_length_mm(self) -> float:
        return self.duration_s * SPEED_MM_S


@dataclass(frozen=True, eq=False)
class SimulatedWeld:
    wire_feed_m_min: float
    root_gap_mm: float
    signal: Signal
    scan_position_mm: Array
    scan_height_mm: Array


def simulate_weld(number: int, trial: Trial, *, seed: int) -> SimulatedWeld:
    """Weld `number` of a campaign, counted from 0. Any twelve in a row cover all settings."""
    rng = np.random.default_rng([seed, number])
    # A stride of 5 spreads even a few welds over the whole process window.
    wire_feed_m_min, root_gap_mm = SETTINGS[(4 + 5 * number) % len(SETTINGS)]
    restart_s = round(trial.duration_s * rng.uniform(0.4, 0.6), 2) if trial.restart else None
    pool = simulate_pool(
        rng,
        wire_feed_m_min=wire_feed_m_min,
        root_gap_mm=root_gap_mm,
        duration_s=trial.duration_s,
        held_depth=HELD_DEPTH[trial.hold] if trial.hold else None,
        as_published=trial.as_published,
        tacks=trial.tacks,
        restart_s=restart_s,
    )
    signal = simulate_signal(
        rng,
        pool,
        wire_feed_m_min=wire_feed_m_min,
        rate_hz=trial.rate_hz,
        weave_hz=trial.weave_hz,
        restart_s=restart_s,
    )
    return SimulatedWeld(wire_feed_m_min, root_gap_mm, signal, *scan_back_bead(rng, pool))
