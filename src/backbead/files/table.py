"""The small tables that people type: the trial log, labels and scans."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from backbead.core.errors import InputError
from backbead.core.words import spreadsheet_text
from backbead.files.text import find_separator, read_text, split_rows

_TITLE_ROWS = 50
_NO_VALUE = {"", "nan", "na", "n/a", "#n/a", "null", "none", "-"}


@dataclass(frozen=True)
class Row:
    line: int
    cells: dict[str, str]
    """By column name in lower case, with underscores: 'Start (s)' is 'start_s'."""
    decimal_mark: str | None = None
    """Known where the table's separator rules one out."""

    def text(self, column: str) -> str | None:
        return self.cells.get(column) or None

    def number(self, column: str) -> float | None:
        cell = unicodedata.normalize("NFKC", self.cells.get(column, "")).replace("−", "-")
        if cell.casefold() in _NO_VALUE:
            return None
        if self.decimal_mark == "." and re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", cell):
            raise InputError(
                f"row {self.line}: the comma in {column} '{cell}' may mark thousands or "
                "decimals. Write the number without it."
            )
        try:
            number = float(cell.replace(",", "."))
        except ValueError:
            number = math.nan
        if not math.isfinite(number):
            raise InputError(f"row {self.line}: {column} is '{cell}', where a number belongs.")
        return number


def read_table(path: Path, *, key_columns: Collection[str], encoding: str | None) -> list[Row]:
    """The filled rows below the header, which is the first row with one of `key_columns`."""
    if not path.is_file():
        raise InputError("there is no such file.")
    if path.suffix.casefold() == ".xlsx":
        rows, decimal_mark = _sheet_rows(path), None
    else:
        lines = io.StringIO(read_text(path, encoding), newline="").readlines()
        separator = find_separator(lines[:200])
        rows, decimal_mark = split_rows(lines, separator), "." if separator == "," else None

    is_header = [any(column_key(cell) in key_columns for cell in row) for row in rows[:_TITLE_ROWS]]
    if not any(is_header):
        found = next((", ".join(row) for row in rows if any(row)), "nothing")
        raise InputError(f"expected a column named {' or '.join(key_columns)}; found {found}.")
    line = is_header.index(True) + 1
    names = [column_key(cell) for cell in rows[line - 1]]
    if twice := sorted({name for name in names if name and names.count(name) > 1}):
        raise InputError(f"the column '{twice[0]}' stands twice. Keep one.")

    table = []
    for number, row in enumerate(rows[line:], line + 1):
        if any(row[len(names) :]):
            raise InputError(
                f"row {number} has more cells than the header has names. Put quotes around a "
                "cell that contains the separator."
            )
        cells = dict(zip(names, row + [""] * len(names), strict=False))
        cells.pop("", None)
        if any(cells.values()):
            table.append(Row(number, cells, decimal_mark))
    if not table:
        raise InputError("it has no rows below its header.")
    return table


def column_key(header: str) -> str:
    return re.sub(r"[\W_]+", "_", header.casefold()).strip("_")


def _sheet_rows(path: Path) -> list[list[str]]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with CalamineWorkbook.from_path(path) as workbook:
            sheet = workbook.get_sheet_by_index(0, load_merged_cells=False)
            rows = sheet.to_python(skip_empty_area=False)
    except CalamineError as error:
        raise InputError(f"it is not an Excel workbook, or it is damaged: {error}") from None
    # Excel stores the weld named 7 as 7.0.
    return [
        [f"{cell:.15g}" if isinstance(cell, float) else str(cell).strip() for cell in row]
        for row in rows
    ]


def table_bytes(rows: Iterable[Sequence[object]]) -> bytes:
    """CSV for a spreadsheet. With a byte order mark, Excel reads it as UTF-8."""
    sheet = io.StringIO()
    csv.writer(sheet).writerows([spreadsheet_text(cell) for cell in row] for row in rows)
    return sheet.getvalue().encode("utf-8-sig", "replace")
