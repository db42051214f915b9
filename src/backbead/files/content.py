"""Telling whether a file, or a folder of frames, has changed."""

import hashlib
from pathlib import Path

from backbead.core.errors import about
from backbead.files.kinds import PICTURE_SUFFIXES, files_in


def file_content(path: Path) -> object:
    with about(path):
        if path.is_dir():
            return [(inner.name, file_content(inner)) for inner in files_in(path, PICTURE_SUFFIXES)]
        if not path.is_file():
            return None
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
