"""The trial log's columns: which are known, and what each row says in them."""

import difflib
import math
import re
from collections.abc import Collection
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from backbead.campaign.headers import header_keys, renamed
from backbead.core.errors import InputError, about
from backbead.core.plugins import plugin_columns
from backbead.core.rig import Rig
from backbead.core.text import squeezed
from backbead.files.recording import SIMULATED_COLUMN
from backbead.files.tables.layout import NoTableError
from backbead.files.tables.measures import measures
from backbead.files.tables.table import Column, Table, read_table
from backbead.files.units import MILLIMETRES, MILLIMETRES_A_SECOND, SECONDS, Units, split_unit

TRUTH_FILES = ("labels", "scan")
NO = ("no", "no.", "n", "false", "0", "0.0", "0,0", "falsch", "nein", "-", "–", "none", "n/a")
IDS = ("job", "part", "seam", "pass")
_NO_FILE = (
    "-",
    "–",
    "none",
    "n/a",
    "—",
    "na",
    "missing",
    "no data",
    "no file",
    "not recorded",
    "not logged",
    "lost",
)
_BROKE_OFF = (
    *("brokenoff", "breakoff", "abort", "aborted", "interrupted", "truncated", "cutoff"),
    *("brokeoffreason", "abortreason", "abbruch", "abgebrochen"),
)
_TEXTS = {squeezed(n): n for n in ("weld", *TRUTH_FILES, "state", "broke_off", SIMULATED_COLUMN)}
_TEXTS |= dict.fromkeys(_BROKE_OFF, "broke_off")
_MEASURES = {
    "travel_speed": (MILLIMETRES_A_SECOND, "travel_speed_cm_min"),
    "seam_length": (MILLIMETRES, "seam_length_mm"),
    "label_tolerance": (MILLIMETRES, "label_tolerance_mm"),
    "scan_offset": (MILLIMETRES, "scan_offset_mm"),
}
_SYNONYMS = {
    "seam_length": ("weld_length", "joint_length", "length_of_seam", "length_of_weld", "nahtlänge"),
    "travel_speed": ("weld_speed", "welding_speed", "torch_speed", "schweißgeschwindigkeit"),
}
"""Each serves where the column of the usual name is missing."""
_AMBIGUOUS = {
    "seam_length": (
        *("length", "beadlength", "runlength", "weldedlength", "totallength", "seamlen"),
        *("nominallength", "targetlength", "plannedlength", "seammm", "weldmm"),
    ),
    "travel_speed": ("speed", "travel"),
}
_OWN_HEADERS = (
    "Give the log's own headers in rig.toml, or let `backbead init` draft them:\n  [columns]\n"
    '  weld = "Trial No."\n  signal = "Logger file"'
)
_POSITIVE = ("travel_speed", "seam_length")
_SETTINGS = {
    "wire_feed_m_min": (("wire_feed", "wire_feed_speed"), MILLIMETRES_A_SECOND, 0.06),
    "root_gap_mm": (("root_gap",), MILLIMETRES, 1.0),
}


@dataclass(frozen=True)
class LogRow:
    """Empty cells are left out."""

    line: int
    texts: dict[str, str] = field(default_factory=dict)
    numbers: dict[str, float] = field(default_factory=dict)
    """In millimetres and seconds."""
    settings: dict[str, float | str] = field(default_factory=dict)
    notes: dict[str, str] = field(default_factory=dict)


def recording_columns() -> list[str]:
    """One for each sensor. The first sets the clock, and each other may have an offset."""
    return ["signal", "camera", *plugin_columns()]


def _measures() -> dict[str, tuple[Units, str]]:
    offsets = {f"{name}_offset": (SECONDS, f"{name}_offset_s") for name in recording_columns()[1:]}
    return _MEASURES | offsets


def measure_units() -> dict[str, Units]:
    settings = {stems[0]: units for stems, units, _ in _SETTINGS.values()}
    return {name: units for name, (units, _) in _measures().items()} | settings


def read_log(path: Path, rig: Rig) -> list[LogRow]:
    """Of a row that names no recording, only the texts are read."""
    _require_known(rig.columns, measure_units())
    sheets = rig.log.sheet if path.name == Path(rig.log.file or path.name).name else ()
    rows = []
    for sheet in sheets or (None,):
        with about(f"sheet '{sheet}'") if len(sheets) > 1 else nullcontext():
            rows += _read_sheet(path, rig, sheet)
    return rows


def _read_sheet(path: Path, rig: Rig, sheet: str | None) -> list[LogRow]:
    files, headers, units = recording_columns(), rig.columns, measure_units()
    keys = ["weld", *files, *header_keys(headers.values())]
    once = [*files, *header_keys([headers[name] for name in files if name in headers])]
    try:
        table = read_table(
            path, rig.signal.encoding, keys=keys, once=once, as_text=True, sheet=sheet
        )
    except NoTableError as error:
        raise InputError(f"{error}\n{_OWN_HEADERS}") from None
    table = renamed(table, headers, units, "columns")
    named = [column.texts() for column in table.columns if squeezed(column.name) in files]
    if not named:
        raise InputError(f"it has no column `signal` or `camera`: {table.header}.\n{_OWN_HEADERS}")
    has_file = [
        any(t and t.casefold() not in _NO_FILE for t in row) for row in zip(*named, strict=True)
    ]
    rows = (
        _rows(table.rows(has_file), [s for s in units for h in headers if h.startswith(s)])
        if any(has_file)
        else []
    )
    others = table.rows([not has for has in has_file])
    cells = {squeezed(column.name): column.texts() for column in others.columns}
    for place, line in enumerate(others.row_numbers):
        texts = {key: own[place] for key, own in cells.items() if own[place] and key not in files}
        rows.append(LogRow(line, {"weld": texts["weld"]} if "weld" in texts else {}, notes=texts))
    return sorted(rows, key=lambda row: row.line)


