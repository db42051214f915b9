"""Signals in HDF5 files."""

from pathlib import Path
from typing import Any

import h5py

from backbead.core.errors import InputError, parsing
from backbead.files.formats.arrays import Keys, require_size, to_recording
from backbead.files.recording import ChannelFile

_REFERENCES = ("DIMENSION_LIST", "REFERENCE_LIST")


def read(path: Path) -> ChannelFile:
    values: dict[Keys, Any] = {}

    def take_attributes(name: str, item: Any) -> None:
        for key, value in item.attrs.items():
            if not isinstance(value, h5py.Empty) and key not in _REFERENCES:
                values[(*filter(None, name.split("/")), key)] = value

    with parsing("an HDF5 file"), h5py.File(path, "r", locking=False) as file:
        values |= {tuple(name.split("/")): one[()] for name, one in datasets(file).items()}
        take_attributes("", file)
        file.visititems(take_attributes)
        return to_recording(values, "/")


def datasets(file: h5py.File) -> dict[str, h5py.Dataset]:
    """Those that may be channels or notes, once it is certain that they can be read."""
    found: dict[str, h5py.Dataset] = {}

    def take(name: str, item: Any) -> None:
        # A stack of pictures beside the signal is not read.
        if isinstance(item, h5py.Dataset) and item.shape is not None:
            if item.external or item.is_virtual:
                raise InputError(f"'{name}' is stored in other files. Save it as one file.")
            if sum(size > 1 for size in item.shape) < 3:
                found[name] = item

    file.visititems(take)
    require_size((*one.shape, max(one.dtype.itemsize // 8, 1)) for one in found.values())
    return found
