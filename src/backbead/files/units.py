"""Units in channel and column names."""

import re

# Lower case: mega is never meant in welding, so MS, MA and MV are milli.
TO_SECONDS = {"s": 1.0, "sec": 1.0, "second": 1.0, "seconds": 1.0, "ms": 1e-3, "us": 1e-6}
TO_AMPERES = {"a": 1.0, "amp": 1.0, "amps": 1.0, "ampere": 1.0, "amperes": 1.0}
TO_AMPERES |= {"ka": 1e3, "ma": 1e-3}
TO_VOLTS = {"v": 1.0, "volt": 1.0, "volts": 1.0, "mv": 1e-3}
TO_MILLIMETRES = {"mm": 1.0, "cm": 10.0, "m": 1e3, "um": 1e-3, "in": 25.4, "inch": 25.4}
_KNOWN = TO_SECONDS | TO_AMPERES | TO_VOLTS | TO_MILLIMETRES
_CAPITALS = {"a": "A", "ka": "kA", "ma": "mA", "v": "V", "mv": "mV"}


def unit_key(unit: str) -> str:
    # casefold turns the micro sign into the Greek letter.
    return unit.strip().casefold().replace("μ", "u")


def is_unit(text: str) -> bool:
    return unit_key(text) in _KNOWN


def split_unit(header: str) -> tuple[str, str | None]:
    """Name and unit of 'Current (A)', 'I [kA]', 'U/V', 'Time in ms' or 'time_s'."""
    if match := re.fullmatch(r"(.*?)\s*[(\[]\s*([^()\[\]]+?)\s*[)\]]", header):
        return match[1], match[2]
    match = re.fullmatch(r"(.+?)(?:\s+in\s+|\s*/\s*|_)([^\W\d_]+)", header)
    if match and is_unit(match[2]):
        return match[1], _CAPITALS.get(match[2], match[2])
    # After a bare space, a lone letter more often names a channel: 'Channel A'.
    match = re.fullmatch(r"(.+)\s+([^\W\d_]{2,})", header)
    if match and is_unit(match[2]):
        return match[1], match[2]
    return header, None
