"""A live weld's frames as a video that opens even if it is cut off."""

from fractions import Fraction
from typing import BinaryIO

import av
import cv2
import numpy as np

from backbead.core.arrays import Array
from backbead.core.rig import CameraRig
from backbead.files.video import SIMULATED_COMMENT
from backbead.sensors.camera.reduce import SIZE, white_level

_KEYFRAME_S = 0.5


class VideoFile:
    """H.264 in grey, at 10 bits for a deeper camera. Without `bytes_per_s`, frames as they are."""

    def __init__(
        self,
        file: BinaryIO,
        image: Array,
        first_s: float,
        rig: CameraRig,
        bytes_per_s: float | None,
        *,
        simulated: bool,
    ) -> None:
        self._rig, self._is_raw = rig, bytes_per_s is None
        self.first_s, self._last_ms, self._key_s = first_s, -1, -np.inf
        # Short clusters, each written at once, are what a cut-off file keeps.
        options = {"flush_packets": "1"} | ({} if self._is_raw else {"cluster_time_limit": "200"})
        kind = "nut" if self._is_raw else "matroska"
        self._container = av.open(file, "w", format=kind, options=options)
        if simulated:
            self._container.metadata["comment"] = SIMULATED_COMMENT

        # The networks see 224 pixels. Twice that loses them nothing, and quarters the work.
        self._shrink, used = 1, self._rig.roi[2:] if self._rig.roi else image.shape[:2]
        while not self._is_raw and min(used) >= 4 * SIZE * self._shrink:
            self._shrink *= 2
        self._size = image.shape[1] // self._shrink, image.shape[0] // self._shrink
        self._is_deep = image.dtype != np.uint8
        self.camera = _as_recorded(self._rig, self._shrink, self._is_raw, self._is_deep)

        limit = str(round(8 * (bytes_per_s or 0) * 0.9))
        coding = {"preset": "ultrafast", "tune": "zerolatency", "crf": "12", "maxrate": limit}
        stream = self._container.add_stream(
            "rawvideo" if self._is_raw else "libx264",
            rate=Fraction(round(self._rig.fps or 60)),
            options={} if self._is_raw else coding | {"bufsize": str(int(limit) // 4)},
        )
        assert isinstance(stream, av.VideoStream)
        self._stream = stream
        stream.width, stream.height = self._size
        deep = "gray16le" if self._is_raw else "gray10le"
        stream.pix_fmt = deep if self._is_deep else "gray"
        stream.codec_context.time_base = Fraction(1, 1000)
        stream.codec_context.color_range = av.video.reformatter.ColorRange.JPEG
        stream.codec_context.thread_count = 1

    def write(self, image: Array, time_s: float) -> None:
        frame = av.VideoFrame.from_ndarray(self._levels(image), self._stream.pix_fmt or "gray")
        self._last_ms = max(round(1000 * (time_s - self.first_s)), self._last_ms + 1)
        frame.pts, frame.time_base = self._last_ms, Fraction(1, 1000)
        if time_s - self._key_s >= _KEYFRAME_S:
            frame.pict_type, self._key_s = av.video.frame.PictureType.I, time_s
        self._container.mux(self._stream.encode(frame))

    def _levels(self, image: Array) -> Array:
        grey = image if image.dtype in (np.uint8, np.uint16) else image.astype(np.float32)
        if grey.ndim == 3:
            has_colour = grey.shape[2] >= 3
            grey = (
                cv2.cvtColor(grey[..., :3].copy(), cv2.COLOR_RGB2GRAY)
                if has_colour
                else grey[..., 0]
            )
        grey = cv2.resize(grey, self._size, interpolation=cv2.INTER_AREA)
        if self._is_raw and grey.dtype == np.uint16 and self._is_deep:
            return grey
        top = (65535 if self._is_raw else 1023) if self._is_deep else 255
        factor = top / white_level(image, float(np.nanmax(grey)), self._rig)
        if factor == 1 and grey.dtype == np.uint8:
            return grey
        depth = cv2.CV_16U if self._is_deep else cv2.CV_8U
        level = cv2.addWeighted(grey, factor, grey, 0, 0, dtype=depth)  # rounds and saturates
        return np.asarray(np.minimum(level, top, out=level))

    def close(self) -> None:
        self._container.mux(self._stream.encode())
        self._container.close()


def _as_recorded(camera: CameraRig, shrink: int, is_raw: bool, is_deep: bool) -> CameraRig:
    """The rig of the frames in the file."""
    points = camera.points_px and tuple((x / shrink, y / shrink) for x, y in camera.points_px)
    return camera.model_copy(
        update={
            **dict.fromkeys(
                ("source", "ca_file", "producer", "exposure_us", "pixel_format", "size_px")
            ),
            "fps": None,  # its frames have their own times
            "video_time": None,
            "bits": 16 if is_deep and not is_raw else camera.bits,
            "mm_per_px": camera.mm_per_px and camera.mm_per_px * shrink,
            "points_px": points,
            "roi": camera.roi and tuple(value // shrink for value in camera.roi),
        }
    )
