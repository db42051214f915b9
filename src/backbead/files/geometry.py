"""A picture as its file says that it is to be shown: upright, and with square pixels."""

from typing import NamedTuple

import cv2
import numpy as np

from backbead.core.arrays import Array
from backbead.core.errors import InputError
from backbead.core.limits import require_pixels


class Display(NamedTuple):
    aspect: float = 1.0
    """A stored pixel's width over its height."""
    is_transposed: bool = False
    mirrors_x: bool = False
    mirrors_y: bool = False
    """These two apply last."""

    @classmethod
    def by_exif(
        cls, orientation: int, x_density: float | None, y_density: float | None
    ) -> "Display":
        aspect = float(y_density) / float(x_density) if x_density and y_density else 1.0
        return cls(
            aspect,
            orientation in (5, 6, 7, 8),
            orientation in (2, 3, 6, 7),
            orientation in (3, 4, 7, 8),
        )

    def __call__(self, image: Array) -> Array:
        if abs(self.aspect - 1) > 0.01:
            if not 0.1 <= self.aspect <= 10:
                raise InputError(
                    f"its pixels are {self.aspect:.3g} times as wide as high. Save it again."
                )
            size = max(round(image.shape[1] * self.aspect), 1), image.shape[0]
            require_pixels(size[0] * size[1])
            is_known = image.dtype in (np.uint8, np.uint16)
            image = cv2.resize(image if is_known else image.astype(np.float32), size)
        if any(self[1:]):
            image = image.swapaxes(0, 1) if self.is_transposed else image
            image = np.ascontiguousarray(
                image[:: 1 - 2 * self.mirrors_y, :: 1 - 2 * self.mirrors_x]
            )
        return image
