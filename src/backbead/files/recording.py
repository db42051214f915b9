"""A file's channels as stored, before any is taken for current or voltage."""

from dataclasses import dataclass

from backbead.core.arrays import Array


@dataclass(frozen=True, eq=False)
class Channel:
    name: str
    unit: str | None
    values: Array
    """Float64, so that products cannot overflow. NaN where a value is missing."""
    rate_hz: float | None = None
    start_s: float = 0.0
    fault: str | None = None
    """Why the values cannot be trusted. It matters only if the channel is used."""

    @property
    def label(self) -> str:
        """The name, with the unit where the name doesn't show it."""
        shown = not self.unit or self.name.rstrip(")] ").lower().endswith(self.unit.lower())
        return self.name if shown else f"{self.name} ({self.unit})"


@dataclass(frozen=True)
class Recording:
    channels: list[Channel]
    damage: str | None = None
    """What was lost, where the file breaks off."""
