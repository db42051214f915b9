"""Signals in tables: text and Excel, from loggers and oscilloscopes."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from backbead.core.errors import InputError
from backbead.files.clocks import counts_samples, looks_like_time
from backbead.files.notes import noted_names, noted_rate_hz, noted_samples, noted_units, notes_in
from backbead.files.recording import Channel, ChannelFile
from backbead.files.tables.cells import are_dates, clock_seconds
from backbead.files.tables.table import Column, read_table

_APPENDED = "its header stands twice, and without a time column a break there cannot be ruled out"


def read(path: Path, encoding: str | None) -> ChannelFile:
    table = read_table(path, encoding)
    notes = notes_in(table.notes)
    rate_hz = noted_rate_hz(notes)
    channels = [
        replace(channel, name=channel.name or f"column {place}", rate_hz=rate_hz)
        for place, column in enumerate(table.columns, 1)
        if (column.name or place - 1 in table.readings or _is_filled(column))
        and (channel := column_channel(column))
    ]
    while channels and not channels[-1].fault and channels[-1].is_empty:
        channels.pop()
    # A column that counts the samples stands for the time, if the notes give the step.
    if rate_hz and len(channels) > 1 and counts_samples(channels[0]):
        counter = channels[0]
        channels[0] = Channel(counter.name, "s", counter.values / rate_hz, is_clock=True)

    first = int(len(channels) > 1 and looks_like_time(channels[0]))
    count, named = len(channels) - first, {column.name for column in table.columns}
    listed = zip(noted_names(notes, count), noted_units(notes, count), strict=True)
    for place, (name, unit) in enumerate(listed, first):
        one = channels[place]
        name = one.name if one.name in named else name or one.name
        channels[place] = replace(one, name=name, unit=one.unit or unit)
    damage, rows = table.damage, len(table.columns[0].cells)
    for part, own in (("header", notes), ("footer", notes_in(table.footer))):
        if rows < (promised := noted_samples(own) or 0) - 1:
            damage = damage or f"it holds {rows:,} of the {promised:,} samples in its {part}"
    if table.is_appended and not any(map(looks_like_time, channels)):
        damage = damage or _APPENDED
    return ChannelFile(channels, damage, in_columns=True)


def _is_filled(column: Column) -> bool:
    """Unlike notes and stray cells beside the data."""
    return column.cells.count() > len(column.cells) / 2


def column_channel(column: Column) -> Channel | None:
    """None for dates."""
    cells = column.cells
    try:
        if not column.is_numeric and are_dates(cells):
            return None
        if not column.is_numeric and (time_s := clock_seconds(cells)) is not None:
            return Channel(column.name, "s", time_s, is_clock=True)
        values, unit = column.numbers()
    except InputError as error:
        return Channel(column.name, column.unit, np.full(len(cells), np.nan), fault=str(error))
    return Channel(column.name, unit, values)
