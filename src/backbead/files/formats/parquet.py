"""Signals in Parquet files."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyarrow import parquet

from backbead.core.errors import parsing
from backbead.core.limits import require_columns, require_samples
from backbead.files.formats.columns import column_channel
from backbead.files.notes import Notes, noted_rate_hz, noted_units
from backbead.files.recording import Channel, ChannelFile, channel_of
from backbead.files.tables.table import Column
from backbead.files.units import split_unit


def read(path: Path) -> ChannelFile:
    with parsing("a Parquet file"), path.open("rb") as file:
        stored = parquet.ParquetFile(file)
        rows, columns = stored.metadata.num_rows, stored.metadata.num_columns
        require_columns(columns)
        require_samples(rows, rows * columns)
        return _channels(stored.read(use_threads=False))


def frame_channels(frame: Any) -> ChannelFile:
    """Those of a DataFrame, as if it had been saved."""
    with parsing("a table of numbers"):
        return _channels(pa.Table.from_pandas(frame))


def _channels(table: Any) -> ChannelFile:
    rate_hz = noted_rate_hz(_notes(table.schema.metadata))
    found = (_channel(field, cells) for field, cells in zip(table.schema, table, strict=True))
    return ChannelFile([replace(one, rate_hz=rate_hz) for one in found if one], in_columns=True)


def _notes(metadata: dict[bytes, bytes] | None) -> Notes:
    notes = {
        key.decode(): value.decode(errors="replace") for key, value in (metadata or {}).items()
    }
    notes |= json.loads(notes.get("PANDAS_ATTRS", "{}"))
    return {key: [str(value)] for key, value in notes.items()}


def _channel(field: Any, cells: Any) -> Channel | None:
    unit, kind = noted_units(_notes(field.metadata), 1)[0], field.type
    if pa.types.is_timestamp(kind) or pa.types.is_duration(kind):
        return channel_of(field.name, cells.to_numpy())
    is_number = pa.types.is_primitive(kind) or pa.types.is_decimal(kind)
    if is_number and not pa.types.is_temporal(kind):
        return channel_of(field.name, cells.cast(pa.float64(), safe=False).to_numpy(), unit)
    if pa.types.is_nested(kind) or pa.types.is_binary(kind):
        return None
    texts = cells.cast(pa.string()).to_pandas().astype("str")
    texts.index += 1
    return column_channel(Column(field.name, unit or split_unit(field.name)[1], texts, None))
