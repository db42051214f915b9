"""A campaign: a folder with a trial log, a row a weld."""

import difflib
from dataclasses import dataclass, field
from pathlib import Path

from backbead.core.errors import InputError, about
from backbead.core.frame import Frame
from backbead.core.rig import MM_S_PER_SPEED_UNIT, Rig, RigLike, find_rig
from backbead.core.states import parse_state
from backbead.files.signal import SIMULATED_COLUMN
from backbead.files.table import Row, read_table

LOG_NAMES = ("welds.csv", "welds.xlsx")
_SETTINGS = ("wire_feed_m_min", "root_gap_mm")
_MEASURES = ("label_tolerance_mm", "seam_length_mm", "camera_offset_s", "scan_offset_mm")
_COLUMNS = {"weld", "signal", "camera", "state", "labels", "scan", "broke_off", SIMULATED_COLUMN}
_COLUMNS |= {*_MEASURES, *_SETTINGS, *MM_S_PER_SPEED_UNIT}


@dataclass(frozen=True)
class Weld:
    """One weld: where its recordings and its truth are."""

    name: str
    rig: Rig
    """With this weld's own travel speed and seam length, where the log gives them."""
    signal: Path | None = None
    camera: Path | None = None
    state: str | None = None
    labels: Path | None = None
    scan: Path | None = None
    label_tolerance_mm: float = 0.0
    camera_offset_s: float = 0.0
    scan_offset_mm: float = 0.0
    simulated: bool = False
    settings: dict[str, float | str] = field(default_factory=dict)
    notes: dict[str, str] = field(default_factory=dict)
    """The log's other columns: kept and shown, never used to predict."""
    broke_off: str | None = None
    """Why its recordings don't hold the whole weld. It is then never ok."""
    campaign: Path | None = None
    """The folder of the trial log that lists it."""

    def signal_time_s(self, frame: Frame) -> float | None:
        return None if frame.time_s is None else frame.time_s + self.camera_offset_s


@dataclass(frozen=True)
class Campaign:
    folder: Path
    rig: Rig
    welds: list[Weld]

    @property
    def simulated(self) -> bool:
        return any(weld.simulated for weld in self.welds)


def find_logs(path: Path) -> list[Path]:
    """The trial logs in a folder, or the path itself if it is one."""
    paths = sorted(path.iterdir()) if path.is_dir() else [path]
    return [found for found in paths if found.name.casefold() in LOG_NAMES]


def read_campaign(path: str | Path, *, rig: RigLike = None) -> Campaign:
    """Read a campaign's folder, or its trial log. `rig` defaults to the folder's rig.toml."""
    with about(path):
        logs = find_logs(Path(path))
        if not logs:
            cause = "it is no campaign" if Path(path).exists() else "there is no such folder"
            raise InputError(f"{cause}. A campaign is a folder with {' or '.join(LOG_NAMES)}.")
        if len(logs) > 1:
            raise InputError(f"it has both {logs[0].name} and {logs[1].name}. Keep one.")
    log = logs[0]
    found_rig = find_rig(rig, log.parent)
    with about(log):
        rows = read_table(
            log, key_columns=("weld", "signal", "camera"), encoding=found_rig.signal.encoding
        )
        _refuse_misspelt_columns(list(rows[0].cells))
        welds = [_weld(row, log.parent, found_rig) for row in rows]
        lines: dict[str, int] = {}
        for row, weld in zip(rows, welds, strict=True):
            if (line := lines.setdefault(weld.name, row.line)) != row.line:
                raise InputError(f"rows {line} and {row.line} are both '{weld.name}'. Rename one.")
    return Campaign(log.parent, found_rig, welds)


def _refuse_misspelt_columns(columns: list[str]) -> None:
    """Kept as a note, a misspelt length or offset would silently change results."""
    fixed = [*_MEASURES, *MM_S_PER_SPEED_UNIT]
    for column in set(columns) - _COLUMNS:
        stem_matches = [name for name in fixed if column.startswith(_stem(name))]
        near = stem_matches or difflib.get_close_matches(column, fixed, n=1, cutoff=0.85)
        if near and not set(near) & set(columns):
            raise InputError(
                f"the column '{column}' is close to {' or '.join(near)}, and would not be used. "
                "Rename it, converting its unit if need be."
            )


def _stem(column: str) -> str:
    return "_".join(column.split("_")[:2])


def _weld(row: Row, folder: Path, rig: Rig) -> Weld:
    paths = {
        column: folder / text.replace("\\", "/") if (text := row.text(column)) else None
        for column in ("signal", "camera", "labels", "scan")
    }
    recording = paths["signal"] or paths["camera"]
    if recording is None:
        raise InputError(
            f"row {row.line} names no recording. Fill in its `signal` or `camera` cell."
        )
    state = row.text("state")
    with about(f"row {row.line}"):
        state = state and parse_state(state, rig.states)
    rig = rig.for_seam(_speed_mm_s(row), _positive(row, "seam_length_mm"))
    settings = _settings(row)
    if rig.process.speed_mm_s:
        settings["travel_speed_mm_s"] = round(rig.process.speed_mm_s, 6)
    return Weld(
        name=row.text("weld") or (recording.name if recording.is_dir() else recording.stem),
        rig=rig,
        signal=paths["signal"],
        camera=paths["camera"],
        state=state,
        labels=paths["labels"],
        scan=paths["scan"],
        label_tolerance_mm=abs(row.number("label_tolerance_mm") or 0.0),
        camera_offset_s=row.number("camera_offset_s") or 0.0,
        scan_offset_mm=row.number("scan_offset_mm") or 0.0,
        simulated=(row.text(SIMULATED_COLUMN) or "no").casefold()
        not in ("no", "false", "0", "falsch", "nein"),
        settings=settings,
        notes={k: v for k, v in row.cells.items() if k not in _COLUMNS and k not in settings and v},
        broke_off=row.text("broke_off"),
        campaign=folder,
    )


def _positive(row: Row, column: str) -> float | None:
    number = row.number(column)
    if number is not None and number <= 0:
        raise InputError(f"row {row.line}: {column} is {number:g}; it must be above 0, or empty.")
    return number


def _speed_mm_s(row: Row) -> float | None:
    speeds = [
        speed * factor
        for column, factor in MM_S_PER_SPEED_UNIT.items()
        if (speed := _positive(row, column))
    ]
    if speeds and max(speeds) > 1.01 * min(speeds):
        raise InputError(f"row {row.line} gives two travel speeds that differ. Keep one.")
    return speeds[0] if speeds else None


def _settings(row: Row) -> dict[str, float | str]:
    settings: dict[str, float | str] = {}
    for column, text in row.cells.items():
        value: float | str | None = None
        if column in _SETTINGS:
            value = row.number(column)
        elif column.startswith("set_"):
            try:
                value = row.number(column)
            except InputError:
                value = text  # such as a gas, or a program's name
        if value is not None:
            settings[column] = value
    return settings
