"""What a file is, by its name."""

import re
from pathlib import Path

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
_TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".asc")
TABLE_SUFFIXES = (*_TEXT_SUFFIXES, *WORKBOOK_SUFFIXES)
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
    ".cine",
)
RECORDING_SUFFIXES = SIGNAL_SUFFIXES + VIDEO_SUFFIXES + PICTURE_SUFFIXES
_EXPORTS = {
    ".mraw .cih .cihx": ("camera", "a Photron recording", "AVI or a TIFF sequence from PFV"),
    ".seq": ("camera", "a sequence from StreamPix or a FLIR camera", "AVI or a TIFF sequence"),
    ".raw .imc": ("signal", "raw data, as of imc or a camera", "CSV or MAT, or frames as TIFF"),
    ".bin .tst": ("signal", "a binary file, as of catman or a scope", "CSV, MAT or TDMS"),
    ".dxd .d7d .dxz": ("signal", "a Dewesoft recording", "CSV, MAT or TDMS"),
    ".wdf .wvf .trc .wfm .isf": ("signal", "an oscilloscope's own file", "CSV"),
}
UNREAD = {suffix: own for suffixes, own in _EXPORTS.items() for suffix in suffixes.split()}
"""Makers' formats: the trial log's column, what each is, and what to export."""
REPORT_MARK = ".report"
_LITTER = ("thumbs.db", "desktop.ini", "__macosx", "$recycle.bin", "system volume information")


def unpacked(path: Path) -> Path:
    """The name of a gzipped table without its `.gz`. Any other, as it is."""
    inner = path.with_suffix("") if path.suffix.casefold() == ".gz" else path
    return inner if inner.suffix.casefold() in _TEXT_SUFFIXES else path


def suffix_of(path: Path) -> str:
    return unpacked(path).suffix.casefold()


def unread_message(path: Path) -> str:
    if own := UNREAD.get(suffix_of(path)):
        return f"it is {own[1]}, which backbead does not read. Export it as {own[2]}."
    return (
        f"its kind is not known. Signals end in {', '.join(SIGNAL_SUFFIXES)}, and frames in "
        f"{', '.join(VIDEO_SUFFIXES + PICTURE_SUFFIXES)}. Export it as one of them; if it is a "
        "table in text, rename it to .txt."
    )


def is_litter(path: Path) -> bool:
    """What Windows, macOS, Excel and LabVIEW leave beside the files that matter."""
    name = path.name.casefold()
    is_hidden = name.startswith((".", "~$")) and name != ".."
    return is_hidden or name.endswith(".tdms_index") or name in _LITTER


def files_in(
    folder: Path, suffixes: tuple[str, ...] | None, *, broken_links: bool = False
) -> list[Path]:
    """Without litter, or our reports. Without `suffixes`, of any kind."""
    found = (p for p in folder.iterdir() if suffixes is None or suffix_of(p) in suffixes)
    found = (p for p in found if not is_litter(p) and not _is_report(p))
    return sorted(p for p in found if p.is_file() or (broken_links and not p.exists()))


def folders_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if not is_litter(path) and path.is_dir())


def natural(path: Path) -> list[str | int]:
    """A key that sorts weld-2 before weld-10."""
    parts = re.split(r"(\d+)", str(path).removesuffix(path.suffix).casefold())
    return [int(part) if place % 2 else part for place, part in enumerate(parts)]


def _is_report(path: Path) -> bool:
    return path.stem.endswith(REPORT_MARK) and path.with_suffix(".html").is_file()
