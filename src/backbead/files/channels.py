"""Which channel is the current, the voltage, the time or the position, and in what unit."""

import json
import re
from dataclasses import dataclass

from backbead.core.arrays import Array
from backbead.core.errors import InputError
from backbead.core.rig import ChannelRig
from backbead.files import units
from backbead.files.recording import Channel


@dataclass(frozen=True)
class Quantity:
    name: str
    unit: str
    factors: dict[str, float]
    words: str
    """Any of these in a channel's name marks it."""
    symbols: str = ""
    """These mark it only as its whole name, or beside 'arc' or 'weld'."""


TIME = Quantity("time", "s", units.TO_SECONDS, "time timestamp zeit seconds", "t")
CURRENT = Quantity(
    "current", "A", units.TO_AMPERES, "current curr amps amperage strom schweissstrom", "i"
)
VOLTAGE = Quantity(
    "voltage", "V", units.TO_VOLTS, "voltage volt volts spannung schweissspannung", "u v"
)
POSITION = Quantity("position", "mm", units.TO_MILLIMETRES, "position")

_NOT_MEASURED_AT_THE_ARC = {"set", "setpoint", "target", "soll", "ref", "motor", "mains", "supply"}


def _words(channel: Channel) -> set[str]:
    name = re.split(r"[./]", units.split_unit(channel.name)[0])
    text = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", " ".join(name))
    return set(re.findall(r"[^\W\d_]+", text.casefold()))


def _is_named(channel: Channel, quantity: Quantity) -> bool:
    words = _words(channel)
    leaf = units.split_unit(channel.name)[0].split(".")[-1].casefold()
    bare = re.sub(r"arc|weld(ing)?|[\W_]", "", leaf)
    return bool(words.intersection(quantity.words.split())) or bare in quantity.symbols.split()


def candidates(channels: list[Channel], quantity: Quantity) -> list[Channel]:
    """The channels named like the quantity or, where none is, those in its unit."""
    measured = [channel for channel in channels if not _words(channel) & _NOT_MEASURED_AT_THE_ARC]
    return [channel for channel in measured if _is_named(channel, quantity)] or [
        channel
        for channel in measured
        if units.unit_key(channel.unit or "") in quantity.factors
        and not any(_is_named(channel, other) for other in (TIME, CURRENT, VOLTAGE))
    ]


def pick(channels: list[Channel], quantity: Quantity, wanted: ChannelRig) -> Channel:
    """The one channel that holds `quantity`. Anything else stops, with the line for the rig."""
    if wanted.channel is None:
        found = candidates(channels, quantity)
        what = f"the {quantity.name}"
    elif isinstance(wanted.channel, int):
        found = channels[wanted.channel - 1 : wanted.channel]
        what = f"number {wanted.channel}, the rig's {quantity.name}"
    else:
        key = _name_key(wanted.channel)
        found = [channel for channel in channels if _name_key(channel.name) == key] or [
            channel for channel in channels if _name_key(units.split_unit(channel.name)[0]) == key
        ]
        what = f"'{wanted.channel}', the rig's {quantity.name}"
    if len(found) == 1:
        return found[0]
    cause = f"{len(found)} channels could be {what}" if found else f"no channel is {what}"
    example = found[0] if found else None
    unique = example and [channel.name for channel in channels].count(example.name) == 1
    value = _quoted(example.name) if example and unique else '"NAME"'
    raise InputError(
        f"{cause}. {listing(channels)}\nIf the {quantity.name} was recorded, give its name or "
        f"number in rig.toml:\n  [signal]\n  {quantity.name} = {{ channel = {value} }}"
    )


def listing(channels: list[Channel]) -> str:
    names = [f"{place} '{channel.label}'" for place, channel in enumerate(channels, 1)]
    return f"Its channels: {', '.join(names) or 'none'}."


def scaled(channel: Channel, quantity: Quantity, wanted: ChannelRig) -> Array:
    """The channel in the quantity's unit. A scale in the rig replaces the header's unit."""
    if channel.fault:
        raise InputError(f"the channel '{channel.name}' {channel.fault}.")
    scale = wanted.scale
    if scale is None:
        scale = quantity.factors.get(units.unit_key(channel.unit)) if channel.unit else 1.0
    if scale is None:
        raise InputError(
            f"the {quantity.name} channel '{channel.name}' is in '{channel.unit}', which is no "
            f"unit of {quantity.name} known here. Give the factor to {quantity.unit} in rig.toml "
            "(or the file's `encoding`, if the unit looks garbled):\n  [signal]\n"
            f"  {quantity.name} = {{ channel = {_quoted(channel.name)}, scale = FACTOR }}"
        )
    return channel.values * scale + wanted.offset


def _name_key(name: str) -> str:
    return "".join(name.casefold().split())


def _quoted(name: str) -> str:
    return json.dumps(name, ensure_ascii=False)
