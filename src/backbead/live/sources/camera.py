"""A camera by RTSP, HTTP or USB."""

import sys
import threading
import time

import av

from backbead.core.errors import InputError
from backbead.core.rig import CameraRig
from backbead.core.secrets import redacted
from backbead.files.video import grey
from backbead.live.intake import Intake
from backbead.sensors.registry import FRAMES

SCHEMES = ("rtsp", "rtsps", "http", "https", "usb")
_TIMEOUTS_S = (3.0, 1.0)
"""To connect, and for each read."""
_BEHIND_S = 2.0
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


def opening(address: str, rig: CameraRig) -> tuple[str, str | None, dict[str, str]]:
    """FFmpeg's name for it, its format and its options."""
    if not address.startswith("usb://"):
        return address, None, _NETWORK
    device, options = (
        address.removeprefix("usb://"),
        {"framerate": f"{rig.fps:g}"} if rig.fps else {},
    )
    if sys.platform == "win32":
        return f"video={device}", "dshow", options
    if sys.platform == "darwin":
        return device, "avfoundation", options
    return f"/dev/video{device}" if device.isdecimal() else device, "v4l2", options


class CameraSource:
    sensor = FRAMES
    rate_hz: float | None = None

    def __init__(self, address: str, rig: CameraRig) -> None:
        self.name, self._opening = redacted(address), opening(address, rig)

    def read(self, intake: Intake, stop: threading.Event) -> None:
        name, kind, options = self._opening
        try:
            with av.open(
                name, format=kind, options=options, timeout=_TIMEOUTS_S, metadata_errors="replace"
            ) as camera:
                if not camera.streams.video:
                    raise InputError("it sends no video")
                self._deliver(camera, intake, stop)
        except av.FFmpegError as error:
            # The error itself holds the address, with its password.
            is_silent = isinstance(error, av.error.ExitError)
            raise InputError(
                "it sends nothing" if is_silent else error.strerror or "it failed"
            ) from None

    def _deliver(
        self, camera: av.container.InputContainer, intake: Intake, stop: threading.Event
    ) -> None:
        """Timed by arrival: the timestamps of MJPEG are made up."""
        asked_s = waited_s = time.monotonic()
        for packet in camera.demux(video=0):
            arrived_s = time.monotonic()
            if stop.is_set():
                return
            # If there is always a packet waiting, the pictures grow older unseen.
            waited_s = arrived_s if arrived_s - asked_s > 1e-3 else waited_s
            if arrived_s - waited_s > _BEHIND_S:
                raise InputError("it sends more than this PC can decode. Lower its rate or size")
            for frame in packet.decode():
                if isinstance(frame, av.VideoFrame) and not frame.is_corrupt:
                    intake.push_camera_frame(grey(frame), arrived_s)
            asked_s = time.monotonic()
        raise InputError("its stream has ended")

    def close(self) -> None:
        """The connection ends with `read`."""
