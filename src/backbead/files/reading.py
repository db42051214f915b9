"""Every channel of a recording, whatever its format, and also where each has a file of its own."""

import re
from dataclasses import replace
from functools import lru_cache
from importlib import import_module
from pathlib import Path

import numpy as np

from backbead.core.errors import InputError, about
from backbead.core.rig import SignalRig
from backbead.files import channels as roles
from backbead.files.clocks import timed_channels, with_fractions
from backbead.files.kinds import SIGNAL_READERS, files_in, suffix_of, unpacked, unread_message
from backbead.files.recording import SIMULATED_COLUMN, Channel, ChannelFile

_OVERLOAD = 1e30
"""Instruments write 9.9E+37 for a reading beyond their range."""
_CHANNEL_MARK = re.compile(
    r"^C\d(?=\D)|(?<![a-z])(?:ch(?:annel)?|ai|kanal)[ _-]?\d\d?(?!\d)"
    r"|current|voltage|strom|spannung|(?<=[ _-])[IUV]$",
    re.IGNORECASE,
)
_SYMBOLS = {"i": "current", "u": "voltage", "v": "voltage"}
_ARC_V, _MOST_V = (8.0, 50.0), 113.0
"""No power source may show more than the last, even without an arc."""


def read_recording(path: Path, wiring: SignalRig) -> ChannelFile:
    recording = _read_file(path, wiring.encoding)
    if not _is_one_channel(recording) or len(files := channel_files(path, wiring.encoding)) < 2:
        return recording
    channels, damage = list[Channel](), None
    for file in files:
        with about(file.name):
            own = recording if file == path else _read_file(file, wiring.encoding)
            mark, damage = _split_name(file)[1], damage or own.damage
            for one in timed_channels(own, wiring):
                name = f"{_SYMBOLS.get(mark.casefold(), mark)}.{one.name}"
                channels.append(one if one.name == SIMULATED_COLUMN else replace(one, name=name))
    return ChannelFile(_told_by_level(channels), damage)


def channel_files(path: Path, encoding: str | None) -> list[Path]:
    """With those beside it whose names differ only in the channel, if each holds just one."""
    rest, mark = _split_name(path)
    if not (mark and suffix_of(path) in SIGNAL_READERS and path.is_file()):
        return [path]
    alike = [
        one for one in files_in(path.parent, (suffix_of(path),)) if _split_name(one)[0] == rest
    ]

    def holds_one(file: Path) -> bool:
        found = file.stat()
        return _holds_one_channel(file.resolve(), encoding, (found.st_mtime_ns, found.st_size))

    if len(alike) < 2 or not holds_one(path):
        return [path]
    return [one for one in alike if holds_one(one)] or [path]


def _split_name(path: Path) -> tuple[list[str], str]:
    """What stands round the channel's mark, and that mark."""
    stem = unpacked(path).stem
    marks = list(_CHANNEL_MARK.finditer(stem))
    if not marks:
        return [stem], ""
    return [stem[: marks[-1].start()].casefold(), stem[marks[-1].end() :].casefold()], marks[-1][0]


@lru_cache(4096)
def _holds_one_channel(path: Path, encoding: str | None, _version: object) -> bool:
    try:
        return _is_one_channel(_read_file(path, encoding))
    except (InputError, OSError):
        return False


def _is_one_channel(recording: ChannelFile) -> bool:
    if len(own := [one for one in recording.channels if one.name != SIMULATED_COLUMN]) > 2:
        return False
    return len(timed_channels(replace(recording, channels=own), SignalRig())) == 1


def _told_by_level(channels: list[Channel]) -> list[Channel]:
    """Bare values are amperes and volts, and one of two may be too high for volts."""
    if len(channels) != 2 or any(c.unit or c.is_empty or roles.quantity_of(c) for c in channels):
        return channels
    levels = [np.nanquantile(one.values, 0.6) for one in channels]
    if not (_ARC_V[0] < min(levels) < _ARC_V[1] and _MOST_V < max(levels) < 2000):
        return channels
    pairs = zip(channels, levels, strict=True)
    return [replace(one, unit="A" if level > _MOST_V else "V") for one, level in pairs]


def _read_file(path: Path, encoding: str | None) -> ChannelFile:
    """Each reader loads on use: their libraries start slowly."""
    if not path.is_file():
        raise InputError("there is no such file.")
    if (name := SIGNAL_READERS.get(suffix_of(path))) is None:
        raise InputError(unread_message(path))
    read = import_module(f"backbead.files.formats.{name}").read
    recording: ChannelFile = read(path, encoding) if name in ("columns", "lvm") else read(path)
    if not any(len(channel.values) for channel in recording.channels):
        raise InputError(f"it holds no channel of numbers; {recording.damage or 'is it a signal?'}")
    channels = [_without_overloads(one) for one in recording.channels]
    return replace(recording, channels=with_fractions(channels))


def _without_overloads(channel: Channel) -> Channel:
    values = channel.values
    if not len(values) or -_OVERLOAD < values.min() <= values.max() < _OVERLOAD:
        return channel
    is_over = np.abs(values) >= _OVERLOAD
    return replace(channel, values=np.where(is_over, np.nan, values)) if is_over.any() else channel
