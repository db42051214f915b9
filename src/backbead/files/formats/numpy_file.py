"""Signals in NumPy's .npy and .npz files. Pickled objects are never loaded."""

import zipfile
from pathlib import Path
from typing import IO

import numpy as np
from numpy.lib import format as npy

from backbead.core.arrays import Array
from backbead.core.errors import InputError, parsing
from backbead.files.formats.arrays import Keys, require_size, to_recording
from backbead.files.recording import ChannelFile


def read(path: Path) -> ChannelFile:
    with parsing("a NumPy file"), path.open("rb") as file:
        if path.suffix.casefold() == ".npy":
            require_size([_shape(file)])
            return to_recording({("",): np.load(path)}, ".")
        with zipfile.ZipFile(file) as archive:
            names = [name for name in archive.namelist() if name.endswith(".npy")]
            require_size(_shape(archive.open(name)) for name in names)
            arrays: dict[Keys, Array] = {
                (name[:-4],): npy.read_array(archive.open(name)) for name in names
            }
        return to_recording(arrays, ".")


def _shape(file: IO[bytes]) -> tuple[int, ...]:
    is_first = npy.read_magic(file) == (1, 0)
    shape, _, dtype = (npy.read_array_header_1_0 if is_first else npy.read_array_header_2_0)(file)
    if dtype.hasobject:
        raise InputError(
            "it holds pickled objects, which could run code. Save plain arrays: "
            "numpy.savez(path, time_s=..., current_a=..., voltage_v=...)."
        )
    return (*shape, max(dtype.itemsize // 8, 1))
