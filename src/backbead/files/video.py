"""Video, read by its timestamps and at its full depth, and written."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from fractions import Fraction
from itertools import islice
from pathlib import Path

import av
import numpy as np

from backbead.core.arrays import Array
from backbead.core.errors import InputError
from backbead.core.limits import MAX_PIXELS, TOO_MANY_PIXELS
from backbead.files.geometry import Display

SIMULATED_COMMENT = "simulated by backbead"
# Containers alone: a text playlist under a video's name would open other files.
_FORMATS = "mov,mp4,matroska,webm,avi,mpegts,asf,mpeg,nut,cine"
_TICKS_PER_S = 90_000
_LOST_S = 0.25
_TS_PACKET_BYTES = (188, 192, 204)


def _open(path: Path) -> av.container.InputContainer:
    try:
        container = av.open(
            str(path.resolve()), options={"format_whitelist": _FORMATS}, metadata_errors="replace"
        )
    except av.FFmpegError:
        raise InputError(
            "it is not a video, or it is damaged. An MP4 that was cut off cannot be read at all; "
            "record to MKV."
        ) from None
    if not container.streams.video:
        container.close()
        raise InputError("it holds no video.")
    stream = container.streams.video[0]
    if stream.codec_context is None or stream.width * stream.height > MAX_PIXELS:
        known = stream.codec_context is not None
        container.close()
        raise InputError(TOO_MANY_PIXELS if known else "its codec is unknown. Save it as H.264.")
    return container


def is_simulated_video(path: Path) -> bool:
    with _open(path) as container:
        return SIMULATED_COMMENT in container.metadata.values()


def read_video(path: Path) -> Iterator[tuple[Array, float]]:
    """Each frame with its time from the first. Raises at the end if the file is cut off."""
    with _open(path) as container:
        stream = container.streams.video[0]
        first_s, time_s, step_s, display = None, 0.0, 0.0, None
        try:
            for frame, own_s in _timed_frames(container):
                if own_s is None or frame.is_corrupt:
                    raise InputError(f"it is damaged, or has no timestamps, after {time_s:.2f} s.")
                first_s = own_s if first_s is None else first_s
                step_s, time_s = own_s - first_s - time_s, own_s - first_s
                display = display or display_of(frame, stream)
                yield display(grey(frame)), time_s
        except av.FFmpegError:
            raise InputError(f"it is damaged after {time_s:.2f} s.") from None
        declared_s = _declared_s(container, first_s or 0.0)
        if declared_s > time_s + max(2 * step_s, _LOST_S):
            raise InputError(f"it is cut off at {time_s:.2f} of {declared_s:.2f} s.")
        if _lacks_its_end(container, path):
            raise InputError(f"it is cut off at {time_s:.2f} s: it was never closed.")


def _timed_frames(
    container: av.container.InputContainer,
) -> Iterator[tuple[av.VideoFrame, float | None]]:
    """AVI times the frames as they are stored, and B-frames are shown in another order."""
    stored_s = deque[float]()
    for packet in container.demux(video=0):
        if container.format.name == "avi" and packet.size and packet.dts is not None:
            stored_s.append(float(packet.dts * packet.time_base))
        for frame in packet.decode():
            yield frame, stored_s.popleft() if stored_s else frame.time


def stated_rates_hz(path: Path) -> tuple[float | None, float | None]:
    """The rate of its stamps, if those are even; and that at which a phone says it has filmed."""
    with _open(path) as container, suppress(av.FFmpegError, ValueError):
        is_avi = container.format.name == "avi"
        packets = (one for one in islice(container.demux(video=0), 60) if one.size)
        ticks = sorted(
            tick for one in packets if (tick := one.dts if is_avi else one.pts) is not None
        )
        steps = np.diff(ticks[:40])  # B-frames may be missing from the last ones
        tick_s = float(container.streams.video[0].time_base or 0)
        usual = (
            steps[np.abs(steps - np.median(steps)) <= (np.median(steps) > 8)]
            if len(steps)
            else steps
        )
        is_even = len(usual) > 0.9 * len(steps) and usual.sum() * tick_s > 0
        filmed = container.metadata.get("com.android.capture.fps")
        return 1 / (usual.mean() * tick_s) if is_even else None, float(filmed) if filmed else None
    return None, None


def display_of(frame: av.VideoFrame, stream: av.VideoStream) -> Display:
    aspect, stated = float(stream.sample_aspect_ratio or 1), frame.side_data.get("DISPLAYMATRIX")
    a, b, _, c, d = (
        np.frombuffer(bytes(stated), np.int32)[:5].tolist() if stated else (1, 0, 0, 0, 1)
    )
    return (
        Display(aspect, True, c < 0, b < 0)
        if abs(b) > abs(a)
        else Display(aspect, False, a < 0, d < 0)
    )


def _lacks_its_end(container: av.container.InputContainer, path: Path) -> bool:
    """For containers that declare no length of their own until they are closed, or never."""
    if container.format.name == "mpegts":
        return all(path.stat().st_size % packet for packet in _TS_PACKET_BYTES)
    return path.suffix.casefold() == ".mkv" and not container.duration


def grey(frame: av.VideoFrame) -> Array:
    # Plain 'gray' would crush 12 bits in a 16-bit stream to 0 to 16.
    return frame.to_ndarray(format="gray16le" if frame.format.components[0].bits > 8 else "gray")


def frame_at(path: Path, time_s: float) -> tuple[Array, float]:
    """The frame on show at this time, and its own time, of a video that starts at 0."""
    with _open(path) as container, suppress(av.FFmpegError):
        # A seek goes by the order of decoding, and may land on a frame that is shown later.
        for back_s in (0, 1, 10, time_s):
            container.seek(round(max(time_s - back_s, 0) * av.time_base))
            shown = None
            with suppress(av.FFmpegError):  # a cut-off file's last frames
                for frame, own_s in _timed_frames(container):
                    if shown and (own_s or 0.0) > time_s + 1e-3:
                        break
                    shown = frame, own_s or 0.0
            if shown and (shown[1] <= time_s + 1e-3 or back_s >= time_s):
                return display_of(shown[0], container.streams.video[0])(grey(shown[0])), shown[1]
    raise InputError(f"it has no frame at {time_s:.2f} s.")


def _declared_s(container: av.container.InputContainer, first_s: float) -> float:
    stream = container.streams.video[0]
    # For a cut AVI, the library estimates the duration from what is left.
    if container.format.name == "avi" and stream.frames and stream.time_base:
        return float(stream.frames * stream.time_base)
    if stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    # A sound track may outlast the picture.
    alone = len(container.streams) == 1
    return (container.duration or 0) / av.time_base - first_s if alone else 0.0


@contextmanager
def video_writer(path: Path, *, simulated: bool) -> Iterator[Callable[[Array, float], None]]:
    """Gives a function that takes an 8-bit grey or RGB picture and its time."""
    with av.open(str(path.resolve()), "w") as container:
        if simulated:
            container.metadata["comment"] = SIMULATED_COMMENT
        stream = container.add_stream("libx264", options={"crf": "18", "preset": "veryfast"})
        assert isinstance(stream, av.VideoStream)
        stream.codec_context.time_base = tick = Fraction(1, _TICKS_PER_S)
        stream.codec_context.thread_count = 1  # or the bytes would depend on the machine

        def write(image: Array, time_s: float) -> None:
            if not stream.codec_context.is_open:
                stream.height, stream.width = (size - size % 2 for size in image.shape[:2])
            frame = av.VideoFrame.from_ndarray(image, "gray" if image.ndim == 2 else "rgb24")
            frame.pts, frame.time_base = round(time_s * _TICKS_PER_S), tick
            container.mux(stream.encode(frame))

        yield write
        container.mux(stream.encode())
