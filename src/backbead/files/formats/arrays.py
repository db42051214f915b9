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
from backbead.files.tables.ending import stated_loss

Keys = tuple[str, ...]
_MAX_CHANNELS_IN_MATRIX = 64
_MAX_NOTE_VALUES = 64
_FACTORS = ("scalefactor", "yinc", "yincrement", "ymult", "slope", "scale")
_OFFSETS = ("addoffset", "yorg", "yorigin", "yzero", "intercept", "offset")
_ZEROS = ("yreference", "yoff")
"""A value is (stored - zero) × factor + offset."""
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
    kept = [one for one in channels if len(one.values) > min(longest / 100, 100)]
    return ChannelFile(kept, stated_loss(_statements(arrays), "header"))


def _statements(arrays: Mapping[Keys, Array]) -> Iterator[str]:
    """The single values, as a table's header would have them. A negative one is a mark."""
    for path, array in arrays.items():
        value = array.item() if array.size == 1 and array.dtype.kind in "SUObiuf" else None
        if isinstance(value, str | bytes) or (isinstance(value, int | float) and value > 0):
            key = re.sub(r"_|(?<=[a-z])(?=[A-Z])", " ", path[-1])
            yield f"{key}: {f'{value:g}' if isinstance(value, float) else _text(value)}"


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
    numbers: dict[str, float] = {}
    for key, texts in notes.items():
        with suppress(ValueError):
            (numbers[squeezed(key)],) = map(float, texts)
    if array.dtype.kind not in "iuf":
        return array, True
    values, is_counts = array, array.dtype.kind != "f"
    for fill in (numbers[key] for key in ("fillvalue", "missingvalue") if key in numbers):
        values = np.where(array == fill, np.nan, values)
    factors, offsets, zeros = (
        [numbers[key] for key in keys if key in numbers] for keys in (_FACTORS, _OFFSETS, _ZEROS)
    )
    # A scope keeps its factors beside values that it has already scaled. netCDF does not.
    if (is_counts and factors) or numbers.keys() & {"scalefactor", "addoffset"}:
        is_clear = max(len({*some}) for some in (factors, offsets, zeros)) == 1
        scaled = (values - [*zeros, 0.0][0]) * [*factors, 1.0][0] + [*offsets, 0.0][0]
        return scaled if is_clear else values, is_clear
    others = (n for key, n in numbers.items() if _SPEAKS_OF_SCALING.fullmatch(key))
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
