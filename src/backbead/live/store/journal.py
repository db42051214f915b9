"""What the next monitor must know, kept where a full disk cannot lose it."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from pydantic import TypeAdapter

from backbead.core.errors import about
from backbead.live.seams import Memory
from backbead.live.worker import warn

_MEMORY = TypeAdapter(Memory)
_ENTRY_BYTES = 2**13
_SPARE_BYTES = 2**23


class Journal:
    """One entry, written over in place. The rest of its file is room that results can claim."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / "monitor.journal"
        with about(self._path), self._path.open("ab") as file:
            has_room = shutil.disk_usage(folder).free > 10 * _SPARE_BYTES
            file.write(b" " * ((_SPARE_BYTES if has_room else _ENTRY_BYTES) - file.tell()))

    def read(self) -> Memory:
        with about(self._path), self._path.open("rb") as file:
            entry = file.read(_ENTRY_BYTES).strip()
        try:
            return _MEMORY.validate_json(entry) if entry else Memory()
        except ValueError:
            warn(f"{self._path} is damaged, and is written anew.")
            return Memory()

    def write(self, memory: Memory) -> None:
        with self._path.open("r+b") as file:
            file.write(_MEMORY.dump_json(memory).ljust(_ENTRY_BYTES))
            file.flush()
            os.fsync(file.fileno())

    def give_up_room(self) -> None:
        with suppress(OSError):
            os.truncate(self._path, _ENTRY_BYTES)
