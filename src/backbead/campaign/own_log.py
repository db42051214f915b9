"""Finding an engineer's own trial log and marks in a folder, and what their headers mean."""

import logging
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from backbead.campaign.draft import Draft
from backbead.campaign.headers import USUAL_HEADERS, usual_column
from backbead.campaign.labels import PLACES
from backbead.campaign.log import LOG_NAMES
from backbead.campaign.log_rows import measure_units
from backbead.core.errors import InputError
from backbead.core.passes import is_root_name
from backbead.core.rig import Rig
from backbead.core.states import COMPLETE, IGNORE, PENETRATION_STATES, REJECT, STATE_BY_WORD
from backbead.core.text import folded, squeezed
from backbead.files import kinds
from backbead.files.tables.rows import read_text
from backbead.files.tables.table import Column, Table, parse_table

_LARGEST_BYTES = 2_000_000
_MOST_ROWS = 5000
_KEYS = [key + unit for keys in USUAL_HEADERS.values() for key in keys for unit in ("", "mm")]
_WITH_UNITS = {
    "wire_feed": "wire_feed_m_min",
    "root_gap": "root_gap_mm",
    "travel_speed": "travel_speed_cm_min",
    "seam_length": "seam_length_mm",
}
_LIKELY_WORDS = {
    **dict.fromkeys(("pass", "passed", "sound", "acceptable", "io", "fullypenetrated"), COMPLETE),
    **dict.fromkeys(("fail", "failed", "bad", "nok", "notok", "ng", "nio", "scrap"), REJECT),
    **dict.fromkeys(
        ("", "na", "tbd", "pending", "notchecked", "nottested", "notinspected"), IGNORE
    ),
}
"""Too vague to be understood without the rig, where an engineer can check them."""

logger = logging.getLogger("backbead")


class _Found(NamedTuple):
    file: Path
    name: str | None
    table: Table


@dataclass
class OwnLog:
    """The rig's tables for them, with paths relative to the campaign."""

    log: dict[str, Any] = field(default_factory=dict)
    columns: dict[str, str] = field(default_factory=dict)
    marks: dict[str, Any] = field(default_factory=dict)
    marks_columns: dict[str, str] = field(default_factory=dict)
    states: dict[str, str | None] = field(default_factory=dict)
    """None for a word that is not known."""
    files: set[Path] = field(default_factory=set)
    welds: int = 0
    without_truth: int = 0


def find_own_log(folder: Path, drafts: list[Draft], rig: Rig) -> OwnLog:
    """The log is the sheet that names the most recordings."""
    own, sheets = OwnLog(), list(_sheets(folder, rig))
    marks = [sheet for sheet in sheets if _holds_marks(sheet.table)]
    ours = [sheet for sheet in sheets if sheet.file.name.casefold() in LOG_NAMES]
    named = [
        (s, _file_columns(s, drafts)) for s in ours or sheets if not any(s is m for m in marks)
    ]
    log, files = max(
        named, key=lambda one: sum(len(f[1]) for f in one[1].values()), default=(None, {})
    )
    marked = set[str]()
    for sheet in marks:
        own.files.add(sheet.file)
        if sheet.file != marks[0].file:
            logger.warning(
                f"{sheet.file} has marks too, and is not used. Move them into {marks[0].file.name}."
            )
        elif welds := usual_column(sheet.table, "weld"):
            states, marked = _state_column(sheet.table), marked | {*welds.texts()}
            own.marks_columns |= {"weld": welds.name} | ({"state": states.name} if states else {})
            own.states |= _words(states)
    if marks and not (log and log.table.column("labels")):
        own.marks = _place([sheet for sheet in marks if sheet.file == marks[0].file])
    if log and files:
        _describe_log(own, log, files, marked)
        # A sheet for each day has the same header, and other recordings.
        (sensor, (column, seen)), *_ = files.items()
        days = [
            (sheet, found[sensor][1])
            for sheet, found in named
            if sheet is log
            or (
                sheet.file == log.file
                and sensor in found
                and found[sensor][0].name == column.name
                and {*seen}.isdisjoint(found[sensor][1])
            )
        ]
        own.log |= _place([sheet for sheet, _ in days])
        own.welds = sum(len(paths) for _, paths in days)
        for sheet, _ in days:
            own.states |= _words(sheet.table.column(own.columns.get("state", "")))
    return own


