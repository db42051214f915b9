"""Where a table's names, units and data are, among titles, notes and empty rows."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from itertools import zip_longest

from backbead.core.errors import InputError
from backbead.core.text import garbled_hint, squeezed
from backbead.files.notes import is_key, noted_names, notes_in
from backbead.files.tables.cells import NO_VALUE, is_value
from backbead.files.units import SECONDS, is_unit, split_unit

Rows = list[list[str]]


class NoTableError(InputError):
    """Another sheet of a workbook may hold it."""


@dataclass(frozen=True)
class Layout:
    names: list[str]
    units: list[str]
    header: int | None
    """The row of the names."""
    first: int
    """The first row of data."""
    readings: tuple[int, ...] = ()
    """The columns that hold numbers all the way down."""


def name_keys(name: str) -> set[str]:
    """What a column's name is compared by: with its unit, and without."""
    return {squeezed(name), squeezed(split_unit(name)[0])}


def by_names(rows: Rows, keys: Collection[str]) -> Layout:
    """The header is the row with the most columns named like `keys`."""

    def score(row: list[str]) -> int:
        return sum(not name_keys(cell).isdisjoint(keys) for cell in row)

    scores = [score(row) for row in rows]
    if not any(scores):
        # A title has fewer cells than the header, and the data fewer words.
        header_row = max(
            rows, key=lambda row: sum(bool(c) and not is_value(c) for c in row), default=[]
        )
        found = ", ".join(filter(None, header_row))[:300] or "nothing"
        raise NoTableError(
            f"expected a column named {next(iter(keys))}; found {found}.{garbled_hint(found)}"
        )
    header = max(range(len(rows)), key=lambda n: (scores[n], sum(map(bool, rows[n]))))
    below = next((n for n in range(header + 1, len(rows)) if any(rows[n])), header)
    cells = [cell for cell in rows[below] if cell.strip("-–")]
    is_lone_name = cells == rows[below][:1] and "".join(cells).isalnum()
    if below > header and cells and not is_lone_name and all(map(_stands_for_unit, cells)):
        return Layout(rows[header], _bare_units(rows[below]), header, below + 1)
    return Layout(rows[header], [], header, header + 1)


def by_numbers(rows: Rows) -> Layout:
    """The data is the block of numbers, and the header stands just above it."""
    filled = [n for n, row in enumerate(rows) if any(row)]
    patterns = [tuple(c for c, cell in enumerate(rows[n]) if is_value(cell)) for n in filled]
    counts = Counter(filter(None, patterns))
    if not counts:
        raise NoTableError(
            "it has no rows of numbers. Expected a column a channel, separated by commas, "
            "semicolons, tabs or spaces."
        )
    readings = max(counts, key=lambda pattern: counts[pattern] * len(pattern) ** 2)
    labelled = _labelled([rows[n] for n in filled], readings[0] - 1)
    full = [set(readings) <= set(one) and not labelled[n] for n, one in enumerate(patterns)]
    starts = [n for n in range(len(full)) if all(full[n : n + 3])] or [patterns.index(readings)]
    start = _after_summaries([rows[n] for n in filled], starts, readings)
    # Rows just above with an empty or spoilt cell are data too: dropping them would shift the time.
    while start and not labelled[start - 1] and _is_data(rows[filled[start - 1]], readings):
        start -= 1
    if start > 1 and _is_spoilt(rows[filled[start - 1]], rows[filled[start - 2]], readings):
        start -= 1
    above = [n for n in filled[:start] if not re.fullmatch(r"[-=_* ]+", "".join(rows[n]))]
    if not above and rows[filled[0]] in _column_numbers(len(rows[filled[0]])):
        return Layout(rows[filled[0]], [], filled[0], filled[0] + 1, readings)
    header, units = _header_rows(rows, above[-3:], readings)
    if header is not None and _is_setting(rows, header, above, readings):
        header, units = None, []
    return Layout([] if header is None else rows[header], units, header, filled[start], readings)


def _is_setting(rows: Rows, header: int, above: list[int], readings: tuple[int, ...]) -> bool:
    """Whether that row is a note as wide as the data, where another note names the channels."""

    def names_channels(some: Rows) -> bool:
        notes = notes_in(some)
        return any(noted_names(notes, len(readings) - time)[0] for time in (0, 1)[: len(readings)])

    key, *rest = [cell for cell in rows[header] if cell] or [""]
    # 'Second,Volt,Volt' is a header, and 'HUnit,s,s' is none.
    is_alike = len(set(rest)) == 1 < len(rest) and not is_unit(key) and "time" not in key.lower()
    is_note = is_alike or is_key(re.split("[:=]", key)[0]) or all(map(is_value, rest or [""]))
    return is_note and names_channels([rows[n] for n in above])


