import inspect
import time
from contextlib import closing
from types import SimpleNamespace
from unittest.mock import create_autospec

import httpx
import nidaqmx
import nidaqmx.system
import numpy as np
import pytest
from nidaqmx.error_codes import DAQmxErrors
from nidaqmx.task import Timing
from nidaqmx.task.collections import AIChannelCollection
from scipy.signal import resample_poly

import backbead
from helpers import filmed_weld, held_weld, stored
from peers import FolderCamera, Logger, MjpegCamera, RtspCamera, free_port, until


@pytest.fixture(scope="module")
def lit():
    return [image for image, _ in filmed_weld("complete")[2][30:70]]


@pytest.mark.parametrize(
    ("kind", "faults"),
    [
        ("mjpeg", ["dead", "paused", "frozen", "resized", "black"]),
        ("folder", ["dead"]),
        ("rtsp", ["dead"]),
    ],
)
def test_a_camera_that_fails_is_undecided_and_comes_back(
    start, fused, lit, tmp_path, request, caplog, kind, faults
):
    camera = {
        "mjpeg": lambda: MjpegCamera(lit),
        "folder": lambda: FolderCamera(lit, tmp_path / "frames"),
        "rtsp": lambda: RtspCamera(lit, tmp_path, request.getfixturevalue("mediamtx")),
    }[kind]()
    with closing(camera):
        rig = backbead.Rig(camera={"source": camera.source}, cell={"weld_gap_s": 10})
        monitor = start(fused, sensors="camera", rig=rig)
        for fault in faults:
            until(lambda: monitor.state.record().state == "complete")
            camera.fault, camera.paused = fault, fault == "paused"
            until(lambda: monitor.state.record().state == "undecided")
            shown = httpx.get(f"{monitor.url}api/status").text
            if fault == "paused":  # until the source has given up, and connects again
                until(lambda: monitor.status().health.sources["camera"].problem)
            camera.fault, camera.paused = None, False
        until(lambda: monitor.state.record().state == "complete")
        # Frames that had queued up arrive at once, so the rate takes a moment to settle.
        assert until(lambda: 10 < (monitor.status().health.sources["camera"].rate_hz or 0) < 60)
        monitor.close()
    assert monitor.status().last.result == "undecided"
    kept = b"".join(path.read_bytes() for path in monitor.store.folder.rglob("*") if path.is_file())
    assert "hunter2" not in shown + caplog.text + kept.decode("latin-1")


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".bmp"])
def test_a_half_written_frame_is_waited_for(start, fused, lit, tmp_path, monkeypatch, suffix):
    with closing(FolderCamera(lit[:2], tmp_path / "frames", suffix)) as camera:
        monitor, seen = (
            start(fused, sensors="camera", rig=backbead.Rig(camera={"source": camera.source})),
            [],
        )
        monkeypatch.setattr(
            monitor.intake, "push_camera_frame", lambda image, _: seen.append(image)
        )
        until(lambda: len(seen) >= 10)
    assert all(min(np.abs(image.astype(int) - one).max() for one in lit[:2]) < 8 for image in seen)
    assert len(seen) <= camera._written


def test_a_dead_camera_holds_up_no_alarm_and_passes_no_weld(start, fused, tmp_path):
    port = free_port()
    rig = backbead.Rig(
        signal={"source": f"tcp://:{port}", "rate_hz": 2000},
        camera={"source": str(tmp_path / "nothing")},
        cell={"weld_gap_s": 0.5},
    )
    monitor = start(fused, rig=rig)
    with closing(Logger(port, 2000)) as logger:
        until(lambda: monitor.status().health.sources["arc"].condition == "live")
        logger.weld(filmed_weld("complete")[0])
        assert stored(monitor, 1)[0].result == "undecided"
        logger.weld(filmed_weld("burn_through")[0])
        assert until(lambda: (now := monitor.state.record()).alarm and now).welding
        assert stored(monitor, 2)[1].result == "not_ok"


def test_a_weld_whose_start_the_camera_missed_is_not_ok(start, fused, lit, tmp_path):
    dark = [image for image, _ in filmed_weld("complete")[2][:4]]
    with closing(FolderCamera(dark, tmp_path / "frames")) as camera:
        rig = backbead.Rig(camera={"source": camera.source}, cell={"weld_gap_s": 0.5})
        monitor = start(fused, sensors="camera", rig=rig)
        until(lambda: monitor.state.record().ready)
        camera.fault = "dead"
        until(lambda: monitor.status().fault and not monitor.intake.segmenter._saw_idle)
        camera.images, camera.fault = lit, None
        until(lambda: monitor.state.record().state == "complete")
        camera.images = dark
        (weld,) = stored(monitor, 1)
    assert (weld.result, weld.problem) == ("undecided", "its start was not recorded")


def test_an_ni_module_at_its_own_rate_with_an_overrun(start, model, monkeypatch):
    """The stand-in is made from the real package's classes, and refuses what they would."""
    rate_hz, good = 12_500.0, held_weld("complete", duration_s=3)
    weld = resample_poly([good.current_a / 100, good.voltage_v], 5, 4, axis=1, window=("kaiser", 9))
    volts = np.hstack([weld, np.zeros((2, 10_000)), weld, np.zeros((2, 10**6))])
    overrun_at, read = weld.shape[1] + 10_000 + 25_000, [0]

    def next_samples(number_of_samples_per_channel, timeout):
        time.sleep(0.2 * number_of_samples_per_channel / rate_hz)
        first, read[0] = read[0], read[0] + number_of_samples_per_channel
        if first <= overrun_at < read[0]:
            raise nidaqmx.errors.DaqReadError("lost", DAQmxErrors.SAMPLES_NO_LONGER_AVAILABLE, 0)
        return volts[:, first : read[0]].tolist()

    task = create_autospec(nidaqmx.Task, instance=True, spec_set=True)
    task.__enter__.return_value, task.read.side_effect = task, next_samples
    task.timing = create_autospec(Timing, instance=True, spec_set=True, samp_clk_rate=rate_hz)
    task.ai_channels = create_autospec(AIChannelCollection, instance=True, spec_set=True)
    assert inspect.isdatadescriptor(nidaqmx.system.Device.ai_voltage_rngs)
    assert (DAQmxErrors(-200279), DAQmxErrors(-200361)) == (
        DAQmxErrors.SAMPLES_NO_LONGER_AVAILABLE,
        DAQmxErrors.INPUT_FIFO_OVERFLOW_2,
    )
    monkeypatch.setattr(nidaqmx, "Task", lambda: task)
    monkeypatch.setattr(
        nidaqmx.system, "Device", lambda name: SimpleNamespace(ai_voltage_rngs=[-60.0, 60.0])
    )

    wiring = {
        "source": "ni://cDAQ1Mod1",
        "rate_hz": 11_000,
        "current": {"channel": "ai2", "scale": 100},
    }
    monitor = start(model, rig=backbead.Rig(signal=wiring, cell={"weld_gap_s": 0.5}))
    whole, broken = stored(monitor, 2)
    assert (whole.result, broken.result) == ("ok", "undecided")
    gap = next(span for span in broken.spans if span.reason == "gap")
    assert gap.end_s - gap.start_s >= 0.4
    assert (
        backbead.read_signal(monitor.store.folder / whole.folder / "weld.tdms").rate_hz == rate_hz
    )
    channels = [call.args[0] for call in task.ai_channels.add_ai_voltage_chan.call_args_list]
    assert channels == ["cDAQ1Mod1/ai2", "cDAQ1Mod1/ai1"]
