"""Writing tables for spreadsheets."""

import csv
import io
from collections.abc import Iterable, Sequence

from backbead.core.words import spreadsheet_text


def table_bytes(rows: Iterable[Sequence[object]]) -> bytes:
    """CSV for a spreadsheet. With a byte order mark, Excel reads it as UTF-8."""
    sheet = io.StringIO()
    csv.writer(sheet).writerows([spreadsheet_text(cell) for cell in row] for row in rows)
    return sheet.getvalue().encode("utf-8-sig", "replace")
