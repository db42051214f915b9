"""Where the camera looks, and how far that has moved since training."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from backbead.core.arrays import Array
from backbead.sensors.camera.reduce import SIZE, ReducedFrame

_MOST_FRAMES = 60


def aim_of(frames: Sequence[ReducedFrame]) -> Array:
    """The middle of a weld's bright parts, as x and y in shares of the picture."""
    mean = np.mean([one.picture for one in frames[:: len(frames) // _MOST_FRAMES + 1]], axis=0)
    moments = cv2.moments(np.maximum(mean - 0.5 * mean.max(), 0))
    return np.array([moments[key] / (moments["m00"] + 1e-9) / SIZE for key in ("m10", "m01")])


def moved_back(frame: ReducedFrame, shift: tuple[float, float]) -> ReducedFrame:
    if not any(shift):
        return frame
    matrix = np.column_stack([np.eye(2), -np.round(SIZE * np.array(shift))])
    picture = cv2.warpAffine(frame.picture, matrix, (SIZE, SIZE), borderMode=cv2.BORDER_REPLICATE)
    return replace(frame, pixels=picture)