def _describe_log(
    own: OwnLog, log: _Found, files: dict[str, tuple[Column, list[Path]]], marked: set[str]
) -> None:
    table, (lead, paths) = log.table, next(iter(files.values()))
    own.files.add(log.file)
    own.log = _place([log])
    homes = Counter(path.parent for _, found in files.values() for path in found)
    is_bare = sum(bool({*text} & {"/", "\\"}) for text in lead.texts()) < len(paths) / 2
    if is_bare and (home := homes.most_common()[0][0]) != log.file.parent:
        own.log["recordings"] = home.relative_to(log.file.parent).as_posix()
    found = {"weld": usual_column(table, "weld"), **{n: one[0] for n, one in files.items()}}
    found["state"] = states = _state_column(table)
    for stem, name in _WITH_UNITS.items():
        if column := usual_column(table, stem):
            has_unit = measure_units()[stem].factor(column.unit or "") or any(
                text[-1:].isalpha() for text in column.texts()
            )
            found[name if has_unit else stem] = column
    found |= {name: usual_column(table, name) for name in ("part", "seam")}
    if (passes := usual_column(table, "pass")) and passes is not states:
        if all(is_root_name(text) is not None for text in passes.texts() if text):
            found["pass"] = passes
        elif squeezed(passes.name) == "pass":
            own.columns["pass"] = ""
    own.columns = {name: column.name for name, column in found.items() if column} | own.columns
    own.states = _words(states) | own.states
    if not (table.column("labels") or table.column("scan")):
        blank = [""] * len(table.row_numbers)
        cells = (column.texts() if column else blank for column in (lead, found["weld"], states))
        rows = zip(*cells, strict=True)
        own.without_truth = sum(
            bool(file) and not (state or weld in marked) for file, weld, state in rows
        )


def _place(sheets: list[_Found]) -> dict[str, Any]:
    names = [sheet.name for sheet in sheets if sheet.name]
    named = {"sheet": names if len(names) > 1 else names[0]} if names else {}
    return {"file": sheets[0].file.name} | named


def _sheets(folder: Path, rig: Rig) -> Iterator[_Found]:
    for path in kinds.files_in(folder, kinds.TABLE_SUFFIXES):
        texts: dict[str | None, str] = {}
        is_workbook = path.suffix.casefold() in kinds.WORKBOOK_SUFFIXES
        with suppress(InputError):  # `inspect` reports what is wrong with a recording
            if path.stat().st_size > _LARGEST_BYTES:
                continue
            if is_workbook:
                from backbead.files.tables.workbook import sheet_texts

                texts.update(sheet_texts(path).items())
            else:
                texts[None] = read_text(path, rig.signal.encoding)
        for name, text in texts.items():
            if text.strip() and text.count("\n") < _MOST_ROWS:
                with suppress(InputError):
                    separator = "\t" if is_workbook else None
                    yield _Found(
                        path, name, parse_table(text, keys=_KEYS, as_text=True, separator=separator)
                    )


def _holds_marks(table: Table) -> bool:
    start, end, position, length = (usual_column(table, name) for name in PLACES)
    end = end or length
    places = [column for column in ((start, end) if start and end else (position,)) if column]
    is_log = usual_column(table, "signal") or usual_column(table, "wire_feed")
    return bool(places and not is_log and usual_column(table, "weld") and _state_column(table))


def _file_columns(sheet: _Found, drafts: list[Draft]) -> dict[str, tuple[Column, list[Path]]]:
    """For each sensor, the column that names the most of its recordings, and those."""
    found: dict[str, tuple[Column, list[Path]]] = {}
    for sensor in ("signal", "camera"):
        paths = [d.files[sensor] for d in drafts if d.files.get(sensor) not in (None, sheet.file)]
        by_name = {
            folded(name): path for path in paths for name in (kinds.unpacked(path).stem, path.name)
        }
        # A column of its own goes before the welds' names, which may match as many.
        columns = sorted(sheet.table.columns, key=lambda c: c is usual_column(sheet.table, "weld"))
        for column in columns:
            names = {folded(text.replace("\\", "/").rpartition("/")[2]) for text in column.texts()}
            named = [by_name[name] for name in sorted(names & by_name.keys())]
            is_enough = len(named) >= max(len(names - {""}), 2) / 2
            if is_enough and len(named) > len(found.get(sensor, (None, []))[1]):
                found[sensor] = column, named
    return found


def _state_of(word: str) -> str | None:
    return STATE_BY_WORD.get(squeezed(word)) or _LIKELY_WORDS.get(squeezed(word))


def _state_column(table: Table) -> Column | None:
    """By its words. One that names the defects goes before one that only accepts and rejects."""

    def worth(column: Column) -> tuple[bool, int]:
        states = [_state_of(text) for text in column.texts() if squeezed(text)]
        known = sum(state not in (None, IGNORE) for state in states)
        is_named = any(state in PENETRATION_STATES and state != COMPLETE for state in states)
        return (is_named, known) if known >= len(states) / 2 else (False, 0)

    best = max(table.columns, key=worth)
    return table.column("state") or (best if worth(best)[1] else usual_column(table, "state"))


def _words(column: Column | None) -> dict[str, str | None]:
    spelt = {squeezed(text): text for text in reversed(column.texts() if column else []) if text}
    words = {text: _state_of(text) for text in reversed(spelt.values())}
    return {text: state for text, state in words.items() if text != state}
