"""One weld: where its recordings and its truth are, and what its trial log says of it."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from backbead.campaign.log_rows import recording_columns
from backbead.core.errors import InputError
from backbead.core.rig import Rig
from backbead.core.text import squeezed


class Row(NamedTuple):
    """A weld's place in its trial log."""

    log: Path
    number: int
    of_part: int
    """How many rows its part has."""


@dataclass(frozen=True)
class Weld:
    """A row of a trial log, or a recording that is named alone."""

    name: str
    rig: Rig
    """With this weld's own job, pass, travel speed and seam length, where the log gives them."""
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
    job: int | None = None
    logged: tuple[float | None, float | None] = (None, None)
    """The travel speed and the seam's length that its row gives."""
    labels_sheets: tuple[str, ...] = ()
    row: "Row | None" = field(default=None, repr=False, compare=False)
    listed: frozenset[str] = field(default=frozenset(), repr=False, compare=False)
    """The names in its log, if its labels are among those of that log's other welds."""
    until_s: float | None = None
    """Only this much of its recordings is used."""

    @property
    def part(self) -> str | None:
        return self.notes.get("part")

    @property
    def seam(self) -> str | None:
        return self.notes.get("seam")

    @property
    def objections(self) -> list[str]:
        if self.job is None or self.job in (self.rig.jobs or {0}):
            return []
        blank = ", or fill in the weld's job" * (self.job == 0)
        return [f"job {self.job} is not in the rig. Add [jobs.{self.job}] to it{blank}"]

    def on_rig(self, rig: Rig) -> "Weld":
        """With that rig's entry for its job and its pass, and what its row says over those."""
        job, text = None, self.notes.get("job")
        if text and (number := re.fullmatch(r"(?i)(?:job)? *(\d{1,5})(?:[.,]0)?", text)):
            job = int(number[1])
        elif text and rig.jobs:
            raise InputError(f"the job '{text}' is no number. Write that of its [jobs.N].")
        if job in rig.jobs:
            rig = rig.for_job(rig.jobs[job])
        if name := self.notes.get("pass"):
            own, rig = rig.process, rig.for_pass(name)
            if own.pass_name and own.has_root != rig.process.has_root:
                raise InputError(f"its pass is '{name}', and by the rig '{own.pass_name}'.")
        rig, settings = rig.for_seam(*self.logged), dict(self.settings)
        if speed_mm_s := rig.pass_rigs[0].process.speed_mm_s:
            settings["travel_speed_mm_s"] = round(speed_mm_s, 6)
        return replace(self, rig=rig, job=job, settings=settings)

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
