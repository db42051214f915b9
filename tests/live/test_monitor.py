import threading
from dataclasses import replace

import numpy as np
import pytest

import backbead
from backbead.live import worker
from backbead.live.flow import SampleClock
from backbead.live.store.weld_files import WeldFiles
from backbead.live.stream import LiveStream
from helpers import filmed_weld, held_weld, judge, push, stored, write_signal
from peers import until

RIG = backbead.Rig(process={"travel_speed_mm_s": 5})


def spliced(good, bad, start_s, end_s):
    part = np.s_[round(start_s * good.rate_hz) : round(end_s * good.rate_hz)]
    current_a, voltage_v = good.current_a.copy(), good.voltage_v.copy()
    current_a[part], voltage_v[part] = bad.current_a[part], bad.voltage_v[part]
    return replace(good, current_a=current_a, voltage_v=voltage_v)


@pytest.fixture
def hang(monkeypatch):
    """Holds a method up while the event that it gives is clear."""
    going = threading.Event()

    def at(owner, name):
        real = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *a, **k: going.wait() and real(*a, **k))
        return going

    yield at
    going.set()


def test_a_replay_gives_the_spans_of_predict_restarts_included(start, model, tmp_path):
    folder = backbead.simulate(tmp_path / "a", welds=4, duration_s=8, restart=True, seed=5).folder
    monitor = start(model, replay=folder, speed=40)
    assert monitor.wait(60)
    welds, results = stored(monitor, 4), model.predict(folder)
    assert [(w.name, w.why, w.spans, w.unjudged_mm) for w in welds] == [
        (r.weld, r.why, r.spans, r.unjudged_mm) for r in results
    ]
    assert all(weld.simulated for weld in welds)
    assert [bool(weld.alarm) for weld in welds] == [r.result == "not_ok" for r in results]
    for weld, inspected in zip(welds, backbead.inspect(folder), strict=True):
        assert weld.arc_energy_kj_mm == pytest.approx(inspected.arc_energy_kj_mm, rel=0.005)
    assert monitor.status().mode == "ended"


def test_a_replay_keeps_the_times_of_a_file_with_a_long_lead_in(
    start, model, good, tmp_path, monkeypatch
):
    monkeypatch.setattr(worker, "_MOST_WAITING_S", 8)
    samples = np.pad([good.current_a, good.voltage_v], ((0, 0), (100_000, 0)))
    path = write_signal(tmp_path / "late.csv", backbead.Signal(*samples, 10_000))
    (weld,) = stored(start(model, replay=path, speed=20), 1)
    assert (weld.result, weld.spans) == ("ok", model.predict(path)[0].spans)


@pytest.mark.parametrize("sensors", [None, "camera"])
def test_pushed_frames_give_the_spans_of_a_stream(start, fused, sensors):
    signal, _, frames = filmed_weld("burn_through")
    rate_hz = None if sensors else signal.rate_hz
    monitor = start(fused, rate_hz=rate_hz, sensors=sensors, rig=RIG)
    stream = fused.stream(rate_hz=rate_hz, sensors=sensors, rig=RIG)
    for image, time_s in frames:
        for taker in (monitor, stream):
            taker.push_frame(image, time_s)
            if rate_hz:
                part = np.s_[round(time_s * rate_hz) : round((time_s + 0.05) * rate_hz)]
                taker.push_signal(signal.current_a[part], signal.voltage_v[part])
        until(lambda: monitor.judge.inbox.is_empty)
    (weld,) = stored(monitor, 1)
    assert (weld.frames_skipped, weld.alarm) == (0, "burn_through")
    assert weld.spans == stream.finish().spans


