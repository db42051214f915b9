"""Tables of labels: one weld's, or the marks of all welds on one sheet."""

import math
import re
from collections import Counter, defaultdict
from contextlib import nullcontext
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from backbead.campaign.headers import USUAL_HEADERS, header_keys, renamed, usual_column
from backbead.campaign.scan import Label, read_scan
from backbead.campaign.weld import Weld
from backbead.core.errors import InputError, about
from backbead.core.rig import Rig
from backbead.core.states import COMPLETE, IGNORE, parse_state
from backbead.core.text import folded
from backbead.files.tables.layout import name_keys
from backbead.files.tables.measures import measure
from backbead.files.tables.table import Table, read_table
from backbead.files.units import MILLIMETRES, SECONDS, Units

PLACES = ("start", "end", "position", "length")
_ENDS_MM = 1.0
_PLACE_KEYS = [
    key + unit for name in PLACES for key in USUAL_HEADERS[name] for unit in ("", "mm", "s")
]
_PLACE_UNITS = Units("", MILLIMETRES.factors | SECONDS.factors)


class Labels(NamedTuple):
    """One weld's. A label that starts where it ends is a point, such as a macro section."""

    spans: list[Label]
    unit: str
    """'s' or 'mm'."""
    is_shared: bool = False
    """Whether they are from a table with a `weld` column."""


def labels_of(weld: Weld) -> Labels:
    assert weld.labels
    with about(weld.labels):
        found = []
        for name in weld.labels_sheets or (None,):
            with about(f"sheet '{name}'") if len(weld.labels_sheets) > 1 else nullcontext():
                found.append(_own_labels(weld, _read(weld.labels, name, weld.rig)))
        if len({one.unit for one in found}) > 1:
            raise InputError("one sheet is in seconds, and another in millimetres. Use one unit.")
        spans = [label for one in found for label in one.spans]
        with about(f"weld '{weld.name}'") if found[0].is_shared else nullcontext():
            _refuse_overlaps(
                [a for a in spans if a.state != IGNORE and a.start < a.end], found[0].unit
            )
    # An ignored stretch may lie on top of another label, so it is applied last.
    return found[0]._replace(spans=sorted(spans, key=lambda label: label.state == IGNORE))


def is_labelled_bad(weld: Weld) -> bool:
    """By its state, its labels or its scan, without opening its recordings."""
    labels = labels_of(weld).spans if weld.labels else []
    states = {weld.state or IGNORE, *(one.state for one in labels)}
    # A scan runs on beyond the weld's ends, where the plate has no bead.
    first_mm, last_mm = _ENDS_MM, (weld.rig.process.length_mm or math.inf) - _ENDS_MM
    for one in read_scan(weld.scan, weld.rig).labels if weld.scan else ():
        if first_mm < one.end + weld.scan_offset_mm and one.start + weld.scan_offset_mm < last_mm:
            states.add(one.state)
    return bool(states - {COMPLETE, IGNORE})


def _own_labels(weld: Weld, sheet: "_Sheet") -> Labels:
    if None in sheet.by_weld:
        if weld.labels_sheets or (weld.labels and weld.labels.name == weld.rig.marks.file):
            raise InputError(
                'it has no column of welds. Give weld = "its header" under [marks.columns].'
            )
        return Labels(sheet.by_weld[None], sheet.unit)
    listed = Counter(map(_weld_key, weld.listed))
    # A mark that finds no weld would leave a defect unlabelled.
    for key, (line, name) in sheet.first_rows.items() if listed else ():
        if listed[key] != 1:
            fault = "which the trial log does not list" if not listed[key] else "which could be two"
            raise InputError(
                f"row {line} marks the weld '{name}', {fault}. Write its name as the log does."
            )
    return Labels(sheet.by_weld.get(_weld_key(weld.name), []), sheet.unit, is_shared=True)


class _Sheet(NamedTuple):
    by_weld: dict[str | None, list[Label]]
    unit: str
    first_rows: dict[str, tuple[int, str]]


def _weld_key(name: str) -> str:
    """'T01', 't 1' and 'T-1' are one weld. '1-11' and '11-1' are two."""
    parts = re.findall(r"\d+|[^\W\d_]+", folded(name))
    return " ".join(str(int(part)) if part.isdecimal() else part for part in parts) or name


def _read(path: Path, sheet: str | None, rig: Rig) -> _Sheet:
    """A sheet for all welds is parsed once."""
    if not path.is_file():
        raise InputError("there is no such file.")
    headers = {k: v for k, v in rig.columns.items() if k in ("weld", "state")}
    words = (tuple(table.items()) for table in (headers, rig.marks.columns, rig.states))
    return _parsed(path, path.read_bytes(), sheet, rig.signal.encoding, *words)


_Pairs = tuple[tuple[str, str], ...]


