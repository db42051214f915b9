"""Signals in NI's TDMS files."""

import logging
import os
import struct
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from nptdms import TdmsFile
from nptdms.log import log_manager
from nptdms.scaling import get_scaling

from backbead.core.errors import InputError
from backbead.files.recording import Channel, Recording
from backbead.files.units import split_unit

_LEAD_IN_BYTES = 28
_BIG_ENDIAN = 1 << 6

# What npTDMS warns of comes back from here as a fault or as damage.
log_manager.set_level(logging.ERROR)


def read_tdms(path: Path) -> Recording:
    # Given a path, npTDMS would trust a stale .tdms_index beside it.
    with path.open("rb") as file:
        try:
            tdms = TdmsFile.read(file)
            stored = [(group, channel) for group in tdms.groups() for channel in group.channels()]
            names = [channel.name for _, channel in stored]
            channels = [
                _channel(tdms, group, channel, qualified=names.count(channel.name) > 1)
                for group, channel in stored
                if len(channel) and channel.dtype.kind in "biuf"
            ]
        except Exception as error:  # npTDMS raises many kinds on a damaged file
            raise InputError(f"it is not a TDMS file, or it is damaged: {error}") from None
        whole = _ends_with_a_whole_segment(file)
    return Recording(channels, None if whole else "the file is cut off, and its end is lost")


def _channel(tdms: Any, group: Any, channel: Any, *, qualified: bool) -> Channel:
    properties = channel.properties
    scopes = (properties, group.properties, tdms.properties)
    fault = None
    if any(map(_needs_scaling, scopes)) and get_scaling(*scopes) is None:
        fault = "has a scale of a type that cannot be applied. Export it with scaled values"
    step_s = float(properties.get("wf_increment", 0))
    return Channel(
        name=f"{group.name}/{channel.name}" if qualified else channel.name,
        unit=properties.get("unit_string") or split_unit(channel.name)[1],
        values=np.asarray(channel[:], dtype=float),
        # LabVIEW writes a step of 1 where no timing was wired.
        rate_hz=1 / step_s if step_s > 0 and step_s != 1 else None,
        start_s=_start_s(properties),
        fault=fault,
    )


def _needs_scaling(properties: dict[str, Any]) -> bool:
    has_scale = any(key.startswith("NI_Scale[") for key in properties)
    unscaled = properties.get("NI_Scaling_Status") != "scaled"
    return has_scale and unscaled and properties.get("NI_Number_Of_Scales") != 0


def _start_s(properties: dict[str, Any]) -> float:
    start = properties.get("wf_start_time")
    clock_s = start.astype("datetime64[us]").astype(float) / 1e6 if start is not None else 0.0
    return float(clock_s + properties.get("wf_start_offset", 0.0))


def _ends_with_a_whole_segment(file: BinaryIO) -> bool:
    """Follow the segments' own lengths: npTDMS's status misses a cut inside a header."""
    size, position = file.seek(0, os.SEEK_END), 0
    while position + _LEAD_IN_BYTES <= size:
        file.seek(position)
        lead_in = file.read(_LEAD_IN_BYTES)
        order = ">" if lead_in[4] & _BIG_ENDIAN else "<"
        position += _LEAD_IN_BYTES + struct.unpack(f"{order}Q", lead_in[12:20])[0]
    return position == size
