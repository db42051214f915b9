"""Draft a trial log and a rig from the recordings in a folder."""

import logging
from dataclasses import dataclass
from pathlib import Path

from backbead.campaign.draft import Draft, draft_welds
from backbead.campaign.log import LOG_NAMES, find_logs
from backbead.campaign.log_rows import TRUTH_FILES, recording_columns
from backbead.campaign.rig_draft import draft_rig
from backbead.core.errors import InputError, about
from backbead.core.rig import RIG_NAME, find_rig
from backbead.files.sheets import table_bytes

log = logging.getLogger("backbead")


@dataclass(frozen=True)
class Drafted:
    folder: str
    welds: int
    """How many were found."""
    without_truth: int
    written: list[str]
    kept: list[str]
    """The files that were there already, and were left as they are."""


def init(folder: str | Path) -> Drafted:
    """Draft welds.csv and a commented rig.toml from the recordings in a folder.

    Parameters
    ----------
    folder : str or Path
        It is searched with its subfolders. Nothing in it is overwritten.

    Returns
    -------
    Drafted
        How many `welds` were found, and which files were `written` or `kept`.
    """
    folder = Path(folder)
    rig = find_rig(None, folder)
    with about(folder):
        if not folder.is_dir():
            raise InputError("there is no such folder. Name the one with your recordings.")
        welds, strays = draft_welds(folder, rig)
        if not welds:
            raise InputError("it holds no signal files, videos or folders of frames.")
        kept = [Path(rig.source).name] if rig.source else []
        drafts = {} if kept else {RIG_NAME: draft_rig(welds).encode(errors="replace")}
        if logs := find_logs(folder):
            kept += [path.name for path in logs]
        else:
            drafts[LOG_NAMES[0]] = table_bytes(_rows(welds, folder))
            for path in strays:
                log.warning(f"{path} is named after no recording. Enter it in its weld's row.")
        for name, data in drafts.items():
            with (folder / name).open("xb") as file:
                file.write(data)
    without = sum(not weld.state and not weld.files.keys() & {"labels", "scan"} for weld in welds)
    return Drafted(str(folder), len(welds), without, sorted(drafts, reverse=True), sorted(kept))


def _rows(welds: list[Draft], folder: Path) -> list[list[str]]:
    columns = [
        name
        for name in (*recording_columns(), *TRUTH_FILES)
        if any(name in weld.files for weld in welds)
    ]
    rows = [["weld", *columns, "state", "travel_speed_cm_min", "seam_length_mm"]]
    for weld in welds:
        paths = [weld.files.get(name) for name in columns]
        cells = [path.relative_to(folder).as_posix() if path else "" for path in paths]
        rows.append([weld.weld, *cells, weld.state, "", ""])
    return rows
