"""What a file is, by its name."""

import re
from pathlib import Path

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".asc", *WORKBOOK_SUFFIXES)
SIGNAL_READERS = {
    **dict.fromkeys(TABLE_SUFFIXES, "columns"),
    ".lvm": "lvm",
    ".tdms": "tdms",
    ".mat": "mat",
    **dict.fromkeys((".h5", ".hdf5", ".hdf"), "hdf5"),
    **dict.fromkeys((".npy", ".npz"), "numpy_file"),
    ".parquet": "parquet",
    ".wav": "wav",
    **dict.fromkeys((".asdf", ".wx", ".weldx"), "weldx"),
}
"""The module in `formats` for each ending."""
SIGNAL_SUFFIXES = tuple(SIGNAL_READERS)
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
RECORDING_SUFFIXES = SIGNAL_SUFFIXES + VIDEO_SUFFIXES + PICTURE_SUFFIXES
REPORT_MARK = ".report"
_LITTER = ("thumbs.db", "desktop.ini", "__macosx", "$recycle.bin", "system volume information")


def is_litter(path: Path) -> bool:
    """What Windows, macOS, Excel and LabVIEW leave beside the files that matter."""
    name = path.name.casefold()
    is_hidden = name.startswith((".", "~$")) and name != ".."
    return is_hidden or name.endswith(".tdms_index") or name in _LITTER


def files_in(folder: Path, suffixes: tuple[str, ...] | None) -> list[Path]:
    """Without litter, or our reports. Without `suffixes`, of any kind."""
    found = (p for p in folder.iterdir() if suffixes is None or p.suffix.casefold() in suffixes)
    return sorted(p for p in found if not is_litter(p) and not _is_report(p) and p.is_file())


def folders_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if not is_litter(path) and path.is_dir())


def natural(path: Path) -> list[str | int]:
    """A key that sorts weld-2 before weld-10."""
    parts = re.split(r"(\d+)", str(path).removesuffix(path.suffix).casefold())
    return [int(part) if place % 2 else part for place, part in enumerate(parts)]


def _is_report(path: Path) -> bool:
    return path.stem.endswith(REPORT_MARK) and path.with_suffix(".html").is_file()
