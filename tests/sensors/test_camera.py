"""The camera as a sensor, alone and with the arc."""

from itertools import pairwise

import cv2
import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st

import backbead
from backbead import InputError, Rig, UsageError
from helpers import filmed_weld, seconds, span_at, write_signal

STATES = ["incomplete", "complete", "burn_through"]


@pytest.fixture(scope="module")
def welds():
    return {state: filmed_weld(state) for state in STATES}


def watch(model, frames, signal=None, **how):
    sensors = how.pop("sensors", None if signal else "camera")
    stream = model.stream(rate_hz=signal and signal.rate_hz, sensors=sensors, **how)
    if signal:
        stream.push_signal(signal.current_a, signal.voltage_v)
    for image, time_s in frames:
        stream.push_frame(image, time_s)
    return stream.finish()


def spoilt(frames, spoil, start_s=2.2, end_s=2.9):
    """`spoil` gets a frame and the stretch's first, and gives None to drop it."""
    first = next(image for image, time_s in frames if time_s >= start_s)
    changed = [(spoil(image, first) if start_s <= t < end_s else image, t) for image, t in frames]
    return [(image, time_s) for image, time_s in changed if image is not None]


def test_a_good_weld_is_ok_by_either_sensor_and_by_both(fused, welds):
    signal, _, frames = welds["complete"]
    rig = Rig(process={"travel_speed_mm_s": 5, "seam_length_mm": 20})
    alone, both = watch(fused, frames, rig=rig), watch(fused, frames, signal, rig=rig)
    assert (alone.result, both.result) == ("ok", "ok")
    assert [s.reason for s in alone.spans] == [
        "no_picture",
        "settling",
        None,
        "settling",
        "no_picture",
    ]
    assert seconds(alone, "settling") == pytest.approx(0.75)
    assert alone.spans[-1].end_mm == pytest.approx(20, abs=0.3)
    assert (span_at(alone, 2).sensors, span_at(both, 2).sensors) == (("camera",), ("arc", "camera"))
    assert watch(fused, [], signal, sensors="arc").result == "ok"


SPOILS = [
    (lambda image, first: 0 * image, "no_picture"),
    (lambda image, first: 0 * image + 255, "no_picture"),
    (lambda image, first: first, "frozen"),
    (lambda image, first: None, "gap"),
    (lambda image, first: np.roll(image, (45, -60), axis=(0, 1)), "unfamiliar"),
    (lambda image, first: cv2.GaussianBlur(image, (0, 0), 5), "unfamiliar"),
    (lambda image, first: image[:, :150], "unfamiliar"),
]


@pytest.mark.parametrize(("spoil", "reason"), SPOILS)
@pytest.mark.parametrize("with_arc", [False, True])
def test_a_spoilt_picture_is_undecided_even_if_the_arc_is_fine(
    fused, welds, spoil, reason, with_arc
):
    signal, _, frames = welds["complete"]
    result = watch(fused, spoilt(frames, spoil), signal if with_arc else None)
    span = span_at(result, 2.6)
    assert (result.result, span.reason) == ("undecided", reason)
    assert span.sensors == (("arc",) if with_arc else ("camera",))


def test_a_camera_that_dies_is_not_the_end_of_the_arc(fused, welds):
    frames = spoilt(welds["complete"][2], lambda image, first: 0 * image, 3.5, 99)
    assert watch(fused, frames).result == "undecided"


def test_a_short_circuits_dark_frame_is_no_fault(fused, welds):
    _, _, frames = welds["complete"]
    assert watch(fused, spoilt(frames, lambda *_: frames[0][0], 2.5, 2.52)).result == "ok"


@pytest.mark.parametrize("state", STATES)
def test_with_one_sensor_dead_the_other_finds_defects_and_passes_nothing(fused, welds, state):
    signal, _, frames = welds[state]
    cut = backbead.Signal(signal.current_a[:2000], signal.voltage_v[:2000], signal.rate_hz)
    silent = backbead.Signal(0 * signal.current_a, signal.voltage_v, signal.rate_hz)
    for result, sensor in (
        (watch(fused, [], signal), "arc"),
        (watch(fused, frames, sensors=None), "camera"),
        (watch(fused, frames, cut), "camera"),
        (watch(fused, frames, silent), "camera"),
    ):
        span = span_at(result, 2.5)
        expected = ("undecided", "undecided") if state == "complete" else ("not_ok", state)
        assert (result.result, span.state, span.sensors) == (*expected, (sensor,))
        assert all(a.end_s == b.start_s for a, b in pairwise(result.spans))


