"""A weld's true state at each step, from its state, its scan and its label table."""

from collections.abc import Sequence

import numpy as np

from backbead.campaign.labels import labels_of
from backbead.campaign.scan import Label, read_scan
from backbead.campaign.weld import Weld
from backbead.core.arrays import Array, equal_runs
from backbead.core.errors import InputError
from backbead.core.sensor import Step
from backbead.core.states import COMPLETE, IGNORE

_POINT_REACH = {"mm": 1.0, "s": 0.2}
"""A point label, such as a macro section, holds this far either side."""


def true_states(weld: Weld, steps: Sequence[Step]) -> Array:
    """The state at each step's centre; 'ignore' where it is unlabelled, or within a tolerance."""
    states = _without_margins(weld, steps, _labelled_states(weld, steps))
    labels, unit, _ = labels_of(weld) if weld.labels else ([], "", False)
    for point in (label for label in labels if label.start == label.end):
        away = np.abs(_places(weld, steps, unit) - point.start)
        # A fast weld's steps may lie farther apart than the reach.
        states[away <= np.clip(away.min(), _POINT_REACH[unit], 3 * _POINT_REACH[unit])] = (
            point.state
        )
    return states


def _without_margins(weld: Weld, steps: Sequence[Step], states: Array) -> Array:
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
        states |= {label.state for label in labels_of(weld).spans}
    return bool(states - {COMPLETE, IGNORE})


def _labelled_states(weld: Weld, steps: Sequence[Step]) -> Array:
    labels, unit, is_shared = labels_of(weld) if weld.labels else ([], "", False)
    # Where marks say where the defect is, the log's word for the weld only sums them up.
    is_placed = any(a.state not in (COMPLETE, IGNORE) and a.start < a.end for a in labels)
    is_summary = is_shared and is_placed and weld.state != COMPLETE
    states = np.full(len(steps), IGNORE if is_summary else weld.state or IGNORE, dtype=object)
    if (weld.scan or labels) and any(step.still is not None for step in steps):
        raise InputError(
            f"weld '{weld.name}': its frames have no times, so its labels cannot be placed. Give "
            "`fps` under [camera] in rig.toml."
        )
    if weld.scan:
        scanned = read_scan(weld.scan, weld.rig).labels
        _paint(states, _positions_mm(weld, steps, "scan") - weld.scan_offset_mm, scanned)
    if labels:
        _paint(states, _places(weld, steps, unit), labels)
    return states


def _places(weld: Weld, steps: Sequence[Step], unit: str) -> Array:
    if unit == "s":
        return np.array([(step.start_s + step.end_s) / 2 for step in steps])
    return _positions_mm(weld, steps, "labels")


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


def scan_heights_mm(weld: Weld, steps: Sequence[Step]) -> Array:
    """The scan's median over each step; NaN without a reading there."""
    if not weld.scan or not steps:
        return np.full(len(steps), np.nan)
    scan, middles_mm = read_scan(weld.scan, weld.rig), _positions_mm(weld, steps, "scan")
    halves_mm = np.array([abs((s.end_mm or 0.0) - (s.start_mm or 0.0)) / 2 for s in steps])
    places_mm = middles_mm[:, None] + halves_mm[:, None] * np.linspace(-0.8, 0.8, 5)
    along_mm = scan.position_mm + weld.scan_offset_mm
    # A mean would blend a bead with the hole beside it.
    return np.asarray(np.median(np.interp(places_mm, along_mm, scan.height_mm, np.nan, np.nan), 1))
