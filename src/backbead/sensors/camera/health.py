"""The camera's guards: whether a frame shows anything, and whether the picture moves."""

import math
from typing import NamedTuple

import numpy as np

from backbead.core.arrays import Array
from backbead.core.sensor import ARC_OFF, BLACK
from backbead.sensors.camera.reduce import ReducedFrame

MIN_CONTRAST = 0.05
CLOSE_S = 0.2
"""Frames farther apart are not neighbours, and a shorter burst of frames is no sequence."""
FROZEN = "the picture stands still"
_WASHED_OUT = "the picture is washed out"
_SAME_PICTURE = 1.5e-4
"""Compression leaves a frozen picture changing by less, and real footage changes by more."""


def blank(frame: ReducedFrame, *, min_contrast: float = MIN_CONTRAST) -> str | None:
    """Why there is no picture. A dark scene still has noise, and a dead camera has none."""
    if frame.white_share > 0.6:
        return _WASHED_OUT
    if frame.contrast >= min_contrast:
        return None
    if frame.peak > 0.5:
        return _WASHED_OUT
    return BLACK if frame.contrast < 1e-5 else ARC_OFF


class FrameHealth(NamedTuple):
    """Of one frame, from the past alone."""

    blank: str | None
    repeats: bool
    """It is the same as the frame before."""
    frozen: bool
    """It has been for too long to be a slow camera's duplicate."""

    @property
    def is_dark(self) -> bool:
        return self.blank in (ARC_OFF, BLACK)


class FrameCheck:
    """Takes one camera's frames in order, for judging and for the monitor's source alike."""

    def __init__(self) -> None:
        self._previous: Array | None = None
        self._changed_s, self._repeats = -math.inf, 0

    def push(self, frame: ReducedFrame, time_s: float, min_contrast: float) -> FrameHealth:
        fault, picture = blank(frame, min_contrast=min_contrast), frame.picture
        change = math.inf if self._previous is None else np.abs(picture - self._previous).mean()
        repeats, self._previous = not fault and change < _SAME_PICTURE, picture
        self._repeats, self._changed_s = (
            (self._repeats + 1, self._changed_s) if repeats else (0, time_s)
        )
        is_frozen = self._repeats > 1 and time_s - self._changed_s >= CLOSE_S
        return FrameHealth(fault, bool(repeats), is_frozen)
