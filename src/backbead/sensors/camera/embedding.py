"""A frame as numbers."""

import numpy as np

from backbead.core.arrays import Array
from backbead.core.cache import CachedArray
from backbead.engine.network import Network
from backbead.sensors.camera.augment import augment, overexposed
from backbead.sensors.camera.reduce import ReducedFrame, network_input, thumbnail

OVEREXPOSED = -1
"""The number of the copy that is brighter, and else the same."""


def embed(backbone: Network, picture: Array) -> Array:
    """The network's features, and then the picture's thumbnail."""
    return np.concatenate([backbone.run(network_input(picture))[0], thumbnail(picture)])


def embed_frame(backbone: Network, frame: ReducedFrame, copy: int = 0, seed: int = 0) -> Array:
    """Copy 0 is the frame itself, and the others are augmented. Folds share a cached frame's."""

    def compute() -> Array:
        picture = frame.picture
        if copy:
            rng = np.random.default_rng([seed, abs(copy), int(1e3 * picture.sum())])
            is_bright = copy == OVEREXPOSED
            picture = overexposed(rng, picture, frame.peak) if is_bright else augment(rng, picture)
        return embed(backbone, picture)

    if not isinstance(pixels := frame.pixels, CachedArray):
        return compute()
    return pixels.cache.memoized((backbone.sha256, pixels.start, copy, copy and seed), compute)
