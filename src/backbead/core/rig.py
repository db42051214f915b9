"""rig.toml: the hardware and the process, described once for files and live alike."""

import math
from dataclasses import asdict, dataclass
from itertools import combinations
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

import tomli_w
from pydantic import (
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PrivateAttr,
    StrictBool,
    StrictInt,
    ValidationError,
    field_validator,
    model_validator,
)

from backbead.core.cell_rig import CellRig, ControlRig, OutputsRig, Peers
from backbead.core.errors import InputError
from backbead.core.passes import ROOT, declared_name, pass_key
from backbead.core.plugins import plugin_sensors
from backbead.core.procedure import (
    MM_S_PER_SPEED_UNIT,
    JobNumber,
    JobRig,
    LimitsRig,
    PartRig,
    PassRig,
    ProcessRig,
)
from backbead.core.rig_table import SECTIONS, RigTable, first_fault
from backbead.core.secrets import redacted

T = TypeVar("T", bound=RigTable)


class ChannelRig(RigTable):
    """Where a quantity is stored. Its value is stored × scale + offset."""

    channel: Annotated[StrictInt, Field(ge=1)] | str | None = None
    scale: float | None = None
    offset: float = 0.0

    @field_validator("scale")
    @classmethod
    def _not_zero(cls, scale: float | None) -> float | None:
        if scale == 0:
            raise ValueError("a scale of 0 would erase the channel")
        return scale


class PositionRig(ChannelRig):
    unit: Literal["mm", "deg"] | None = None
    """After the scale. By default as the channel says, and else millimetres."""


class SignalRig(RigTable):
    rate_hz: PositiveFloat | None = None
    time: ChannelRig = ChannelRig()
    current: ChannelRig = ChannelRig()
    voltage: ChannelRig = ChannelRig()
    position: PositionRig | None = None
    encoding: str | None = None
    arc_on_a: PositiveFloat = 10.0
    short_v: PositiveFloat | None = None
    source: str | None = None
    peers: Peers | None = None
    channels: Annotated[StrictInt, Field(ge=2, le=64)] = 2
    """In each sample of a TCP stream."""

    @field_validator("time", "current", "voltage", "position", mode="before")
    @classmethod
    def _bare_channel(cls, value: Any) -> Any:
        return {"channel": value} if isinstance(value, str | int) else value

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, encoding: str | None) -> str | None:
        try:
            "a".encode(encoding or "utf-8")
        except LookupError:
            raise ValueError(f"'{encoding}' is no encoding; try utf-8 or cp1252") from None
        return encoding


_Point = tuple[float, float]
_Corners = tuple[_Point, _Point, _Point, _Point]
_Extent = Annotated[int, Field(ge=16)]


class CameraRig(RigTable):
    source: str | None = None
    ca_file: str | None = None
    producer: str | None = None
    exposure_us: PositiveFloat | None = None
    pixel_format: str | None = None
    size_px: tuple[_Extent, _Extent] | None = None
    """These five are for a live source."""
    latency_s: Annotated[float, Field(ge=0, le=0.4)] = 0.0
    fps: PositiveFloat | None = None
    video_time: Literal["stamps", "fps"] | None = None
    """Which is right, where a video's stamps and `fps` disagree."""
    bits: Annotated[int, Field(ge=8, le=16)] | None = None
    mm_per_px: PositiveFloat | None = None
    tilt_deg: Annotated[float, Field(gt=-85, lt=85)] = 0.0
    points_px: _Corners | None = None
    points_mm: _Corners | None = None
    travel: Literal["left", "right", "up", "down"] = "right"
    roi: tuple[NonNegativeInt, NonNegativeInt, _Extent, _Extent] | None = None

    @model_validator(mode="after")
    def _one_calibration(self) -> Self:
        if self.video_time == "fps" and not self.fps:
            raise ValueError('video_time = "fps" needs the camera\'s true rate, as `fps`')
        if (self.points_px is None) != (self.points_mm is None):
            raise ValueError("points_px and points_mm go together")
        if self.points_px and (self.mm_per_px or self.tilt_deg):
            raise ValueError("give either four points, or mm_per_px with tilt_deg")
        for corners in filter(None, (self.points_px, self.points_mm)):
            for (ax, ay), (bx, by), (cx, cy) in combinations(corners, 3):
                if math.isclose((bx - ax) * (cy - ay), (cx - ax) * (by - ay)):
                    raise ValueError("three of the four points lie on one line")
        return self

    @property
    def is_calibrated(self) -> bool:
        return bool(self.mm_per_px or self.points_mm)


