"""Which channel is the current, the voltage, the time or the position, and in what unit."""

import json
import re
from dataclasses import dataclass

import numpy as np

from backbead.core.arrays import Array
from backbead.core.errors import InputError
from backbead.core.rig import ChannelRig
from backbead.core.text import folded, garbled_hint, squeezed
from backbead.files import units
from backbead.files.recording import Channel


@dataclass(frozen=True)
class Quantity:
    name: str
    units: units.Units
    words: str
    """Any of these in a channel's name marks it."""
    stems: str
    """These mark it within a word too, as German and East Asian names need."""
    symbols: str
    """These mark it only as its whole name, or beside 'arc' or 'weld'."""


TIME = Quantity(
    "time",
    units.SECONDS,
    "time times timestamp timestamps datetime elapsed zeit uhrzeit zeitstempel messzeit "
    "seconds temps tiempo tempo",
    "시간 시각 时间 时刻 時間 時刻",
    "t second sec secs",
)
CURRENT = Quantity(
    "current",
    units.AMPERES,
    "current curr amps amperage ampere courant corriente corrente",
    "strom current 전류 电流 電流",
    "i iw is",
)
VOLTAGE = Quantity(
    "voltage",
    units.VOLTS,
    "voltage volt volts tension tensión tensione tensão",
    "spannung voltage 전압 电压 電壓 電圧",
    "u v uw us vw",
)
POSITION = Quantity("position", units.MILLIMETRES, "position", "위치 位置", "")

_NOT_MEASURED_AT_THE_ARC = Quantity(
    "",
    units.VOLTS,
    "set setpoint target ref reference cmd command mains supply",
    "soll motor netz 설정 지령 모터 设定 给定 电机 設定 指令 モータ",
    "",
)
_SAYS_NOTHING = {"data", "value", "values", "y", "samples", "signal"}


def _leaf(channel: Channel) -> str:
    """The last telling part of a name such as 'weld/current/data', without its unit."""
    parts = re.split(r"[./]", units.split_unit(channel.name)[0])
    telling = [part for part in parts if folded(part) not in _SAYS_NOTHING]
    return telling[-1] if telling else ""


def _mentions(text: str, quantity: Quantity) -> bool:
    words = re.findall(r"[^\W\d_]+", folded(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text)))
    return (
        any(word in quantity.words.split() for word in words)
        or any(stem in folded(text) for stem in quantity.stems.split())
        or re.sub(r"arc|weld(ing)?", "", squeezed(text)) in quantity.symbols.split()
    )


def quantity_of(channel: Channel) -> Quantity | None:
    """By its name. 'Current time' and 't_current' are times, and so is 'current/time'."""
    leaf, path = _leaf(channel), units.split_unit(channel.name)[0]
    is_time = _mentions(leaf, TIME) or re.fullmatch(r"t_.+|.+_t", leaf)
    is_electric = any(kind.factor(channel.unit or "") for kind in (units.AMPERES, units.VOLTS))
    if channel.is_clock or (is_time and not is_electric):
        return TIME
    if TIME.units.factor(channel.unit or ""):
        return None
    for text in (leaf, path):
        named = [one for one in (CURRENT, VOLTAGE, POSITION) if _mentions(text, one)]
        if len(named) == 1:
            return named[0]
    return None


def shares_quantity(first: Channel, second: Channel) -> bool:
    """Whether both names speak of the current, or both of the voltage."""
    return any(
        all(_mentions(re.sub(r"^t_|_t$", "", one.name), quantity) for one in (first, second))
        for quantity in (CURRENT, VOLTAGE)
    )


def candidates(channels: list[Channel], quantity: Quantity) -> list[Channel]:
    """The channels named like the quantity or, where none is, those in its unit."""
    measured = [one for one in channels if not _mentions(one.name, _NOT_MEASURED_AT_THE_ARC)]
    named = {one: quantity_of(one) for one in measured}
    found = [one for one in measured if named[one] is quantity] or [
        one for one in measured if not named[one] and quantity.units.factor(one.unit or "")
    ]
    return [one for one in found if not one.is_empty] or found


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
        forms = (str, lambda name: units.split_unit(name)[0], lambda n: re.split(r"[./]", n)[-1])
        matches = ([one for one in channels if _name_key(form(one.name)) == key] for form in forms)
        found = next(filter(None, matches), [])
        what = f"'{wanted.channel}', the rig's {quantity.name}"
    if len(found) == 1:
        return found[0]
    cause = f"{len(found)} channels could be {what}" if found else f"no channel is {what}"
    names = [channel.name for channel in channels]
    if found and names.count(found[0].name) == 1:
        line = rig_line(found[0], quantity)
    else:
        line = f"{quantity.name} = {{ channel = NUMBER }}"
    raise InputError(
        f"{cause}. {listing(channels)}\nIf the {quantity.name} was recorded, give its name or "
        f"number in rig.toml:\n  [signal]\n  {line}{garbled_hint(*names)}"
    )


def listing(channels: list[Channel]) -> str:
    names = [f"{place} '{channel.label}'" for place, channel in enumerate(channels, 1)]
    return f"Its channels: {', '.join(names) or 'none'}."


def scaled(channel: Channel, quantity: Quantity, wanted: ChannelRig) -> Array:
    """The channel in the quantity's unit. A scale in the rig replaces the header's unit."""
    if channel.fault:
        raise InputError(channel.fault)
    scale = wanted.scale
    if scale is None:
        scale = quantity.units.factor(channel.unit) if channel.unit else 1.0
    if scale is None:
        raise InputError(
            f"the {quantity.name} channel '{channel.name}' is in '{channel.unit}', which is no "
            f"unit of {quantity.name} known here. Give the factor to {quantity.units.base} in "
            f"rig.toml:\n  [signal]\n  {rig_line(channel, quantity, 'FACTOR')}"
            f"{garbled_hint(channel.unit or '')}"
        )
    if scale == 1 and not wanted.offset:
        return channel.values
    with np.errstate(over="ignore"):
        return channel.values * scale + wanted.offset


def rig_line(channel: Channel, quantity: Quantity, scale: str | None = None) -> str:
    """The line under [signal] that takes this channel for the quantity."""
    name = json.dumps(channel.name, ensure_ascii=False)
    return f"{quantity.name} = {{ channel = {name}{f', scale = {scale}' if scale else ''} }}"


def _name_key(name: str) -> str:
    return "".join(folded(name).split())
