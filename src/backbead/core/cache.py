"""Prepared data on disk, so that a campaign may be larger than memory."""

import io
import math
import tempfile
import threading
import uuid
import weakref
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from backbead.core.arrays import Array
from backbead.core.errors import BackbeadError

_MOST_COPIED_BYTES, _MOST_HELD_BYTES = 2**29, 2**27


class ArrayCache:
    """A temporary file of arrays. It goes when nothing refers to it any more.

    Unless it is `shared` with workers it has no name, so that even a killed run leaves nothing.
    """

    def __init__(self, folder: Path | None = None, *, shared: bool = False) -> None:
        self.folder, self._size = folder or Path(tempfile.gettempdir()), 0
        self._path = self.folder / f".backbead-cache-{uuid.uuid4().hex}" if shared else None
        self._lock = threading.Lock()
        self._memo: dict[Hashable, CachedArray] = {}
        self._derived: ArrayCache | None = None
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            self._file: BinaryIO | None = _create(self._path, self.folder, private=not folder)
        except OSError as error:
            raise self._failure(error) from None
        weakref.finalize(self, _remove, self._file, self._path)

    def __getstate__(self) -> dict[str, Any]:
        """A worker's copy only reads. It takes the contents along, unless they are `shared`."""
        contents = None
        if not self._path:
            if self._size > _MOST_COPIED_BYTES:
                raise MemoryError("the cache is too large to copy")
            self.read_into(data := np.empty(self._size, np.uint8), 0)
            contents = io.BytesIO(data.data)
        return {"folder": self.folder, "_path": self._path, "_file": contents}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.Lock(), _memo={}, _derived=None)

    def memoized(self, key: Hashable, compute: Callable[[], Array]) -> Array:
        """An array that is derived from the cached ones, computed once in each process."""
        if key not in self._memo:
            self._derived = derived = self._derived or ArrayCache(self.folder)
            self._memo[key] = derived.put(compute())
        return self._memo[key].load()

    def put(self, array: Array) -> "CachedArray":
        assert self._file
        data = np.ascontiguousarray(array).tobytes()
        try:
            with self._lock:
                self._file.seek(start := self._size)
                self._file.write(data)
                self._file.flush()
                self._size += len(data)
        except OSError as error:
            raise self._failure(error) from None
        return CachedArray(self, start, array.shape, array.dtype)

    def read_into(self, array: Array, start: int) -> None:
        """Read, not mapped: mapped pages would count as the process's memory."""
        try:
            if self._file:
                with self._lock:
                    _read(self._file, start, array)
            elif self._path:
                with self._path.open("rb") as file:
                    _read(file, start, array)
        except OSError as error:
            raise self._failure(error) from None

    def _failure(self, error: OSError) -> BackbeadError:
        return BackbeadError(
            f"The cache in {self.folder} cannot be used: {error.strerror}. With --cache, name a "
            "folder that has room, and that any workers see under the same path."
        )


def _create(path: Path | None, folder: Path, *, private: bool) -> BinaryIO:
    if path is None:
        return tempfile.TemporaryFile(dir=folder)
    # The system's temporary folder is open to all, and a cluster may run as another user.
    path.touch(0o600 if private else 0o666, exist_ok=False)
    return path.open("r+b")


def _read(file: Any, start: int, array: Array) -> None:
    file.seek(start)
    if array.size and file.readinto(array.reshape(-1).view(np.uint8)) < array.nbytes:
        raise OSError(0, "it is cut off")


def _remove(file: BinaryIO, path: Path | None) -> None:
    try:
        file.close()
    finally:
        if path:
            path.unlink(missing_ok=True)


@dataclass(frozen=True, slots=True)
class CachedArray:
    """A handle to an array in a cache."""

    cache: ArrayCache
    start: int
    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    def load(self) -> Array:
        self.cache.read_into(array := np.empty(self.shape, self.dtype), self.start)
        return array

    def rows(self, chosen: Sequence[int]) -> list["CachedArray"]:
        size = math.prod(self.shape[1:]) * self.dtype.itemsize
        starts = (self.start + size * row for row in chosen)
        return [CachedArray(self.cache, start, self.shape[1:], self.dtype) for start in starts]


class CachedRows:
    """Arrays of one shape, which are read as a batch needs them, unless they are few."""

    def __init__(self, rows: Sequence[CachedArray]) -> None:
        self._rows = rows
        self._held: Array | None = None
        if len(rows) * math.prod(rows[0].shape) * rows[0].dtype.itemsize <= _MOST_HELD_BYTES:
            self._held = self[np.arange(len(rows))]

    def __getitem__(self, chosen: int | Array) -> Array:
        if self._held is not None:
            return self._held.take(chosen, 0)
        if isinstance(chosen, int):
            return self._rows[chosen].load()
        batch = np.empty((len(chosen), *self._rows[0].shape), self._rows[0].dtype)
        for row, place in zip(batch, chosen.tolist(), strict=True):
            self._rows[place].cache.read_into(row, self._rows[place].start)
        return batch
