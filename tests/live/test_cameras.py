"""Cameras that misbehave as real ones do, and GenICam's virtual one."""

import errno
import ssl
import threading
import time
from pathlib import Path
from types import SimpleNamespace

import av
import numpy as np
import pytest
from av.container import Flags

import backbead
from backbead.live.sources.camera import CameraSource, opening
from backbead.live.sources.genicam import GenicamSource, grey_picture
from helpers import filmed_weld
from peers import H264Camera, MjpegCamera, self_signed, until

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def lit():
    return [image for image, _ in filmed_weld("complete")[2][30:70]]


@pytest.fixture
def watch(start, fused, tmp_path):
    """Starts a monitor on a camera. Gives it, with the frames that it has taken as `seen`."""

    def started(**camera):
        store = tmp_path / f"store-{time.monotonic_ns()}"
        monitor = start(fused, sensors="camera", rig=backbead.Rig(camera=camera), store=store)
        monitor.seen, push = [], monitor.intake.push_frame
        monitor.intake.push_frame = lambda s, image, **how: (
            monitor.seen.append(image),
            push(s, image, **how),
        )
        return monitor

    return started


def problem(monitor):
    return monitor.status().health.sources["camera"].problem or ""


@pytest.mark.parametrize("cut", [("short", 0.01), ("short", 0.6), ("lying", 0.6)], ids=str)
def test_a_cut_jpeg_is_left_out_and_the_stream_goes_on(watch, peers, lit, cut):
    camera = peers(MjpegCamera(lit[:1]))
    monitor = watch(source=camera.source)
    until(lambda: monitor.seen)
    camera.cut, count = [cut], len(monitor.seen)
    until(lambda: len(monitor.seen) > count + 10)
    assert max(np.abs(one.astype(int) - lit[0]).max() for one in monitor.seen) < 8
    assert (camera.connections, monitor.status().health.frames_lost) == (1, 1)


@pytest.mark.parametrize("container", ["mpegts", "h264"])
def test_h264_is_joined_between_keyframes(watch, peers, lit, container):
    camera = peers(H264Camera(lit, container))
    until(lambda: camera._number > 3)
    monitor = watch(source=camera.source)
    until(lambda: len(monitor.seen) > 10)
    assert camera.connections == 1
    assert min(np.abs(monitor.seen[0].astype(int) - one).mean() for one in lit) < 4


def test_an_https_camera_is_trusted_by_the_system_or_the_rig(
    watch, peers, lit, tmp_path, monkeypatch
):
    self_signed(tmp_path)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "ca.pem", tmp_path / "key.pem")
    source = peers(MjpegCamera(lit, tls)).source
    with watch(source=source) as monitor:
        assert "`ca_file`" in until(lambda: problem(monitor))
    with watch(source=source, ca_file=str(tmp_path / "ca.pem")) as monitor:
        assert until(lambda: monitor.seen)
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    with watch(source=source) as monitor:
        assert until(lambda: monitor.seen)


@pytest.mark.parametrize(
    ("system", "source", "name", "kind", "key"),
    [
        ("linux", "usb://0", "/dev/video0", "v4l2", "input_format"),
        ("win32", "usb://Pool Cam", "video=Pool Cam", "dshow", "pixel_format"),
        ("darwin", "usb://0", "0", "avfoundation", "pixel_format"),
    ],
)
def test_a_usb_camera_is_set_up_as_each_system_wants(monkeypatch, system, source, name, kind, key):
    rig = backbead.Rig(camera={"size_px": [640, 480], "fps": 60, "pixel_format": "yuyv422"})
    monkeypatch.setattr("sys.platform", system)
    options = {"framerate": "60", "video_size": "640x480", key: "yuyv422"}
    assert opening(source, rig) == (name, kind, options)


class UsbDevice:
    """Between frames, AVFoundation says EAGAIN. DirectShow waits for ever, unless told not to."""

    flags, streams = 0, SimpleNamespace(video=[SimpleNamespace(sample_aspect_ratio=None)])

    def __init__(self, frames, *, blocks):
        self._frames, self._blocks, self._due_s = list(frames), blocks, 0.0

    def __enter__(self):
        return self

    def __exit__(self, *_):
        pass

    def demux(self, video):
        if self._frames and time.monotonic() > self._due_s:
            self._due_s, frame = (
                time.monotonic() + 0.03,
                av.VideoFrame.from_ndarray(self._frames.pop(), "gray"),
            )
            raw = SimpleNamespace(codec_context=SimpleNamespace(name="rawvideo"))
            yield SimpleNamespace(stream=raw, decode=lambda: [frame])
        assert not self._blocks or self.flags & Flags.non_block.value, "it would hang"
        raise av.error.BlockingIOError(errno.EAGAIN, "Resource temporarily unavailable")


