"""A campaign: a folder with a trial log, a row a weld."""

import re
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache
from pathlib import Path

from backbead.campaign.log_rows import NO, TRUTH_FILES, LogRow, read_log, recording_columns
from backbead.campaign.weld import Row, Weld
from backbead.core.errors import InputError, about
from backbead.core.rig import Rig
from backbead.core.rig_file import RigLike, find_rig, read_rig, rig_in
from backbead.core.states import parse_state
from backbead.core.text import folded, squeezed
from backbead.files.kinds import RECORDING_SUFFIXES, SIGNAL_SUFFIXES, files_in, suffix_of, unpacked
from backbead.files.paths import typed_path
from backbead.files.recording import SIMULATED_COLUMN

LOG_NAMES = ("welds.csv", "welds.xlsx")
_NEAR_LOG_NAME = re.compile(r"welds\.(xlsm?b?|ods|tsv|(csv|xlsx)\.(csv|txt|xlsx))")
_TOTALS = ("total", "totals", "sum", "mean", "average", "summe", "gesamt", "mittelwert")


@dataclass(frozen=True, repr=False)
class Campaign:
    """A trial log's welds, with the folder and the rig that they belong to."""

    folder: Path
    rig: Rig
    welds: list[Weld]
    unrecorded: list[Weld] = field(default_factory=list)
    """The rows that name no recording."""

    def __repr__(self) -> str:
        data = "simulated " * self.simulated
        return f"<Campaign {str(self.folder)!r}: {len(self.welds)} {data}welds>"

    @property
    def simulated(self) -> bool:
        return any(weld.simulated for weld in self.welds)


def find_logs(path: Path, rig: Rig | None = None) -> list[Path]:
    """The trial logs in a folder, or the path itself if it is one. A rig may name its own."""
    folder = path if path.is_dir() else path.parent
    if (own := _named_log(folder, rig)) and (path.is_dir() or own.name == path.name):
        return [own]
    paths = sorted(path.iterdir()) if path.is_dir() else [path]
    logs = [found for found in paths if found.name.casefold() in LOG_NAMES]
    return logs or [found for found in paths if _NEAR_LOG_NAME.fullmatch(found.name.casefold())]


def _named_log(folder: Path, rig: Rig | None) -> Path | None:
    if rig and rig.log.file and (path := typed_path(folder, rig.log.file)).is_file():
        return path
    with suppress(InputError, OSError):  # whoever uses that rig reports it
        if (beside := rig_in(folder)) and (name := _log_name(beside, beside.read_bytes())):
            return typed_path(folder, name)
    return None


@lru_cache(64)
def _log_name(rig: Path, content: bytes) -> str | None:
    return read_rig(rig).log.file


def read_campaign(path: str | Path, *, rig: RigLike = None) -> Campaign:
    """Read a campaign's trial log. The recordings are not opened.

    Parameters
    ----------
    path : str or Path
        The campaign's folder, or its trial log.
    rig : Rig, str or Path, optional
        By default the folder's rig.toml.

    Returns
    -------
    Campaign
        Each of its `welds` has a `name`, and its `recordings` by column.
    """
    named = None if rig is None else find_rig(rig)
    with about(path):
        logs = find_logs(Path(path), named)
        if not logs:
            find_rig(named, Path(path) if Path(path).is_dir() else None)  # it may name the log
            cause = "it is no campaign" if Path(path).exists() else "there is no such folder"
            raise InputError(
                f"{cause}. A campaign is a folder with {' or '.join(LOG_NAMES)}, or with a log "
                "of your own that `backbead init` has entered in the rig."
            )
        if len(logs) > 1:
            raise InputError(f"it has both {logs[0].name} and {logs[1].name}. Keep one.")
    file, folder = logs[0], logs[0].parent
    found_rig, is_own = find_rig(named, folder), file == _named_log(folder, named)
    rig_beside = cache(lambda path: found_rig if rig else _nearest_rig(found_rig, folder, path))
    with about(file):
        if not is_own and file.name.casefold() not in LOG_NAMES:
            raise InputError(f"it would not be used. Save it as {' or '.join(LOG_NAMES)}.")
        rows = [row for row in read_log(file, found_rig) if not _is_total(row)]
        home = typed_path(folder, found_rig.log.recordings if is_own else ".")
        welds, unrecorded, lines = [], [], dict[str, int]()
        parts = Counter(row.notes.get("part", "").casefold() for row in rows)
        if found_rig.jobs and any(
            "job" in row.notes for row in rows
        ):  # as live, until one is named
            rows = [replace(row, notes={"job": "0"} | row.notes) for row in rows]
        for number, row in enumerate(rows):
            with about(f"row {row.line}"):
                weld = _weld(row, folder, home, rig_beside)
            weld = replace(
                weld, row=Row(file.resolve(), number, parts[(weld.part or "").casefold()])
            )
            if weld.recordings:
                welds.append(weld)
                if line := lines.get(weld.name):
                    raise InputError(
                        f"rows {line} and {row.line} are both '{weld.name}'. Rename one."
                    )
                lines[weld.name] = row.line
            elif not (is_own or (weld.part and weld.seam)):
                raise InputError(
                    f"row {row.line} names no recording. Fill in its `signal` or `camera` cell."
                )
            elif len(row.notes.keys() - {"job"}) > 1:  # else it is a heading or a remark
                unrecorded.append(weld)
        if not welds:
            raise InputError("no row names a recording.")
    return Campaign(folder, found_rig, _with_marks(welds, unrecorded, file, found_rig), unrecorded)


