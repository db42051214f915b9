"""Paths as they are typed into a table, on whichever system."""

import unicodedata
from pathlib import Path


def typed_path(folder: Path, text: str) -> Path:
    """Windows ignores case, and macOS stores é as two characters: a campaign may come from both."""
    path = folder / text.strip('"').replace("\\", "/").replace("\0", "")
    return _as_stored(path)


def _as_stored(path: Path) -> Path:
    try:
        if path.parent == path or path.exists():
            return path
        parent = _as_stored(path.parent)
        alike = [one for one in parent.iterdir() if _key(one.name) == _key(path.name)]
    except (OSError, RecursionError):
        return path  # reading it will say what is wrong
    return alike[0] if len(alike) == 1 else path


def _key(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
