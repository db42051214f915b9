"""Whether a frame shows anything."""

from typing import Literal

from backbead.pool.reduce import Reduced

Blank = Literal["the arc is off", "the picture is black", "the picture is washed out"]
ARC_OFF: Blank = "the arc is off"
BLACK: Blank = "the picture is black"
MIN_CONTRAST = 0.05


def blank(frame: Reduced, *, min_contrast: float = MIN_CONTRAST) -> Blank | None:
    """Why there is no picture. A dark scene still has noise, and a dead camera has none."""
    if frame.white_share > 0.6:
        return "the picture is washed out"
    if frame.contrast >= min_contrast:
        return None
    if frame.peak > 0.5:
        return "the picture is washed out"
    return BLACK if frame.contrast < 1e-5 else ARC_OFF
