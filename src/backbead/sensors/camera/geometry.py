"""A pool's size from its outline, in pixels and, with a calibration, in millimetres."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from backbead.core.arrays import Array
from backbead.core.rig import CameraRig


class Size(NamedTuple):
    width: float
    """Across the seam."""
    length: float
    area: float


def size_px(outline_px: Array, camera: CameraRig) -> Size:
    return _size(outline_px, _travel(camera))


def size_on_plate(outline_px: Array, camera: CameraRig) -> Size:
    """With tilt or perspective undone: in mm if the camera is calibrated, else in pixels."""
    along = _travel(camera)
    if camera.points_px is None or camera.points_mm is None:
        # Tilting along the travel shortens the picture in that direction alone.
        stretch = 1 + along * (1 / math.cos(math.radians(camera.tilt_deg)) - 1)
        return _size(outline_px * stretch * (camera.mm_per_px or 1.0), along)
    corners_px, corners_mm = (np.array(p, np.float32) for p in (camera.points_px, camera.points_mm))
    to_mm = cv2.getPerspectiveTransform(corners_px, corners_mm)
    return _size(cv2.perspectiveTransform(outline_px[None], to_mm)[0], np.array([1.0, 0.0]))


def _travel(camera: CameraRig) -> Array:
    return np.array([0.0, 1.0] if camera.travel in ("up", "down") else [1.0, 0.0])


def _size(outline: Array, along: Array) -> Size:
    x, y = outline.T
    area = abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2
    return Size(float(np.ptp(outline @ along[::-1])), float(np.ptp(outline @ along)), float(area))
