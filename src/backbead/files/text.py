"""Bytes to text, and text to rows: shared by signals and the campaign's tables."""

import csv
from collections import Counter
from pathlib import Path

import charset_normalizer

from backbead.core.errors import InputError

_SEPARATORS = "\t;,"
_GUESSED_ENCODINGS = ["ascii", "utf_8", "utf_16", "cp1252"]


def read_text(path: Path, encoding: str | None) -> str:
    """The file's text. Left to guess freely, the detector takes a lone µ for Chinese."""
    data = path.read_bytes()
    if not data.strip():
        raise InputError("the file is empty.")
    match = charset_normalizer.from_bytes(
        data, cp_isolation=[encoding] if encoding else _GUESSED_ENCODINGS, threshold=1.0
    ).best()
    if match is None:
        raise InputError(
            f"it is not {encoding or 'UTF-8, UTF-16 or Western Windows'} text. If it is text, "
            'name its code page in rig.toml:\n  [signal]\n  encoding = "cp949"'
        )
    return str(match).removeprefix("\ufeff")


def split_rows(lines: list[str], separator: str) -> list[list[str]]:
    try:
        rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        return [[cell.strip("\0").strip() for cell in row] for row in rows]
    except csv.Error as error:
        raise InputError(f"it is not a table of text: {error}.") from None


def find_separator(lines: list[str]) -> str:
    """The separator that most rows have. Commas come last: they may be decimal."""
    filled = [line for line in lines if line.strip()]
    rows_split = Counter(
        {mark: sum(len(row) > 1 for row in split_rows(filled, mark)) for mark in _SEPARATORS}
    )
    enough = 0.6 * max(rows_split.values())
    return next((mark for mark in _SEPARATORS if rows_split[mark] > enough), ",")
