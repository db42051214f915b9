"""A table's columns, whatever its separator, decimal mark, encoding and surroundings."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from backbead.core.arrays import Array
from backbead.core.errors import InputError, about
from backbead.core.text import squeezed
from backbead.files.kinds import WORKBOOK_SUFFIXES
from backbead.files.tables import layout as layouts
from backbead.files.tables.body import Body
from backbead.files.tables.cells import decimal_mark, is_value, parse_numbers
from backbead.files.tables.ending import sound_end, stated_loss
from backbead.files.tables.layout import Layout, Rows
from backbead.files.tables.rows import SPACES, find_separator, first_lines, read_text, split_line
from backbead.files.units import split_unit

_PEEKED_BYTES = 2**20
_HEAD_LINES = 400
_ENOUGH_LINES = 60
_MIN_SIGNAL_ROWS = 200
_EXCEL_ROWS = 2**20
_USUAL_MARK = {",": ".", ";": ","}


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    """As written. Empty where it has none."""
    unit: str | None
    cells: "pd.Series[Any]"
    """Text or numbers, indexed by row."""
    decimal_mark: str | None

    @property
    def is_numeric(self) -> bool:
        return self.cells.dtype.kind in "fiub"

    def texts(self) -> list[str]:
        # Spreadsheets are told to keep text as text by '=x and by ="007".
        return [
            re.sub(r"""^'(?=\s*[=+@\d-])|^="(.*)"$""", r"\1", cell.strip())
            for cell in self.cells.fillna("")
        ]

    def numbers(self, unit: str | None = None) -> tuple[Array, str | None]:
        """The values, with NaN for missing ones, and their unit. `unit` replaces the header's."""
        if self.is_numeric:
            values = self.cells.to_numpy(float)
            values.flags.writeable = True  # the table is ours alone, which spares a copy
            infinite = np.isinf(values)
            values = np.where(infinite, np.nan, values) if infinite.any() else values
            return values, unit or self.unit
        with about(f"the column '{self.name}'"):
            return parse_numbers(self.cells, self.decimal_mark, unit or self.unit)


@dataclass(frozen=True, eq=False)
class Table:
    columns: list[Column]
    notes: Rows
    """The cells above the data, and beside its first rows."""
    damage: str | None
    readings: tuple[int, ...]
    """Below a header found by its numbers: the places of the columns that begin with those."""
    footer: Rows
    is_appended: bool
    """Its header stands again further down."""

    @property
    def row_numbers(self) -> list[int]:
        return self.columns[0].cells.index.tolist()

    @property
    def header(self) -> str:
        return ", ".join(column.name for column in self.columns if column.name)

    def column(self, name: str) -> Column | None:
        """By its name with its unit, or else without."""
        exact = (one for one in self.columns if squeezed(one.name) == squeezed(name))
        bare = (one for one in self.columns if squeezed(name) in layouts.name_keys(one.name))
        return next(exact, None) or next(bare, None) if squeezed(name) else None

    def rows(self, kept: Sequence[bool]) -> "Table":
        columns = [replace(one, cells=one.cells[[*kept]]) for one in self.columns]
        return replace(self, columns=columns)


