from dataclasses import asdict, replace
from io import BytesIO

import numpy as np
import pandas as pd
import pytest

from backbead.live.store import history
from backbead.sensors.arc.extractor import ArcExtractor
from backbead.sensors.kind import Chunk
from backbead.simulator import aluminium_cmt
from backbead.simulator.camera import Camera
from backbead.simulator.pool import HELD_DEPTH
from backbead.simulator.steel_pulse import Trial, simulate_weld
from peers import until


def held_weld(state, *, number=0, **trial):
    return simulate_weld(number, Trial(**{"duration_s": 6, "hold": state, **trial}), seed=83).signal


def shifted(signal, shift_v, cause="offset"):
    """A resistance takes that much at 280 A. A `ramp` is a torch height that grows."""
    current_a, burns = signal.current_a, signal.current_a > 10
    share = current_a / current_a[burns].mean()
    # As in the simulator, a longer wire extension is half arc and half resistance.
    torch = (0.5 + 0.5 * share) * burns * (signal.voltage_v > 12)
    along = np.cumsum(burns) / burns.sum()
    shape = {"offset": 1, "resistance": current_a / 280, "torch": torch, "ramp": torch * along}[
        cause
    ]
    return replace(signal, voltage_v=signal.voltage_v + shift_v * shape)


def filmed_weld(state, *, seed=77, width_px=240):
    """Four seconds in one state: the signal, the camera, and frames with their signal time."""
    rng = np.random.default_rng(seed)
    pool = aluminium_cmt.simulate_pool(rng, np.full(400, 8.6), held_depth=HELD_DEPTH[state])
    signal = aluminium_cmt.simulate_signal(rng, pool, rate_hz=2000)
    camera = Camera(rng, pool, width_px=width_px, speed_mm_s=5)
    ignition_s = signal.time_s[np.argmax(signal.current_a > 30)]
    times_s = np.arange(0, signal.duration_s, 0.05).round(2)
    return signal, camera, [(camera.frame(time_s - ignition_s), time_s) for time_s in times_s]


def judge(model, signal, *, rig=None, current_a=None, voltage_v=None, position_mm=None):
    stream = model.stream(rate_hz=signal.rate_hz, rig=rig)
    stream.push_signal(
        signal.current_a if current_a is None else current_a,
        signal.voltage_v if voltage_v is None else voltage_v,
        position_mm,
    )
    return stream.finish()


def cut_windows(signal, preprocessing, rig):
    """A whole recording's provisional steps, its inputs and features, and its final steps."""
    extractor = ArcExtractor(signal.rate_hz, preprocessing, rig)
    extractor.push(Chunk(np.array([signal.current_a, signal.voltage_v])))
    return *extractor.provisional(final=True), extractor.take(final=True)


def write_signal(path, signal):
    columns = {"time_s": signal.time_s, "current_a": signal.current_a}
    pd.DataFrame(columns | {"voltage_v": signal.voltage_v}).round(6).to_csv(path, index=False)
    return path


def seconds(result, word):
    """The time spent in a state, or under a reason."""
    return sum(s.end_s - s.start_s for s in result.spans if word in (s.state, s.reason))


def span_at(result, time_s):
    return next(span for span in result.spans if span.start_s <= time_s < span.end_s)


def settled_share(result, word):
    unsettled_s = seconds(result, "no_arc") + seconds(result, "settling")
    return seconds(result, word) / (result.spans[-1].end_s - unsettled_s)


def during(signal, start_s, end_s):
    return np.s_[round(start_s * signal.rate_hz) : round(end_s * signal.rate_hz)]


def relog(folder, source, change):
    """A campaign in `folder` on the recordings of `source`, with its trial log changed."""
    log = pd.read_csv(source / "welds.csv")
    for column in {"signal", "scan", "camera", "sound", "labels"} & set(log):
        log[column] = [str(source / name) for name in log[column]]
    folder.mkdir(exist_ok=True)
    change(log).to_csv(folder / "welds.csv", index=False)
    return folder


def push(monitor, signal, start_s=0, end_s=None, *, idle_s=0):
    part = during(signal, start_s, end_s or signal.duration_s)
    monitor.push_signal(signal.current_a[part], signal.voltage_v[part])
    monitor.push_signal(*np.zeros((2, round(idle_s * signal.rate_hz))))


def stored(monitor, count):
    """The store's welds, the oldest first, once `count` have a result and are recorded."""

    def ended():
        welds = history.find_welds(monitor.store, history.Filter(), before=None, limit=1000)
        is_done = all(one.result and (one.bytes or one.recording_note) for one in welds)
        return len(welds) >= count and is_done and welds

    return [history.get_weld(monitor.store, one.id) for one in reversed(until(ended))]


def one_after_another(*signals, pause_s=1.0):
    """As one recording, with the logger's noise between them."""
    rate_hz, rng, parts = signals[0].rate_hz, np.random.default_rng(0), []
    for one in signals:
        parts.append([one.current_a, one.voltage_v])
        parts.append(rng.normal(0, [[2], [0.2]], (2, round(pause_s * rate_hz))))
    current_a, voltage_v = np.hstack(parts)
    return replace(signals[0], current_a=current_a, voltage_v=voltage_v)


def with_more_current(signal, start_s, end_s, factor=1.2):
    """The times count from the ignition."""
    ignition_s, current_a = (
        np.argmax(signal.current_a > 30) / signal.rate_hz,
        signal.current_a.copy(),
    )
    current_a[during(signal, ignition_s + start_s, ignition_s + end_s)] *= factor
    return replace(signal, current_a=current_a)


def printed_pages(page, url):
    """The text on each page that a browser prints."""
    from pypdf import PdfReader

    page.goto(url)
    return [
        one.extract_text() for one in PdfReader(BytesIO(page.pdf(prefer_css_page_size=True))).pages
    ]


def assert_same_spans(spans, expected):
    for span, known in zip(spans, expected, strict=True):
        confidence = known["confidence"] and pytest.approx(known["confidence"], abs=0.005)
        assert asdict(span) == dict.fromkeys(asdict(span)) | known | {
            "confidence": confidence,
            "sensors": tuple(known["sensors"]),
        }