def _after_summaries(rows: Rows, starts: list[int], readings: tuple[int, ...]) -> int:
    """The first of `starts`, unless a short table is followed by another with other names."""
    headed = [n for n in starts if n and _are_names(rows[n - 1], readings)]
    headed = [n for n in headed if len({rows[n - 1][c] for c in readings}) == len(readings)]
    fresh = [n for n in headed if rows[n - 1] not in rows[: n - 1] and n < len(rows) - 9]
    return fresh[-1] if fresh else starts[0]


def _header_rows(
    rows: Rows, above: list[int], readings: tuple[int, ...]
) -> tuple[int | None, list[str]]:
    """Of the rows just `above` the data, the one with the names; and the units."""
    own = {n: [cell for c in readings if (cell := cell_at(rows[n], c))] for n in above}
    if not above:
        return None, []
    last, of_units = above[-1], next((n for n in above[::-1] if _is_units_row(own[n])), None)
    words = [cell for cell in own[last] if not is_value(cell)]
    is_named = len(words) > 1 or len(words) == len(readings) or (words and not rows[last][0])
    if of_units is None:
        return last if is_named else None, []
    units = _bare_units(rows[of_units])
    if of_units != last and is_named and len(set(words)) == len(words):
        pairs = zip_longest(rows[last], units, fillvalue="")
        return last, ["" if split_unit(name)[1] else unit for name, unit in pairs]
    # A title above a header is shorter than it, and a header above its units is not.
    before = above[above.index(of_units) - 1]
    if before < of_units and len(own[before]) >= len(own[of_units]):
        return before, units
    return of_units, [unit if is_unit(unit) else "" for unit in units]


def is_footer(row: list[str], readings: tuple[int, ...]) -> bool:
    """Of a row at the end: whether it holds a total or a note."""
    first = cell_at(row, readings[0])
    return not is_value(first) if first else not any(is_value(cell_at(row, c)) for c in readings)


def spaced_names(line: str, count: int) -> list[str] | None:
    """`count` names that hold spaces themselves, from a header separated by spaces."""
    line = line.strip().lstrip("#% ")
    ways = re.split(r"\s{2,}", line), re.split(r"\s+(?![(\[\s])", line), line.split(",")
    return next(([name.strip(' "') for name in way] for way in ways if len(way) == count), None)


def cell_at(row: list[str], column: int) -> str:
    return row[column] if column < len(row) else ""


def _labelled(rows: Rows, column: int) -> list[bool]:
    """A row of settings has its label right before its numbers, where the data has none."""
    has_label = [column >= 0 and bool(cell_at(row, column)) for row in rows]
    return has_label if sum(has_label) < len(rows) / 2 else [False] * len(rows)


def _is_data(row: list[str], readings: tuple[int, ...]) -> bool:
    cells = ["" if (cell := cell_at(row, c)).lower() in NO_VALUE else cell for c in readings]
    numbers = sum(map(is_value, cells))
    is_led_by_word = bool(cells[0]) and not is_value(cells[0])
    words = sum(map(bool, cells)) - numbers
    return len(row) > readings[-1] and not is_led_by_word and numbers >= max(words, 1)


def _is_spoilt(row: list[str], above: list[str], readings: tuple[int, ...]) -> bool:
    """Whether `row` has readings after its first cell, and stands right below names."""
    has_readings = len(readings) > 2 and all(is_value(cell_at(row, c)) for c in readings[1:])
    return has_readings and _are_names(above, readings)


def _are_names(row: list[str], readings: tuple[int, ...]) -> bool:
    cells = [cell_at(row, column) for column in readings]
    return len(cells) > 1 and not any(is_value(one) or one.lower() in NO_VALUE for one in cells)


def _column_numbers(count: int) -> Rows:
    """What pandas writes for columns without names."""
    numbers = [str(n) for n in range(count)]
    return [numbers, ["", *numbers[:-1]]] if count > 1 else []


def _stands_for_unit(cell: str) -> bool:
    return is_unit(cell) or bool(re.fullmatch(r"[(\[](?!\d+\])[^()\[\]]*[)\]]", cell))


def _is_units_row(cells: list[str]) -> bool:
    known = sum(_stands_for_unit(cell) and not is_value(cell) for cell in cells)
    is_led_by_time = len(cells) > 1 and SECONDS.factor(cells[0]) is not None
    return is_led_by_time or known >= max(min(2, len(cells)), len(cells) / 3, 1)


def _bare_units(row: list[str]) -> list[str]:
    return [cell.strip("#()[] -–") for cell in row]