def read_table(
    path: Path,
    encoding: str | None,
    *,
    keys: Collection[str] = (),
    once: Collection[str] = (),
    as_text: bool = False,
    sheet: str | None = None,
) -> Table:
    """Read a text file or a workbook.

    The header is the row that names one of `keys`; without them, the one above the numbers.
    `as_text` keeps 007 from turning into 7. Of a workbook, it is the `sheet` of that name, else
    the only one with a column of `once`, else the first with such a table.
    """
    if not path.is_file():
        raise InputError("there is no such file.")
    if path.suffix.casefold() not in WORKBOOK_SUFFIXES:
        return parse_table(read_text(path, encoding), keys=keys, as_text=as_text)
    from backbead.files.tables.workbook import sheet_texts, typed_sheet_texts

    texts = typed_sheet_texts(path) if as_text else sheet_texts(path)
    sheets = {name: text for name, text in texts.items() if text.strip()}
    if not sheets:
        raise InputError("the workbook is empty.")
    if sheet is not None:
        names = ", ".join(f"'{name}'" for name in sheets)
        if not (sheets := {n: t for n, t in sheets.items() if squeezed(n) == squeezed(sheet)}):
            raise InputError(f"it has no sheet '{sheet}', which the rig names. It has {names}.")
    long = [name for name, text in sheets.items() if text.count("\n") > _MIN_SIGNAL_ROWS]
    if len(long) > 1 and not keys:
        raise InputError(
            f"its sheets '{long[0]}' and '{long[1]}' could each be the signal. Save each weld as "
            "a file of its own, with one sheet."
        )
    errors, tables = [], dict[str, Table]()
    for name in long if long and not keys else sheets:
        try:
            table = parse_table(sheets[name], keys=keys, as_text=as_text, separator="\t", mark=".")
        except InputError as error:
            if not (tables or isinstance(error, layouts.NoTableError)):
                raise
            errors.append(error)
            continue
        if not once:
            return table
        tables[name] = table
    marked = {
        name: table
        for name, table in tables.items()
        if any(not layouts.name_keys(column.name).isdisjoint(once) for column in table.columns)
    }
    tables = marked or dict([*tables.items()][:1])
    if len(tables) > 1:
        first, second, *_ = tables
        raise InputError(f"its sheets '{first}' and '{second}' both list welds. Join them in one.")
    if not tables:
        raise errors[0]
    return next(iter(tables.values()))


def table_text(path: Path, encoding: str | None, most_bytes: int) -> str:
    """Of a workbook, all of its longest sheet."""
    if path.suffix.casefold() not in WORKBOOK_SUFFIXES:
        return read_text(path, encoding, most_bytes)
    from backbead.files.tables.workbook import sheet_texts

    return max(sheet_texts(path).values(), key=len, default="")


def peek(path: Path, encoding: str | None) -> tuple[set[str], int]:
    """Of a table's first lines: every cell as a name, and how many rows hold several numbers."""
    text = table_text(path, encoding, _PEEKED_BYTES)
    rows, _ = _split(first_lines(text, _HEAD_LINES), None)
    cells = {cell for row in rows for cell in row if not is_value(cell)}
    names = {key for cell in cells for key in layouts.name_keys(cell)}
    return names, sum(sum(map(is_value, row)) > 1 for row in rows)


def parse_table(
    text: str,
    *,
    keys: Collection[str] = (),
    as_text: bool = False,
    separator: str | None = None,
    mark: str | None = None,
) -> Table:
    """As `read_table`. The separator and the decimal `mark` are found where they aren't given."""
    rows, separator = _split(lines := _head(text), separator)
    layout = layouts.by_names(rows, keys) if keys else layouts.by_numbers(rows)
    data = rows[layout.first :]
    names, units = _header(layout, lines, data, separator)
    mark = mark or decimal_mark(cell for row in data[:60] for cell in row)
    mark = mark or _USUAL_MARK.get(separator)

    start, end, damage = sum(map(len, lines[: layout.first])), len(text), None
    if not as_text:
        end, damage = sound_end(text, start, separator, layout.readings)
        preamble = lines[: layout.first if layout.header is None else layout.header]
        damage = damage or stated_loss(preamble, "header")
    width = max(len(names), *(len(row) for row in data), 1)
    body = Body(text, range(start, end), separator, width + bool(keys))
    frame = body.frame(mark, as_text=as_text, by_row=bool(keys))
    is_appended = False
    has_words = not as_text and any(kind.kind not in "fiu" for kind in frame.dtypes)
    if has_words and (plain := _without_notes(text[start:end], lines, layout)) is not None:
        damage = damage or stated_loss(re.findall(r"(?m)^# .*", text[start:end]), "comment")
        is_appended = layout.header is not None and lines[layout.header] in text[start:end]
        body = replace(body, text=plain, span=range(len(plain)))
        frame = body.frame(mark, as_text=as_text, by_row=bool(keys))
    frame.index += layout.first + 1
    if len(frame) + layout.first == _EXCEL_ROWS:
        damage = f"it ends at row {_EXCEL_ROWS:,}, where Excel cuts a table off"
    if keys:
        frame = _filled_rows(frame, len(names))

    names, units = ([*row, *[""] * width][:width] for row in (names, units))
    columns = [
        Column(name, unit or split_unit(name)[1], frame[place], mark)
        for place, (name, unit) in enumerate(zip(names, units, strict=True))
    ]
    beside = [[x for c, x in enumerate(row) if c not in layout.readings] for row in data[:30]]
    footer = [split_line(line, separator) for line in first_lines(text[end:], _HEAD_LINES)]
    return Table(
        columns, rows[: layout.first] + beside, damage, layout.readings, footer, is_appended
    )


