"""Signals in tables: text and Excel, from loggers and oscilloscopes."""

import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from backbead.core.errors import InputError
from backbead.files.clocks import counts_samples, looks_like_time
from backbead.files.notes import (
    Notes,
    noted_names,
    noted_rate_hz,
    noted_rates_hz,
    noted_samples,
    noted_units,
    notes_in,
)
from backbead.files.recording import Channel, ChannelFile
from backbead.files.tables.cells import are_dates, clock_seconds
from backbead.files.tables.table import Column, read_table
from backbead.files.units import split_unit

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

    named = {column.name for column in table.columns}
    channels = _described(channels, notes, named, 0)  # the notes may list the time too
    first = int(len(channels) > 1 and looks_like_time(channels[0]))
    channels = _described(channels, notes, named, first)
    if len(set(rates_hz := noted_rates_hz(notes, len(channels) - first))) > 1:
        channels[first:] = _at_own_rates(channels[first:], rates_hz)
    damage, rows = table.damage, len(table.columns[0].cells)
    for part, own in (("header", notes), ("footer", notes_in(table.footer))):
        if rows < (promised := noted_samples(own) or 0) - 1:
            damage = damage or f"it holds {rows:,} of the {promised:,} samples in its {part}"
    if table.is_appended and not any(map(looks_like_time, channels)):
        damage = damage or _APPENDED
    return ChannelFile(channels, damage, in_columns=True)


def _described(channels: list[Channel], notes: Notes, named: set[str], first: int) -> list[Channel]:
    count = len(channels) - first
    listed = zip(
        channels[first:], noted_names(notes, count), noted_units(notes, count), strict=True
    )
    return channels[:first] + [
        replace(
            one,
            name=one.name if one.name in named or not name else name,
            unit=one.unit or unit or split_unit(name or "")[1] if not one.is_clock else one.unit,
        )
        for one, name, unit in listed
    ]


def _at_own_rates(channels: list[Channel], rates_hz: list[float | None]) -> Iterator[Channel]:
    """A slower channel fills only the first rows, or every few."""
    fastest_hz = max(filter(None, rates_hz))
    for one, rate_hz in zip(channels, rates_hz, strict=True):
        stride, rows = fastest_hz / (rate_hz or fastest_hz), np.flatnonzero(~np.isnan(one.values))
        count = math.ceil(len(one.values) / stride)
        if rate_hz and (stride == 1 or not len(rows) or rows[-1] <= count):
            yield replace(one, values=one.values[:count], rate_hz=rate_hz)
        elif rate_hz and stride.is_integer() and not (rows % stride).any():
            yield replace(one, values=one.values[:: int(stride)], rate_hz=rate_hz)
        else:
            fault = f"'{one.name}' has a rate of its own, which its rows do not fit."
            yield replace(one, fault=f"{fault} Export all channels at one rate.")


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
