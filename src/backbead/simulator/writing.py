"""The files that every simulated campaign has."""

import csv
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from backbead.core.arrays import Array
from backbead.core.rig_file import RIG_NAME
from backbead.core.signal import Signal
from backbead.files.recording import SIMULATED_COLUMN

LogRow = dict[str, object]


def write_columns(path: Path, **columns: Array) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    options = pyarrow.csv.WriteOptions(include_header=False, quoting_style="none")
    with path.open("wb") as file:
        file.write(f"{','.join(columns)}\n".encode())
        pyarrow.csv.write_csv(pa.table(columns), file, options)


def write_signal(path: Path, signal: Signal) -> None:
    write_columns(
        path,
        time_s=signal.time_s.round(7),
        current_a=signal.current_a.round(1),
        voltage_v=signal.voltage_v.round(2),
        # In the file itself, so that the mark stays with a copy taken out of its campaign.
        **{SIMULATED_COLUMN: np.ones(len(signal.current_a), int)},
    )


def write_log(folder: Path, rows: list[LogRow], rig: str) -> None:
    (folder / RIG_NAME).write_text(f"# Simulated by backbead.\n{rig}", encoding="utf-8")
    with (folder / "welds.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, [*rows[0], SIMULATED_COLUMN], restval="yes")
        writer.writeheader()
        writer.writerows(rows)