def _require_known(headers: Collection[str], units: dict[str, Units]) -> None:
    known = [*dict.fromkeys(_TEXTS.values()), *recording_columns(), *IDS]
    usual = [usual for _, usual in _measures().values()] + [*_SETTINGS]
    for name in headers:
        rests = [(squeezed(name).removeprefix(squeezed(stem)), own) for stem, own in units.items()]
        is_measure = any(
            not rest or own.factor(rest) for rest, own in rests if rest != squeezed(name)
        )
        if not (name in known or is_measure or name.startswith("set_")):
            near = difflib.get_close_matches(name.casefold(), known + usual, 1)
            raise InputError(
                f"the rig's [columns] has '{name}', which is no name of ours. Write ours on the "
                f"left and the log's header on the right. Ours are: "
                f"{', '.join(near or known + usual)}, and set_NAME for a further setting."
            )


def _rows(table: Table, mapped: Collection[str]) -> list[LogRow]:
    rows = [LogRow(line) for line in table.row_numbers]
    columns = [column for column in table.columns if squeezed(column.name)]
    keys = [squeezed(column.name) for column in columns]
    if twice := next((one for one in columns if keys.count(squeezed(one.name)) > 1), None):
        raise InputError(f"the column '{twice.name}' stands twice. Keep one.")

    known_texts = _TEXTS | {name: name for name in recording_columns()}
    used = [*_take_measures(table, rows), *_take_settings(table, rows)]
    for column in (column for column in columns if column not in used):
        key = re.sub(r"[\W_]+", "_", column.name.casefold()).strip("_")
        known = known_texts.get(squeezed(column.name))
        if not known and not _is_blank(column):
            _refuse_misspelt(
                column, {*(name for row in rows for name in row.numbers), *keys, *mapped}
            )
        for place, (row, text) in enumerate(zip(rows, column.texts(), strict=True)):
            if text and known:
                if known in recording_columns() and text.casefold() in _NO_FILE:
                    continue
                # Of two columns that say whether it broke off, a yes counts.
                if row.texts.get(known, "no").casefold() in NO:
                    row.texts[known] = text
            elif text and key.startswith("set_"):
                if (value := _setting(column, place)) is not None:
                    row.settings[key] = value
            elif text:
                row.notes[key] = text
    return rows


def _is_blank(column: Column) -> bool:
    with suppress(InputError):
        return bool(np.isnan(column.numbers()[0]).all())  # such as #N/A throughout
    return False


def _take_measures(table: Table, rows: list[LogRow]) -> list[Column]:
    used = []
    for name, (units, usual) in _measures().items():
        _refuse_failed_lookups(table, (name, *_SYNONYMS.get(name, ())))
        found = measures(table, [name], units, usual)
        found = found or measures(table, _SYNONYMS.get(name, ()), units, usual)
        for column, values in found.items():
            used.append(column)
            for row, value in zip(rows, values.tolist(), strict=True):
                if value <= 0 and name in _POSITIVE:
                    raise InputError(f"row {row.line}: {column.name} must be above 0, or empty.")
                if not math.isnan(value):
                    first = row.numbers.setdefault(name, float(f"{value:.12g}"))
                    if not math.isclose(first, value, rel_tol=0.01):
                        raise InputError(f"row {row.line} gives two values of {name}. Keep one.")
    return used


def _refuse_failed_lookups(table: Table, stems: tuple[str, ...]) -> None:
    """Read as an empty cell, a spreadsheet's #N/A would switch a check off."""
    for column in table.columns:
        if squeezed(column.name).startswith(tuple(map(squeezed, stems))):
            for line, text in zip(table.row_numbers, column.texts(), strict=True):
                if text == "#N/A":
                    raise InputError(
                        f"row {line} has '#N/A' under {column.name}. Give the value, or empty "
                        "the cell."
                    )


def _take_settings(table: Table, rows: list[LogRow]) -> list[Column]:
    used = []
    for name, (stems, units, factor) in _SETTINGS.items():
        for column, values in measures(table, stems, units, name).items():
            used.append(column)
            for row, value in zip(rows, values.tolist(), strict=True):
                if not math.isnan(value):
                    row.settings[name] = round(value * factor, 6)
    return used


def _setting(column: Column, place: int) -> float | str | None:
    """A number where the cell is one, else its text, such as a gas or a program's name."""
    cell = replace(column, cells=column.cells.iloc[place : place + 1])
    with suppress(InputError):
        value = float(cell.numbers()[0][0])
        return None if math.isnan(value) else value
    return cell.texts()[0]


def _refuse_misspelt(column: Column, given: Collection[str]) -> None:
    """Kept as a note, a misspelt length, offset or mark would silently change results."""
    key = squeezed(split_unit(column.name)[0])
    known = {name: usual for name, (_, usual) in _measures().items()}
    known |= {name: name for name in ("broke_off", SIMULATED_COLUMN) if squeezed(name) not in given}
    for name, usual in known.items():
        words = [name, *_SYNONYMS.get(name, ()), *(_BROKE_OFF if name == "broke_off" else ())]
        spellings = [squeezed(one) for one in (usual, *words)]
        is_near = (
            (name in _measures() and key.startswith(tuple(spellings)))
            or {key, squeezed(column.name)} & {*_AMBIGUOUS.get(name, ())}
            or difflib.get_close_matches(key, spellings, 1, 0.85)
        )
        if is_near and name not in given:
            raise InputError(
                f"the column '{column.name}' is close to {usual}, and would not be used. "
                f'Rename it, or give {usual} = "{column.name}" under [columns] in rig.toml. For a '
                f'column that is only a note, give {usual} = "" there.'
            )
