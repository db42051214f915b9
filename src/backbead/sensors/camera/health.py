"""The camera's guards: whether a frame shows anything, and whether the picture moves."""

import math
import statistics
from collections import deque
from typing import NamedTuple

import cv2
import numpy as np

from backbead.core.arrays import Array
from backbead.core.sensor import ARC_OFF, BLACK
from backbead.sensors.camera.reduce import THUMBNAIL, ReducedFrame

MIN_CONTRAST = 0.05
CLOSE_S = 0.2
"""Frames farther apart are not neighbours, and a shorter burst of frames is no sequence."""
FROZEN = "the picture stands still"
_WASHED_OUT = "the picture is washed out"
_SAME_PICTURE = 1.5e-4
"""Compression leaves a frozen picture changing by less, and real footage changes by more."""
_STALE = 0.25
"""Of the usual novelty. Real footage stays above 0.35 of it, and a compressed loop below 0.2."""
_KEPT_FRAMES, _USUAL_FRAMES, _LEARNING_S = 128, 30, 1.2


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
    """It shows nothing new."""
    frozen: bool
    """It has been for too long to be a slow camera's duplicate."""

    @property
    def is_dark(self) -> bool:
        return self.blank in (ARC_OFF, BLACK)


class _Novelty:
    """Finds a freeze or a loop that noise or compression disguises.

    A real frame differs from all earlier ones by about as much as its neighbours do.
    """

    def __init__(self) -> None:
        self._thumbnails = np.zeros((_KEPT_FRAMES, THUMBNAIL, THUMBNAIL), np.float32)
        self._count, self._first_s, self._last_s = 0, 0.0, -math.inf
        self._usual: deque[float] = deque(maxlen=_USUAL_FRAMES)

    def is_stale(self, picture: Array, time_s: float) -> bool:
        if time_s - self._last_s > 2 * CLOSE_S:  # a new arc
            self._count, self._first_s = 0, time_s
            self._usual.clear()
        small = cv2.resize(picture, (THUMBNAIL, THUMBNAIL), interpolation=cv2.INTER_AREA)
        distances = np.abs(self._thumbnails[: self._count] - small).sum(axis=(1, 2))
        self._thumbnails[self._count % _KEPT_FRAMES] = small
        self._count, self._last_s, nearest = self._count + 1, time_s, distances.min(initial=np.inf)
        is_known = time_s - self._first_s > _LEARNING_S and len(self._usual) >= _USUAL_FRAMES / 3
        if is_known and nearest < _STALE * statistics.median(self._usual):
            return True
        self._usual.append(float(nearest))
        return False


class FrameCheck:
    """Takes one camera's frames in order, for judging and for the monitor's source alike."""

    def __init__(self) -> None:
        self._previous: Array | None = None
        self._changed_s, self._repeats = -math.inf, 0
        self._novelty = _Novelty()

    def push(self, frame: ReducedFrame, time_s: float, min_contrast: float) -> FrameHealth:
        fault, picture = blank(frame, min_contrast=min_contrast), frame.picture
        change = math.inf if self._previous is None else np.abs(picture - self._previous).mean()
        repeats, self._previous = not fault and change < _SAME_PICTURE, picture
        if not (fault or repeats):
            repeats = self._novelty.is_stale(picture, time_s)
        self._repeats, self._changed_s = (
            (self._repeats + 1, self._changed_s) if repeats else (0, time_s)
        )
        is_frozen = self._repeats > 1 and time_s - self._changed_s >= CLOSE_S
        return FrameHealth(fault, bool(repeats), is_frozen)
