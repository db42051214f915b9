"""Where a stored network looks, found by hiding parts of a frame."""

from itertools import product

import cv2
import numpy as np

from backbead.core.arrays import Array
from backbead.engine.network import Network
from backbead.sensors.camera.embedding import embed
from backbead.sensors.camera.reduce import SIZE

_PLACES = 10
_PATCH_PX = 20.0


def frame_heat(backbone: Network, head: Network, picture: Array) -> tuple[Array, Array]:
    """The probabilities, and how far the likeliest's log odds fall with each place smeared over."""
    probabilities = head.run(embed(backbone, picture))[0]
    predicted = int(probabilities.argmax())

    def log_odds(of: Array) -> float:
        return float(np.log(of[predicted] + 1e-30) - np.log(np.delete(of, predicted).sum() + 1e-30))

    # A soft, smeared patch that keeps the grain: a flat square would be a feature of its own.
    grain = picture - cv2.GaussianBlur(picture, (0, 0), 1.0)
    most = 2 * float(np.median(np.abs(grain)))
    smeared = np.maximum(cv2.GaussianBlur(picture, (0, 0), _PATCH_PX) + grain.clip(-most, most), 0)
    centres = (np.arange(_PLACES) + 0.5) * SIZE / _PLACES
    bumps = np.exp(-(((np.arange(SIZE) - centres[:, None]) / _PATCH_PX) ** 4)).astype(np.float32)
    heat = np.zeros((_PLACES, _PLACES), np.float32)
    for row, column in product(range(_PLACES), repeat=2):
        hidden = picture + np.outer(bumps[row], bumps[column]) * (smeared - picture)
        heat[row, column] = log_odds(probabilities) - log_odds(head.run(embed(backbone, hidden))[0])
    return probabilities, heat
