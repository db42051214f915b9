"""Numbers and clock times, as people and loggers write them in cells."""

import re
from collections.abc import Iterable
from typing import TypeAlias

import numpy as np
import pandas as pd

from backbead.core.arrays import Array
from backbead.core.errors import InputError
from backbead.files import units

Cells: TypeAlias = "pd.Series[str]"
"""Indexed by the row's number in the file."""

NO_VALUE = (
    "",
    "nan",
    "-nan",
    "na",
    "n/a",
    "#n/a",
    "#nv",
    "null",
    "none",
    "-",
    "–",
    "—",
    "--",
    "---",
)
_INFINITE = ("inf", "-inf", "+inf", "infinity", "-infinity", "∞", "-∞")
_GROUP = "[ '\u2019]"
_DIGITS = rf"\d{{1,3}}(?:{_GROUP}\d{{3}})+(?:[.,]\d*)?|\d[\d.,]*|[.,]\d+"
_NUMBER = (
    rf"^(?P<sign>[+-]?) *(?P<digits>{_DIGITS})(?P<power>[eE][+-]?\d+)?"
    r" *(?P<unit>[^\d\s.,:+-][^\d]*)?$"
)
_CLOCK = (
    r"^(?:.*[ T_])?(?:(?P<h>\d+):)?(?P<m>\d\d?):(?P<s>\d\d?(?:[.,]\d+)?)(?::(?P<part>\d+))?"
    r" *(?:[AaPp]\.?[Mm]\.?)? *(?:Z|UTC|GMT)?(?:(?P<zone_h>[+-]\d\d)(?::?(?P<zone_m>\d\d))?)?$"
)
_DATE = r"\d{1,4}[./-]\d\d?[./-]\d{2,4}"
_EITHER = r"[1-9]\d{0,2}[.,]\d{3}"
"""1,234 may have three decimals, or be over a thousand."""
_DECIMAL = r"[+−-]? *((?:\d*|[\d.]+(?=,)|[\d,]+(?=\.))([.,])\d+(?:[eE]\S+)?)"
_VALUE = re.compile(
    rf"'?[(+−–-]? *(?:{_DIGITS})(?:e[+-]?\d+)?\)? ?(?:[mkunµμ]?[avsm])?"
    r"|[+-]?(?:nan|inf)|#\S+[!?]|#N/A",
    re.IGNORECASE,
)


def is_value(cell: str) -> bool:
    """Whether a cell may belong to a row of readings."""
    return bool(_VALUE.fullmatch(cell) or (cell[:1].isdecimal() and re.match(_CLOCK, cell)))


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark of most of the numbers that leave no doubt about it."""
    found = (re.fullmatch(_DECIMAL, cell) for cell in cells)
    marks = [one[2] for one in found if one and not re.fullmatch(_EITHER, one[1])]
    return max(".,", key=marks.count) if marks else None


def are_dates(cells: Cells) -> bool:
    return bool(cells.dropna().head(5).str.strip().str.fullmatch(_DATE).all())


def clock_seconds(cells: Cells) -> Array | None:
    """Seconds on the clock, or None if these are no clock times. The date plays no part."""
    text = cells.fillna("").str.strip(" '")
    if not text[text != ""].head(5).str.match(_CLOCK).any():
        return None
    parts = text.str.extract(_CLOCK).replace("", None)
    _refuse(cells, parts["s"].isna() & (text != ""), "where a clock time belongs")
    parts["s"] = parts["s"].str.replace(",", ".")
    parts["part"] = "0." + parts["part"].str.zfill(3)
    hours, minutes, seconds, part, zone_h, zone_m = parts.astype(float).to_numpy().T
    time_s = 3600 * np.nan_to_num(hours) + 60 * minutes + seconds + np.nan_to_num(part)
    zone_s = np.nan_to_num(3600 * zone_h + np.copysign(60 * np.nan_to_num(zone_m), zone_h))
    time_s -= zone_s - zone_s[0]  # it changes with summer time
    # A clock starts again at midnight, at one o'clock, or, without hours, each hour.
    known = ~np.isnan(time_s)
    time_s[known] = np.unwrap(time_s[known], period=3600 if np.isnan(hours).all() else 12 * 3600)
    return np.asarray(time_s)


def parse_numbers(cells: Cells, mark: str | None, unit: str | None) -> tuple[Array, str | None]:
    """The values, with NaN for missing ones, and their unit, which cells may give themselves.

    `mark` is the table's decimal mark, where that is known.
    """
    text = cells.fillna("").str.normalize("NFKC").str.strip().str.lstrip("'")
    filled = ~text.str.lower().isin(NO_VALUE + _INFINITE)
    text = text[filled].str.replace("[−–]", "-", regex=True)
    text = text.str.replace(r"^\((.*)\)$", r"-\1", regex=True)
    text = text.str.replace(r"^(\d[\d.,]*)-$", r"-\1", regex=True)
    parts = text.str.extract(_NUMBER).fillna("")
    digits = _with_points(parts["digits"].str.replace(_GROUP, "", regex=True), mark, cells)
    _refuse(cells, ~digits.str.fullmatch(r"[0-9]+\.?[0-9]*|\.[0-9]+"), "where a number belongs")
    found = pd.to_numeric(parts["sign"] + digits + parts["power"], errors="coerce").astype(float)
    if (parts["unit"] != "").any():
        factors, unit = _unit_factors(parts["unit"], unit, cells)
        found *= factors
    values = np.full(len(cells), np.nan)
    values[filled.to_numpy()] = found
    return np.where(np.isinf(values), np.nan, values), unit


def _with_points(digits: Cells, mark: str | None, cells: Cells) -> Cells:
    """Without thousands marks, and with a point for the decimal one."""
    either = digits.str.fullmatch(_EITHER)
    for group, decimal in (".,", ",."):
        thousands = rf"[1-9]\d{{0,2}}(?:[{group}]\d{{3}})+(?:[{decimal}]\d+)?"
        grouped = digits.str.fullmatch(thousands)
        if (grouped & ~either).any():
            digits = digits.mask(grouped, digits.str.replace(group, "", regex=False))
            either &= ~grouped
    for other in ".,".replace(mark, "") if mark else ():
        has_other = digits.str.contains(other, regex=False)
        if not (has_other & ~either).any():
            doubt = "whose mark may stand for thousands or for decimals. Write it without one"
            _refuse(cells, has_other, doubt, fix="")
    return digits.str.replace(",", ".", regex=False)


def _unit_factors(own: Cells, unit: str | None, cells: Cells) -> tuple[Array, str]:
    """To the column's unit, or else to that of its first cell."""
    if unit is None:
        _refuse(cells, own == "", "without the unit that other cells have")
    unit = unit or str(own.iloc[0])
    own = own.replace("", unit)
    factors = {}
    for name in own.unique():
        kinds = (kind for kind in units.ALL if kind.factor(name) and kind.factor(unit))
        if kind := next(kinds, None):
            factors[name] = (kind.factor(name) or 0) / (kind.factor(unit) or 1)
    converted = own.map(factors).astype(float)
    _refuse(cells, converted.isna(), "where a number belongs")
    return converted.to_numpy(), unit


def _refuse(
    cells: Cells,
    wrong: "pd.Series[bool]",
    why: str,
    fix: str = ". Correct the cell, or empty it",
) -> None:
    if wrong.any():
        row = wrong.index[wrong.to_numpy()][0]
        raise InputError(f"row {row} has '{str(cells[row]).strip()[:60]}', {why}{fix}.")
