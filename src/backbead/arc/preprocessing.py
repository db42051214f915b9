"""How a model turns samples into windows. Stored in the model file."""

import math
from dataclasses import dataclass, field
from typing import Annotated, Literal

from pydantic import Field

from backbead.core.sensor import STEPS_PER_S

ArcNet = Literal["compact", "stft-cnn"]
MAX_RATE_HZ = 10_000.0
WINDOW_S = 0.4
"""The paper's: a pool reaches 90% of its depth in this time."""


@dataclass(frozen=True)
class Stft:
    """Of the resistance."""

    frame_s: Annotated[float, Field(ge=0.005, le=0.2)] = 0.05
    threshold_db: Annotated[float, Field(ge=-200, le=0)] = -55.0
    range_db: Annotated[float, Field(ge=1, le=200)] = 50.0
    """A picture's colours span this much above the threshold, which is relative to 1 ohm."""


@dataclass(frozen=True)
class ArcPreprocessing:
    net: ArcNet
    rate_hz: float
    short_v: float
    weave_hz: float | None = None
    window_s: float = WINDOW_S
    stft: Stft = field(default_factory=Stft)

    @property
    def step_samples(self) -> int:
        return int(self.rate_hz / STEPS_PER_S + 0.1)

    @property
    def working_rate_hz(self) -> float:
        """The rate, lowered to whole samples a step."""
        return float(self.step_samples * STEPS_PER_S)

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
        """Loggers differ most near half their rate, so the compact network leaves that out."""
        return 0.8 if self.net == "compact" else 1.0
