"""One picture from the pool camera."""

from dataclasses import dataclass

from backbead.core.arrays import Array


@dataclass(frozen=True, eq=False)
class Frame:
    image: Array
    """As stored: (height, width), or (height, width, 3) in RGB."""
    time_s: float | None
    """From the first frame. None for an independent still."""
    number: int
    """From the file's name where it has one, else counted from 0."""
    name: str | None = None
    """Its file's stem, if it has a file of its own."""

    @property
    def label(self) -> str:
        return self.name or str(self.number)
