"""How a model turns current and voltage into windows. Stored in the model file."""

import math
from dataclasses import dataclass, field, replace
from typing import Annotated, Literal

from pydantic import Field

from backbead.core.arrays import Array
from backbead.core.rig import Rig
from backbead.sensors.arc.spectra import MIN_CURRENT_A
from backbead.sensors.windows import Windowing

MAX_RATE_HZ = 10_000.0
WINDOW_S = 0.4
"""The paper's: a pool reaches 90% of its depth in this time."""


@dataclass(frozen=True)
class Stft:
    """Settings of the short-time Fourier transform of the arc's resistance."""

    frame_s: Annotated[float, Field(ge=0.005, le=0.2)] = 0.05
    threshold_db: Annotated[float, Field(ge=-200, le=0)] = -55.0
    range_db: Annotated[float, Field(ge=1, le=200)] = 50.0
    """A picture's colours span this much above the threshold, which is relative to 1 ohm."""
    floor_share: Annotated[float, Field(ge=0, le=1)] = 0.0
    """Of the mean current: lower currents count as this, or their noise would be all that shows."""
    is_padded: bool = False
    """Whether a short frame is padded, so that each of the picture's rows has its own frequency."""


@dataclass(frozen=True)
class Correction:
    """What is taken out of the samples after the health checks, and before the features."""

    offset_v: float = 0.0
    resistance_ohm: float = 0.0

    def applied(self, current_a: Array, voltage_v: Array) -> tuple[Array, Array]:
        return current_a, voltage_v - self.offset_v - self.resistance_ohm * current_a

    def undone_v(self, current_a: Array, voltage_v: Array) -> Array:
        return voltage_v + self.offset_v + self.resistance_ohm * current_a


@dataclass(frozen=True, kw_only=True)
class ArcPreprocessing(Windowing):
    """Everything between the samples and a network's input."""

    input: Literal["features", "picture"]
    short_v: float
    weave_hz: float | None = None
    floor_a: float = MIN_CURRENT_A
    window_s: float = WINDOW_S
    stft: Stft = field(default_factory=Stft)
    correction: Correction = field(default_factory=Correction)
    with_levels: bool = False
    """Whether the features include those that a shift moves, as those of format 1 do."""

    @property
    def window_samples(self) -> int:
        """With weaving, the window grows to whole cycles."""
        window_s = self.window_s
        if self.weave_hz:
            window_s = math.ceil(window_s * self.weave_hz - 1e-9) / self.weave_hz
        return round(window_s * self.working_rate_hz)

    @property
    def frame_samples(self) -> int:
        return round(self.stft.frame_s * self.working_rate_hz)

    @property
    def band(self) -> float:
        """The paper's picture shows the whole band."""
        return super().band if self.input == "features" else 1.0

    def on_rig(self, rig: Rig) -> "ArcPreprocessing":
        return replace(self, weave_hz=rig.process.weave_hz or self.weave_hz)