def _with_marks(welds: list[Weld], unrecorded: list[Weld], file: Path, rig: Rig) -> list[Weld]:
    marks = typed_path(file.parent, rig.marks.file) if rig.marks.file else None
    if marks := marks or (file if rig.marks.sheet else None):
        own = {"labels": marks, "labels_sheets": rig.marks.sheet}
        welds = [weld if weld.labels else replace(weld, **own) for weld in welds]  # type: ignore[arg-type]
    shared = {path for path, n in Counter(weld.labels for weld in welds).items() if n > 1}
    # A table outside the folder may serve several campaigns.
    inside = {p for p in shared if p and file.parent.resolve() in p.resolve().parents}
    names = frozenset(weld.name for weld in (*welds, *unrecorded))
    return [replace(weld, listed=names) if weld.labels in inside else weld for weld in welds]


def _nearest_rig(outer: Rig, campaign: Path, folder: Path) -> Rig:
    """A subfolder's own rig overrides the campaign's, table by table."""
    if campaign.resolve() not in folder.resolve().parents or not (path := rig_in(folder)):
        return outer
    inner = read_rig(path)
    kept = {name: getattr(outer, name) for name in outer.model_fields_set - inner.model_fields_set}
    return inner.model_copy(update=kept).for_seam(
        inner.process.speed_mm_s or outer.process.speed_mm_s,
        inner.process.seam_length_mm or outer.process.seam_length_mm,
    )


def _is_total(row: LogRow) -> bool:
    first = next(iter([*row.texts.values(), *row.notes.values()]), "")
    return squeezed(first) in _TOTALS and not row.texts.keys() & {
        *recording_columns(),
        *TRUTH_FILES,
    }


def _broke_off(text: str) -> str | None:
    if text.casefold() in NO:
        return None
    return text if len(text.split()) > 2 else f"the trial log says that it broke off ({text})"


def _recording(home: Path, column: str, text: str) -> Path:
    """People often leave out a file's ending."""
    path = typed_path(home, text)
    if path.exists() or suffix_of(path) in RECORDING_SUFFIXES or not path.parent.is_dir():
        return path
    alike = [
        one
        for one in files_in(path.parent, RECORDING_SUFFIXES)
        if folded(unpacked(one).stem) == folded(path.name)
        and (suffix_of(one) in SIGNAL_SUFFIXES) == (column != "camera")
    ]
    if len(alike) > 1:
        raise InputError(f"'{text}' could be {alike[0].name} or {alike[1].name}. Add the ending.")
    return next(iter(alike), path)


def _weld(row: LogRow, folder: Path, home: Path, rig_beside: Callable[[Path], Rig]) -> Weld:
    texts, numbers = row.texts, row.numbers
    recordings = {n: _recording(home, n, texts[n]) for n in recording_columns() if n in texts}
    truth = {name: typed_path(folder, texts[name]) for name in TRUTH_FILES if name in texts}
    if (recording := next(iter(recordings.values()), None)) is None:
        weld = Weld(texts.get("weld", f"row {row.line}"), rig_beside(folder), notes=row.notes)
        return replace(weld.on_rig(weld.rig) if weld.part else weld, campaign=folder)
    rig = rig_beside(recording if recording.is_dir() else recording.parent)
    state = parse_state(texts["state"], rig.states) if "state" in texts else None
    return Weld(
        name=texts.get("weld")
        or (recording.name if recording.is_dir() else unpacked(recording).stem),
        rig=rig,
        recordings=recordings,
        state=state,
        labels=truth.get("labels"),
        scan=truth.get("scan"),
        label_tolerance_mm=abs(numbers.get("label_tolerance", 0.0)),
        offsets_s={
            n: numbers[f"{n}_offset"] for n in recording_columns() if f"{n}_offset" in numbers
        },
        scan_offset_mm=numbers.get("scan_offset", 0.0),
        simulated=texts.get(SIMULATED_COLUMN, "no").casefold() not in NO,
        settings=row.settings,
        notes=row.notes,
        broke_off=_broke_off(texts.get("broke_off", "no")),
        campaign=folder,
        logged=(numbers.get("travel_speed"), numbers.get("seam_length")),
    ).on_rig(rig)


def unrecorded_note(weld: Weld) -> str:
    return f"{weld.campaign}: '{weld.name}' names no recording in the trial log, and is left out."
