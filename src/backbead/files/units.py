"""Units in channel and column names."""

import math
import re
import unicodedata
from dataclasses import dataclass

from backbead.core.text import folded


@dataclass(frozen=True)
class Units:
    """The units of one kind of quantity."""

    base: str
    factors: dict[str, float]

    def factor(self, unit: str) -> float | None:
        """From `unit` to the base. None where it is unknown."""
        return self.factors.get(re.sub(r"[\s_]|\.$", "", folded(unit)))


def _spelt(*groups: tuple[float, str]) -> dict[str, float]:
    return {word: factor for factor, words in groups for word in words.split()}


# Lower case: mega is never meant in welding, so MS, MA and MV are milli.
SECONDS = Units(
    "s",
    _spelt(
        (1.0, "s sec secs sek second seconds sekunde sekunden 秒 초"),
        (1e-3, "ms msec msecs millisec millis millisecond milliseconds"),
        (1e-3, "millisekunden 毫秒 ミリ秒 밀리초"),
        (1e-6, "us usec usecs microsec micros microsecond microseconds 微秒"),
        (1e-9, "ns nsec nsecs nanosec nanos nanosecond nanoseconds"),
        (60.0, "min minute minutes"),
    ),
)
AMPERES = Units(
    "A",
    _spelt(
        (1.0, "a amp amps ampere amperes 安 安培 アンペア 암페어"),
        (1e3, "ka kiloampere"),
        (1e-3, "ma milliampere"),
    ),
)
VOLTS = Units(
    "V",
    _spelt(
        (1.0, "v vdc volt volts 伏 伏特 ボルト 볼트"),
        (1e-3, "mv millivolt millivolts"),
        (1e3, "kv"),
    ),
)
MILLIMETRES = Units(
    "mm",
    _spelt(
        (1.0, "mm millimeter millimeters millimetre millimetres"),
        (10.0, "cm"),
        (1e3, "m meter metre"),
        (1e-3, "um micron microns micrometer micrometre"),
        (25.4, 'in inch inches " zoll'),
    ),
)
DEGREES = Units("deg", _spelt((1.0, "deg degree degrees ° grad"), (180 / math.pi, "rad")))
MILLIMETRES_A_SECOND = Units(
    "mm/s",
    {
        f"{length}{per}{time}": mm / SECONDS.factors[time]
        for length, mm in MILLIMETRES.factors.items()
        for per in ("/", "", "per", "a")
        for time in ("s", "sec", "second", "min", "minute")
    }
    | {"ipm": 25.4 / 60, "ips": 25.4},
)
ALL = (SECONDS, AMPERES, VOLTS, MILLIMETRES, MILLIMETRES_A_SECOND)

# What may well be a unit, and so must not pass for a part of the name.
_UNIT_LIKE = re.compile(
    r"(da|[cdhnpuk])?[avs]|h|hours?|days?|raw|counts?|digits?|lsb|adc|bits?|ticks?|pu|pct|percent"
    r"|[km]?hz|%|deg|degrees|x\d+|\d+x|\d[\d.,]*\s*[mku]?[avs]|(deci|centi|micro|nano|kilo|milli)\w+"
)
_UNIT_AT_END = (
    r"(.*\w)( ?[/_,:-] ?| )([^\s/_,:-]+)",
    r"(?i)(.*(?:current|voltage|time|strom|spannung|zeit))()([mku][avs])",
    r"(.*[a-z])()([A-Z]+[a-z]*)",
)
_USUAL_CASE = {"a": "A", "ka": "kA", "ma": "mA", "v": "V", "mv": "mV", "kv": "kV"}


def is_unit(text: str) -> bool:
    """Whether it is, or looks like, a unit. It need not be a known one."""
    kinds = ALL if "/" in text or folded(text) == "ipm" else ALL[:-1]
    return any(kind.factor(text) for kind in kinds) or bool(_UNIT_LIKE.fullmatch(folded(text)))


def split_unit(header: str) -> tuple[str, str | None]:
    """Name and unit of 'Current (A)', 'I [kA]', 'U/V', 'Time in ms' or 'time_s'."""
    header = " ".join(unicodedata.normalize("NFKC", header).split())
    if header.lower() in ("millis", "micros"):  # as a microcontroller's clock is called
        return header, header.lower()
    if re.fullmatch(r"\w*\[\d+\]", header):  # an array's element
        return header, None
    if match := re.fullmatch(r"(.*)[(\[{<]([^()\[\]{}<>]+)[)\]}>](?:\W*|[._]\d+)", header):
        unit = match[2].strip().removeprefix("in ")
        return match[1].strip(), None if unit.lower() in ("", "-", "samples") else unit
    if match := re.fullmatch(r"(.+) in (\S+)", header, re.IGNORECASE):
        return match[1], match[2]
    matches = (re.fullmatch(form, header) for form in _UNIT_AT_END)
    match = next((one for one in matches if one and is_unit(one[3])), None)
    if not match:
        return _unit_within(header)
    # Without a mark before it, a lone letter more often names a channel: 'Channel A'.
    if match[2] in (" ", "") and len(match[3]) == 1 and match[3].isascii():
        return header, None
    return match[1], _USUAL_CASE.get(match[3].casefold(), match[3])


def _unit_within(header: str) -> tuple[str, str | None]:
    """As in 'I [kA] filtered' or 'voltage_mV_ch2'."""
    bracketed = re.fullmatch(r"(.*)[(\[]([^()\[\]]+)[)\]](.*)", header)
    if bracketed and is_unit(bracketed[2]):
        return bracketed[1] + bracketed[3], bracketed[2]
    if word := re.fullmatch(r"(?i)(.*[ _]|)([km][av]|[mnμ]s)[ _](.+)", header):
        return word[1] + word[3], word[2]
    return header, None
