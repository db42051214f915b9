"""What a file is, by its name."""

from pathlib import Path

TEXT_SUFFIXES = (".csv", ".tsv", ".txt")
SIGNAL_SUFFIXES = (*TEXT_SUFFIXES, ".mat", ".tdms")
TIFF_SUFFIXES = (".tif", ".tiff")
PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".pgm", ".dat", *TIFF_SUFFIXES)
VIDEO_SUFFIXES = (
    ".mp4",
    ".m4v",
    ".mov",
    ".mkv",
    ".webm",
    ".avi",
    ".ts",
    ".mts",
    ".wmv",
    ".mpg",
    ".nut",
)
REPORT_MARK = ".report"


def files_in(folder: Path, suffixes: tuple[str, ...]) -> list[Path]:
    """Without the hidden files and lock files that macOS and Excel leave, or our reports."""
    found = (path for path in folder.iterdir() if path.suffix.casefold() in suffixes)
    kept = (path for path in found if not (path.name.startswith((".", "~$")) or _is_report(path)))
    return sorted(path for path in kept if path.is_file())


def _is_report(path: Path) -> bool:
    return path.stem.endswith(REPORT_MARK) and path.with_suffix(".html").is_file()
