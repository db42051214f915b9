"""Writing each preset as a campaign."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from backbead.core.arrays import equal_runs
from backbead.core.progress import Progress, track
from backbead.core.states import PENETRATION_STATES
from backbead.files.labelme import write_outline
from backbead.files.video import video_writer
from backbead.simulator import aluminium_cmt as cmt
from backbead.simulator.camera import FIELD_MM, TILT_DEG, Camera
from backbead.simulator.pool import HELD_DEPTH, POOL_RATE_HZ, SPEED_MM_S
from backbead.simulator.steel_pulse import SimulatedWeld, Trial, simulate_weld
from backbead.simulator.steering import steerable_trial
from backbead.simulator.writing import LogRow, write_columns, write_log, write_signal

_CELL_RIG = """\
# For a monitor, and for `backbead simulate --cell` to play against it. Never for a real cell.
[signal]
source = "tcp://:5000"
rate_hz = {rate_hz:g}

[outputs]
modbus = 5020

[jobs.1]
travel_speed_cm_min = 30
seam_length_mm = {seam_mm:g}
trust_simulated = true
"""


def write_steel(
    folder: Path,
    welds: int,
    trial: Trial,
    *,
    seed: int,
    progress: Progress,
    make: Callable[..., SimulatedWeld] = simulate_weld,
) -> None:
    process = {"travel_speed_cm_min": round(SPEED_MM_S * 6), "seam_length_mm": trial.seam_length_mm}
    rows: list[LogRow] = []
    for number in track(range(welds), "Simulating welds", progress):
        weld, name = make(number, trial, seed=seed), f"sim-{number + 1:02d}"
        files = {"signal": f"{name}.csv", "scan": f"scans/{name}.csv"}
        write_signal(folder / files["signal"], weld.signal)
        scan = {
            "position_mm": weld.scan_position_mm.round(2),
            "height_mm": weld.scan_height_mm.round(2),
        }
        write_columns(folder / files["scan"], **scan)
        settings = {"wire_feed_m_min": weld.wire_feed_m_min, "root_gap_mm": weld.root_gap_mm}
        rows.append({"weld": name, **files, **settings, **process})
    keys = process | ({"weave_hz": trial.weave_hz} if trial.weave_hz else {})
    write_log(folder, rows, "[process]\n" + "".join(f"{k} = {v:g}\n" for k, v in keys.items()))


def write_steerable(
    folder: Path, welds: int, trial: Trial, *, seed: int, progress: Progress
) -> None:
    write_steel(folder, welds, trial, seed=seed, progress=progress, make=steerable_trial)
    cell = _CELL_RIG.format(rate_hz=trial.rate_hz, seam_mm=trial.seam_length_mm)
    (folder / "cell.toml").write_text(cell, encoding="utf-8")


def write_aluminium(
    folder: Path, welds: int, trial: Trial, *, seed: int, progress: Progress
) -> None:
    """The ramp through all states is a campaign of its own, so that it is never trained on."""
    rig = (
        f"[camera]\nmm_per_px = {FIELD_MM / trial.frame_width_px:.6g}\n"
        f'tilt_deg = {TILT_DEG:g}\ntravel = "right"\n'
    )
    rows = []
    for number in track(range(welds + 1), "Simulating welds", progress):
        rng = np.random.default_rng([seed, number] if number < welds else [seed, 0, 1])
        if number < welds:
            # A stride of 3 spreads even a few welds over the whole process window.
            feed, speed = cmt.SETTINGS[3 * (number + 1) % len(cmt.SETTINGS)]
            feeds = np.full(round(trial.duration_s * POOL_RATE_HZ), feed)
            pool = cmt.simulate_pool(
                rng, feeds, held_depth=HELD_DEPTH[trial.hold] if trial.hold else None
            )
            row = _write_filmed(folder, f"sim-{number + 1:02d}", rng, pool, speed, trial)
            rows.append(row | {"wire_feed_m_min": feed})
        else:
            # On a cold plate, so that the first state outlasts the unjudged first second.
            low, high = cmt.RAMP_FEEDS_M_MIN
            feeds = np.linspace(low, high, round(cmt.RAMP_S * POOL_RATE_HZ))
            pool = replace(
                cmt.simulate_pool(rng, feeds - 0.25, held_depth=None, scatter=0), feed_m_min=feeds
            )
            row = _write_filmed(folder / "ramp", "ramp", rng, pool, cmt.RAMP_SPEED_M_MIN, trial)
            write_log(folder / "ramp", [row], rig)
    write_log(folder, rows, rig)


def _write_filmed(
    folder: Path,
    name: str,
    rng: np.random.Generator,
    pool: cmt.AluminiumPool,
    speed_m_min: float,
    trial: Trial,
) -> LogRow:
    signal = cmt.simulate_signal(rng, pool, rate_hz=trial.rate_hz)
    files = {"signal": f"{name}.csv", "camera": f"{name}.mp4", "labels": f"labels/{name}.csv"}
    write_signal(folder / files["signal"], signal)
    ignition_s = float(signal.time_s[np.argmax(signal.current_a > 30)])
    runs = equal_runs(pool.level)
    start_s, end_s = (ignition_s + runs.T / POOL_RATE_HZ).round(3)
    states = np.array(PENETRATION_STATES)[pool.level[runs[:, 0]]]
    write_columns(folder / files["labels"], start_s=start_s, end_s=end_s, state=states)

    speed_mm_s, arc_s = speed_m_min * 1000 / 60, len(pool.level) / POOL_RATE_HZ
    camera = Camera(rng, pool, width_px=trial.frame_width_px, speed_mm_s=speed_mm_s)
    offset_s = round(rng.uniform(0, 0.1), 3)
    times_s = np.arange(0, signal.duration_s - offset_s, 1 / trial.fps)
    since_s = times_s + offset_s - ignition_s
    with video_writer(folder / files["camera"], simulated=True) as write:
        for number, time_s in enumerate(times_s):
            write(image := camera.frame(since_s[number]), time_s)
            if number == len(times_s) // 2:
                outline_px = camera.outline_px(since_s[number])
                write_outline(folder / f"outlines/{name}.json", image, outline_px, simulated=True)
    lit = np.flatnonzero((since_s >= 0) & (since_s < arc_s))
    width_mm, length_mm = np.array([camera.size_mm(time_s) for time_s in since_s[lit]]).round(3).T
    write_columns(
        folder / "sizes" / f"{name}.csv", frame=lit, width_mm=width_mm, length_mm=length_mm
    )
    seam = {"travel_speed_m_min": speed_m_min, "seam_length_mm": round(speed_mm_s * arc_s, 1)}
    return {"weld": name, **files, "camera_offset_s": offset_s, **seam}
