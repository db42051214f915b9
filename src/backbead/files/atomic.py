"""Writing a file so that a failure leaves the old one whole."""

import os
import sys
import time
from contextlib import suppress
from pathlib import Path

from backbead.core.errors import InputError

_TRIES, _WAIT_S = 40, 0.05


def write_atomically(path: Path, data: bytes) -> None:
    draft = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            _replace(draft, path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{path}: cannot write it: {error.strerror}.") from None


def _replace(draft: Path, path: Path) -> None:
    """Windows refuses while another program has the file open, as a virus scanner briefly has."""
    for _ in range(_TRIES * (sys.platform == "win32")):
        with suppress(PermissionError):
            draft.replace(path)
            return
        time.sleep(_WAIT_S)
    draft.replace(path)