@pytest.mark.parametrize("defect", ["incomplete", "burn_through"])
def test_a_confident_defect_from_either_sensor_never_ends_as_complete(fused, welds, defect):
    for heard, seen in ((defect, "complete"), ("complete", defect)):
        result = watch(fused, welds[seen][2], welds[heard][0])
        assert result.result != "ok"
        assert seconds(result, "complete") == 0


@settings(max_examples=6)
@given(every=st.integers(1, 40), lead_s=st.floats(-2, 2), spoil=st.sampled_from(SPOILS))
def test_any_interleaving_of_the_sensors_gives_the_same_spans(fused, welds, every, lead_s, spoil):
    signal, _, frames = welds["complete"]
    frames = spoilt(frames, spoil[0])
    stream, pushed = fused.stream(rate_hz=signal.rate_hz), 0
    for number, (image, time_s) in enumerate(frames):
        stream.push_frame(image, time_s)
        if number % every == 0:
            chunk = slice(pushed, pushed := max(pushed, int((time_s + lead_s) * signal.rate_hz)))
            stream.push_signal(signal.current_a[chunk], signal.voltage_v[chunk])
    stream.push_signal(signal.current_a[pushed:], signal.voltage_v[pushed:])
    assert stream.finish() == watch(fused, frames, signal)


def test_frames_far_apart_are_judged_each_on_its_own(fused, welds):
    order = ["complete", "burn_through", "complete"]
    frames = [(welds[state][2][40 + n][0], 3.0 * n) for n, state in enumerate(order)]
    result = watch(fused, frames)
    assert [s.reason or s.state for s in result.spans] == [
        "complete",
        "gap",
        "burn_through",
        "gap",
        "complete",
    ]


@pytest.mark.parametrize("state", STATES)
def test_one_frame_gets_one_verdict_at_any_depth(fused, welds, tmp_path, state):
    image = welds[state][2][50][0]
    cv2.imwrite(tmp_path / "8 bit.png", image)
    cv2.imwrite(tmp_path / "colour.png", np.dstack(3 * [image]))
    tifffile.imwrite(tmp_path / "12 bit.tif", image.astype(np.uint16) * 16)
    tifffile.imwrite(tmp_path / "16 bit.tif", image.astype(np.uint16) * 257)
    (tmp_path / "rig.toml").write_text("[judging]\nexcerpts = true")
    (stills,) = fused.predict(tmp_path, sensors="camera")
    assert [span.frame for span in stills.spans] == ["8 bit", "12 bit", "16 bit", "colour"]
    assert {(s.state, s.start_s, s.confidence) for s in stills.spans} == {
        (state, None, stills.spans[0].confidence)
    }
    (single,) = fused.predict(tmp_path / "12 bit.tif", sensors="camera")
    assert (single.weld, len(single.spans)) == ("12 bit", 1)
    assert single.result == stills.result == ("ok" if state == "complete" else "not_ok")


def test_the_camera_offset_lines_the_sensors_up(fused, welds, tmp_path):
    signal, _, frames = welds["complete"]
    write_signal(tmp_path / "a.csv", signal)
    late = spoilt(frames, lambda image, first: first)[20:]
    tifffile.imwrite(tmp_path / "a.tif", np.array([image for image, _ in late]))
    (tmp_path / "welds.csv").write_text("signal,camera,camera_offset_s\na.csv,a.tif,1.0")
    with pytest.raises(InputError, match="fps"):
        fused.predict(tmp_path)
    (result,) = fused.predict(tmp_path, rig=Rig(camera={"fps": 20}))
    (frozen,) = [span for span in result.spans if span.reason == "frozen"]
    assert (frozen.start_s, frozen.end_s) == pytest.approx((2.25, 2.9), abs=0.051)


def test_the_ramp_comes_out_as_three_spans_in_order(fused, filmed_trials):
    (result,) = fused.predict(filmed_trials / "ramp")
    assert [span.state for span in result.spans if span.state != "undecided"] == STATES


def test_wrong_calls_are_refused(fused, model, welds, filmed_trials):
    image = welds["complete"][2][40][0]
    with pytest.raises(UsageError, match="no sensor 'camera'"):
        model.predict(filmed_trials, sensors="camera")
    with pytest.raises(InputError, match="needs current and voltage"):
        model.predict(filmed_trials / "sim-01.mp4")
    with pytest.raises(InputError, match="does not advance"):
        watch(fused, [(image, 1.0), (image, 0.5)])
    with pytest.raises(InputError, match="beyond the picture"):
        watch(fused, [(image, 0.0)], rig=Rig(camera={"roi": [100, 0, 200, 100]}))