@pytest.mark.parametrize("blocks", [False, True], ids=["avfoundation", "dshow"])
def test_a_usb_camera_stays_open_between_frames_and_not_in_a_stall(monkeypatch, lit, blocks):
    monkeypatch.setattr(av, "open", lambda *_, **__: UsbDevice(lit[:5], blocks=blocks))
    seen = []
    intake = SimpleNamespace(
        push_camera_frame=lambda image, _: seen.append(image),
        flows={"camera": SimpleNamespace(lost=0)},
    )
    with pytest.raises(backbead.InputError, match="sends nothing"):
        CameraSource("usb://0", backbead.Rig()).read(intake, threading.Event())
    assert len(seen) == 5


@pytest.fixture
def viky():
    """The virtual camera that comes with the genicam package. It needs no network."""
    import genicam

    return {"source": "genicam://1", "producer": str(Path(genicam.__file__).with_name("viky.cti"))}


@pytest.mark.parametrize("pixel_format", ["Mono8", "RGBa8"])
def test_a_genicam_camera_delivers_as_the_rig_says(watch, viky, pixel_format):
    monitor = watch(**viky, pixel_format=pixel_format, size_px=[320, 240], fps=40)
    until(lambda: len(monitor.seen) > 20)
    assert {(one.shape, one.dtype.name) for one in monitor.seen} == {((240, 320), "uint8")}
    assert not np.array_equal(monitor.seen[0], monitor.seen[15])  # no view of a buffer in use
    assert 25 < monitor.status().health.sources["camera"].rate_hz < 50


@pytest.mark.parametrize(
    ("wrong", "words"),
    [
        ({"source": "genicam://4711"}, "It finds 0, 1, 2"),
        ({"source": "genicam://"}, "name one camera"),
        ({"pixel_format": "Mono12"}, "It takes RGBa8, Mono8"),
        ({"size_px": [90_000, 240]}, "refuses 90000 as `size_px`"),
        ({"exposure_us": 200}, "no feature ExposureTime"),
    ],
)
def test_what_a_genicam_camera_cannot_do_is_named(watch, viky, wrong, words):
    monitor = watch(**viky | wrong)
    assert words in until(lambda: problem(monitor))
    assert not monitor.state.record().ready


def test_a_missing_or_wrong_producer_is_named(watch, viky, tmp_path):
    with pytest.raises(backbead.InputError, match=r"\.cti file"):
        watch(source="genicam://1")
    (tmp_path / "text.cti").write_text("no library")
    monitor = watch(**viky | {"producer": str(tmp_path / "text.cti")})
    assert "text.cti" in until(lambda: problem(monitor))


def test_incomplete_frames_are_counted_and_an_unplugged_camera_is_found_again(
    watch, viky, monkeypatch
):
    from genicam import gentl
    from harvesters.core import ImageAcquirer

    spoilt, is_complete = [], gentl.Buffer.is_complete
    monkeypatch.setattr(
        gentl.Buffer, "is_complete", lambda b: not (spoilt and spoilt.pop()) and is_complete(b)
    )
    monitor = watch(**viky)
    until(lambda: monitor.seen)
    for _ in range(3):  # more than there are buffers, so each has to be queued again
        spoilt += [True] * 2
        count = len(monitor.seen)
        until(lambda count=count: len(monitor.seen) > count + 3)
    assert monitor.status().health.frames_lost >= 6

    def unplugged(*_, **__):
        raise gentl.IoException("the device was removed")

    with monkeypatch.context() as cable:
        cable.setattr(ImageAcquirer, "try_fetch", unplugged)
        assert "removed" in until(lambda: problem(monitor))
    assert until(lambda: monitor.state.record().ready)


def test_the_exposure_is_fixed_under_either_name(viky):
    rig = backbead.Rig(camera=viky | {"exposure_us": 150})
    for name in ("ExposureTime", "ExposureTimeAbs"):
        own = {
            name: SimpleNamespace(value=9e3),
            "ExposureAuto": SimpleNamespace(value="Continuous"),
        }
        GenicamSource("genicam://", rig)._set_up(SimpleNamespace(has_node=own.__contains__, **own))
        assert [node.value for node in own.values()] == [150, "Off"]


@pytest.mark.parametrize(
    ("name", "raw", "bits", "wanted"),
    [
        ("Mono10", "ff03 0001", None, [4092, 1024]),
        ("Mono10Packed", "ff 03 40", None, [4092, 1024]),
        ("Mono10p", "ff 03 04 00 00", None, [4092, 1024]),
        ("Mono12Packed", "ff 0f 40", None, [4095, 1024]),
        ("Mono12p", "ff 0f 40", None, [4095, 1024]),
        ("Mono14", "ff3f 0010", None, [4095, 1024]),
        ("Mono16", "ffff 0040", None, [4095, 1024]),
        ("Mono16", "ffff 0040", 16, [65535, 16384]),
        ("Mono8", "ff 40 99", 16, [255, 64]),
        ("BGR8", "ff0000 0000ff", None, [29, 76]),
    ],
)
def test_each_pixel_format_gives_the_same_share_of_white(name, raw, bits, wanted):
    from harvesters.util.pfnc import Dictionary

    data = Dictionary.get_proxy(name).expand(np.frombuffer(bytes.fromhex(raw) * 2, np.uint8))
    part = SimpleNamespace(data_format=name, data=data, width=2, height=2)
    assert grey_picture(part, bits).tolist() == [wanted] * 2
