"""Where a table's sound rows end, and what the text around them says of lost ones."""

import re
from collections.abc import Iterable

from backbead.files.tables.layout import is_footer
from backbead.files.tables.rows import first_lines, split_line

_TAIL_CHARACTERS = 5000
_FOOTER_CHARACTERS = 1500
_PADDING = '#,;|" \t\r\n'
_CUT = "the file is cut off within a row, and its end is lost"
_STOPPED = r"abort|interrupt|cancel|truncat|abgebrochen|abbruch|unterbrochen"
_STATES_A_LOSS = (
    rf"\b(acquisition|recording|measurement|logging|file|status|messung|aufzeichnung)\b"
    rf"\W+((was|has been|is|wurde) )?({_STOPPED}|incomplete|unvollständig|failed|error)"
    r"|\b(data|samples?|scans?|points)[ _]+((was|were) )?(lost|loss|dropped|missing|missed)"
    r"|\b(lost|dropped|missing|missed)[ _]+(\d+ )?(data|samples|scans|points)"
    r"|\b(warning|status|error)\W+(buffer )?over(run|flow)|buffer.?over(run|flow)\W+[1-9]"
    r"|\b(overrun|overflow)s\W+[1-9]|\berror\W+-\d{4}|disk full"
    rf"|^\W*(buffer\W?)?(overrun|overflow|({_STOPPED})\w*)\W+(yes|true|ja|1|detected|occurred)\b"
)
_IN_A_HEADER = re.compile(_STATES_A_LOSS, re.IGNORECASE)
"""A header also has settings, such as 'Abort on overflow'."""
_ELSEWHERE = re.compile(rf"{_STATES_A_LOSS}|{_STOPPED}|overrun|overflow|\berror\b", re.IGNORECASE)
_REMARK = re.compile(r"\W*(comment|note|remark|bemerkung|kommentar)", re.IGNORECASE)
_DENIED = re.compile(
    r"\b(no|not|none|off|false|keine?|nein)\b(?!\.)|(?<![\w.:-])0(?![\w.])|:0\W*$", re.I
)


def stated_loss(lines: Iterable[str], place: str) -> str | None:
    """The first line of a header, a comment or a footer that says that data is missing."""
    for line in lines:
        pattern = _IN_A_HEADER if place == "header" or _REMARK.match(line) else _ELSEWHERE
        if pattern.search(line) and not _DENIED.search(line):
            return f"its {place} says '{line.strip(_PADDING)[:80]}'"
    return None


def sound_end(
    text: str, start: int, separator: str, readings: tuple[int, ...]
) -> tuple[int, str | None]:
    """The end of the data that begins at `start`, and what was lost, if anything."""
    damage = None
    end = len(text) - text.endswith("\x1a")
    if text.endswith("\0"):
        # After a power cut, the space that was set aside for the file holds zeros.
        end, damage = len(text.rstrip("\0")), _CUT
    tail_start = max(start, end - _TAIL_CHARACTERS)
    # Only a last row without a line end is compared with many others.
    if text.endswith("\n"):
        tail_start = max(tail_start, end - _FOOTER_CHARACTERS)
    lines = first_lines(text[tail_start:end], _TAIL_CHARACTERS)[tail_start > start :]
    rows = [split_line(line, separator) for line in lines]
    is_open = bool(lines) and not lines[-1].endswith(("\n", "\r"))
    if is_open and (damage or _is_cut(lines[-1], rows[-1], rows[:-1])):
        end, damage = end - len(lines.pop()), _CUT
        rows.pop()
    while readings and rows and is_footer(rows.pop(), readings):
        end -= len(footer := lines.pop())
        damage = damage or stated_loss([footer], "footer")
    return end, damage


def _is_cut(line: str, row: list[str], before: list[list[str]]) -> bool:
    """Of a last row with no line end: whether it falls short of each of those before it."""
    before = [other for other in before if any(other)]
    if not before or not any(row) or not re.match(r"""[\s",;|]*[\d+.,−-]""", line):
        return False
    last = max(place for place, cell in enumerate(row) if cell)
    return (
        line.count('"') % 2 == 1
        or all(any(other[last + 1 :]) for other in before)
        or all(_tail(row[last]) < _tail(other[last]) for other in before if other[last : last + 1])
    )


def _tail(cell: str) -> int:
    """How many characters follow the whole part of a number. A lone sign has fewer than none."""
    return len(re.sub(r"^[+−-]? *\d*", "", cell)) - (cell in ("-", "+", "−"))
