"""Named arrays as channels: what MAT, HDF5 and NumPy files have in common."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from backbead.core.arrays import Array
from backbead.core.limits import require_samples
from backbead.core.text import squeezed
from backbead.files.notes import Notes, noted_names, noted_rate_hz, noted_units
from backbead.files.recording import Channel, ChannelFile, channel_of, is_readings

Keys = tuple[str, ...]
_MAX_CHANNELS_IN_MATRIX = 64
_MAX_NOTE_VALUES = 64
_SCALINGS = (
    ("scalefactor", "addoffset", None),
    ("yinc", "yorg", "yreference"),
    ("yincrement", "yorigin", "yreference"),
    ("ymult", "yzero", "yoff"),
    ("slope", "intercept", None),
    ("scale", "offset", None),
)
"""The names of a factor, of what is added after it, and of what is taken off before it."""
_SPEAKS_OF_SCALING = re.compile(
    r"[yv]?(vertical)?(scal(e|ing)\w*|gain|offset|factor|lsb|\w+percount)"
)


def to_recording(leaves: Mapping[Keys, Any], joint: str) -> ChannelFile:
    """Each vector is a channel, and so is each row or column along a matrix's short side.

    Single numbers and text are notes on the arrays beside and below them. An array's own
    attributes lie below its path.
    """
    arrays = {path: np.squeeze(np.asarray(value)) for path, value in leaves.items()}
    notes: dict[Keys, dict[str, list[str]]] = {}
    for path, array in arrays.items():
        if array.size == 1 or (array.dtype.kind in "SUO" and array.size <= _MAX_NOTE_VALUES):
            notes.setdefault(path[:-1], {})[path[-1]] = [_text(one) for one in array.ravel()]
    rates_hz = {rate_hz for scope in notes.values() if (rate_hz := noted_rate_hz(scope))}
    only_rate_hz = rates_hz.pop() if len(rates_hz) == 1 else None

    data = {
        path: one for path, one in arrays.items() if one.size > 1 and one.dtype.kind not in "SUO"
    }
    arrays_in = Counter(path[:-1] for path in data)
    channels: list[Channel] = []
    for path, array in data.items():
        attributes, beside, *above = (notes.get(path[:n], {}) for n in range(len(path), -1, -1))
        rates = map(noted_rate_hz, (attributes, beside, *above))
        own = {**(beside if arrays_in[path[:-1]] == 1 else {}), **attributes}
        # pandas keeps the names of 'block0_values' in 'block0_items'.
        if items := beside.get(path[-1].removesuffix("values") + "items"):
            own["names"] = items
        if unit := beside.get(f"{path[-1]}_unit") or beside.get(f"{path[-1]}_units"):
            own["unit"] = unit
        rate_hz = next(filter(None, rates), only_rate_hz)
        is_counts = array.dtype.kind in "iu"
        # A group's scale may serve several channels, and is not that of their time.
        is_shared = is_counts and not re.search("time|^t$", path[-1], re.IGNORECASE)
        stated = {**(beside if is_shared or arrays_in[path[:-1]] == 1 else {}), **attributes}
        values, is_known = _calibrated(array, stated)
        found = _channels(joint.join(path), values, own, rate_hz, joint)
        channels += found if is_known else (replace(one, unit="counts") for one in found)
    # Short vectors beside the data are settings, and must not take a channel's place.
    longest = max((len(channel.values) for channel in channels), default=0)
    return ChannelFile([one for one in channels if len(one.values) > min(longest / 100, 100)])


def require_size(shapes: Iterable[tuple[int, ...]]) -> None:
    """From the arrays' shapes, before they are read."""
    sizes = [(max(shape, default=1), math.prod(shape)) for shape in shapes]
    require_samples(max((longest for longest, _ in sizes), default=0), sum(n for _, n in sizes))


def _text(value: object) -> str:
    if isinstance(value, float | np.floating):
        return f"{value:.15e}"
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def _calibrated(array: Array, notes: Notes) -> tuple[Array, bool]:
    """Also whether the values are now in their unit, and not counts under a rule unknown here."""
    numbers: dict[str | None, float] = {}
    for key, texts in notes.items():
        with suppress(ValueError):
            (numbers[squeezed(key)],) = map(float, texts)
    is_counts = array.dtype.kind in "iu"
    if array.dtype.kind not in "iuf":
        return array, True
    values = (
        np.where(array == numbers["fillvalue"], np.nan, array) if "fillvalue" in numbers else array
    )
    # A scope keeps its factors beside values that it has already scaled. netCDF does not.
    for factor, offset, zero in _SCALINGS if is_counts else _SCALINGS[:1]:
        if factor in numbers or (offset == "addoffset" and offset in numbers):
            counts = values - numbers.get(zero, 0.0)
            return counts * numbers.get(factor, 1.0) + numbers.get(offset, 0.0), True
    others = (n for key, n in numbers.items() if _SPEAKS_OF_SCALING.fullmatch(key or ""))
    return values, not (is_counts and any(n not in (0, 1) for n in others))


def _channels(
    name: str, array: Array, notes: Notes, rate_hz: float | None, joint: str
) -> Iterator[Channel]:
    if array.dtype.names and array.ndim == 1:
        rows = {field: array[field] for field in array.dtype.names}
        names = [f"{name}{joint}{field}" if name else field for field in rows]
    elif array.ndim == 1:
        rows, names = {name: array}, [name]
    elif array.ndim == 2 and min(array.shape) <= _MAX_CHANNELS_IN_MATRIX:
        matrix = array if array.shape[0] < array.shape[1] else array.T
        rows = {str(place): row for place, row in enumerate(matrix, 1)}
        names = [f"{name}:{place}" if name else f"column {place}" for place in rows]
    else:
        return
    noted = zip(noted_names(notes, len(rows)), noted_units(notes, len(rows)), strict=True)
    for row, path, (label, unit) in zip(rows.values(), names, noted, strict=True):
        if row.ndim == 1 and is_readings(row.dtype):
            yield channel_of(
                f"{name}{joint}{label}".lstrip(joint) if label else path, row, unit, rate_hz
            )
