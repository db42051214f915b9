"""From a taught segmenter's map to an outline."""

import cv2
import numpy as np

from backbead.core.arrays import Array
from backbead.sensors.camera.reduce import SIZE

_MIN_AREA_SHARE, _MAX_AREA_SHARE = 0.005, 0.9
_MIN_SURE_SHARE = 0.45


def outline_of(logits: Array) -> Array | None:
    """The largest region, in the reduced picture's pixels. None unless the map is sure of it."""
    logits = cv2.resize(logits, (SIZE, SIZE), interpolation=cv2.INTER_CUBIC)
    mask = (logits > 0).astype(np.uint8)
    contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    if not contours:
        return None
    contour = max(contours, key=cv2.contourArea)
    area = cv2.contourArea(contour)
    sure, possible = np.count_nonzero(logits > 2), np.count_nonzero(logits > -2)
    is_one_pool = area > 0.75 * mask.sum() and _MIN_AREA_SHARE < area / SIZE**2 < _MAX_AREA_SHARE
    if not is_one_pool or sure < _MIN_SURE_SHARE * possible:
        return None
    # The contour runs through the outermost pixels' centres, half a pixel inside the edge.
    points = cv2.approxPolyDP(contour, 0.7, closed=True)[:, 0].astype(float)
    outward = points - points.mean(axis=0)
    return np.asarray(points + 0.5 * outward / np.linalg.norm(outward, axis=1, keepdims=True))
