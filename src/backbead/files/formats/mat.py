"""Signals in MATLAB files, of any version."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from pymatreader import read_mat
from scipy.io import whosmat

from backbead.core.errors import parsing
from backbead.files.formats.arrays import Keys, require_size, to_recording
from backbead.files.formats.hdf5 import datasets
from backbead.files.recording import ChannelFile


def read(path: Path) -> ChannelFile:
    with parsing("a MAT file"):
        if h5py.is_hdf5(path):
            with h5py.File(path, "r", locking=False) as file:
                datasets(file)
        else:
            require_size(shape for _, shape, _ in whosmat(path))
        return to_recording(dict(_leaves(read_mat(path), ())), ".")


def _leaves(value: Any, keys: Keys) -> Iterator[tuple[Keys, Any]]:
    if isinstance(value, dict):
        for key, inner in value.items():
            if not key.startswith("__"):
                yield from _leaves(inner, (*keys, key))
    elif isinstance(value, list) and not all(np.isscalar(one) for one in value):
        for place, inner in enumerate(value, 1):
            yield from _leaves(inner, (*keys, str(place)))
    elif isinstance(value, np.ndarray | np.generic | list | int | float | str):
        yield keys, value
