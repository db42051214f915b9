"""Whether a frame shows anything."""

from typing import Literal

import numpy as np

from backbead.core.arrays import Array
from backbead.pool.reduce import Reduced

Blank = Literal["the arc is off", "the picture is black", "the picture is washed out"]
ARC_OFF: Blank = "the arc is off"
BLACK: Blank = "the picture is black"
MIN_CONTRAST = 0.05
FROZEN = "the picture stands still"
_SAME_PICTURE = 1.5e-4
"""Compression leaves a frozen picture changing by less, and real footage changes by more."""


def repeats(picture: Array, previous: Array | None) -> bool:
    return previous is not None and bool(np.abs(picture - previous).mean() < _SAME_PICTURE)


def blank(frame: Reduced, *, min_contrast: float = MIN_CONTRAST) -> Blank | None:
    """Why there is no picture. A dark scene still has noise, and a dead camera has none."""
    if frame.white_share > 0.6:
        return "the picture is washed out"
    if frame.contrast >= min_contrast:
        return None
    if frame.peak > 0.5:
        return "the picture is washed out"
    return BLACK if frame.contrast < 1e-5 else ARC_OFF
