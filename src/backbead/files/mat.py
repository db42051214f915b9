"""Signals in MATLAB files."""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from pymatreader import read_mat as load_variables

from backbead.core.arrays import Array
from backbead.core.errors import InputError
from backbead.files.recording import Channel, Recording
from backbead.files.units import split_unit

_RATE_NAMES = {"fs", "fshz", "ratehz", "samplerate", "sampleratehz", "samplingrate"}
_MAX_CHANNELS_IN_MATRIX = 64


def read_mat(path: Path) -> Recording:
    """Each vector is a channel, and so is each row or column along a matrix's short side."""
    try:
        with warnings.catch_warnings(action="ignore"):
            arrays = dict(_numeric_arrays(load_variables(path), ""))
    except Exception as error:  # scipy and h5py raise many kinds on a damaged file
        raise InputError(f"it is not a MAT file, or it is damaged: {error}") from None

    rates_hz = {
        float(array.item())
        for name, array in arrays.items()
        if array.size == 1 and name.split(".")[-1].casefold().replace("_", "") in _RATE_NAMES
    }
    rate_hz = rates_hz.pop() if len(rates_hz) == 1 and min(rates_hz) > 0 else None
    channels = []
    for name, array in arrays.items():
        if array.ndim == 1:
            channels.append(Channel(name, split_unit(name)[1], array, rate_hz))
        elif array.ndim == 2 and min(array.shape) <= _MAX_CHANNELS_IN_MATRIX:
            rows = array if array.shape[0] < array.shape[1] else array.T
            channels += [
                Channel(f"{name}:{n}", None, row, rate_hz) for n, row in enumerate(rows, 1)
            ]
    # Short vectors beside the data are settings, and must not take a channel's place.
    longest = max((len(channel.values) for channel in channels), default=0)
    return Recording([channel for channel in channels if len(channel.values) > longest / 100])


def _numeric_arrays(value: Any, name: str) -> Iterator[tuple[str, Array]]:
    if isinstance(value, dict):
        for key, inner in value.items():
            if not key.startswith("__"):
                yield from _numeric_arrays(inner, f"{name}.{key}" if name else key)
    elif isinstance(value, np.ndarray | int | float) and np.asarray(value).dtype.kind in "biuf":
        # Stored integers would overflow in v·i.
        yield name, np.squeeze(np.asarray(value, dtype=float))