def test_a_shift_of_welds_is_cut_at_its_pauses_and_recorded_without_loss(start, model):
    monitor = start(model, rate_hz=10_000, rig=RIG)
    signals = [held_weld(state, duration_s=4) for state in ("complete", "burn_through", "complete")]
    monitor.push_signal(*np.zeros((2, 50_000)))
    for number, signal in enumerate(signals):
        monitor.identify(part=f"p{number}", seam="root")
        push(monitor, signal, idle_s=3)
    welds = stored(monitor, 3)
    assert [(w.result, w.part) for w in welds] == [("ok", "p0"), ("not_ok", "p1"), ("ok", "p2")]
    for weld, signal in zip(welds, signals, strict=True):
        folder = monitor.store.folder / weld.folder
        assert model.predict(folder)[0].spans == weld.spans
        recorded = backbead.read_signal(folder / "weld.tdms").voltage_v
        assert np.array_equal(np.trim_zeros(recorded), np.trim_zeros(signal.voltage_v))


def test_the_alarm_comes_before_the_span_is_final_and_stays_to_the_end(start, model):
    signal = spliced(held_weld("complete", duration_s=8), held_weld("burn_through"), 3, 4)
    monitor = start(model, rate_hz=10_000, rig=RIG)

    def at(start_s, end_s):
        push(monitor, signal, start_s, end_s)
        return until(lambda: (s := monitor.status()).now.time_s >= end_s and s)

    assert ((status := at(0, 2.9)).now.state, status.weld.alarm) == ("complete", None)
    assert (status := at(2.9, 3.8)).weld.alarm.state == status.now.state == "burn_through"
    assert not any(span.is_defect for span in status.weld.spans)
    assert ((status := at(3.8, 7)).now.state, bool(status.weld.alarm)) == ("complete", True)
    push(monitor, signal, 7, idle_s=2.1)
    assert stored(monitor, 1)[0].result == "not_ok"
    assert monitor.status().weld is None


def test_judging_that_falls_behind_skips_frames_and_holds_up_nothing_else(start, fused, hang):
    _, _, frames = filmed_weld("complete")
    monitor = start(fused, sensors="camera")
    going = hang(LiveStream, "feed")
    for image, time_s in frames:
        monitor.push_frame(image, time_s)
        until(lambda: monitor._recorder.inbox.is_empty)
    status = until(lambda: (s := monitor.status()).fault and s)
    assert ("stalled" in status.fault, status.now.state) == (True, "undecided")
    going.set()
    (weld,) = stored(monitor, 1)
    assert weld.frames_skipped > len(frames) / 2
    assert weld.result != "ok"
    recorded = backbead.read_frames(monitor.store.folder / weld.folder / "weld.mkv")
    assert sum(1 for _ in recorded) > len(frames) - 10


def test_samples_that_judging_cannot_keep_become_a_counted_gap(start, model, hang, monkeypatch):
    monitor, signal = start(model, rate_hz=10_000), held_weld("complete")
    monkeypatch.setattr(worker, "_MOST_WAITING_S", 3)
    going = hang(LiveStream, "look")
    push(monitor, signal, 0, 1)
    until(lambda: monitor.status().fault)
    push(monitor, signal, 1, idle_s=2.1)
    going.set()
    (weld,) = stored(monitor, 1)
    assert (weld.result, weld.samples_lost > 20_000) == ("undecided", True)
    assert "gap" in {span.reason for span in weld.spans}


def test_a_recorder_that_hangs_holds_up_no_result(start, model, hang, good):
    monitor = start(model, rate_hz=10_000)
    hang(WeldFiles, "save")
    push(monitor, good, idle_s=2.1)
    assert until(lambda: monitor.status().last).result == "ok"


def test_a_fault_in_judging_costs_one_weld_its_verdict(start, model, good, monkeypatch):
    monitor = start(model, rate_hz=10_000)
    with monkeypatch.context() as patch:
        patch.setattr(LiveStream, "finish", lambda *_, **__: 1 / 0)
        push(monitor, good, idle_s=2.1)
        stored(monitor, 1)
    push(monitor, good, idle_s=2.1)
    assert [weld.result for weld in stored(monitor, 2)] == ["undecided", "ok"]


