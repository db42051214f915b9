"""What a file says about its channels beside their values: rates, units and names."""

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise, takewhile

from backbead.core.text import folded, squeezed
from backbead.files.units import SECONDS, split_unit

Notes = Mapping[str, Sequence[str]]
"""The values that follow each key."""

_RATE = re.compile(
    r"(sampl(e|ing)|scan|acquisition|abtast)(rate|freq|frequency|frequenz)(hz)?|fs(hz)?|rate(hz)?"
    r"|sr|srate|samplespersecond|采样(率|频率)|サンプリング(周波数|レート)|샘플링(속도|주파수)"
)
_STEP = re.compile(
    r"(sampl(e|ing)|time|abtast|[thx]|wf)(interval+|period|inc|increment|step|resolution)"
    r"|increment|interval|delta[tx]|dt|ts|采样间隔|サンプリング(周期|間隔)"
)
_COUNT = re.compile(
    r"(numberof|num|no|noof|total|anzahl(der)?)?(samples|(data)?points|messwerte)(perchannel)?"
    r"|(sample|point)count|recordlength|totalsamples"
)
_UNIT = re.compile(r"(vertical|[vy])?units?(label|string)?|einheit")
_NAME = re.compile(r"source|tracenames?|(channel|column)(s|_?names?)|names|labels?")
_KEYED = re.compile(r"(?<!\S)(\w+):\s+")
_PER_SECOND = re.compile(r"([kmg]?)(hz|s/s|sa/s|sps|samples/s(ec)?|1/s|)")
_AMOUNT = re.compile(r"(?:\w+:)?\s*\+?(\d[\d.,]*(?:e[+-]?\d+)?)\s*(\D*)", re.IGNORECASE)


def notes_in(rows: list[list[str]]) -> Notes:
    """From a table's cells. A value stands after its key, in its cell or the next, or below it."""
    notes: dict[str, list[str]] = {}
    for row, below in pairwise([*rows, []]):
        if listed := _repeated_key(row):
            notes[listed[0]] = listed[1]
            continue
        values: list[str] = []
        for place, cell in enumerate(row):
            key, *own = (part.strip() for part in re.split(r"[:=\uff1a]", cell, maxsplit=1))
            if is_key(key):
                values = notes.setdefault(key, [])
                values += filter(None, own)
                if not any(own) and not any(row[place + 1 :]):
                    values += filter(_AMOUNT.fullmatch, below[place : place + 1])
            elif cell:
                values.append(cell)
    return notes


def is_key(text: str) -> bool:
    return any(kind.fullmatch(_bare(text)) for kind in (_RATE, _STEP, _COUNT, _UNIT, _NAME))


def _repeated_key(row: list[str]) -> tuple[str, list[str]] | None:
    """As in 'name: Time  name: Current'."""
    _, *parts = _KEYED.split(" ".join(row) + " ")
    keys, values = {key.casefold() for key in parts[::2]}, [one.strip() for one in parts[1::2]]
    if len(values) < 2 or len(keys) > 1:
        return None
    return {"name": "names"}.get(key := keys.pop(), key), values


def noted_rates_hz(notes: Notes, count: int) -> list[float | None]:
    """One for each of `count` channels, where the notes list a rate or a step for each."""

    def of_channel(place: int) -> Notes:
        return {
            key: values[place : place + 1]
            if len(values) == count
            and all(map(_AMOUNT.fullmatch, values))
            and not values[1].startswith("00")
            else values
            for key, values in notes.items()
        }

    return [noted_rate_hz(of_channel(n) if count > 1 else notes) for n in range(count)]


def noted_rate_hz(notes: Notes) -> float | None:
    """None unless the notes give one rate, beyond doubt."""
    rates_hz = []
    for key, values in notes.items():
        is_rate, is_step = (bool(kind.fullmatch(_bare(key))) for kind in (_RATE, _STEP))
        amount = _AMOUNT.fullmatch(values[0]) if values and (is_rate or is_step) else None
        # 10,000 and 10.000 may each be ten, or ten thousand.
        if not amount or re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}|.*[.,].*[.,].*", amount[1]):
            continue
        if amount[1].isdecimal() and re.match(r"\d{3}\b", "".join(values[1:2])):
            continue  # the same, split at its comma
        if len(set(takewhile(_AMOUNT.fullmatch, values))) > 1:
            return None  # one for each channel
        number = float(amount[1].replace(",", "."))
        after = values[1] if len(values) > 1 and not _AMOUNT.fullmatch(values[1]) else ""
        unit = amount[2].strip() or split_unit(key)[1] or after
        if is_rate and (per_s := _PER_SECOND.fullmatch(folded(unit))):
            rates_hz.append(number * {"": 1, "k": 1e3, "m": 1e6, "g": 1e9}[per_s[1]])
        # A step without a unit is seconds only if it is as small as a logger's.
        elif is_step and number and (factor := SECONDS.factor(unit or "s" * (number < 0.01))):
            rates_hz.append(1 / (number * factor))
    agree = rates_hz and 0 < max(rates_hz) <= 1.001 * min(rates_hz) < 1e15
    return rates_hz[0] if agree else None


def noted_samples(notes: Notes) -> int | None:
    """How many samples the notes say that a channel has, at the least."""
    firsts = (values[0] for key, values in notes.items() if values and _COUNT.fullmatch(_bare(key)))
    counts = (re.fullmatch(r"\d{1,12}(\.\d+[eE]\+?\d\d?)?", first) for first in firsts)
    return min((round(float(count[0])) for count in counts if count), default=None)


def noted_units(notes: Notes, count: int) -> Sequence[str | None]:
    """One for each of `count` channels, where the notes list just as many."""
    return _listed(notes, _UNIT, count)


def noted_names(notes: Notes, count: int) -> Sequence[str | None]:
    return _listed(notes, _NAME, count)


def _listed(notes: Notes, kind: re.Pattern[str], count: int) -> Sequence[str | None]:
    lists = (values for key, values in notes.items() if kind.fullmatch(_bare(key)))
    spaced = (values[0].split() if len(values) == 1 < count else values for values in lists)
    return next((values for values in spaced if len(values) == count), [None] * count)


def _bare(key: str) -> str:
    return squeezed(split_unit(key)[0])
