"""Signals in MATLAB files, of any version."""

from collections.abc import Iterator
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd

from backbead.core.errors import InputError, parsing
from backbead.files.formats.arrays import Keys, require_size, to_recording
from backbead.files.formats.hdf5 import datasets
from backbead.files.recording import ChannelFile


def read(path: Path) -> ChannelFile:
    with parsing("a MAT file"):
        # mat-io has no wheel for some systems, and is not installed there.
        variables = _variables(path) if find_spec("matio") else _plain_variables(path)
        named = ((name, one) for name, one in variables.items() if not name.startswith("__"))
        return to_recording({k: v for name, one in named for k, v in _leaves(one, (name,))}, ".")


def _variables(path: Path) -> Any:
    from matio import load_from_mat, whosmat

    if h5py.is_hdf5(path):
        with h5py.File(path, "r", locking=False) as file:
            datasets(file)
    else:
        require_size(shape for shape, _ in whosmat(path).values())
    return load_from_mat(path, add_table_attrs=True)


def _plain_variables(path: Path) -> Any:
    from scipy.io import loadmat, whosmat

    if not h5py.is_hdf5(path):
        # An object, such as a string, may hold a unit, so the rest is not read without it.
        with suppress(TypeError):  # SciPy's error for an object that is a variable of its own
            require_size(shape for _, shape, _ in whosmat(path))
            variables = loadmat(path, mat_dtype=True)
            if "__function_workspace__" not in variables:
                return variables
    raise InputError(
        "MAT files of version 7.3, or with tables, strings or dates, need the package mat-io. Run "
        "`pip install mat-io`, which needs a C compiler here, or save plain arrays with -v7."
    )


def _leaves(value: Any, keys: Keys) -> Iterator[tuple[Keys, Any]]:
    """Arrays of numbers, times or text. Any other object is passed over."""
    if isinstance(value, pd.DataFrame):
        if value.index.dtype.kind in "mM":  # a timetable
            yield (*keys, str(value.index.name or "Time")), value.index.to_numpy()
        units = [*value.attrs.get("varUnits", ())] or [""] * value.shape[1]
        for name, unit in zip(value, units, strict=False):
            if value[name].dtype.kind in "biufmM":
                yield (*keys, str(name)), value[name].to_numpy()
                yield from [((*keys, str(name), "unit"), unit)] * bool(unit)
    elif not isinstance(value, np.ndarray) or not value.size:
        return
    elif value.dtype.names:
        for place, one in enumerate(value.ravel(), 1):
            own = (*keys, str(place)) if value.size > 1 else keys
            for name in value.dtype.names:
                yield from _leaves(one[name], (*own, name))
    elif value.dtype.kind == "O":
        cells = value.ravel()
        if all(
            isinstance(one, np.ndarray) and one.size == 1 and one.dtype.kind in "Uiuf"
            for one in cells
        ):
            yield keys, [one.item() for one in cells]
        else:
            for place, inner in enumerate(cells, 1):
                yield from _leaves(inner, (*keys, str(place)))
    else:
        yield keys, value.tolist() if value.dtype.kind == "T" else value
