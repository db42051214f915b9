"""A back-bead scan, turned into states along the seam."""

from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

import numpy as np

from backbead.campaign.profile_tables import profile_points
from backbead.campaign.profiles import bead_heights
from backbead.core.arrays import Array, equal_runs, true_runs
from backbead.core.errors import InputError, about
from backbead.core.rig import Rig, ScanRig
from backbead.core.states import BURN_THROUGH, COMPLETE, EXCESS, IGNORE, INCOMPLETE, parse_state
from backbead.files.content import file_content
from backbead.files.tables.measures import keys_for, measure
from backbead.files.tables.table import read_table
from backbead.files.units import MILLIMETRES

_HEIGHT = ("height", "bead_height")
SCAN_KEYS = ("height_mm", *keys_for(_HEIGHT, MILLIMETRES))
# Readings this many usual steps apart have rows missing between them.
_MISSING_STEPS = 5
_DROP_OUT_MM = 1.0
"""Shorter stretches without a reading are too short for a hole."""
_OUT_OF_RANGE_MM = 50.0
"""Scanners write such values as -99.9999 where they have no reading."""


@dataclass(frozen=True)
class Label:
    """A true state over a stretch, in seconds or in millimetres."""

    start: float
    end: float
    state: str


@dataclass(frozen=True, eq=False)
class Scan:
    """In the scan's own millimetres."""

    position_mm: Array
    height_mm: Array
    labels: list[Label]
    missing_mm: float
    """Left unlabelled for lack of readings."""


@dataclass(frozen=True)
class _Request:
    path: Path
    content: str
    settings: str
    rig: Rig = field(compare=False)


def read_scan(path: Path, rig: Rig) -> Scan:
    """Labelling and checking each need it, so the last ones are kept, by their content."""
    settings = rig.model_dump_json(include={"scan", "states", "signal"})
    return _read(_Request(path, ascii(file_content(path)), settings, rig))


@lru_cache(64)
def _read(request: _Request) -> Scan:
    path, rig = request.path, request.rig
    with about(path):
        position_mm, height_mm = _readings(path, rig)
        missing = parse_state(rig.scan.missing, rig.states) if rig.scan.missing else IGNORE
    position_mm, height_mm = _with_missing_rows(position_mm, height_mm)

    limits = rig.scan
    excess_mm = np.inf if limits.excess_mm is None else limits.excess_mm
    states = np.select(
        [
            np.isnan(height_mm),
            height_mm < limits.hole_mm,
            height_mm < limits.complete_mm,
            height_mm > excess_mm,
        ],
        [missing, BURN_THROUGH, INCOMPLETE, EXCESS],
        COMPLETE,
    )
    first_mm, last_mm = np.diff(np.unique(position_mm))[[0, -1]]
    middles_mm = (position_mm[1:] + position_mm[:-1]) / 2
    edges_mm = np.r_[position_mm[0] - first_mm / 2, middles_mm, position_mm[-1] + last_mm / 2]
    for start, stop in true_runs(np.isnan(height_mm)):
        is_brief = edges_mm[stop] - edges_mm[start] < _DROP_OUT_MM - 1e-6
        if is_brief and start > 0 and stop < len(states):
            is_even = states[start - 1] == states[stop]
            states[start:stop] = states[stop] if is_even else states[start]
    labels = [Label(edges_mm[a], edges_mm[b], str(states[a])) for a, b in equal_runs(states)]
    return Scan(position_mm, height_mm, labels, float(np.diff(edges_mm)[states == IGNORE].sum()))


def _readings(path: Path, rig: Rig) -> tuple[Array, Array]:
    """One height for each position, in rising order."""
    if path.is_file() and (points := profile_points(path, rig)):
        return _from_profiles(*points, rig.scan)
    table = read_table(path, rig.signal.encoding, keys=SCAN_KEYS)
    position_mm, across_mm, height_mm = (
        measure(table, stems, MILLIMETRES) for stems in (["position"], ["across"], _HEIGHT)
    )
    if (
        position_mm is None
        or height_mm is None
        or not np.nanmin(position_mm) < np.nanmax(position_mm)
    ):
        raise InputError("a scan needs the columns position_mm and height_mm, and two rows.")
    if across_mm is not None:
        return _from_profiles(position_mm, across_mm, height_mm, rig.scan)
    placed = ~np.isnan(position_mm)
    position_mm, height_mm = position_mm[placed], height_mm[placed]
    if (
        len(position_mm) > 4 * len(np.unique(position_mm))
        and sum(bool(one.name) for one in table.columns) > 2
    ):
        raise InputError(
            "it has many heights for each position. If those are cross profiles, name the column "
            "that runs across the seam across_mm."
        )
    if np.mean(np.abs(height_mm) > _OUT_OF_RANGE_MM / 5) > 0.5:
        raise InputError(
            "most of its heights are over 10 mm. Give the bead's height above the plate, with "
            "the right unit in the column's name."
        )
    height_mm[np.abs(height_mm) > _OUT_OF_RANGE_MM] = np.nan
    order = np.argsort(position_mm, kind="stable")
    return position_mm[order], height_mm[order]


def _from_profiles(
    position_mm: Array, across_mm: Array, z_mm: Array, rig: ScanRig
) -> tuple[Array, Array]:
    placed = ~np.isnan(position_mm)
    if len(np.unique(position_mm[placed])) < 2:
        raise InputError("a scan needs profiles at two positions or more.")
    level_mm = np.nanmedian(z_mm) if not np.isnan(z_mm).all() else 0.0
    if abs(level_mm) > _OUT_OF_RANGE_MM / 5 and not rig.readings:
        raise InputError(
            f"its plate lies at {level_mm:.0f} mm, so these may be distances from the scanner, in "
            "which a bead looks like a groove. Say which they are in rig.toml:\n  [scan]\n"
            '  readings = "distance"  # or "height", if a bead has the larger values'
        )
    is_no_return = (z_mm == 0) & (abs(level_mm) > _OUT_OF_RANGE_MM / 10)
    z_mm[is_no_return | (np.abs(z_mm - level_mm) > _OUT_OF_RANGE_MM)] = np.nan
    height_mm = -z_mm if rig.readings == "distance" else z_mm
    return bead_heights(
        position_mm[placed], across_mm[placed], height_mm[placed], hole_mm=rig.hole_mm
    )


def _with_missing_rows(position_mm: Array, height_mm: Array) -> tuple[Array, Array]:
    """With readings of NaN where rows are missing. The spacing may change along the seam."""
    steps_mm = np.diff(position_mm)
    moves = np.flatnonzero(steps_mm > 0)
    jumps, inside_mm = [], []
    for n in np.flatnonzero(steps_mm[moves] > _DROP_OUT_MM):
        sides = moves[max(n - 5, 0) : n], moves[n + 1 : n + 6]
        usual_mm = max((np.median(steps_mm[side]) for side in sides if len(side)), default=np.inf)
        if steps_mm[row := moves[n]] > _MISSING_STEPS * usual_mm:
            jumps += [row + 1] * 2
            inside_mm += [position_mm[row] + usual_mm, position_mm[row + 1] - usual_mm]
    places = np.array(jumps, int)
    return np.insert(position_mm, places, inside_mm), np.insert(height_mm, places, np.nan)
