"""The folder that reports go into, and their file names."""

import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from backbead.core.errors import about
from backbead.files.atomic import write_atomically
from backbead.files.kinds import REPORT_MARK
from backbead.files.sheets import table_bytes

_OWN_PAGES = ("batch", "campaign", "model")
# Windows keeps these names for devices, whatever follows the first dot.
_DEVICES = (
    "con",
    "prn",
    "aux",
    "nul",
    *(f"{port}{n}" for port in ("com", "lpt") for n in range(10)),
)
_LONGEST_NAME = 50


class Names:
    """File names for welds. A weld's name is the user's text, and must not lead anywhere."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = dict.fromkeys((*_OWN_PAGES, *_DEVICES, *map(str.casefold, taken)), 1)
        """With the last number that was added to each."""

    def of(self, weld: str) -> str:
        stem = name = re.sub(r"[^\w-]+", "_", weld).strip("_-")[:_LONGEST_NAME] or "weld"
        while name.casefold() in self._taken:
            self._taken[stem.casefold()] += 1
            name = f"{stem}_{self._taken[stem.casefold()]}"
        self._taken[name.casefold()] = 1
        return name


class ReportFolder:
    """Its files are NAME.report.html, .csv and .json, so that none can replace a recording."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with about(path):
            path.mkdir(parents=True, exist_ok=True)

    def page(self, name: str) -> Path:
        return self.path / f"{name}{REPORT_MARK}.html"

    def files(self, name: str) -> list[Path]:
        return [self.page(name).with_suffix(suffix) for suffix in (".html", ".csv", ".json")]

    def write(self, name: str, html: str, rows: Iterable[Sequence[object]], record: object) -> None:
        """The JSON comes last, so that it shows the report to be whole."""
        as_json = json.dumps(record, allow_nan=False).encode()
        contents = html.encode(errors="replace"), table_bytes(rows), as_json
        for path, data in zip(self.files(name), contents, strict=True):
            write_atomically(path, data)


def report_folder(path: str | Path | None) -> ReportFolder | None:
    """Made at once, so that a folder that cannot be written costs no waiting."""
    return None if path is None else ReportFolder(Path(path))
