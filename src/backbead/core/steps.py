"""A weld's steps as a table."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from backbead.core.arrays import Array

if TYPE_CHECKING:
    from pandas import DataFrame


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

    def to_frame(self, weld: str) -> "DataFrame":
        import pandas as pd

        where = {"time_s": self.time_s, "position_mm": self.position_mm}
        texts = {key: pd.array(getattr(self, key), dtype="str") for key in ("state", "reason")}
        shares = {
            f"p_{name}": np.round(p.astype(float), 6) for name, p in self.probabilities.items()
        }
        return pd.DataFrame({"weld": weld, **where, **texts, **shares})
