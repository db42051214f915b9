"""Signals in NI's TDMS files."""

import io
import logging
import os
import struct
from bisect import bisect_left
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

from nptdms import TdmsFile
from nptdms.log import log_manager
from nptdms.scaling import get_scaling

from backbead.core.errors import parsing
from backbead.files.formats.arrays import require_size
from backbead.files.notes import noted_rate_hz
from backbead.files.recording import CUT_OFF, Channel, ChannelFile, channel_of, is_readings
from backbead.files.tables.ending import stated_loss
from backbead.files.units import SECONDS

_LEAD_IN_BYTES = 28
_BIG_ENDIAN = 1 << 6
_JITTER_S = 0.2
"""Of a start time that software has taken."""

# What npTDMS warns of comes back from here as a fault or as damage.
log_manager.set_level(logging.ERROR)


def read(path: Path) -> ChannelFile:
    # Given a path, npTDMS would trust a stale .tdms_index beside it.
    with parsing("a TDMS file"), path.open("rb") as file:
        size, ends, last_header_end = _extent(file)
        # npTDMS fails on a cut within a segment's header, and copes with one in its data.
        file.seek(0)
        sound = file if last_header_end <= size else io.BytesIO(file.read(ends[-1]))
        tdms = TdmsFile.open(sound)
        stored = [(group, channel) for group in tdms.groups() for channel in group.channels()]
        require_size((len(channel),) for _, channel in stored)
        names = Counter(channel.name for _, channel in stored)
        channels = [
            _channel(tdms, group, channel, qualified=names[channel.name] > 1)
            for group, channel in stored
            if len(channel) and is_readings(channel.dtype)
        ]
        scopes = (tdms, *tdms.groups(), *(channel for _, channel in stored))
        notes = (f"{key}: {value}" for one in scopes for key, value in one.properties.items())
        damage = CUT_OFF if ends[-1] < size else stated_loss(notes, "header") or _break(file, ends)
    return ChannelFile(channels, damage)


def _break(file: BinaryIO, ends: list[int]) -> str | None:
    """Where a later segment's start time shows that the logger had stopped in between.

    npTDMS gives only a property's last value, so this looks at ever shorter parts of the file.
    """

    def starts(end: int) -> dict[str, tuple[float, float]]:
        """For each channel its last start time, and how long it has run."""
        file.seek(0)
        part = TdmsFile.read_metadata(io.BytesIO(file.read(end)) if end < ends[-1] else file)
        return {
            one.path: (_start_s(one.properties), len(one) * one.properties.get("wf_increment", 0))
            for group in part.groups()
            for one in group.channels()
            if one.properties.keys() & {"wf_start_time", "wf_start_offset"}
        }

    if len(ends) < 3 or not (first := starts(ends[1])):
        return None
    name, (first_s, _) = next(iter(first.items()))
    if (last_s := starts(ends[-1])[name][0]) == first_s:
        return None
    stamped = bisect_left(ends, True, 1, key=lambda end: starts(end)[name][0] == last_s)
    lost_s = last_s - first_s - starts(ends[stamped - 1])[name][1]
    is_lost = lost_s > _JITTER_S + 1e-3 * (last_s - first_s)
    return f"its segments' start times show that {lost_s:.2f} s are missing" if is_lost else None


def _channel(tdms: Any, group: Any, channel: Any, *, qualified: bool) -> Channel:
    properties = channel.properties
    scopes = (properties, group.properties, tdms.properties)
    fault = None
    if any(map(_needs_scaling, scopes)) and get_scaling(*scopes) is None:
        fault = (
            f"the channel '{channel.name}' has a scale of a type that cannot be applied. Export "
            "it with scaled values."
        )
    name = f"{group.name}/{channel.name}" if qualified else channel.name
    found = channel_of(name, channel[:], str(properties.get("unit_string", "")))
    if found.is_clock:
        return found
    step_s = float(properties.get("wf_increment", 0))
    # LabVIEW writes a step of 1 where no timing was wired.
    if step_s > 0 and step_s != 1:
        factor = SECONDS.factor(properties.get("wf_xunit_string") or "s")
        rate_hz = 1 / (step_s * factor) if factor else None
    else:
        notes = ({key: [f"{value}"] for key, value in scope.items()} for scope in scopes)
        rates = (noted_rate_hz({**one, "wf_increment": []}) for one in notes)
        rate_hz = next(filter(None, rates), None)
    return replace(found, rate_hz=rate_hz, start_s=_start_s(properties), fault=fault)


def _needs_scaling(properties: dict[str, Any]) -> bool:
    has_scale = any(key.startswith("NI_Scale[") for key in properties)
    unscaled = properties.get("NI_Scaling_Status") != "scaled"
    return has_scale and unscaled and properties.get("NI_Number_Of_Scales") != 0


def _start_s(properties: dict[str, Any]) -> float:
    start = properties.get("wf_start_time")
    clock_s = start.astype("datetime64[us]").astype(float) / 1e6 if start is not None else 0.0
    return float(clock_s + properties.get("wf_start_offset", 0.0))


def _extent(file: BinaryIO) -> tuple[int, list[int], int]:
    """The file's size, the ends of its whole segments after a 0, and that of its last header.

    This follows the segments' own lengths: npTDMS's status misses a cut inside a header.
    """
    size, ends = file.seek(0, os.SEEK_END), [0]
    while (position := ends[-1]) < size:
        file.seek(position)
        lead_in = file.read(_LEAD_IN_BYTES)
        if len(lead_in) < _LEAD_IN_BYTES or (position and not lead_in.startswith(b"TDSm")):
            return size, ends, size + 1
        order = ">" if lead_in[4] & _BIG_ENDIAN else "<"
        length, header = struct.unpack(f"{order}QQ", lead_in[12:])
        if position + _LEAD_IN_BYTES + length > size:
            return size, ends, position + _LEAD_IN_BYTES + header if position else 0
        ends.append(position + _LEAD_IN_BYTES + length)
    return size, ends, position
