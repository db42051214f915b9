"""A weld's true state at each step, from its state, its scan and its label table."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

from backbead.campaign.log import Weld
from backbead.campaign.scan import Label, read_scan
from backbead.core.arrays import Array, equal_runs
from backbead.core.errors import InputError, about
from backbead.core.rig import Rig
from backbead.core.sensor import Step
from backbead.core.states import COMPLETE, IGNORE, parse_state
from backbead.files.tables.layout import name_keys
from backbead.files.tables.measures import measure
from backbead.files.tables.table import Table, read_table
from backbead.files.units import MILLIMETRES, SECONDS, Units


def read_labels(path: Path, rig: Rig) -> tuple[list[Label], str]:
    """A table of true spans, and its unit: 's' or 'mm'."""
    with about(path):
        table = read_table(path, rig.signal.encoding, keys=("state",), as_text=True)
        # A sheet may have both pairs of columns, and fill one.
        found = ((kind.base, _edges(table, kind)) for kind in (SECONDS, MILLIMETRES))
        unit, edges = next(((unit, edges) for unit, edges in found if edges), ("", None))
        if edges is None:
            names = ",".join(column.name for column in table.columns if column.name)
            raise InputError(
                "expected start_s,end_s,state or start_mm,end_mm,state, filled in; "
                f"found the columns {names}."
            )
        states = next(column for column in table.columns if "state" in name_keys(column.name))
        labels = []
        for line, start, end, state in zip(table.row_numbers, *edges, states.texts(), strict=True):
            with about(f"row {line}"):
                if not start < end:
                    raise InputError(f"it needs a start_{unit}, and an end_{unit} after it.")
                labels.append(Label(start, end, parse_state(state, rig.states)))
        _refuse_overlaps([label for label in labels if label.state != IGNORE], unit)
    # An ignored stretch may lie on top of another label, so it is applied last.
    return sorted(labels, key=lambda label: label.state == IGNORE), unit


def _edges(table: Table, units: Units) -> tuple[list[float], list[float]] | None:
    """The starts and the ends, if the table gives both in such units."""
    edges = []
    for word in ("start", "end"):
        stems = (word, f"{word}_time", f"{word}_position")
        values = measure(table, stems, units, others=(SECONDS, MILLIMETRES))
        if values is None:
            return None
        edges.append(values.tolist())
    return edges[0], edges[1]


def _refuse_overlaps(labels: list[Label], unit: str) -> None:
    for first, second in pairwise(sorted(labels, key=lambda label: label.start)):
        if second.start < first.end - 1e-6:
            raise InputError(
                f"{first.state} to {first.end:g} {unit} overlaps {second.state} from "
                f"{second.start:g} {unit}. Give each stretch one row."
            )


def true_states(weld: Weld, steps: Sequence[Step]) -> Array:
    """The state at each step's centre; 'ignore' where it is unlabelled, or within a tolerance."""
    states = _labelled_states(weld, steps)
    if not (weld.label_tolerance_mm and (weld.scan or weld.labels)):
        return states
    position_mm, runs = _positions_mm(weld, steps, "label_tolerance_mm"), equal_runs(states)
    is_sure = np.ones(len(steps), bool)
    for change in runs[1:, 0]:
        edge_mm = (position_mm[change - 1] + position_mm[change]) / 2
        is_sure &= np.abs(position_mm - edge_mm) >= weld.label_tolerance_mm
    # However far off its edges are, a defect is there. Its middle third is the likeliest place.
    for first, after in runs:
        third = (after - first) // 3
        is_sure[first + third : after - third] |= states[first] != COMPLETE
    return np.where(is_sure, states, IGNORE)


def has_defect(weld: Weld, steps: Sequence[Step]) -> bool:
    """Whether any defect is labelled, however short it is, and judged or not."""
    # A scan runs on beyond the weld's ends, where the plate has no bead.
    welded = [step.reason not in ("no_arc", "no_picture") for step in steps]
    states = {weld.state or IGNORE, *_labelled_states(weld, steps)[welded]}
    if weld.labels:
        states |= {label.state for label in read_labels(weld.labels, weld.rig)[0]}
    return bool(states - {COMPLETE, IGNORE})


def _labelled_states(weld: Weld, steps: Sequence[Step]) -> Array:
    time_s = np.array([(step.start_s + step.end_s) / 2 for step in steps])
    states = np.full(len(steps), weld.state or IGNORE, dtype=object)
    if (weld.scan or weld.labels) and any(step.still is not None for step in steps):
        raise InputError(
            f"weld '{weld.name}': its frames have no times, so its labels cannot be placed. Give "
            "`fps` under [camera] in rig.toml."
        )
    if weld.scan:
        labels = read_scan(weld.scan, weld.rig).labels
        _paint(states, _positions_mm(weld, steps, "scan") - weld.scan_offset_mm, labels)
    if weld.labels:
        labels, unit = read_labels(weld.labels, weld.rig)
        _paint(states, time_s if unit == "s" else _positions_mm(weld, steps, "labels"), labels)
    return states


def _paint(states: Array, where: Array, labels: list[Label]) -> None:
    for label in labels:
        states[(label.start <= where) & (where < label.end)] = label.state


def _positions_mm(weld: Weld, steps: Sequence[Step], needed_for: str) -> Array:
    edges_mm = np.array([(step.start_mm, step.end_mm) for step in steps], float).reshape(-1, 2)
    if np.isnan(edges_mm).any():
        raise InputError(
            f"weld '{weld.name}': its {needed_for} in millimetres cannot be placed without a "
            "travel speed. Add travel_speed_cm_min to the trial log, or under [process] in "
            "rig.toml."
        )
    return np.asarray(edges_mm.mean(axis=1))
