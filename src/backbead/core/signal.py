"""A weld's current and voltage."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from backbead.core.arrays import Array
from backbead.core.views import Viewable

if TYPE_CHECKING:
    from backbead.core.rig import Rig

MIN_RATE_HZ = 1000.0
"""Slower recordings miss the short circuits and pulses that judging rests on."""

RATE_TOLERANCE = 0.005
"""Two loggers set to one rate differ by less than this share."""


@dataclass(frozen=True, eq=False, repr=False)
class Signal(Viewable):
    """Evenly spaced samples, with time counted from the first.

    Parameters
    ----------
    current_a, voltage_v : ndarray, shape (n,)
        NaN marks a missing sample.
    rate_hz : float
        The sample rate.
    position_mm : ndarray, shape (n,), optional
        The torch's position.
    simulated : bool, default False
        Whether it is made up.
    damage : str, optional
        What was lost, where the file breaks off.
    rig : Rig, optional
        The one that it was read with. It is judged by that, unless another is named.
    """

    current_a: Array
    voltage_v: Array
    rate_hz: float
    position_mm: Array | None = None
    simulated: bool = False
    damage: str | None = None
    rig: "Rig | None" = None

    def __repr__(self) -> str:
        data = ", simulated" * self.simulated
        return f"<Signal: {self.duration_s:.2f} s at {self.rate_hz:,.6g} Hz{data}>"

    @property
    def duration_s(self) -> float:
        return len(self.current_a) / self.rate_hz

    @property
    def time_s(self) -> Array:
        return np.arange(len(self.current_a)) / self.rate_hz
