"""Excel workbooks, as the text that the table reader takes."""

import csv
import io
import re
import zipfile
from collections.abc import Iterable
from datetime import timedelta
from pathlib import Path

from python_calamine import CalamineWorkbook, SheetTypeEnum

from backbead.core.errors import InputError, parsing
from backbead.core.limits import MAX_SHEET_CELLS, require_table_bytes


def typed_sheet_texts(path: Path) -> dict[str, str]:
    """As `sheet_texts`, for a small table that a person has filled in.

    This library is slower, and shows what the other gives as empty: errors, cells that are
    merged downwards, and formulas without a stored value.
    """
    from openpyxl import load_workbook

    with parsing("an Excel workbook"):
        _require_size(path)
        texts, formulas = {}, load_workbook(path)
        for sheet in load_workbook(path, data_only=True).worksheets:
            rows = [list(row) for row in sheet.values]
            for cell in (cell for row in formulas[sheet.title] for cell in row):
                is_blank = cell.data_type == "f" and sheet[cell.coordinate].data_type == "n"
                if is_blank and rows[cell.row - 1][cell.column - 1] is None:
                    rows[cell.row - 1][cell.column - 1] = "#FORMULA without a stored value"
            for left, top, _, bottom in (merged.bounds for merged in sheet.merged_cells.ranges):
                for row in rows[top:bottom]:
                    row[left - 1] = rows[top - 1][left - 1]
            texts[sheet.title] = _text(rows)
        return texts


def sheet_texts(path: Path) -> dict[str, str]:
    """Each sheet by its name, separated by tabs."""
    with parsing("an Excel workbook"):
        _require_size(path)
        with CalamineWorkbook.from_path(path) as workbook:
            sheets = [one for one in workbook.sheets_metadata if one.typ == SheetTypeEnum.WorkSheet]
            opened = (workbook.get_sheet_by_name(s.name, load_merged_cells=False) for s in sheets)
            return {
                one.name: _text(one.to_python(skip_empty_area=False, preserve_errors=True))
                for one in opened
            }


def _require_size(path: Path) -> None:
    """One stray cell in a far corner makes the library fill the whole rectangle."""
    with zipfile.ZipFile(path) as archive:
        require_table_bytes(sum(member.file_size for member in archive.infolist()))
        for name in (name for name in archive.namelist() if "worksheets/" in name):
            with archive.open(name) as sheet:
                corner = re.search(rb'dimension ref="\w+:([A-Z]+)(\d+)"', sheet.read(4096))
            letters, rows = (corner[1].decode(), int(corner[2])) if corner else ("A", 1)
            columns = sum((ord(letter) - 64) * 26**n for n, letter in enumerate(letters[::-1]))
            if columns * rows > MAX_SHEET_CELLS:
                raise InputError(
                    f"a sheet reaches to cell {letters}{rows}; the limit is {MAX_SHEET_CELLS:,} "
                    "cells. Delete the stray rows and columns, or save it as CSV."
                )


def _text(rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    csv.writer(text, delimiter="\t").writerows(map(_cell, row) for row in rows)
    return text.getvalue()


def _cell(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, timedelta):
        return str(value % timedelta(days=1))
    # Excel stores the weld named 7 as 7.0.
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value)
