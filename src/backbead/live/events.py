"""What acquisition hands to judging and to recording."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from backbead.core.arrays import Array
from backbead.core.rig import Rig
from backbead.live.seams import NO_IDS, Ids, Precedent
from backbead.model.model import Model
from backbead.sensors.registry import SIGNAL

_PIECE_SAMPLES = 50_000


def utc_text(when: datetime | None = None) -> str:
    """ISO 8601 in UTC, which sorts as text."""
    when = (when or datetime.now(UTC)).astimezone(UTC)
    return when.isoformat(timespec="milliseconds").replace("+00:00", "Z")


@dataclass(frozen=True)
class Setup:
    """How a weld is to be judged, and what it is called."""

    model: Model | None
    """None where penetration is not judged."""
    rig: Rig
    name: str | None = None
    part: str | None = None
    seam: str | None = None
    job: int | None = None
    is_unknown_job: bool = False
    simulated: bool = False
    """Of the data."""
    objections: tuple[str, ...] = ()
    """Why no weld is ok, whatever its data shows."""
    ids: Ids = NO_IDS
    """Those in force, also where they are not the weld's own."""

    @cached_property
    def sensors(self) -> list[str]:
        """Those that its result rests on. Without any, the weld is only recorded."""
        has_procedure = self.rig.has_procedure and not self.is_unknown_job
        own = self.model.sensors if self.model else []
        return [SIGNAL] * (has_procedure and SIGNAL not in own) + own

    def preprocessing(self, sensor: str) -> Any:
        """None unless the model has that sensor."""
        card = self.model.card.sensors.get(sensor) if self.model else None
        return card and card.preprocessing

    @property
    def model_sha256(self) -> str | None:
        return self.model.identity.sha256 if self.model else None

    @property
    def is_simulated(self) -> bool:
        return self.simulated or bool(self.model and self.model.simulated)


@dataclass(eq=False)
class LiveWeld:
    id: int
    setup: Setup
    rates_hz: dict[str, float | None]
    """Of each sensor that has a source; None for frames."""
    by_handshake: bool = False
    own: Precedent | None = None
    carries_on: Precedent | None = None
    """The earlier weld of its seam."""
    objections: list[str] = field(default_factory=list)
    """Those that came up while it was open."""
    started: str = field(default_factory=utc_text)
    frames_skipped: int = 0
    samples_lost: int = 0
    awaits_pass: bool = False
    """A further pass of its seam is yet to begin."""

    @property
    def partial(self) -> str | None:
        """Why its recording may not be the whole of its seam."""
        earlier = self.carries_on
        if earlier and (earlier.is_open or (self.by_handshake and not earlier.by_handshake)):
            return earlier.objection(by_handshake=self.by_handshake)
        return next(iter(self.objections), None)

    @property
    def longest_pause_s(self) -> float:
        """Without a handshake, it ends once its arc has been out for this long."""
        cell = self.setup.rig.cell
        return max(cell.pass_gap_s * self.awaits_pass, cell.weld_gap_s)

    @property
    def name(self) -> str:
        return self.setup.name or f"weld-{self.id}"


@dataclass(frozen=True, eq=False)
class Opened:
    weld: LiveWeld


@dataclass(frozen=True, eq=False)
class Samples:
    weld: LiveWeld
    sensor: str
    values: Array
    """Shape (channels, n). They follow on from the weld's samples so far."""
    arrived_s: float | None
    """None for samples from before the weld opened."""

    @property
    def rate_hz(self) -> float:
        return self.weld.rates_hz[self.sensor] or 1.0

    def pieces(self) -> Iterator[Array]:
        """A gap may be long, and takes no memory until it is copied."""
        for start in range(0, self.values.shape[1], _PIECE_SAMPLES):
            yield self.values[:, start : start + _PIECE_SAMPLES]


@dataclass(frozen=True, eq=False)
class Picture:
    weld: LiveWeld
    sensor: str
    image: Array | None
    """None for a frame from well before the arc, which is not recorded."""
    prepared: Any
    time_s: float
    """From the start of the weld's recording."""
    arrived_s: float | None
    """None for a frame from before the weld opened."""


@dataclass(frozen=True, eq=False)
class Closed:
    weld: LiveWeld
    damage: str | None
    had_arc: bool
    interrupted: bool


Event = Opened | Samples | Picture | Closed


def missing(channels: int, samples: int) -> Array:
    return np.broadcast_to(np.nan, (channels, samples))


class Block(NamedTuple):
    """A step's samples."""

    sensor: str
    first: int
    values: Array
    rate_hz: float
    arrived_s: float

    @property
    def end_s(self) -> float:
        return float(self.first + self.values.shape[1]) / self.rate_hz


class Shot(NamedTuple):
    """One frame, as it came and as its sensor prepared it."""

    sensor: str
    image: Array | None
    prepared: Any
    time_s: float
    arrived_s: float
