"""Frames with their outlines drawn in, as a video or as pictures."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np

from backbead.core.arrays import Array
from backbead.core.errors import InputError, about
from backbead.core.frame import Frame
from backbead.core.rig import CameraRig
from backbead.files.video import video_writer
from backbead.sensors.camera.reduce import white_level

VIDEO_SUFFIXES = (".mp4", ".mkv")
_STILLS_PER_S = 2
_COLOUR = (255, 200, 0)
_LIFT = np.round(255 * np.linspace(0, 1, 256) ** 0.7).astype(np.uint8)

Draw = Callable[[Frame, Array | None, str], None]


def lifted(image: Array, *, darkest_peak: float = 1e-9) -> Array:
    """Eight bits, with dark parts lifted, since the pool is far dimmer than the arc."""
    has_colour = image.ndim == 3 and image.shape[2] >= 3
    level = image[..., :3] if has_colour else np.atleast_3d(image)[..., 0]
    if level.dtype not in (np.uint8, np.uint16):
        level = np.nan_to_num(level.astype(np.float32)).clip(0)
    scale = 255 / max(float(level.max()), darkest_peak)
    return np.asarray(cv2.LUT(cv2.convertScaleAbs(level, alpha=scale), _LIFT))


def screen_jpeg(image: Array, camera: CameraRig, width_px: int) -> bytes:
    """For a page. A dark frame stays dark."""
    stride = -(-image.shape[1] // width_px)
    small = np.ascontiguousarray(image[::stride, ::stride])
    white = white_level(image, float(np.nanmax(small)), camera)
    shown = lifted(small, darkest_peak=0.2 * white)
    shown = shown[..., ::-1] if shown.ndim == 3 else shown
    return cv2.imencode(".jpg", shown, [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes()


def drawn(image: Array, outline_px: Array | None, caption: str) -> Array:
    """In RGB."""
    image = lifted(image)
    image = cv2.cvtColor(image, cv2.COLOR_GRAY2RGB) if image.ndim == 2 else image
    thickness = max(image.shape[1] // 400, 1)
    if outline_px is not None:
        points = np.round(outline_px * 16).astype(np.int32)
        cv2.polylines(image, [points], True, _COLOUR, thickness, cv2.LINE_AA, shift=4)
    size = image.shape[1] / 1000
    corner = (round(15 * size), round(35 * size))
    cv2.putText(
        image, caption, corner, cv2.FONT_HERSHEY_SIMPLEX, size, _COLOUR, thickness, cv2.LINE_AA
    )
    return image


@contextmanager
def overlay_writer(path: Path, *, simulated: bool) -> Iterator[Draw]:
    """A video for a path that ends like one, and else a folder of PNG. Nothing is overwritten."""
    is_video, mark = path.suffix.casefold() in VIDEO_SUFFIXES, " (simulated)" * simulated
    with about(path):
        if path.is_file() or (path.is_dir() and (is_video or any(path.iterdir()))):
            raise InputError("it exists, and nothing is overwritten. Name a new one.")
        (path.parent if is_video else path).mkdir(parents=True, exist_ok=True)
    count = 0
    if is_video:
        with video_writer(path, simulated=simulated) as write:

            def to_video(frame: Frame, outline_px: Array | None, caption: str) -> None:
                nonlocal count
                time_s = count / _STILLS_PER_S if frame.time_s is None else frame.time_s
                write(drawn(frame.image, outline_px, caption + mark), time_s)
                count += 1

            yield to_video
        return

    def to_picture(frame: Frame, outline_px: Array | None, caption: str) -> None:
        image = cv2.cvtColor(drawn(frame.image, outline_px, caption + mark), cv2.COLOR_RGB2BGR)
        target = path / f"{frame.name or f'{frame.number:06d}'}.png"
        target.write_bytes(cv2.imencode(".png", image)[1].tobytes())

    yield to_picture
