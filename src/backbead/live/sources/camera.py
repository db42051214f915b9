"""A camera by RTSP, HTTP or USB."""

import errno
import ssl
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import av
from av.container import Flags

from backbead.core.errors import InputError
from backbead.core.rig import Rig
from backbead.core.secrets import redacted
from backbead.files.video import display_of, grey
from backbead.live.intake import Intake
from backbead.sensors.registry import FRAMES

SCHEMES = ("rtsp", "rtsps", "http", "https", "usb", "genicam")
_TIMEOUTS_S = (3.0, 1.0)
"""To connect, and for each read."""
_BEHIND_S, _KEYFRAME_WITHIN_S, _POLL_S = 2.0, 15.0, 0.002
_JPEG_SCAN, _JPEG_END = b"\xff\xda", b"\xff\xd9"
_COMPRESSED = ("mjpeg", "h264")
_SILENT = "it sends nothing"
_NO_TLS = (
    "no secure connection. If its certificate is its own, or your plant's, name that as `ca_file` "
    "under [camera]. It has to hold the name in the address"
)
# Probing would hold the first frames back, and a playlist could name any other address.
_NETWORK = {
    "probesize": "2048",
    "analyzeduration": "1",
    "fpsprobesize": "0",
    "flags": "low_delay",
    "rtsp_transport": "tcp",
    "tls_verify": "1",
    "format_whitelist": "rtsp,mpjpeg,mjpeg,jpeg_pipe,mpegts,matroska,webm,h264",
}


def opening(address: str, rig: Rig) -> tuple[str, str | None, dict[str, str]]:
    """FFmpeg's name for it, its format and its options."""
    own = rig.camera
    if not address.startswith("usb://"):
        # FFmpeg looks for certificates where the machine that built it had them.
        trusted = rig.folder / own.ca_file if own.ca_file else ssl.get_default_verify_paths().cafile
        if own.ca_file and not Path(trusted or "").is_file():
            raise InputError(f"the camera's `ca_file` {trusted} does not exist.")
        return address, None, _NETWORK | ({"ca_file": str(trusted)} if trusted else {})
    device, system = address.removeprefix("usb://"), sys.platform
    if system == "win32":
        name, kind = f"video={device}", "dshow"
    elif system == "darwin":
        name, kind = device, "avfoundation"
    else:
        name, kind = f"/dev/video{device}" if device.isdecimal() else device, "v4l2"
    wanted = {
        "framerate": own.fps and f"{own.fps:g}",
        "video_size": own.size_px and "{}x{}".format(*own.size_px),
        "input_format" if kind == "v4l2" else "pixel_format": own.pixel_format,
    }
    if kind == "dshow" and own.pixel_format in _COMPRESSED:
        del wanted["pixel_format"]  # it has no option for a codec, and takes any at that size
    return name, kind, {key: value for key, value in wanted.items() if value}


class CameraSource:
    sensor = FRAMES
    rate_hz: float | None = None

    def __init__(self, address: str, rig: Rig) -> None:
        self.name, self._opening = redacted(address), opening(address, rig)

    def read(self, intake: Intake, stop: threading.Event) -> None:
        name, kind, options = self._opening
        try:
            with av.open(
                name, format=kind, options=options, timeout=_TIMEOUTS_S, metadata_errors="replace"
            ) as camera:
                if not camera.streams.video:
                    raise InputError("it sends no video")
                if kind:  # a device would wait for ever, whatever the timeout
                    camera.flags |= Flags.non_block.value  # type: ignore[operator]
                self._deliver(camera, intake, stop)
        except av.FFmpegError as error:
            # The error itself holds the address, with its password.
            if isinstance(error, av.error.ExitError):
                raise InputError(_SILENT) from None
            if name.startswith(("https", "rtsps")) and error.errno == errno.EIO:
                raise InputError(_NO_TLS) from None
            raise InputError(error.strerror or "it failed") from None

    def _deliver(
        self, camera: av.container.InputContainer, intake: Intake, stop: threading.Event
    ) -> None:
        """Timed by arrival: the timestamps of MJPEG are made up."""
        asked_s = waited_s = shown_s = time.monotonic()
        display = None
        for packet in _packets(camera, stop):
            arrived_s = time.monotonic()
            # If there is always a packet waiting, the pictures grow older unseen.
            waited_s = arrived_s if arrived_s - asked_s > 1e-3 else waited_s
            if arrived_s - waited_s > _BEHIND_S:
                raise InputError("it sends more than this PC can decode. Lower its rate or size")
            frames = _whole_frames(packet)
            for frame in frames or ():
                display = display or display_of(frame, camera.streams.video[0])
                intake.push_camera_frame(display(grey(frame)), shown_s := arrived_s)
            intake.flows[FRAMES].lost += display is not None and frames is None
            if arrived_s - shown_s > _KEYFRAME_WITHIN_S:
                raise InputError("none of its pictures can be decoded. Does it send keyframes?")
            asked_s = time.monotonic()

    def close(self) -> None:
        """The connection ends with `read`."""


def _packets(
    camera: av.container.InputContainer, stop: threading.Event
) -> "Iterator[av.Packet[Any]]":
    """A device says "not yet" between frames, and a part that was cut spoils the next header."""
    heard_s, patience_s = time.monotonic(), _TIMEOUTS_S[0]
    while not stop.is_set():
        try:
            for packet in camera.demux(video=0):
                if stop.is_set():
                    return
                yield packet
                heard_s, patience_s = time.monotonic(), _TIMEOUTS_S[1]
            raise InputError("its stream has ended")
        except (BlockingIOError, av.InvalidDataError) as error:
            is_early = isinstance(error, BlockingIOError)
            if time.monotonic() - heard_s > patience_s:
                raise InputError(_SILENT if is_early else "its stream is garbled") from None
            time.sleep(_POLL_S * is_early)


def _whole_frames(packet: "av.Packet[Any]") -> list[av.VideoFrame] | None:
    """None for a damaged packet, and for one that comes before the first keyframe."""
    # The decoder would fill up a JPEG that was cut, and call it whole.
    if packet.stream.codec_context.name == "mjpeg" and packet.size:
        data = bytes(packet)
        if data.rfind(_JPEG_END) < data.rfind(_JPEG_SCAN):
            return None
    try:
        frames = [one for one in packet.decode() if isinstance(one, av.VideoFrame)]
    except av.FFmpegError:
        return None
    return None if any(one.is_corrupt for one in frames) else frames
