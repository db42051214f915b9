"""Draft a trial log and a rig from the recordings in a folder."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path

from backbead.campaign.draft import Draft, draft_welds
from backbead.campaign.log import LOG_NAMES, find_logs
from backbead.campaign.log_rows import TRUTH_FILES, recording_columns
from backbead.campaign.own_log import OwnLog, find_own_log
from backbead.campaign.rig_draft import draft_log_tables, draft_rig
from backbead.core.errors import InputError, about
from backbead.core.rig_file import RIG_NAME, find_rig
from backbead.core.text import squeezed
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
    log: str | None = None
    """A trial log of your own, if one was found."""
    to_add: str | None = None
    """What a rig that was there already needs for that log."""


def init(folder: str | Path) -> Drafted:
    """Draft welds.csv and a commented rig.toml from the recordings in a folder.

    If the folder has a trial log of your own, the rig is drafted for it, in place of welds.csv.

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
        own = OwnLog() if rig.log.file or rig.columns else find_own_log(folder, welds, rig)
        if all(key == squeezed(name) or key == name for key, name in own.columns.items()):
            is_ours = own.log.get("file", "").casefold() in LOG_NAMES
            own = replace(own, log={}, columns={}) if is_ours else own
        welds = [weld for weld in welds if own.files.isdisjoint(weld.files.values())]
        strays = [path for path in strays if path not in own.files]
        if not welds:
            raise InputError("it holds no signal files, videos or folders of frames.")
        kept = [Path(rig.source).name] if rig.source else []
        drafts = {} if kept else {RIG_NAME: draft_rig(welds, own).encode(errors="replace")}
        if logs := [folder / own.log["file"]] if own.log else find_logs(folder):
            kept += [path.name for path in logs]
        else:
            drafts[LOG_NAMES[0]] = table_bytes(_rows(welds, folder))
            for path in strays:
                log.warning(f"{path} is named after no recording. Enter it in its weld's row.")
        for name, data in drafts.items():
            with (folder / name).open("xb") as file:
                file.write(data)
    without = sum(not weld.state and not weld.files.keys() & {"labels", "scan"} for weld in welds)
    counts = (own.welds, own.without_truth) if own.log else (len(welds), without)
    is_new = own.log or (own.marks and not (rig.marks.file or rig.marks.sheet))
    to_add = draft_log_tables(own).strip() if rig.source and is_new else None
    written = sorted(drafts, reverse=True)
    return Drafted(str(folder), *counts, written, sorted(kept), own.log.get("file"), to_add)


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
