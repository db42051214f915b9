"""A weld's steps as a table."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from backbead.core.arrays import Array

if TYPE_CHECKING:
    from pandas import DataFrame

HEIGHT_COLUMNS = ("height_mm", "height_low_mm", "height_high_mm")


@dataclass(frozen=True, eq=False)
class StepTable:
    """A row for each step. What is not known is NaN or None."""

    time_s: Array
    position_mm: Array
    """These two are those of the step's middle."""
    state: Array
    reason: Array
    probabilities: dict[str, Array]
    """By class, after smoothing."""
    heights_mm: Array | None = None
    """Shape (steps, 3): the back bead's height, and the ends of its interval."""
    warning: Array = field(default_factory=lambda: np.zeros(0, object))
    """As it stood when that step's window had come."""

    def to_frame(self, weld: str) -> "DataFrame":
        import pandas as pd

        where = {"time_s": self.time_s, "position_mm": self.position_mm}
        texts = {key: pd.array(getattr(self, key), dtype="str") for key in ("state", "reason")}
        shares = {
            f"p_{name}": np.round(p.astype(float), 6) for name, p in self.probabilities.items()
        }
        known = (
            np.full((len(self.state), 3), np.nan) if self.heights_mm is None else self.heights_mm
        )
        heights = dict(zip(HEIGHT_COLUMNS, known.T, strict=True))
        return pd.DataFrame({"weld": weld, **where, **texts, **shares, **heights})
