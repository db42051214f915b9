"""The rig's tables on what is welded, and how: the process, its limits, jobs and parts."""

from fnmatch import fnmatchcase
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    StrictBool,
    StrictInt,
    field_validator,
    model_validator,
)

from backbead.core.passes import declared_name, is_root_name, pass_key
from backbead.core.rig_table import RigTable
from backbead.core.ring import Ring
from backbead.core.words import QUANTITIES

MM_S_PER_SPEED_UNIT = {
    "travel_speed_cm_min": 10 / 60,
    "travel_speed_mm_s": 1.0,
    "travel_speed_m_min": 1000 / 60,
    "travel_speed_in_min": 25.4 / 60,
}
_TOO_LONG = 1.1


def _pair(given: Any) -> Any:
    if not isinstance(given, list | tuple) or len(given) != 2:
        raise ValueError("write [lowest, highest], with 0 where there is no lowest")
    return given


def _rising(pair: tuple[float, float]) -> tuple[float, float]:
    if pair[0] >= pair[1]:
        raise ValueError("write the lowest first, and then a higher one")
    return pair


_Range = Annotated[
    tuple[NonNegativeFloat, NonNegativeFloat], BeforeValidator(_pair), AfterValidator(_rising)
]
_Name = Annotated[
    str, BeforeValidator(lambda v: str(v) if type(v) is int else v), Field(min_length=1)
]
JobNumber = Annotated[int, Field(ge=0, le=65535)]


class _Layered(RigTable):
    def over(self, base: "_Layered") -> dict[str, Any]:
        """The keys of `base` that this table gives. A speed replaces one in any other unit."""
        given = {k: getattr(self, k) for k in self.model_fields_set & {*type(base).model_fields}}
        has_speed = any(given.get(key) for key in MM_S_PER_SPEED_UNIT)
        kept = {key: value for key, value in given.items() if value is not None}
        return dict.fromkeys(MM_S_PER_SPEED_UNIT if has_speed else ()) | kept

    @model_validator(mode="after")
    def _one_speed(self) -> Self:
        if sum(bool(getattr(self, key)) for key in MM_S_PER_SPEED_UNIT) > 1:
            raise ValueError("the travel speed is given in two units; keep one")
        return self


class LimitsRig(_Layered):
    current_a: _Range | None = None
    voltage_v: _Range | None = None
    heat_input_kj_mm: _Range | None = None
    travel_speed_cm_min: _Range | None = None
    travel_speed_mm_s: _Range | None = None
    travel_speed_m_min: _Range | None = None
    travel_speed_in_min: _Range | None = None
    mean_s: Annotated[float, Field(ge=0.1, le=10)] = 0.5
    hold_s: Annotated[float, Field(ge=0, le=10)] = 0.5

    @property
    def ranges(self) -> dict[str, tuple[float, float]]:
        return {key: pair for key in QUANTITIES if (pair := getattr(self, key))}


class _Travel(_Layered):
    travel_speed_cm_min: PositiveFloat | None = None
    travel_speed_mm_s: PositiveFloat | None = None
    travel_speed_m_min: PositiveFloat | None = None
    travel_speed_in_min: PositiveFloat | None = None
    weave_hz: Annotated[float, Field(ge=0.2, le=20)] | None = None
    efficiency: Annotated[float, Field(gt=0, le=1)] = 0.8

    @property
    def speed_mm_s(self) -> float | None:
        given = ((getattr(self, key), factor) for key, factor in MM_S_PER_SPEED_UNIT.items())
        return next((speed * factor for speed, factor in given if speed), None)


class PassRig(_Travel):
    """What it leaves out is as for its job."""

    name: _Name
    limits: LimitsRig = LimitsRig()


class ProcessRig(_Travel):
    seam_length_mm: PositiveFloat | None = None
    pipe_diameter_mm: PositiveFloat | None = None
    start_deg: Annotated[float, Field(ge=-360, le=360)] = 0.0
    clockwise: StrictBool = True
    overlap_deg: Annotated[float, Field(ge=0, le=180)] = 45.0
    passes: Annotated[tuple[PassRig, ...], Field(max_length=100)] = ()
    pass_name: _Name | None = Field(default=None, alias="pass")
    """The one pass that a weld is. Without it, a weld holds all of `passes`."""

    @field_validator("passes", mode="before")
    @classmethod
    def _named(cls, given: Any) -> Any:
        given = range(1, min(given, 101) + 1) if type(given) is int else given
        if not isinstance(given, list | tuple | range):
            raise ValueError('write a list such as ["root", "fill", "cap"], or their number')
        return [{"name": one} if isinstance(one, str | int) else one for one in given]

    @model_validator(mode="after")
    def _root_first(self) -> Self:
        names = self.pass_names
        if len({pass_key(name) for name in names}) < len(names):
            raise ValueError("two passes have one name. Number them, as in 'fill 1' and 'fill 2'")
        if late := [name for name in names[1:] if is_root_name(name)]:
            raise ValueError(f"the pass '{late[0]}' has to come first")
        return self

    @property
    def pass_names(self) -> list[str]:
        return [one.name for one in self.passes]

    @property
    def welded_passes(self) -> list[str]:
        return [self.pass_name] if self.pass_name else self.pass_names

    @property
    def has_root(self) -> bool:
        """Whether the weld is, or begins with, the pass whose penetration counts."""
        names = self.pass_names
        if (name := self.pass_name or next(iter(names), None)) is None:
            return True
        name = declared_name(name, names)
        return is_root_name(name) is not False and name not in names[1:]

    @property
    def ring(self) -> Ring | None:
        diameter_mm = self.pipe_diameter_mm
        return Ring(diameter_mm, self.start_deg, self.clockwise) if diameter_mm else None

    @property
    def length_mm(self) -> float | None:
        """Of the seam. That of a pipe is the way round, unless it is given."""
        return self.seam_length_mm or (round(self.ring.circumference_mm, 1) if self.ring else None)

    @property
    def longest_mm(self) -> float | None:
        """A weld round a pipe runs on over its own start."""
        seam_mm, ring = self.length_mm, self.ring
        if seam_mm and ring and seam_mm > 0.98 * ring.circumference_mm:
            return max(_TOO_LONG * seam_mm, ring.circumference_mm * (1 + self.overlap_deg / 360))
        return seam_mm and _TOO_LONG * seam_mm


class JobRig(ProcessRig):
    """What it leaves out is as under [process] and [limits]."""

    limits: LimitsRig = LimitsRig()
    model: str | None = None
    record_only: StrictBool = False
    trust_simulated: StrictBool = False
    trust_similarity: StrictBool = False
    trust_unproven: StrictBool | None = None


class PartRig(RigTable):
    """One kind of part."""

    ids: str = "*"
    seams: Annotated[
        dict[_Name, tuple[Annotated[StrictInt, Field(ge=0)], ...]], Field(min_length=1)
    ]
    """Each with the jobs that weld it, if those are named."""

    @field_validator("seams", mode="before")
    @classmethod
    def _with_jobs(cls, given: Any) -> Any:
        if isinstance(given, list | tuple):
            return {str(name): () for name in given}
        if not isinstance(given, dict):
            raise ValueError('write a list such as ["S1", "S2"], or each seam with its job')
        return {name: [jobs] if isinstance(jobs, int) else jobs for name, jobs in given.items()}

    def is_for(self, part: str) -> bool:
        return fnmatchcase(part.casefold(), self.ids.casefold())