def _split(lines: list[str], separator: str | None) -> tuple[Rows, str]:
    separator = separator or find_separator(lines)
    return [split_line(line, separator) for line in lines], separator


def _head(text: str) -> list[str]:
    """The first lines, as far as some way into the numbers."""
    lines = first_lines(text, _HEAD_LINES)
    numeric = (n for n, line in enumerate(lines, 1) if re.fullmatch(r"[-+\d\s.,;|eE]{5,}", line))
    preamble = next(islice(numeric, _ENOUGH_LINES, None), len(lines)) - _ENOUGH_LINES
    return lines[: 2 * max(preamble, 0) + _ENOUGH_LINES]


def _without_notes(data: str, lines: list[str], layout: Layout) -> str | None:
    """Without comments, and the header that a logger writes again as it appends. None if as is."""
    plain = re.sub(r"(?m)^# .*\n", "", data) if "\n# " in data else data
    if layout.header is not None:
        plain = plain.replace("".join(lines[layout.header : layout.first]), "")
        plain = plain.replace(lines[layout.header], "")
    return plain if len(plain) < len(data) else None


def _header(
    layout: Layout, lines: list[str], data: Rows, separator: str
) -> tuple[list[str], list[str]]:
    names, units = layout.names, layout.units
    if layout.header is None:
        return names, units
    if separator == SPACES:
        count = max(map(len, data[:3]), default=len(names))
        if len(names) != count:
            names = layouts.spaced_names(lines[layout.header], count) or []
            units = [unit for unit in units if unit][-count:]
        if not names:
            raise InputError(
                f"its header doesn't split into {count} names, one for each column. Separate the "
                "columns with tabs, semicolons or commas."
            )
    # R leaves the column of row numbers without a name.
    firsts = [row[0] for row in data[:3] if len(row) == len(names) + 1 and row[-1]]
    if firsts == ["1", "2", "3"]:
        names, units = ["", *names], ["", *units]
    named = max((place for place, name in enumerate(names, 1) if name), default=0)
    has_points = any("." in cell for row in data for cell in row)
    # With empty names to spare, whole numbers alone give split decimals away.
    room = named if separator == "," and not has_points else len(names)
    if layout.readings and layout.readings[-1] >= room and named > 1:
        raise InputError(
            f"the header has {named} names and the rows {layout.readings[-1] + 1} values. If "
            "commas are both the separator and the decimal mark, export it with semicolons or tabs."
        )
    return [re.sub(r"^[#%]\s*(?=\S)", "", names[0]), *names[1:]], units


def _filled_rows(frame: pd.DataFrame, names: int) -> pd.DataFrame:
    words = frame.select_dtypes(exclude=["number", "bool"]).columns
    frame[words] = frame[words].replace(r"^\s*$", None, regex=True)
    beyond = frame.iloc[:, names:].notna().any(axis=1)
    if beyond.any():
        raise InputError(
            f"row {beyond.idxmax()} has more cells than the header has names. Put quotes around "
            "a cell that contains the separator."
        )
    frame = frame.dropna(how="all")
    if frame.empty:
        raise InputError("it has no rows below its header.")
    return frame
