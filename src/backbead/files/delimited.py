"""Signals in CSV and TSV."""

import io
import re
from pathlib import Path

import numpy as np
import pandas as pd

from backbead.core.errors import InputError
from backbead.files.recording import Channel, Recording
from backbead.files.text import find_separator, read_text, split_rows
from backbead.files.units import is_unit, split_unit

_HEAD_CHARACTERS = 32_000
_NUMBER = re.compile(r"[+−-]?((\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?|nan|inf)", re.IGNORECASE)


def read_delimited(path: Path, encoding: str | None) -> Recording:
    text = read_text(path, encoding)
    head = io.StringIO(text[:_HEAD_CHARACTERS], newline="").readlines()
    separator = find_separator(head)
    rows = [next(iter(split_rows([line], separator)), []) for line in head]
    first = _first_data_row(rows)
    width = max(len(row) for row in rows[first:])
    headers = _headers(rows[:first], rows[first], width)

    body = text[sum(map(len, head[:first])) :].rstrip(f"{separator} \r\n").replace("−", "-")
    if separator != ",":
        body = body.replace(",", ".")
    try:
        table = pd.read_csv(
            io.BytesIO(body.encode()),
            sep=separator,
            names=range(width),
            index_col=False,
            skipinitialspace=True,
            low_memory=False,
        )
    except pd.errors.ParserError as error:
        raise InputError(
            f"its rows differ in length, counting from the first row of numbers: {error}".strip()
        ) from None

    channels = []
    for place, (name, unit) in enumerate(headers):
        values = pd.to_numeric(table[place], errors="coerce").to_numpy(float, copy=True)
        values[np.isinf(values)] = np.nan
        numbers = np.count_nonzero(~np.isnan(values))
        if not name and numbers <= len(values) / 2:
            continue  # stray cells beside the data
        fault = None
        if not pd.api.types.is_numeric_dtype(table[place]):
            cells = table[place].dropna()
            words = cells[~cells.astype(str).str.strip().str.fullmatch(_NUMBER)]
            if len(words):
                fault = (
                    f"has '{words.iloc[0]}' in row {words.index[0] + 1} of the data, where a "
                    "number belongs. Correct the cell, or empty it to mark a missing sample"
                )
        channels.append(Channel(name or f"column {place + 1}", unit, values, fault=fault))
    return Recording(channels)


def _first_data_row(rows: list[list[str]]) -> int:
    """Where the block of numbers begins, below any titles and notes."""
    numbers = [sum(bool(_NUMBER.fullmatch(cell)) for cell in row) for row in rows]
    if not any(numbers):
        raise InputError(
            "it has no rows of numbers. Expected a column a channel, separated by commas, "
            "semicolons or tabs."
        )
    usual = np.median([count for count in numbers if count])
    filled = [place for place, row in enumerate(rows) if any(row)]
    full = [numbers[place] >= usual for place in filled]
    first = next((n for n in range(len(full)) if all(full[n : n + 3])), full.index(True))
    # Rows just above with an empty or spoilt cell are data too: dropping them would shift the time.
    width = len(rows[filled[first]])
    while first and numbers[filled[first - 1]] and len(rows[filled[first - 1]]) == width:
        first -= 1
    return filled[first]


def _headers(above: list[list[str]], data: list[str], width: int) -> list[tuple[str, str | None]]:
    """Name and unit of each column, from the one or two text rows just above the data."""
    above = [row for row in above if any(row)]
    if not above:
        return [("", None)] * width
    names, units = above[-1], list[str]()
    # A title above a header is shorter than it, and a header above its units is not.
    if (
        len(above) > 1
        and _is_units_row(names)
        and sum(map(bool, above[-2])) >= sum(map(bool, names))
    ):
        names, units = above[-2], [cell.strip("()[] -") for cell in names]
    if len(names) > 1 and any(data[len(names) :]):
        raise InputError(
            f"the header has {len(names)} names and the first row {len(data)} values. If commas "
            "are both the separator and the decimal mark, export it with semicolons or tabs."
        )
    names, units = ([*row, *[""] * width][:width] for row in (names, units))
    return [(name, unit or split_unit(name)[1]) for name, unit in zip(names, units, strict=True)]


def _is_units_row(row: list[str]) -> bool:
    cells = [text for cell in row if (text := cell.strip("()[] -"))]
    return 2 * sum(map(is_unit, cells)) > len(cells)
