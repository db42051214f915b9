"""A laser profiler's own export: a row for each profile, and a column for each point across."""

from itertools import dropwhile, takewhile
from pathlib import Path

import numpy as np
import pandas as pd

from backbead.core.arrays import Array
from backbead.core.errors import InputError
from backbead.core.rig import Rig
from backbead.core.text import squeezed
from backbead.files.tables.cells import is_value
from backbead.files.tables.rows import find_separator
from backbead.files.tables.table import table_text
from backbead.files.units import MILLIMETRES, split_unit

_FEWEST_POINTS = 16
_PEEKED_BYTES = 2**16
_POSITIONS = ("y", "position", "positionmm", "ymm", "yx", "")
_NO_READING_MM = 999.0


def holds_profiles(path: Path, rig: Rig) -> bool:
    """A bare matrix could as well be a logger's, unless the rig gives its pitches."""
    rows = _wide_rows(path, rig, _PEEKED_BYTES)
    return bool(rows and (_first_point(rows[0]) or (rig.scan.along_mm and _are_numbers(rows[0]))))


def profile_points(path: Path, rig: Rig) -> tuple[Array, Array, Array] | None:
    """Each point's position, place across and height. None for a table of another layout."""
    head = _wide_rows(path, rig, _PEEKED_BYTES)
    if not head or not (_first_point(head[0]) or _are_numbers(head[0])):
        return None
    header, *rows = _wide_rows(path, rig, -1)
    if first := _first_point(header):
        names = [squeezed(split_unit(name)[0]) for name in header[:first]]
        if not (places := [names.index(name) for name in _POSITIONS if name in names]):
            raise InputError(
                "none of its columns gives a profile's position. Name that position_mm."
            )
        if "axis" in names:  # other rows hold the brightness
            rows = [row for row in rows if row[names.index("axis")].casefold() == "z"]
        unit = split_unit(header[places[0]])[1]
        position_mm = _numbers([[row[places[0]] for row in rows]])[0] * (
            MILLIMETRES.factor(unit or "mm") or np.nan
        )
        across_mm = _numbers([[cell for cell in header[first:] if cell]])[0]
    elif rig.scan.along_mm and rig.scan.across_mm:
        rows = [header, *rows]
        position_mm = rig.scan.along_mm * np.arange(len(rows))
        across_mm = rig.scan.across_mm * np.arange(max(map(len, rows)))
    else:
        raise InputError(
            "it is a matrix of heights, and does not say how far apart they lie. If each row is a "
            "cross profile in millimetres, give the pitches in rig.toml:\n  [scan]\n"
            "  along_mm = FROM_ROW_TO_ROW\n  across_mm = FROM_COLUMN_TO_COLUMN"
        )
    count = len(across_mm)
    height_mm = _numbers([[*row[first:], *[""] * count][:count] for row in rows]).ravel()
    height_mm[np.abs(height_mm) >= _NO_READING_MM] = np.nan
    return np.repeat(position_mm, count), np.tile(across_mm, len(rows)), height_mm


def _wide_rows(path: Path, rig: Rig, most_bytes: int) -> list[list[str]]:
    """The first block of them. A further section holds something else."""
    lines = [
        line
        for line in table_text(path, rig.signal.encoding, most_bytes).splitlines()
        if line.strip()
    ]
    mark = find_separator(lines[:200])
    rows = (
        [
            cell.strip('" ').replace(",", ".")
            for cell in (line.split() if mark == " " else line.split(mark))
        ]
        for line in lines
    )
    block = dropwhile(lambda row: sum(map(bool, row)) < _FEWEST_POINTS, rows)
    return list(
        takewhile(
            lambda row: (
                len(row) >= _FEWEST_POINTS and (is_value(row[0]) or any(row[1:]) or not row[0])
            ),
            block,
        )
    )


def _first_point(header: list[str]) -> int:
    """Where a header's names end, and its evenly spaced places begin. 0 for any other row."""
    first = next((n for n, cell in enumerate(header) if is_value(cell)), 0)
    steps_mm = np.diff(_numbers([[cell for cell in header[first:] if cell]])[0])
    is_even = (
        len(steps_mm) >= _FEWEST_POINTS
        and steps_mm[0]
        and np.allclose(steps_mm, np.median(steps_mm), 0.2, 0)
    )
    return first if is_even else 0


def _are_numbers(row: list[str]) -> bool:
    return all(is_value(cell) for cell in row if cell)


def _numbers(rows: list[list[str]]) -> Array:
    flat = pd.to_numeric(pd.Series([cell for row in rows for cell in row]), errors="coerce")
    return np.array(flat, float).reshape(len(rows), -1) if rows else np.zeros((0, 0))
