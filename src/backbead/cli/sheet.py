"""Records as CSV for a spreadsheet."""

import csv
import dataclasses
from typing import Any

from rich.console import Console

from backbead.core.text import printable
from backbead.core.words import spreadsheet_text


class Sheet:
    """Writes a header and then a row a record, without the `left_out` fields."""

    def __init__(self, *left_out: str) -> None:
        self._left_out, self._started = left_out, False

    def __call__(self, out: Console, record: Any) -> None:
        names = [f.name for f in dataclasses.fields(record) if f.name not in self._left_out]
        writer = csv.writer(out.file, lineterminator="\n")
        if not self._started:
            writer.writerow(names)
            self._started = True
        cells = (spreadsheet_text(getattr(record, name)) for name in names)
        writer.writerow(printable(cell) if isinstance(cell, str) else cell for cell in cells)