def test_input_that_stops_mid_weld_passes_neither_half(start, model):
    rig, signal = backbead.Rig(cell={"weld_gap_s": 0.3}), held_weld("complete", duration_s=8)
    assert judge(model, signal).result == "ok"
    monitor = start(model, rate_hz=10_000, rig=rig)
    for tenth in range(40):
        push(monitor, signal, tenth / 10, (tenth + 1) / 10)
    stored(monitor, 1)
    assert (monitor.status().mode, monitor.status().now.state) == ("fault", "undecided")
    push(monitor, signal, 4, idle_s=1)
    assert [weld.result for weld in stored(monitor, 2)] == ["undecided", "undecided"]


def test_a_callers_loop_that_loses_its_source_mid_arc_passes_nothing(start, model):
    monitor, signal = start(model, rate_hz=10_000), held_weld("complete", duration_s=8)
    push(monitor, signal, 0, 3)
    until(lambda: monitor.status().fault)
    push(monitor, signal, 5, idle_s=2.1)
    assert stored(monitor, 1)[0].why == ["The arc's source was lost during the weld."]
    push(monitor, signal)
    until(lambda: monitor.status().fault)  # a pause once the arc is out
    push(monitor, signal, 0, 0.1, idle_s=2.1)
    assert stored(monitor, 2)[1].result == "ok"


def test_a_callers_loop_that_starts_mid_arc_passes_nothing(start, model, good):
    monitor = start(model, rate_hz=10_000, rig=backbead.Rig(judging={"excerpts": True}))
    push(monitor, good, 2, idle_s=2.1)
    assert "Its start was not recorded." in stored(monitor, 1)[0].why


def test_a_replayed_file_is_one_weld_however_long_its_pause(start, model, good, tmp_path):
    pieces = [[one.current_a, one.voltage_v] for one in (held_weld("burn_through"), good)]
    samples = np.hstack([pieces[0], np.zeros((2, 30_000)), pieces[1]])
    path = write_signal(tmp_path / "a.csv", backbead.Signal(*samples, 10_000))
    monitor = start(model, replay=path, speed=50)
    assert monitor.wait(60)
    (weld,), (result,) = stored(monitor, 1), model.predict(path)
    assert (weld.result, weld.why, weld.spans) == ("not_ok", result.why, result.spans)


def test_a_replay_carries_on_past_a_bad_file_and_names_it(start, model, good, tmp_path):
    (tmp_path / "a.csv").write_text("words")
    write_signal(tmp_path / "b.csv", good)
    write_signal(tmp_path / "a-idle.csv", backbead.Signal(*np.zeros((2, 999)), 10_000))
    errors = []
    monitor = start(model, replay=tmp_path, speed=100, on_error=errors.append)
    assert monitor.wait(30)
    assert ([weld.name for weld in stored(monitor, 1)], len(errors)) == (["b"], 2)
    assert "a.csv" in monitor.status().health.problems[0]


def test_wrong_calls(cli, start, model, model_path, tmp_path):
    assert cli("monitor", model_path).exit_code == 2
    assert "no such file" in cli("monitor", model_path, "--replay", tmp_path / "a.csv").stderr
    with pytest.raises(backbead.InputError, match="needs 10,000 Hz"):
        start(model, rate_hz=1000)
    port = int(start(model, rate_hz=10_000).url.split(":")[2].strip("/"))
    with pytest.raises(backbead.InputError, match="cannot listen"):
        start(model, rate_hz=10_000, store=tmp_path / "other", port=port)
    start(model, rate_hz=10_000, store=tmp_path / "other")


@pytest.mark.parametrize("drift", [-200e-6, 0, 200e-6])
def test_the_clocks_stay_together_over_a_shift(drift):
    clock, late_s = SampleClock(), np.random.default_rng(0).exponential(0.01, 28_800)
    for second, delay_s in enumerate(late_s):
        clock.observe(second * (1 + drift), 5000 + second + delay_s)
    assert clock.time_s(5000 + 28_800) == pytest.approx(28_800 * (1 + drift), abs=0.01)
