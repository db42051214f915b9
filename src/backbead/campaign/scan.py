"""A back-bead scan, turned into states along the seam."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from backbead.core.arrays import Array, equal_runs
from backbead.core.errors import InputError, about
from backbead.core.rig import Rig
from backbead.core.states import BURN_THROUGH, COMPLETE, EXCESS, IGNORE, INCOMPLETE, parse_state
from backbead.files.table import read_table

# Readings this many usual steps apart have rows missing between them.
_MISSING_STEPS = 5
_MISSING_MIN_MM = 1.0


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


def read_scan(path: Path, rig: Rig) -> Scan:
    with about(path):
        rows = read_table(path, key_columns=("height_mm",), encoding=rig.signal.encoding)
        readings = np.array([(r.number("position_mm"), r.number("height_mm")) for r in rows], float)
        readings = readings[~np.isnan(readings[:, 0])]
        if "across_mm" in rows[0].cells:
            raise InputError("it holds cross profiles. Give one bead height for each position.")
        if len(np.unique(readings[:, 0])) < 2:
            raise InputError("a scan needs the columns position_mm and height_mm, and two rows.")
        missing = parse_state(rig.scan.missing, rig.states) if rig.scan.missing else IGNORE
    position_mm, height_mm = readings[np.argsort(readings[:, 0], kind="stable")].T

    steps_mm = np.diff(position_mm)
    usual_mm = float(np.median(steps_mm[steps_mm > 0]))
    jumps = np.flatnonzero(steps_mm > max(_MISSING_STEPS * usual_mm, _MISSING_MIN_MM))
    inside_mm = np.column_stack([position_mm[jumps] + usual_mm, position_mm[jumps + 1] - usual_mm])
    position_mm = np.insert(position_mm, np.repeat(jumps + 1, 2), inside_mm.ravel())
    height_mm = np.insert(height_mm, np.repeat(jumps + 1, 2), np.nan)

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
    middles_mm = (position_mm[1:] + position_mm[:-1]) / 2
    edges_mm = np.r_[position_mm[0] - usual_mm / 2, middles_mm, position_mm[-1] + usual_mm / 2]
    labels = [Label(edges_mm[a], edges_mm[b], str(states[a])) for a, b in equal_runs(states)]
    return Scan(position_mm, height_mm, labels, float(np.diff(edges_mm)[states == IGNORE].sum()))
