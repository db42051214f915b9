"""How well two outlines agree."""

import cv2
import numpy as np


def overlap(first, second):
    """Intersection over union of two outlines; 0 where the first is missing."""
    if first is None:
        return 0.0
    a, b = (
        cv2.fillPoly(np.zeros((1100, 1400), np.uint8), [np.int32(np.round(p))], 1)
        for p in (first, second)
    )
    return (a & b).sum() / (a | b).sum()
