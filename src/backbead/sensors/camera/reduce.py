"""Reducing a frame, once, to what both the verdict and the outline need."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import ArrayLike

from backbead.core.arrays import Array
from backbead.core.cache import CachedArray
from backbead.core.errors import InputError
from backbead.core.rig import CameraRig

SIZE = 224
THUMBNAIL = 14
_MIN_PX = 16


@dataclass(frozen=True, eq=False)
class ReducedFrame:
    """A frame as the networks and the guards take it."""

    pixels: Array | CachedArray
    peak: float
    """The level that became 1, as a share of white."""
    contrast: float
    """From the darkest to the brightest parts, as a share of white."""
    white_share: float
    box: tuple[int, int, int, int]
    """The part of the frame that it shows: x, y, width, height."""

    @property
    def picture(self) -> Array:
        """224 × 224 float32, with the brightest parts at about 1 at any exposure and depth."""
        return self.pixels.load() if isinstance(self.pixels, CachedArray) else self.pixels

    @property
    def aspect_ratio(self) -> float:
        return self.box[2] / self.box[3]

    def to_frame_px(self, points: Array) -> Array:
        return np.asarray((points + 0.5) * np.array(self.box[2:]) / SIZE - 0.5 + self.box[:2])

    def from_frame_px(self, points: Array) -> Array:
        return np.asarray((points - self.box[:2] + 0.5) * SIZE / np.array(self.box[2:]) - 0.5)


def reduce_frame(frame: ArrayLike, camera: CameraRig) -> ReducedFrame:
    image = np.asarray(frame)
    channels = image.shape[2] if image.ndim == 3 else 1
    if image.ndim not in (2, 3) or channels > 4 or min(image.shape[:2]) < _MIN_PX:
        raise InputError(f"expected a grey or RGB picture; found the shape {image.shape}.")
    x, y, width, height = box = camera.roi or (0, 0, image.shape[1], image.shape[0])
    if x + width > image.shape[1] or y + height > image.shape[0]:
        raise InputError(
            f"the rig's roi {list(box)} (x, y, width, height) reaches beyond the picture's "
            f"{image.shape[1]} × {image.shape[0]} pixels."
        )
    small = image[y : y + height, x : x + width]
    if small.dtype not in (np.uint8, np.uint16):
        small = np.nan_to_num(small.astype(np.float32)).clip(0)
    if channels >= 3:
        small = cv2.cvtColor(np.ascontiguousarray(small[..., :3]), cv2.COLOR_RGB2GRAY)
    elif image.ndim == 3:
        small = small[..., 0]
    # Halving is far quicker than any other factor. In float, no depth is rounded differently.
    small = small.astype(np.float32)
    while min(small.shape) >= 2 * SIZE and not (small.shape[0] % 2 or small.shape[1] % 2):
        small = cv2.resize(small, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    small = cv2.resize(small, (SIZE, SIZE), interpolation=cv2.INTER_AREA)

    levels = np.sort(small[::2, ::2], axis=None)
    white = white_level(image, float(small.max()), camera)
    dark, peak = (float(levels[int(share * len(levels))]) for share in (0.01, 0.995))
    return ReducedFrame(
        pixels=np.minimum(small / np.float32(max(peak, 1e-3 * white)), 4),
        peak=peak / white,
        contrast=(peak - dark) / white,
        white_share=float(np.mean(levels > 0.97 * white)),
        box=box,
    )


def white_level(image: Array, highest: float, camera: CameraRig) -> float:
    """Most 16-bit files hold 12-bit values."""
    if image.dtype == np.uint8:
        return 255.0
    if camera.bits and image.dtype.kind != "f":
        return float(2**camera.bits - 1)
    choices = (4095.0,) if image.dtype == np.uint16 else (1.0, 255.0, 4095.0)
    return next((white for white in choices if highest <= white + 0.5), 65535.0)


def network_input(picture: Array) -> Array:
    """Shape (2, 224, 224): the picture, and its local contrast, in which the arc doesn't dazzle."""
    level = cv2.log(picture + np.float32(0.03))
    detail = level - cv2.GaussianBlur(level, (0, 0), 2.5)
    spread = np.sqrt(cv2.GaussianBlur(detail * detail, (25, 25), 5))
    return np.stack([picture, detail / (spread + np.float32(0.008))])


def thumbnail(picture: Array) -> Array:
    """Where things are in the picture, as 196 numbers."""
    size = (THUMBNAIL, THUMBNAIL)
    return np.asarray(np.sqrt(cv2.resize(picture, size, interpolation=cv2.INTER_AREA)).ravel())