@lru_cache(4)
def _parsed(
    path: Path,
    content: bytes,
    sheet: str | None,
    encoding: str | None,
    log_headers: _Pairs,
    own_headers: _Pairs,
    words: _Pairs,
) -> _Sheet:
    given = dict(log_headers) | dict(own_headers)
    if unknown := dict(own_headers).keys() - {
        "weld",
        "state",
        *PLACES,
        *(f"{p}_{u}" for p in PLACES for u in _PLACE_UNITS.factors),
    }:
        raise InputError(
            f"the rig's [marks.columns] has '{min(unknown)}'. Its keys are weld, state, start_mm, "
            "end_mm, length_mm and position_mm."
        )
    keys = ["state", *_PLACE_KEYS, *USUAL_HEADERS["state"], *header_keys(given.values())]
    table = read_table(path, encoding, keys=keys, once=_PLACE_KEYS[:6], as_text=True, sheet=sheet)
    # Of several sheets, each may have headers of its own.
    shared = {ours: theirs for ours, theirs in (*log_headers, *own_headers) if table.column(theirs)}
    units = dict.fromkeys(PLACES, _PLACE_UNITS)
    table = renamed(table, shared, units, "marks.columns")
    # A sheet may have both pairs of columns, and fill one.
    found = ((kind.base, _edges(table, kind)) for kind in (SECONDS, MILLIMETRES))
    unit, edges = next(((unit, edges) for unit, edges in found if edges), ("", None))
    if edges is None or not (states := usual_column(table, "state")):
        raise InputError(
            "expected start_s,end_s,state or start_mm,end_mm,state, filled in; "
            f"found the columns {table.header}."
        )
    named = (
        table.column(key)
        for key in USUAL_HEADERS["weld"]
        if key.startswith(("weld", "trial", "sample", "specimen", "coupon"))
    )
    welds = next(filter(None, named), None)
    names = welds.texts() if welds else [""] * len(table.row_numbers)
    by_weld, first_rows = defaultdict[str | None, list[Label]](list), dict[str, tuple[int, str]]()
    for line, start, end, state, name in zip(
        table.row_numbers, *edges, states.texts(), names, strict=True
    ):
        with about(f"row {line}"):
            if any(names) and not state and math.isnan(start) and math.isnan(end):
                continue  # a weld without marks, or a remark
            if any(names) and not name:
                raise InputError("it names no weld. Give each row its weld, or merge the cells.")
            if not start <= end:
                raise InputError(f"it needs a start_{unit}, and an end_{unit} after it.")
            key = _weld_key(name) if name else None
            first_rows.setdefault(key or "", (line, name))
            by_weld[key].append(Label(start, end, parse_state(state, dict(words))))
    return _Sheet(dict(by_weld), unit, first_rows)


def _edges(table: Table, units: Units) -> tuple[list[float], list[float]] | None:
    """The starts and the ends, if the table gives them in such units."""
    found = {}
    for name in PLACES:
        own = (name, f"{name}_time", f"{name}_position") if name in ("start", "end") else ()
        stems = [*dict.fromkeys([*own, *USUAL_HEADERS[name]])]
        found[name] = measure(table, stems, units, others=(SECONDS, MILLIMETRES))
    if (length := found.pop("length")) is not None and found["end"] is None:
        if found["start"] is None and found["position"] is not None:
            raise InputError(
                "it has a position and a length, and that position could be a mark's start or its "
                f'middle. If it is the start, give start_{units.base} = "its header" under '
                "[marks.columns] in rig.toml."
            )
        found["end"] = None if found["start"] is None else found["start"] + length
    has_stretches = found["start"] is not None and (
        found["end"] is not None or _has_empty_ends(table)
    )
    if not has_stretches and (found["position"] is None or found["start"] is not None):
        return None
    blank = np.full(len(table.row_numbers), np.nan)
    start, end, point = (blank if values is None else values for values in found.values())
    is_point = np.isnan(end) & (np.isnan(start) | np.isnan(point) | (start == point))
    start = np.where(np.isnan(start), point, start)
    return start.tolist(), np.where(is_point, start, end).tolist()


def _has_empty_ends(table: Table) -> bool:
    """Without a column of ends, starts alone would all pass for points."""
    stems = ("endtime", "endposition", *USUAL_HEADERS["end"])
    return any(not any(c.texts()) for c in table.columns if name_keys(c.name) & {*stems})


def _refuse_overlaps(labels: list[Label], unit: str) -> None:
    for first, second in pairwise(sorted(labels, key=lambda label: label.start)):
        if second.start < first.end - 1e-6:
            raise InputError(
                f"{first.state} to {first.end:g} {unit} overlaps {second.state} from "
                f"{second.start:g} {unit}. Give each stretch one row."
            )
