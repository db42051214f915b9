"""One weld's recordings, written so that they open even if they are cut off.

The folder is a campaign of that one weld, so every command reads it.
"""

import os
from contextlib import ExitStack
from fractions import Fraction
from pathlib import Path
from typing import BinaryIO

import av
import cv2
import numpy as np
from nptdms import ChannelObject, TdmsWriter

from backbead.core.arrays import Array
from backbead.core.rig import RIG_NAME, CameraRig, ChannelRig, Rig, SignalRig
from backbead.files.atomic import write_atomically
from backbead.files.recording import SIMULATED_COLUMN
from backbead.files.sheets import table_bytes
from backbead.files.video import SIMULATED_COMMENT
from backbead.live.events import LiveWeld
from backbead.pool.reduce import SIZE, white_level

_SIGNAL_NAME = "weld.tdms"
_CHANNELS = (("current", "A"), ("voltage", "V"), ("position", "mm"))
_MOST_BYTES_PER_S = 4.6e6
_KEYFRAME_S = 0.5


class WeldFiles:
    def __init__(self, folder: Path, weld: LiveWeld, *, raw_frames: bool) -> None:
        self._folder, self._weld, self._is_raw = folder, weld, raw_frames
        self._stack = ExitStack()
        self._files: list[BinaryIO] = []
        self._waiting: list[Array] = []
        self._signal: TdmsWriter | None = None
        self._video: _Video | None = None
        self._channels = 0
        # Matroska cannot hold uncompressed frames of 16 bits.
        self._video_name = "weld.nut" if raw_frames else "weld.mkv"
        self._broke_off: str | None = "it was not recorded to its end"
        folder.mkdir(parents=True)

    def add_samples(self, values: Array) -> None:
        self._waiting.append(values)

    def add_frame(self, image: Array, time_s: float) -> None:
        if self._video is None:
            signal_bytes = 8 * 3 * (self._weld.rate_hz or 0)
            self._video = _Video(
                self._opened(self._video_name),
                image,
                time_s,
                self._weld,
                None if self._is_raw else max(_MOST_BYTES_PER_S - signal_bytes, 1e6),
            )
            self._stack.callback(self._video.close)
            self._describe()
        self._video.write(image, time_s)

    def save(self) -> None:
        """Put all so far on the disk itself."""
        if self._waiting:
            self._write_segment(np.hstack(self._waiting))
            self._waiting = []
        for file in self._files:
            _to_disk(file)

    def close(self, broke_off: str | None = None) -> None:
        with self._stack:
            self.save()
        self._broke_off = broke_off
        if self._files:
            self._describe()

    def _opened(self, name: str) -> BinaryIO:
        self._files.append(file := self._stack.enter_context((self._folder / name).open("wb")))
        self._stack.callback(_to_disk, file)
        return file

    def _write_segment(self, values: Array) -> None:
        if self._signal is None:
            self._signal = self._stack.enter_context(TdmsWriter(self._opened(_SIGNAL_NAME)))
            self._channels = len(values)
            self._describe()
        timing = {"wf_increment": 1 / (self._weld.rate_hz or 1.0), "wf_start_offset": 0.0}
        channels = [
            ChannelObject("weld", name, row, timing | {"unit_string": unit})
            for (name, unit), row in zip(_CHANNELS, values, strict=False)
        ]
        if self._weld.setup.simulated:
            channels.append(ChannelObject("weld", SIMULATED_COLUMN, np.ones(1, np.uint8)))
        self._signal.write_segment(channels)

    def _describe(self) -> None:
        weld, rig, video = self._weld, self._weld.setup.rig, self._video
        wiring = SignalRig(arc_on_a=rig.signal.arc_on_a, short_v=rig.signal.short_v)
        if self._channels > 2:
            wiring = wiring.model_copy(update={"position": ChannelRig(channel="position")})
        camera = video.camera if video else CameraRig()
        own = Rig(signal=wiring, camera=camera, process=rig.process, judging=rig.judging)
        row: dict[str, object] = {
            "weld": weld.name,
            "signal": _SIGNAL_NAME if self._signal else "",
            "camera": self._video_name if video else "",
            "camera_offset_s": video and round(video.first_s, 4),
            SIMULATED_COLUMN: "yes" if weld.setup.simulated else "no",
            "broke_off": self._broke_off,
        }
        write_atomically(self._folder / RIG_NAME, own.to_toml().encode())
        write_atomically(self._folder / "welds.csv", table_bytes([list(row), list(row.values())]))


def _to_disk(file: BinaryIO) -> None:
    file.flush()
    os.fsync(file.fileno())


class _Video:
    """H.264 in grey, at 10 bits for a deeper camera. Without `bytes_per_s`, frames as they are."""

    def __init__(
        self,
        file: BinaryIO,
        image: Array,
        first_s: float,
        weld: LiveWeld,
        bytes_per_s: float | None,
    ) -> None:
        self._rig, self._is_raw = weld.setup.rig.camera, bytes_per_s is None
        self.first_s, self._last_ms, self._key_s = first_s, -1, -np.inf
        # Short clusters, each written at once, are what a cut-off file keeps.
        options = {"flush_packets": "1"} | ({} if self._is_raw else {"cluster_time_limit": "200"})
        kind = "nut" if self._is_raw else "matroska"
        self._container = av.open(file, "w", format=kind, options=options)
        if weld.setup.simulated:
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
            "source": None,
            "bits": 16 if is_deep and not is_raw else camera.bits,
            "mm_per_px": camera.mm_per_px and camera.mm_per_px * shrink,
            "points_px": points,
            "roi": camera.roi and tuple(value // shrink for value in camera.roi),
        }
    )