class ScanRig(RigTable):
    complete_mm: float = 0.2
    hole_mm: float = -2.0
    excess_mm: float | None = None
    missing: str | None = None
    readings: Literal["height", "distance"] | None = None
    """Of cross profiles: whether they grow towards the scanner, or away from it."""
    along_mm: PositiveFloat | None = None
    across_mm: PositiveFloat | None = None
    """The pitches of a bare matrix."""

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        excess_mm = float("inf") if self.excess_mm is None else self.excess_mm
        if not self.hole_mm < self.complete_mm < excess_mm:
            raise ValueError("the heights must rise from hole_mm to complete_mm to excess_mm")
        return self


@dataclass(frozen=True)
class BlindZones:
    """How much of each arc is not judged, after its ignition and before its end."""

    settle_s: float = 1.0
    crater_s: float = 0.5


class JudgingRig(RigTable):
    settle_s: NonNegativeFloat | None = None
    crater_s: NonNegativeFloat | None = None
    """These two are otherwise the model's."""
    hold_s: NonNegativeFloat = 0.15
    unsure_s: NonNegativeFloat = 0.25
    end_tolerance_mm: NonNegativeFloat = 3.0
    restarts: Annotated[StrictInt, Field(ge=0)] = 0
    excerpts: StrictBool = False
    trust_unproven: StrictBool = False
    min_defect_mm: NonNegativeFloat = 0.0


_Sheets = Annotated[tuple[str, ...], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)]


class LogRig(RigTable):
    """A trial log under a name of its own."""

    file: str | None = None
    sheet: _Sheets = ()
    recordings: str = "."
    """The folder that its recordings' names are relative to."""


class MarksRig(RigTable):
    """One table of labels for all welds."""

    file: str | None = None
    sheet: _Sheets = ()
    columns: dict[str, str] = Field(default={})


