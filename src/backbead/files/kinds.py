"""What a file is, by its name."""

from pathlib import Path

TEXT_SUFFIXES = (".csv", ".tsv", ".txt")
SIGNAL_SUFFIXES = (*TEXT_SUFFIXES, ".mat", ".tdms")
TIFF_SUFFIXES = (".tif", ".tiff")
PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".pgm", ".dat", *TIFF_SUFFIXES)
VIDEO_SUFFIXES = (".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".ts", ".mts", ".wmv", ".mpg")


def files_in(folder: Path, suffixes: tuple[str, ...]) -> list[Path]:
    """Without the hidden files and lock files that macOS and Excel leave."""
    found = (path for path in folder.iterdir() if path.suffix.casefold() in suffixes)
    return sorted(p for p in found if p.is_file() and not p.name.startswith((".", "~$")))
