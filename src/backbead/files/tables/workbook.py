"""Excel workbooks, as the text that the table reader takes."""

import csv
import io
import re
import zipfile
from datetime import timedelta
from pathlib import Path

from python_calamine import CalamineWorkbook, SheetTypeEnum

from backbead.core.errors import InputError, parsing
from backbead.core.limits import MAX_SHEET_CELLS, require_table_bytes


def sheet_texts(path: Path) -> dict[str, str]:
    """Each sheet by its name, separated by tabs."""
    with parsing("an Excel workbook"):
        _require_size(path)
        with CalamineWorkbook.from_path(path) as workbook:
            sheets = [one for one in workbook.sheets_metadata if one.typ == SheetTypeEnum.WorkSheet]
            return {sheet.name: _text(workbook, sheet.name) for sheet in sheets}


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


def _text(workbook: CalamineWorkbook, name: str) -> str:
    sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
    text = io.StringIO()
    rows = sheet.to_python(skip_empty_area=False)
    csv.writer(text, delimiter="\t").writerows(map(_cell, row) for row in rows)
    return text.getvalue()


def _cell(value: object) -> str:
    if isinstance(value, timedelta):
        return str(value % timedelta(days=1))
    # Excel stores the weld named 7 as 7.0.
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value)
