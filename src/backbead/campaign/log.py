"""A campaign: a folder with a trial log, a row a weld."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from backbead.campaign.log_rows import NO, TRUTH_FILES, LogRow, read_log, recording_columns
from backbead.core.errors import InputError, about
from backbead.core.rig import Rig, RigLike, find_rig, read_rig, rig_in
from backbead.core.states import parse_state
from backbead.core.text import squeezed
from backbead.files.paths import typed_path
from backbead.files.recording import SIMULATED_COLUMN

LOG_NAMES = ("welds.csv", "welds.xlsx")
_NEAR_LOG_NAME = re.compile(r"welds\.(xlsm?b?|ods|tsv|(csv|xlsx)\.(csv|txt|xlsx))")
_TOTALS = ("total", "totals", "sum", "mean", "average", "summe", "gesamt", "mittelwert")


@dataclass(frozen=True)
class Weld:
    """One weld: where its recordings and its truth are."""

    name: str
    rig: Rig
    """With this weld's own travel speed and seam length, where the log gives them."""
    recordings: dict[str, Path] = field(default_factory=dict)
    """By the trial log's column."""
    state: str | None = None
    labels: Path | None = None
    scan: Path | None = None
    label_tolerance_mm: float = 0.0
    offsets_s: dict[str, float] = field(default_factory=dict)
    """By column: the signal's time at which that recording starts."""
    scan_offset_mm: float = 0.0
    simulated: bool = False
    settings: dict[str, float | str] = field(default_factory=dict)
    notes: dict[str, str] = field(default_factory=dict)
    """The log's other columns: kept and shown, never used to predict."""
    broke_off: str | None = None
    """Why its recordings don't hold the whole weld. It is then never ok."""
    campaign: Path | None = None
    """The folder of the trial log that lists it."""

    @property
    def signal(self) -> Path | None:
        return self.recordings.get("signal")

    @property
    def camera(self) -> Path | None:
        return self.recordings.get("camera")

    @property
    def camera_offset_s(self) -> float:
        return self.offsets_s.get("camera", 0.0)

    @property
    def recording(self) -> Path:
        """The one that leads."""
        return next(
            self.recordings[name] for name in recording_columns() if name in self.recordings
        )

    def value_of(self, column: str) -> float | str | None:
        """Its setting or note in that column of the trial log."""
        columns = {**self.notes, **self.settings}
        return next((v for key, v in columns.items() if squeezed(key) == squeezed(column)), None)

    @property
    def has_truth(self) -> bool:
        return bool(self.state or self.labels or self.scan)


@dataclass(frozen=True, repr=False)
class Campaign:
    """A trial log's welds, with the folder and the rig that they belong to."""

    folder: Path
    rig: Rig
    welds: list[Weld]

    def __repr__(self) -> str:
        data = "simulated " * self.simulated
        return f"<Campaign {str(self.folder)!r}: {len(self.welds)} {data}welds>"

    @property
    def simulated(self) -> bool:
        return any(weld.simulated for weld in self.welds)


def find_logs(path: Path) -> list[Path]:
    """The trial logs in a folder, or the path itself if it is one."""
    paths = sorted(path.iterdir()) if path.is_dir() else [path]
    logs = [found for found in paths if found.name.casefold() in LOG_NAMES]
    return logs or [found for found in paths if _NEAR_LOG_NAME.fullmatch(found.name.casefold())]


def read_campaign(path: str | Path, *, rig: RigLike = None) -> Campaign:
    """Read a campaign's trial log. The recordings are not opened.

    Parameters
    ----------
    path : str or Path
        The campaign's folder, or its welds.csv or welds.xlsx.
    rig : Rig, str or Path, optional
        By default the folder's rig.toml.

    Returns
    -------
    Campaign
        Each of its `welds` has a `name`, and its `recordings` by column.
    """
    with about(path):
        logs = find_logs(Path(path))
        if not logs:
            cause = "it is no campaign" if Path(path).exists() else "there is no such folder"
            raise InputError(f"{cause}. A campaign is a folder with {' or '.join(LOG_NAMES)}.")
        if len(logs) > 1:
            raise InputError(f"it has both {logs[0].name} and {logs[1].name}. Keep one.")
    log = logs[0]
    found_rig = find_rig(rig, log.parent)
    rig_beside = cache(lambda path: found_rig if rig else _nearest_rig(found_rig, log.parent, path))
    with about(log):
        if log.name.casefold() not in LOG_NAMES:
            raise InputError(f"it would not be used. Save it as {' or '.join(LOG_NAMES)}.")
        rows = [row for row in read_log(log, found_rig.signal.encoding) if not _is_total(row)]
        welds = [_weld(row, log.parent, rig_beside) for row in rows]
        lines: dict[str, int] = {}
        for row, weld in zip(rows, welds, strict=True):
            if (line := lines.setdefault(weld.name, row.line)) != row.line:
                raise InputError(f"rows {line} and {row.line} are both '{weld.name}'. Rename one.")
    return Campaign(log.parent, found_rig, welds)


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


def _weld(row: LogRow, folder: Path, rig_beside: Callable[[Path], Rig]) -> Weld:
    texts, numbers = row.texts, row.numbers
    recordings, truth = (
        {name: typed_path(folder, texts[name]) for name in columns if name in texts}
        for columns in (recording_columns(), TRUTH_FILES)
    )
    recording = next(iter(recordings.values()), None)
    if recording is None:
        raise InputError(
            f"row {row.line} names no recording. Fill in its `signal` or `camera` cell."
        )
    rig = rig_beside(recording if recording.is_dir() else recording.parent)
    with about(f"row {row.line}"):
        state = parse_state(texts["state"], rig.states) if "state" in texts else None
    rig = rig.for_seam(numbers.get("travel_speed"), numbers.get("seam_length"))
    settings = dict(row.settings)
    if rig.process.speed_mm_s:
        settings["travel_speed_mm_s"] = round(rig.process.speed_mm_s, 6)
    return Weld(
        name=texts.get("weld") or (recording.name if recording.is_dir() else recording.stem),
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
        settings=settings,
        notes=row.notes,
        broke_off=_broke_off(texts.get("broke_off", "no")),
        campaign=folder,
    )
