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

    def __init__(self) -> None:
        self._taken = {*_OWN_PAGES, *_DEVICES}

    def of(self, weld: str) -> str:
        stem = name = re.sub(r"[^\w-]+", "_", weld).strip("_-")[:_LONGEST_NAME] or "weld"
        number = 1
        while name.casefold() in self._taken:
            number += 1
            name = f"{stem}_{number}"
        self._taken.add(name.casefold())
        return name


class ReportFolder:
    """Its files are NAME.report.html, .csv and .json, so that none can replace a recording."""

    def __init__(self, path: Path) -> None:
        self.path, self.names = path, Names()
        with about(path):
            path.mkdir(parents=True, exist_ok=True)

    def page(self, name: str) -> Path:
        return self.path / f"{name}{REPORT_MARK}.html"

    def write(self, name: str, html: str, rows: Iterable[Sequence[object]], record: object) -> None:
        page = self.page(name)
        write_atomically(page.with_suffix(".csv"), table_bytes(rows))
        write_atomically(page.with_suffix(".json"), json.dumps(record, allow_nan=False).encode())
        write_atomically(page, html.encode(errors="replace"))


def report_folder(path: str | Path | None) -> ReportFolder | None:
    """Made at once, so that a folder that cannot be written costs no waiting."""
    return None if path is None else ReportFolder(Path(path))
