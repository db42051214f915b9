"""Data augmentation: a frame as it might look on another day, for learning from few welds."""

import cv2
import numpy as np

from backbead.core.arrays import Array
from backbead.core.rig import Rig
from backbead.sensors.camera.reduce import SIZE, white_level

_KNOTS = 6


def random_warp(
    rng: np.random.Generator, *, shift: float, zoom: float, bend: float = 0.0
) -> tuple[Array, Array]:
    """For each pixel, where it comes from. `shift` and `bend` are shares of the picture's size."""
    knots = np.stack(np.meshgrid(*2 * [np.linspace(-0.5, 0.5, _KNOTS)]), axis=-1)
    turn = rng.uniform(-shift, shift)
    rotation = np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]])
    scales = np.exp(rng.uniform(-zoom, zoom) + 4 * rng.uniform(-bend, bend, 2))
    moved = knots @ rotation * scales + rng.uniform(-shift, shift, 2)
    moved += rng.uniform(-bend, bend, moved.shape)
    between = np.linspace(0, _KNOTS - 1, SIZE)
    blend = np.maximum(1 - np.abs(between[:, None] - np.arange(_KNOTS)), 0)
    x, y = (
        ((blend @ moved[..., n] @ blend.T + 0.5) * (SIZE - 1)).astype(np.float32) for n in (0, 1)
    )
    return x, y


def warped(picture: Array, warp: tuple[Array, Array]) -> Array:
    return cv2.remap(picture, *warp, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)


def with_disturbances(rng: np.random.Generator, picture: Array) -> Array:
    """Another exposure, and sometimes smoke, spatter and noise. Levels are 0 to about 1."""
    size = len(picture)
    picture = np.minimum(picture * rng.uniform(0.8, 1.3), 1.05) ** rng.uniform(0.75, 1.3)
    if rng.random() < 0.4:
        cloud = cv2.resize(
            rng.random((5, 5), np.float32), (size, size), interpolation=cv2.INTER_CUBIC
        )
        smoke = rng.uniform(0.1, 0.5) * cloud.clip(0, 1)
        picture = picture + smoke * (cv2.blur(picture, (size // 5, size // 5)) - picture)
    for _ in range(rng.poisson(0.6)):
        start = rng.integers(size, size=2)
        end = start + rng.integers(-size // 14, size // 14, size=2)
        cv2.line(picture, start.tolist(), end.tolist(), rng.uniform(0.4, 1))
    noise = rng.uniform(0, 0.004) * rng.standard_normal(picture.shape, np.float32)
    return np.asarray(np.maximum(picture + noise, 0), dtype=np.float32)


def augment(rng: np.random.Generator, picture: Array) -> Array:
    """Only slightly moved and scaled: the pool's size is a cue."""
    return warped(with_disturbances(rng, picture), random_warp(rng, shift=0.03, zoom=0.03))


def overexposed(rng: np.random.Generator, picture: Array, peak: float) -> Array:
    """A reduced picture with up to 2.4 times the light. That matters only where it saturates."""
    levels = np.minimum(picture * np.float32(peak * rng.uniform(1.4, 2.4)), 1)
    return np.asarray(levels / max(np.quantile(levels[::2, ::2], 0.995), 1e-3), np.float32)


def exposed(image: Array, rig: Rig, *, factor: float) -> Array:
    """A whole frame with `factor` times the light, saturated and rounded as the camera would."""
    white = white_level(image, float(np.nanmax(image)), rig.camera)
    level = np.minimum(image * np.float32(factor), white)
    return np.asarray(level if image.dtype.kind == "f" else np.rint(level), image.dtype)
