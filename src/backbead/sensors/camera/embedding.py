"""A frame as numbers."""

import numpy as np

from backbead.core.arrays import Array
from backbead.core.cache import CachedArray
from backbead.engine.network import Network
from backbead.sensors.camera.augment import augment
from backbead.sensors.camera.reduce import ReducedFrame, network_input, thumbnail


def embed(backbone: Network, picture: Array) -> Array:
    """The network's features, and then the picture's thumbnail."""
    return np.concatenate([backbone.run(network_input(picture))[0], thumbnail(picture)])


def embed_frame(backbone: Network, frame: ReducedFrame, copy: int = 0, seed: int = 0) -> Array:
    """Copy 0 is the frame itself, and the others are augmented. Folds share a cached frame's."""

    def compute() -> Array:
        picture = frame.picture
        if copy:
            picture = augment(
                np.random.default_rng([seed, copy, int(1e3 * picture.sum())]), picture
            )
        return embed(backbone, picture)

    if not isinstance(pixels := frame.pixels, CachedArray):
        return compute()
    return pixels.cache.memoized((backbone.sha256, pixels.start, copy, copy and seed), compute)
