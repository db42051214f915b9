"""rig.toml: the hardware and the process, described once for files and live alike."""

import difflib
import math
import tomllib
from dataclasses import asdict, dataclass
from itertools import combinations
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

import tomli_w
from pydantic import (
    BaseModel,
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

from backbead.core.errors import InputError
from backbead.core.plugins import plugin_sensors
from backbead.core.secrets import redacted
from backbead.core.text import decode

RIG_NAME = "rig.toml"
_NEAR_RIG_NAMES = ("rig.toml.txt", "rig.toml.toml", "rig.tml", "rig.tmol", "rig.tom")
MM_S_PER_SPEED_UNIT = {
    "travel_speed_cm_min": 10 / 60,
    "travel_speed_mm_s": 1.0,
    "travel_speed_m_min": 1000 / 60,
}


class RigTable(BaseModel):
    """One table of the rig. An unknown key is an error."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, table: Any) -> Any:
        for key in table if isinstance(table, dict) else ():
            if key not in cls.model_fields and not (cls is Rig and key in plugin_sensors()):
                raise ValueError(f"unknown key '{key}'. {_suggest(key, cls)}")
        return table


T = TypeVar("T", bound=RigTable)


def _suggest(key: str, table: type[BaseModel]) -> str:
    for name, section in Rig.model_fields.items() if table is not JobRig else ():
        if key in getattr(section.annotation, "model_fields", ()):
            return f"It belongs under [{name}]."
    near = difflib.get_close_matches(key.casefold(), table.model_fields, n=1, cutoff=0.5)
    return f"Did you mean '{near[0]}'?" if near else f"Known: {', '.join(table.model_fields)}."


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


class SignalRig(RigTable):
    rate_hz: PositiveFloat | None = None
    time: ChannelRig = ChannelRig()
    current: ChannelRig = ChannelRig()
    voltage: ChannelRig = ChannelRig()
    position: ChannelRig | None = None
    encoding: str | None = None
    arc_on_a: PositiveFloat = 10.0
    short_v: PositiveFloat | None = None
    source: str | None = None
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
    latency_s: Annotated[float, Field(ge=0, le=0.4)] = 0.0
    fps: PositiveFloat | None = None
    bits: Annotated[int, Field(ge=8, le=16)] | None = None
    mm_per_px: PositiveFloat | None = None
    tilt_deg: Annotated[float, Field(gt=-85, lt=85)] = 0.0
    points_px: _Corners | None = None
    points_mm: _Corners | None = None
    travel: Literal["left", "right", "up", "down"] = "right"
    roi: tuple[NonNegativeInt, NonNegativeInt, _Extent, _Extent] | None = None

    @model_validator(mode="after")
    def _one_calibration(self) -> Self:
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


class ProcessRig(RigTable):
    travel_speed_cm_min: PositiveFloat | None = None
    travel_speed_mm_s: PositiveFloat | None = None
    travel_speed_m_min: PositiveFloat | None = None
    seam_length_mm: PositiveFloat | None = None
    weave_hz: Annotated[float, Field(ge=0.2, le=20)] | None = None
    efficiency: Annotated[float, Field(gt=0, le=1)] = 0.8

    def _speeds_mm_s(self) -> list[float]:
        given = {key: getattr(self, key) for key in MM_S_PER_SPEED_UNIT}
        return [speed * MM_S_PER_SPEED_UNIT[key] for key, speed in given.items() if speed]

    @model_validator(mode="after")
    def _one_speed(self) -> Self:
        if len(self._speeds_mm_s()) > 1:
            raise ValueError("the travel speed is given in two units; keep one")
        return self

    @property
    def speed_mm_s(self) -> float | None:
        return next(iter(self._speeds_mm_s()), None)


class ScanRig(RigTable):
    complete_mm: float = 0.2
    hole_mm: float = -2.0
    excess_mm: float | None = None
    missing: str | None = None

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


class CellRig(RigTable):
    weld_gap_s: Annotated[float, Field(ge=0.3, le=600)] = 2.0
    ok_expires_s: PositiveFloat = 10.0
    handshake: StrictBool | None = None


class OutputsRig(RigTable):
    mqtt: tuple[str, ...] = ()
    opcua: tuple[str, ...] = ()
    modbus: tuple[str, ...] = ()
    mqtt_ca_file: str | None = None

    @field_validator("mqtt", "opcua", "modbus", mode="before")
    @classmethod
    def _one_or_several(cls, value: Any) -> Any:
        return [str(one) for one in (value if isinstance(value, list | tuple) else [value])]


class JobRig(ProcessRig):
    """What it leaves out is as under [process]."""

    model: str | None = None
    record_only: StrictBool = False
    trust_simulated: StrictBool = False
    trust_similarity: StrictBool = False
    trust_unproven: StrictBool | None = None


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
    outputs: OutputsRig = OutputsRig()
    jobs: dict[Annotated[int, Field(ge=0, le=65535)], JobRig] = {}
    states: dict[str, str] = {}
    _source: str | None = PrivateAttr(None)

    @model_validator(mode="after")
    def _sensor_tables(self) -> Self:
        for name in self.model_extra or ():
            try:
                self.table(name, plugin_sensors()[name].settings)
            except ValidationError as error:
                raise ValueError(_first_fault(error, name)) from None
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

    def for_job(self, job: JobRig) -> "Rig":
        given = {
            key: getattr(job, key) for key in job.model_fields_set & {"weave_hz", "efficiency"}
        }
        rig = self.model_copy(update={"process": self.process.model_copy(update=given)})
        if job.trust_unproven is not None:
            rig = rig.with_judging(trust_unproven=job.trust_unproven)
        return rig.for_seam(job.speed_mm_s, job.seam_length_mm)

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

        return tomli_w.dumps(plain(self.model_dump(mode="json", exclude_defaults=True)))

    def for_seam(self, speed_mm_s: float | None, seam_length_mm: float | None) -> "Rig":
        """This rig with one weld's own speed and length, where those are given."""
        update: dict[str, float | None] = {}
        if speed_mm_s is not None:
            update = dict.fromkeys(MM_S_PER_SPEED_UNIT) | {"travel_speed_mm_s": speed_mm_s}
        if seam_length_mm is not None:
            update["seam_length_mm"] = seam_length_mm
        return self.model_copy(update={"process": self.process.model_copy(update=update)})


RigLike = Rig | str | Path | None


def read_rig(path: str | Path) -> Rig:
    """Read a rig.toml.

    Parameters
    ----------
    path : str or Path
        The file.

    Returns
    -------
    Rig

    Raises
    ------
    InputError
        For a wrong value, or an unknown key. The message suggests the nearest known one.
    """
    try:
        # Lines copied from a page bring no-break spaces with them.
        text = decode(Path(path).read_bytes()).replace("\xa0", " ")
        rig = Rig.model_validate(tomllib.loads(text))
    except OSError as error:
        raise InputError(f"{path}: cannot open the rig: {error.strerror}.") from None
    except InputError:
        raise InputError(f"{path}: TOML is UTF-8 text. Save the rig as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"{path}: not valid TOML: {error}. Put text in straight quotes, a path with "
            "backslashes in single ones, and write 0.5, not 0,5."
        ) from None
    except ValidationError as error:
        raise InputError(f"{path}: {_first_fault(error)}") from None
    rig._source = str(path)
    return rig


def _first_fault(error: ValidationError, *table: str) -> str:
    fault = error.errors()[0]
    key = ".".join(map(str, (*table, *fault["loc"][:3])))
    return f"{key}: " * bool(key) + fault["msg"].removeprefix("Value error, ")


def find_rig(rig: RigLike, folder: Path | None = None) -> Rig:
    """The rig that the user named, else the one in `folder`, else the defaults."""
    if isinstance(rig, Rig):
        return rig
    if rig is None and folder is not None:
        rig = rig_in(folder)
    return Rig() if rig is None else read_rig(rig)


def rig_in(folder: Path) -> Path | None:
    """The folder's rig.toml, in any case. A near miss of that name must not go unnoticed."""
    found = [path for path in sorted(folder.glob("[Rr][Ii][Gg].*")) if path.is_file()]
    rigs = [path for path in found if path.name.casefold() == RIG_NAME]
    if len(rigs) > 1:
        raise InputError(f"{folder}: it has both {rigs[0].name} and {rigs[1].name}. Keep one.")
    near = [path for path in found if path.name.casefold() in _NEAR_RIG_NAMES]
    if near and not rigs:
        raise InputError(f"{near[0]}: under this name it would not be used. Rename it {RIG_NAME}.")
    return next(iter(rigs), None)


def rig_folder(path: Path) -> Path:
    """Where an input's rig is looked for. A folder of frames may hold its own."""
    if not path.is_dir():
        return path.parent
    return path if rig_in(path) else path.resolve().parent
