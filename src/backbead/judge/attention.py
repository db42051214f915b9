"""What a stored network looks at, found by hiding parts of its input."""

from itertools import product

import cv2
import numpy as np

from backbead.arc.features import current_slopes
from backbead.arc.topics import MEAN_CURRENT
from backbead.core.arrays import Array
from backbead.judge.camera_sensor import embed
from backbead.judge.network import Network
from backbead.pool.reduce import SIZE

_PLACES = 10
_PATCH_PX = 20.0


def frame_heat(backbone: Network, head: Network, picture: Array) -> tuple[Array, Array]:
    """The probabilities, and how far the likeliest's log odds fall with each place smeared over."""
    probabilities = head.run(embed(backbone, picture))[0]
    said = int(probabilities.argmax())

    def log_odds(of: Array) -> float:
        return float(np.log(of[said] + 1e-30) - np.log(np.delete(of, said).sum() + 1e-30))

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


def signal_reliance(
    network: Network, topics: Array, inputs: Array, labels: Array, donors: Array, slope: Array
) -> dict[str, list[float]]:
    """For each topic and window, how far the true state's probability falls when that topic is
    taken from the window's donor. `slope` carries it over at equal current."""
    falls: dict[str, list[float]] = {topic: [] for topic in np.unique(topics).tolist()}
    for window, label, donor in zip(inputs, labels, donors, strict=True):
        before = network.run(window)[0][label]
        by_current = slope * (float(donor.flat[0]) - float(window.flat[0]))
        for topic, some in falls.items():
            mixed = (
                window + by_current
                if topic == MEAN_CURRENT
                else np.where(topics == topic, donor - by_current, window)
            )
            some.append(float(before - network.run(mixed.astype(window.dtype))[0][label]))
    return falls


def slopes_with_current(inputs: Array, labels: Array) -> Array:
    """Per ampere, for features. A picture has no current to go by."""
    if inputs.ndim > 2:
        return np.zeros(inputs.shape[1:])
    return current_slopes(inputs[:, 0].astype(float), inputs.astype(float), labels)
