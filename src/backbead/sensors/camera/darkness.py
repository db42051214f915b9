"""Whether the dark at the ends of a recording is the arc being off, or a covered lens.

The lens was open if the dark just after the arc shows the same scene as the dark just before it.
"""

from collections import deque

import cv2
import numpy as np

from backbead.core.arrays import Array
from backbead.sensors.camera.reduce import SIZE, ReducedFrame

_FRAMES = 8
_TILES = 4
"""Each way. Most must agree, so that a time stamp in a corner proves nothing."""
_SAME_SCENE = 0.06
"""A correlation. Pictures of noise alone stay within 0.03."""
_SAME_LEVEL = 1.5


class DarkEnds:
    def __init__(self) -> None:
        self._before: deque[ReducedFrame] = deque(maxlen=_FRAMES)
        self._after: list[ReducedFrame] = []
        self._was_lit = False

    def push(self, frame: ReducedFrame, *, is_dark: bool) -> None:
        if not is_dark:
            self._was_lit, self._after = True, []
        elif not self._was_lit:
            self._before.append(frame)
        elif len(self._after) < _FRAMES:
            self._after.append(frame)

    def show_one_scene(self) -> bool:
        ends = list(self._before), self._after
        if not all(ends):
            return False
        before, after = ([frame.picture for frame in end] for end in ends)
        if {one.tobytes() for one in before} & {one.tobytes() for one in after}:
            return False  # a stale picture
        levels = [np.mean([frame.peak for frame in end]) for end in ends]
        first, second = _texture(before), _texture(after)
        # A scene is smooth, and a sensor's fixed pattern is not: compare neighbouring pixels.
        second = np.sum([np.roll(second, shift, axis=1) for shift in (-3, -2, 2, 3)], axis=0)
        sizes = np.sqrt(_by_tile(first * first) * _by_tile(second * second)) + 1e-12
        alike = np.median(_by_tile(first * second) / sizes)
        return bool(alike > _SAME_SCENE and max(levels) <= _SAME_LEVEL * min(levels))


def _texture(pictures: list[Array]) -> Array:
    """Without the stripes and the smooth glow that a sensor has of its own."""
    mean = np.mean(pictures, axis=0)
    mean -= mean.mean(axis=0)
    mean -= mean.mean(axis=1, keepdims=True)
    return np.asarray(mean - cv2.GaussianBlur(mean, (0, 0), 8))


def _by_tile(values: Array) -> Array:
    return np.asarray(values.reshape(2 * (_TILES, SIZE // _TILES)).sum(axis=(1, 3)))
