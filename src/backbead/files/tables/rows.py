"""From a file to text, and from lines of text to cells."""

import csv
import gzip
import re
from pathlib import Path

from backbead.core.errors import InputError, parsing
from backbead.core.limits import MAX_TABLE_BYTES, require_columns, require_table_bytes
from backbead.core.text import decode
from backbead.files.kinds import unpacked

SPACES = " "
_SEPARATORS = "\t;|,"
# A cell in quotes may hold a line break, as headers typed in Excel often do.
_LINE = re.compile(
    r"""(?=[\s\S])(?:[^\r\n"]++|(?<![^\r\n\t;,|])"[^"]{0,200}+"(?![^\r\n\t;,|])|")*+"""
    r"(?:\r\n|\r|\n|\Z)"
)


def read_text(path: Path, encoding: str | None, most_bytes: int = -1) -> str:
    require_table_bytes(path.stat().st_size)
    if unpacked(path) == path:
        with path.open("rb") as file:
            data = file.read(most_bytes) + file.readline()
    else:
        with parsing("a gzip file"), gzip.open(path) as packed:
            if most_bytes < 0:  # counted first, since a small file may unpack to any size
                require_table_bytes(packed.seek(MAX_TABLE_BYTES + 1))
                packed.rewind()
            data = packed.read(most_bytes) + packed.readline(2**20)
    data += b"\0" * (len(data) % 2) * (most_bytes > 0 and data.startswith(b"\xff\xfe"))
    if not data or data.isspace():
        raise InputError("the file is empty.")
    return decode(data, encoding)


def first_lines(text: str, count: int) -> list[str]:
    """With their line ends."""
    return [line[0] for line, _ in zip(_LINE.finditer(text), range(count), strict=False)]


def split_line(line: str, separator: str) -> list[str]:
    line = line.strip() if separator == SPACES else line.rstrip("\r\n")
    if separator != SPACES:
        require_columns(line.rstrip(separator).count(separator) + 1)
    if separator != SPACES and '"' not in line:
        return [cell.strip("\0").strip() for cell in line.split(separator)] if line else []
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error as error:
        raise InputError(f"it is not a table of text: {error}.") from None
    if separator == SPACES:
        require_columns(len(cells))
    return [cell.strip("\0").strip() for cell in cells]


def find_separator(lines: list[str]) -> str:
    """The separator that most lines have. Commas come last, since they may be decimal."""
    bare = [re.sub(r'"[^"]*"', "x", line).strip(" \r\n") for line in lines if line.strip()]
    lines_with = {mark: sum(mark in line for line in bare) for mark in _SEPARATORS}
    # Between spaces, a comma with digits on both sides is decimal: '0,1 212,5'.
    spaced = sum(bool(re.fullmatch(r"([^\s,;|]+(,\d\S*)? +)+[^\s,;|]+(,\d\S*)?", x)) for x in bare)
    by_comma = sum(bool(re.search(r"\D,|,\D|,\S*,", line)) for line in bare)
    most = max(lines_with["\t"], lines_with[";"], lines_with["|"], by_comma)
    if spaced > 2 * most and spaced > 0.5 * len(bare):
        return SPACES
    enough = 0.6 * max(lines_with.values())
    return next((mark for mark in _SEPARATORS if lines_with[mark] > enough), ",")
