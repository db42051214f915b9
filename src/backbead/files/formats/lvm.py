"""Signals in LabVIEW's measurement files: text, in segments that may each have a header."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from backbead.core.arrays import Array
from backbead.core.errors import InputError
from backbead.files.formats import columns
from backbead.files.recording import CUT_OFF, Channel, ChannelFile
from backbead.files.tables.layout import cell_at
from backbead.files.tables.rows import read_text, split_line
from backbead.files.tables.table import Table, parse_table

_TIME = "X_Value"
_SPECIAL_BLOCK = re.compile(r"^\*\*\*Start_Special.*?^\*\*\*End_Special[^\n]*\n", re.M | re.S)


class _Part(NamedTuple):
    """One channel in one segment."""

    channel: Channel
    time_s: Array
    clock_s: float
    """When the segment began, by the time of day."""
    is_short: bool


def read(path: Path, encoding: str | None) -> ChannelFile:
    text = read_text(path, encoding)
    text = _SPECIAL_BLOCK.sub("", text) if "***End_Special" in text else text
    first = re.search(r"^Channels([\t,;])", text, re.M)
    if not first:
        # LabVIEW can be told to write no headers.
        return columns.read(path, encoding)
    separator, segments, damage = first[1], [], None
    for segment in re.split(r"(?<=\n)(?=Channels[\t,;])", text[first.start() :]):
        header, _, data = segment.partition(f"\n{_TIME}")
        if not re.search(r"\n[ \t,;]*[\d+-]", data):
            damage = CUT_OFF
            break
        rows = [split_line(line, separator) for line in header.splitlines()]
        table = parse_table(_TIME + data, separator=separator)
        segments.append(list(_parts(table, {row[0]: row for row in rows if row})))
        is_short = any(part.is_short for part in segments[-1])
        damage = CUT_OFF if is_short else table.damage or damage
    if len({tuple(part.channel.name for part in parts) for parts in segments}) > 1:
        raise InputError("its segments hold different channels. Save each weld as its own file.")
    return ChannelFile([_joined(parts) for parts in zip(*segments, strict=True)], damage)


def _parts(table: Table, header: dict[str, list[str]]) -> Iterator[_Part]:
    time: Channel | None = None
    for place, column in enumerate(table.columns):
        if column.name == _TIME:
            time = columns.column_channel(column) if column.cells.count() else None
            continue
        entry = {key: cell_at(row, place) for key, row in header.items()}
        channel = columns.column_channel(column)
        if channel is None or column.name in ("Comment", ""):
            continue
        count = len(channel.values)
        if time:
            time_s, fault = time.values, time.fault
        else:
            step_s = _number(entry.get("Delta_X"))
            time_s, fault = _number(entry.get("X0")) + step_s * np.arange(count), None
        unit = entry.get("Y_Unit_Label") or channel.unit
        channel = replace(channel, unit=unit, fault=channel.fault or fault)
        hours, minutes, seconds = map(_number, [*entry.get("Time", "").split(":"), "", ""][:3])
        clock_s = float(np.nan_to_num(3600 * hours + 60 * minutes + seconds))
        yield _Part(channel, time_s, clock_s, count < _number(entry.get("Samples")))


def _number(text: str | None) -> float:
    is_number = re.fullmatch(r"[+-]?\d+([.,]\d*)?([eE][+-]?\d\d?)?", text or "", re.ASCII)
    return float(is_number[0].replace(",", ".")) if is_number else np.nan


def _joined(parts: Sequence[_Part]) -> Channel:
    times_s = [parts[0].time_s]
    for part in parts[1:]:
        # Where each segment counts from 0 again, its clock time says when it began.
        restarts = part.time_s[:1] <= parts[0].time_s[:1]
        since_s = (part.clock_s - parts[0].clock_s) % 86_400 if restarts.any() else 0.0
        times_s.append(part.time_s + since_s)
    time_s = np.concatenate(times_s)
    # LabVIEW writes a step of 1 where no timing was wired.
    steps_s = np.diff(parts[0].time_s if len(parts[0].time_s) > 1 else time_s)
    is_timed = not np.isnan(time_s).all() and not (steps_s == 1).all()
    return replace(
        parts[0].channel,
        values=np.concatenate([part.channel.values for part in parts]),
        stamps=Channel(_TIME, "s", time_s) if is_timed else None,
        fault=next((part.channel.fault for part in parts if part.channel.fault), None),
    )
