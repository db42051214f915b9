"""Write a simulated campaign."""

import csv
from pathlib import Path
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.csv

from backbead.campaign.log import Campaign, read_campaign
from backbead.core.arrays import Array
from backbead.core.errors import InputError, UsageError, about
from backbead.core.progress import Progress, silent, track
from backbead.core.rig import RIG_NAME
from backbead.core.signal import MIN_RATE_HZ
from backbead.files.signal import SIMULATED_COLUMN
from backbead.simulator.pool import SPEED_MM_S
from backbead.simulator.steel_pulse import HELD_DEPTH, Trial, simulate_weld

_SPEED_CM_MIN = SPEED_MM_S * 6


def simulate(
    folder: str | Path,
    *,
    preset: Literal["steel-pulse"] = "steel-pulse",
    welds: int = 36,
    duration_s: float = 30.0,
    rate_hz: float = 10_000.0,
    weave_hz: float | None = None,
    tacks: bool = False,
    restart: bool = False,
    hold: str | None = None,
    seed: int = 0,
    progress: Progress = silent,
) -> Campaign:
    """Write welds with their scans into a new or empty folder.

    `duration_s` is each weld's arc time. `hold` keeps one state along every seam.
    """
    for wrong, message in (
        (preset != "steel-pulse", f"there is no preset '{preset}'; there is steel-pulse."),
        (hold not in (None, *HELD_DEPTH), f"hold must be one of {', '.join(HELD_DEPTH)}."),
        (welds < 1 or seed < 0, "welds must be at least 1, and the seed at least 0."),
        (not 0.5 <= duration_s <= 3600, "the duration must be from 0.5 s to an hour."),
        (not MIN_RATE_HZ <= rate_hz <= 1e5, "the rate must be from 1,000 to 100,000 Hz."),
        (weave_hz is not None and not 0.2 <= weave_hz <= 20, "weaving is from 0.2 to 20 Hz."),
    ):
        if wrong:
            raise UsageError(message)
    folder = Path(folder)
    trial = Trial(duration_s, rate_hz, weave_hz, tacks, restart, hold)
    with about(folder):
        if folder.exists() and any(folder.iterdir()):
            raise InputError("it is not empty, and nothing is overwritten. Name a new folder.")
        (folder / "scans").mkdir(parents=True)
        numbers = track(range(welds), "Simulating welds", progress)
        rows = [_write_weld(folder, number, trial, seed) for number in numbers]
        weave = f"weave_hz = {weave_hz}\n" if weave_hz else ""
        (folder / RIG_NAME).write_text(
            f"# Simulated by backbead: preset {preset}, seed {seed}.\n[process]\n"
            f"travel_speed_cm_min = {_SPEED_CM_MIN:g}\n"
            f"seam_length_mm = {trial.seam_length_mm:g}\n{weave}",
            encoding="utf-8",
        )
        with (folder / "welds.csv").open("w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, list(rows[0]))
            writer.writeheader()
            writer.writerows(rows)
    return read_campaign(folder)


def _write_weld(folder: Path, number: int, trial: Trial, seed: int) -> dict[str, object]:
    weld, name = simulate_weld(number, trial, seed=seed), f"sim-{number + 1:02d}"
    signal = weld.signal
    _write_columns(
        folder / f"{name}.csv",
        time_s=signal.time_s.round(7),
        current_a=signal.current_a.round(1),
        voltage_v=signal.voltage_v.round(2),
        # In the file itself, so that the mark stays with a copy taken out of its campaign.
        **{SIMULATED_COLUMN: np.ones(len(signal.current_a), int)},
    )
    _write_columns(
        folder / "scans" / f"{name}.csv",
        position_mm=weld.scan_position_mm.round(2),
        height_mm=weld.scan_height_mm.round(2),
    )
    return {
        "weld": name,
        "signal": f"{name}.csv",
        "scan": f"scans/{name}.csv",
        "wire_feed_m_min": weld.wire_feed_m_min,
        "root_gap_mm": weld.root_gap_mm,
        "travel_speed_cm_min": f"{_SPEED_CM_MIN:g}",
        "seam_length_mm": f"{trial.seam_length_mm:g}",
        SIMULATED_COLUMN: "yes",
    }


def _write_columns(path: Path, **columns: Array) -> None:
    with path.open("wb") as file:
        file.write(f"{','.join(columns)}\n".encode())
        pyarrow.csv.write_csv(
            pa.table(columns), file, pyarrow.csv.WriteOptions(include_header=False)
        )