class Rig(RigTable):
    """A whole rig.toml: the hardware and the process. Every key is optional.

    Parameters
    ----------
    **tables : dict
        Each table of the file by its name, such as `process={"travel_speed_mm_s": 5}`. An
        installed sensor has a table of its own name.
    """

    model_config = ConfigDict(extra="allow")

    signal: SignalRig = SignalRig()
    camera: CameraRig = CameraRig()
    process: ProcessRig = ProcessRig()
    scan: ScanRig = ScanRig()
    judging: JudgingRig = JudgingRig()
    cell: CellRig = CellRig()
    control: ControlRig = ControlRig()
    outputs: OutputsRig = OutputsRig()
    limits: LimitsRig = LimitsRig()
    jobs: dict[JobNumber, JobRig] = Field(default={})
    parts: dict[str, PartRig] = Field(default={})
    log: LogRig = LogRig()
    marks: MarksRig = MarksRig()
    columns: dict[str, str] = Field(default={})
    states: dict[str, str] = Field(default={})
    _source: str | None = PrivateAttr(None)

    @classmethod
    def known_keys(cls) -> list[str]:
        return [*cls.model_fields, *plugin_sensors()]

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for number, job in [(None, JobRig()), *self.jobs.items()]:
            try:
                _ = self.for_job(job).has_procedure
            except InputError as error:
                table = "process" if number is None else f"jobs.{number}"
                raise ValueError(f"{table}.pass: {str(error).partition(' If the')[0]}") from None
        for name, part in self.parts.items():
            for number in {n for jobs in part.seams.values() for n in jobs} - set(self.jobs):
                raise ValueError(f"parts.{name}.seams: there is no [jobs.{number}]")
            for seam, numbers in part.seams.items():
                jobs = [self.jobs[number] for number in numbers]
                passes = [pass_key(n) for j in jobs for n in j.welded_passes or [ROOT]]
                if len(set(passes)) < len(passes):
                    raise ValueError(
                        f"parts.{name}.seams.{seam}: its jobs weld one pass twice. Give each job "
                        "a `pass` of its own, such as 'fill 1' and 'fill 2'"
                    )
        return self

    @model_validator(mode="after")
    def _sensor_tables(self) -> Self:
        for name in self.model_extra or ():
            try:
                self.table(name, plugin_sensors()[name].settings)
            except ValidationError as error:
                raise ValueError(first_fault(error, name)) from None
        return self

    def table(self, name: str, settings: type[T]) -> T:
        """An installed sensor's table, with the defaults for what it leaves out."""
        return settings.model_validate((self.model_extra or {}).get(name, {}))

    @property
    def source(self) -> str | None:
        """The file that this rig was read from."""
        return self._source

    @property
    def folder(self) -> Path:
        """What its paths are relative to."""
        return Path(self._source).parent if self._source else Path()

    @property
    def has_outputs(self) -> bool:
        return bool(self.outputs.mqtt or self.outputs.opcua or self.outputs.modbus)

    @property
    def fixed_speed_mm_s(self) -> float | None:
        """None where a position channel overrides it."""
        return None if self.signal.position else self.process.speed_mm_s

    @property
    def end_tolerance_mm(self) -> float:
        """On a small pipe, the usual one would be a large part of the ring."""
        ring, given = self.process.ring, "end_tolerance_mm" in self.judging.model_fields_set
        most_mm = max(ring.circumference_mm / 100, 0.5) if ring and not given else math.inf
        return min(self.judging.end_tolerance_mm, most_mm)

    @property
    def has_procedure(self) -> bool:
        """Whether current and voltage are needed for more than penetration."""
        process = self.process
        has_passes = len(process.passes) > 1 and not process.pass_name
        return has_passes or not process.has_root or bool(self.pass_rigs[0].limits.ranges)

    @property
    def pass_rigs(self) -> list["Rig"]:
        """One for each pass that a weld holds."""
        return [self.for_pass(name) for name in self.process.welded_passes] or [self]

    def for_job(self, job: JobRig) -> "Rig":
        is_unchecked = job.record_only and "limits" not in job.model_fields_set
        rig = self.model_copy(update={"limits": LimitsRig()}) if is_unchecked else self
        if job.trust_unproven is not None:
            rig = rig.with_judging(trust_unproven=job.trust_unproven)
        # A length that was given for another seam is not the way round this pipe.
        own: dict[str, object] = {"seam_length_mm": None} if job.pipe_diameter_mm else {}
        own |= {"pass_name": None} if job.passes else {}
        rig = rig.with_process(**own)._under(job)
        return rig.pass_rigs[0] if rig.process.pass_name else rig

    def for_pass(self, name: str) -> "Rig":
        """This rig for a weld that is that pass alone. Only the names of the others stay."""
        names = self.process.pass_names
        name = declared_name(name, names)
        rig = self._under(self.process.passes[names.index(name)]) if names else self
        return rig.with_process(pass_name=name, passes=tuple(PassRig(name=one) for one in names))

    def _under(self, table: JobRig | PassRig) -> "Rig":
        limits = self.limits.model_copy(update=table.limits.over(self.limits))
        return self.model_copy(update={"limits": limits}).with_process(**table.over(self.process))

    def with_process(self, **keys: object) -> "Rig":
        return self.model_copy(update={"process": self.process.model_copy(update=keys)})

    def with_judging(self, **keys: object) -> "Rig":
        return self.model_copy(update={"judging": self.judging.model_copy(update=keys)})

    def with_blind_zones(self, zones: "BlindZones") -> "Rig":
        """With these wherever it names none of its own."""
        own = self.judging
        return self.with_judging(
            **{key: s for key, s in asdict(zones).items() if getattr(own, key) is None}
        )

    @property
    def blind_zones(self) -> "BlindZones":
        own = self.with_blind_zones(BlindZones()).judging
        return BlindZones(own.settle_s or 0.0, own.crater_s or 0.0)

    def to_toml(self) -> str:
        """What differs from the defaults, without passwords."""

        def plain(value: Any) -> Any:
            if isinstance(value, dict):
                return {key: plain(inner) for key, inner in value.items()}
            if isinstance(value, list):
                return [plain(inner) for inner in value]
            return redacted(value) if isinstance(value, str) else value

        tables = self.model_dump(mode="json", exclude_defaults=True, by_alias=True)
        # A job or a pass may name a default, to undo what it would inherit.
        given = self.model_dump(mode="json", exclude_unset=True, exclude_none=True, by_alias=True)
        tables |= {"jobs": given["jobs"]} if self.jobs else {}
        if self.process.passes:
            tables["process"]["passes"] = given["process"]["passes"]
        return tomli_w.dumps(plain(tables))

    def for_seam(self, speed_mm_s: float | None, seam_length_mm: float | None) -> "Rig":
        """This rig with one weld's own speed and length, where those are given."""
        update: dict[str, float | None] = {}
        if speed_mm_s is not None:
            update = dict.fromkeys(MM_S_PER_SPEED_UNIT) | {"travel_speed_mm_s": speed_mm_s}
        if seam_length_mm is not None:
            update["seam_length_mm"] = seam_length_mm
        return self.with_process(**update)


SECTIONS |= {
    name: one.annotation
    for name, one in Rig.model_fields.items()
    if isinstance(one.default, RigTable)
}
