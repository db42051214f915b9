"""Records as CSV for a spreadsheet."""

import csv
import dataclasses
from typing import Any

from rich.console import Console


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
        writer.writerow(_as_text(getattr(record, name)) for name in names)


def _as_text(value: object) -> object:
    """A spreadsheet would run a name that starts like a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(tuple("=+-@\t\r")) else value
