"""A file's channels as stored, before any is taken for current or voltage."""

from dataclasses import dataclass

import numpy as np

from backbead.core.arrays import Array
from backbead.files.units import split_unit

SIMULATED_COLUMN = "simulated"
CUT_OFF = "the file is cut off, and its end is lost"


@dataclass(frozen=True, eq=False)
class Channel:
    name: str
    unit: str | None
    values: Array
    """Float64, so that products cannot overflow. NaN where a value is missing."""
    rate_hz: float | None = None
    start_s: float = 0.0
    stamps: "Channel | None" = None
    """The time of each sample, which overrides the rate and the start."""
    is_clock: bool = False
    """It holds clock times or durations, whatever it is called."""
    fault: str | None = None
    """Why the values cannot be trusted. It matters only if the channel is used."""

    @property
    def is_empty(self) -> bool:
        return bool(np.isnan(self.values[:9]).all() and np.isnan(self.values).all())

    @property
    def label(self) -> str:
        """The name, with the unit where the name doesn't show it."""
        shown = not self.unit or self.name.rstrip(")] ").lower().endswith(self.unit.lower())
        return self.name if shown else f"{self.name} ({self.unit})"


@dataclass(frozen=True)
class ChannelFile:
    channels: list[Channel]
    damage: str | None = None
    """What was lost, where the file breaks off."""
    in_columns: bool = False
    """The channels stand side by side, so their order means something."""

    @property
    def simulated(self) -> bool:
        return any(c.name == SIMULATED_COLUMN and (c.values == 1).any() for c in self.channels)


def is_readings(dtype: "np.dtype[np.generic]") -> bool:
    return dtype.kind in "biufmM"


def channel_of(
    name: str, stored: Array, unit: str | None = None, rate_hz: float | None = None
) -> Channel:
    """From an array of numbers, times or durations. Without `unit`, the name may give one."""
    if stored.dtype.kind in "mM":
        known = stored[~np.isnat(stored)]
        # From the first one, or a date would leave too few digits for the nanoseconds.
        since = stored - known[0] if stored.dtype.kind == "M" and len(known) else stored
        seconds = since / np.timedelta64(1, "s") if len(known) else np.full(len(stored), np.nan)
        day_s = (
            float(known[0].astype("datetime64[us]").astype(float)) / 1e6
            if since is not stored
            else 0.0
        )
        return Channel(name, "s", seconds, start_s=day_s, is_clock=True)
    values = np.array(stored, dtype=float)
    values[np.isinf(values)] = np.nan
    return Channel(name, unit or split_unit(name)[1], values, rate_hz)
