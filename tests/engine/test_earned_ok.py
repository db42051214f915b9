"""`ok` needs positive evidence. Each way to lack it stands beside a good twin that passes."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from nptdms import ChannelObject, TdmsWriter

from backbead import InputError, Rig, Signal
from backbead.core.sensor import Reading, Step
from backbead.engine.alarm import Alarm
from backbead.engine.constants import DecisionConstants
from backbead.sensors.arc.energy import measure_energy
from helpers import filmed_weld, held_weld, judge, push, seconds, stored, write_signal
from peers import until
from virtual_cell import arc_of

RATE_HZ = 10_000
EXCERPTS = Rig(judging={"excerpts": True})


def seam(length_mm, **judging):
    return Rig(process={"travel_speed_mm_s": 5, "seam_length_mm": length_mm}, judging=judging)


def idle(duration_s, seed=0):
    return np.random.default_rng(seed).normal(0, [[2], [0.2]], (2, round(duration_s * RATE_HZ)))


def zeros(duration_s):
    return np.zeros((2, round(duration_s * RATE_HZ)))


def arc(start_s=0, end_s=12, state="complete"):
    """A part of one long arc. Only the whole has an ignition and a crater."""
    return arc_of(state, 12)[:, round(start_s * RATE_HZ) : round(end_s * RATE_HZ)]


def voltage_only(samples):
    return np.array([idle(samples.shape[1] / RATE_HZ, seed=9)[0], samples[1]])


def recorded(*pieces):
    return Signal(*np.hstack(pieces), RATE_HZ)


def framed(*pieces):
    """With a lead-in and a tail."""
    return recorded(idle(0.5), *pieces, idle(0.5, seed=1))


def assert_withheld(result, words):
    assert result.result == "undecided"
    assert words in " ".join(result.why), result.why


def assert_passed(result):
    assert (result.result, result.why) == ("ok", [])


def test_a_whole_good_weld_is_ok_and_a_bad_one_says_why(model):
    result = judge(model, framed(arc()), rig=seam(60))
    assert (result.result, result.why) == ("ok", [])
    result = judge(model, framed(arc(state="burn_through")), rig=seam(60))
    assert (result.result, result.why) == (
        "not_ok",
        ["1 indication of burn-through, 56.2 mm long."],
    )


def test_a_good_start_does_not_pass_six_unjudged_stitches(model):
    stitches = [one for n in range(6) for one in (idle(0.5, n), arc(n, n + 0.7, "burn_through"))]
    result = judge(model, framed(arc(0, 1.65), *stitches), rig=Rig(judging={"restarts": 9}))
    assert_withheld(result, "under half")


@pytest.mark.parametrize(("duration_s", "result"), [(1.4, "undecided"), (1.6, "ok")])
def test_half_of_the_arc_must_be_judged(model, duration_s, result):
    assert judge(model, held_weld("complete", duration_s=duration_s)).result == result


def test_a_restart_needs_the_rigs_leave(model):
    hidden = arc(5, 5.15, "burn_through"), idle(0.25), arc(6, 6.4, "burn_through")
    assert_withheld(judge(model, framed(arc(0, 5), *hidden, arc(7))), "1 restart")
    twice, once = (
        framed(arc(0, 4), idle(1), arc(4, 8), idle(1), arc(8)),
        Rig(judging={"restarts": 1}),
    )
    assert_withheld(judge(model, twice, rig=once), "2 restarts")
    assert judge(model, framed(arc(0, 6), idle(1), arc(6)), rig=once).result == "ok"


def test_the_wire_touching_before_the_weld_is_no_restart(model):
    assert judge(model, framed(arc(0, 0.05), idle(0.4), arc())).result == "ok"
    assert_withheld(judge(model, framed(arc(0, 0.5), idle(0.4), arc())), "1 restart")


@pytest.mark.parametrize(
    ("pieces", "words"),
    [
        (lambda: [idle(0.5), arc(0, 6)], "ends while"),
        (lambda: [arc(6), idle(0.5)], "starts while"),
        (lambda: [arc(3, 9)], "starts and ends while"),
    ],
)
def test_a_recording_cut_mid_arc_passes_only_as_an_excerpt_or_by_its_length(model, pieces, words):
    signal = recorded(*pieces())
    assert_withheld(judge(model, signal), words)
    assert_withheld(judge(model, signal, rig=seam(32.5)), words)  # within end_tolerance_mm
    assert judge(model, signal, rig=EXCERPTS).result == "ok"
    assert judge(model, signal, rig=seam(30)).result == "ok"


@pytest.mark.parametrize(
    ("before", "after", "words"),
    [
        ("", "Acquisition aborted by user\n", "Its footer says 'Acquisition aborted by user'"),
        ("", "# buffer overrun\n", "Its footer says"),
        ("Samples,130000\n", "", "65,000 of the 130,000 samples"),
        ("Record Length: 1.3e+05\n", "", "65,000 of the 130,000 samples"),
        ("", "Total samples: 70000\n", "65,000 of the 70,000 samples in its footer"),
        ("", "ERROR -200279\n", "Its footer says"),
        ("", "Status: incomplete\n", "Its footer says"),
        ("# Acquisition aborted at 10:00\n", "", "Its header says"),
        ("Buffer overflow: yes\n", "", "Its header says"),
        ("Aborted,TRUE\n", "", "Its header says"),
        ("", "Abort on overrun: off\nComment: repair of aborted weld 12\n", None),
        ("Samples lost,1200\n", "", "Its header says"),
        ("Abort on overflow,yes\nSamples lost,0\nError limit,5\n", "Errors: 0\n", None),
        ("Samples,65000\n", "Overruns: 0\nEnd of data\n", None),
    ],
)
def test_a_file_that_says_it_is_cut_is_no_excerpt(model, tmp_path, before, after, words):
    path = write_signal(tmp_path / "a.csv", recorded(idle(0.5), arc(0, 6)))
    path.write_text(before + path.read_text() + after)
    assert model.predict(path)[0].result == "undecided"
    (result,) = model.predict(path, rig=EXCERPTS)
    if words:
        assert_withheld(result, words)
    else:
        assert result.result == "ok"


@pytest.mark.parametrize(("segments", "result"), [(7, "undecided"), (13, "ok")])
def test_a_tdms_file_cut_between_segments(model, tmp_path, segments, result):
    signal = framed(arc())
    with TdmsWriter(tmp_path / "a.tdms") as writer:
        for chunk in np.split(np.array([signal.current_a, signal.voltage_v]), 13, 1)[:segments]:
            named = zip(("current", "voltage"), chunk, strict=True)
            writer.write_segment(
                [ChannelObject("a", *one, {"wf_increment": 1e-4}) for one in named]
            )
    assert model.predict(tmp_path / "a.tdms")[0].result == result


@pytest.mark.parametrize(
    ("line", "words"),
    [("# 2000 samples lost", "comment says"), ("current_a,voltage_v", "twice"), ("# tack", None)],
)
def test_a_break_that_only_a_line_of_text_shows(model, tmp_path, line, words):
    signal = framed(arc(0, 4))
    rows = [f"{a:.2f},{v:.3f}" for a, v in zip(signal.current_a, signal.voltage_v, strict=True)]
    rows.insert(30_000, line)
    (tmp_path / "a.csv").write_text("\n".join(["current_a,voltage_v", *rows, ""]))
    (result,) = model.predict(tmp_path / "a.csv", rig=Rig(signal={"rate_hz": RATE_HZ}))
    assert_withheld(result, words) if words else assert_passed(result)


@pytest.mark.parametrize("lost_s", [0, 0.02, 1])
@pytest.mark.parametrize("stamped", [range(13), (0, 6)])
def test_a_tdms_logger_that_stopped_between_segments(model, tmp_path, lost_s, stamped):
    signal, noon = framed(arc()), np.datetime64("2020-01-01T12:00:00", "us")
    with TdmsWriter(tmp_path / "a.tdms") as writer:
        for n, chunk in enumerate(np.split(np.array([signal.current_a, signal.voltage_v]), 13, 1)):
            start = noon + np.timedelta64(round(1e6 * (n + lost_s * (n >= 6))), "us")
            timing = {"wf_increment": 1e-4, "wf_start_time": start} if n in stamped else {}
            named = zip(("current", "voltage"), chunk, strict=True)
            writer.write_segment([ChannelObject("a", *one, timing) for one in named])
    (result,) = model.predict(tmp_path / "a.tdms")
    assert_withheld(result, "1.00 s are missing") if lost_s == 1 else assert_passed(result)


@pytest.mark.parametrize("is_whole", [False, True])
@pytest.mark.parametrize("column", ["sample", "overrun", "valid", "Timestamp"])
def test_another_column_that_shows_a_loss(model, tmp_path, column, is_whole):
    path = write_signal(tmp_path / "a.csv", framed(arc(0, 4)))
    rows = np.arange(len(table := pd.read_csv(path)))
    rows += 20_000 * (is_lost := (rows > 30_000) & (not is_whole))
    stamps = pd.Timestamp("2020-01-01") + pd.to_timedelta(rows // 1000 * 100, "ms")
    values = {"sample": rows, "overrun": 1 * is_lost, "valid": 1 - is_lost, "Timestamp": stamps}
    table.assign(**{column: values[column]}).to_csv(path, index=False)
    (result,) = model.predict(path)
    assert_passed(result) if is_whole else assert_withheld(result, f"'{column}'")


def test_samples_that_were_refused_or_masked_are_not_forgotten(model):
    stream, (current_a, voltage_v) = (
        model.stream(rate_hz=RATE_HZ),
        np.hstack([idle(0.5), arc(), idle(0.5)]),
    )
    stream.push_signal(current_a[:60_000], voltage_v[:60_000])
    with pytest.raises(InputError):
        stream.push_signal(current_a[60_000:70_000], voltage_v[60_000:69_999])
    stream.push_signal(current_a[70_000:], voltage_v[70_000:])
    assert_withheld(stream.finish(), "samples were refused")
    masked = np.ma.masked_where(np.arange(130_000) // RATE_HZ == 6, current_a)
    assert_withheld(judge(model, framed(arc()), current_a=masked), "samples are missing")


def test_a_dropout_amid_idle_time_is_harmless_only_if_it_is_brief(model):
    def after(lost_s):
        return judge(model, framed(arc(), idle(1, 2), np.nan * zeros(lost_s)))

    assert_passed(after(0.001))
    (why,) = after(1).why
    assert "samples are missing" in why


def open_circuit(duration_s):
    return idle(duration_s) + np.array([[0], [70]])


@pytest.mark.parametrize(
    ("pieces", "words"),
    [
        (lambda: [idle(0.5), arc(0, 6), zeros(6)], "stop dead"),
        (lambda: [idle(0.5), arc(0, 6), zeros(6) + 0.7], "stop dead"),
        (lambda: [open_circuit(0.3), arc(0, 6), zeros(6)], "stop dead"),
        (lambda: [zeros(1), idle(0.5), arc(0, 6), zeros(6)], "stop dead"),
        (lambda: [idle(0.5), arc(0, 6), zeros(6), idle(0.5)], "stop dead"),
        (lambda: [zeros(6), arc(6), idle(0.5)], "dead until 6.00 s"),
        (lambda: [idle(0.5), zeros(6), arc(6), idle(0.5)], "dead until 6.50 s"),
        (lambda: [idle(0.5), zeros(6), idle(0.5, 1), arc(), idle(0.5)], "dead until 6.50 s"),
        (lambda: [idle(0.5), arc(), idle(0.5), zeros(6), idle(0.5)], "dead until 19.00 s"),
        (lambda: [np.tile(idle(1), 6), arc(6), idle(0.5)], "dead until 6.00 s"),
        (lambda: [idle(0.5), voltage_only(arc(0, 6)), arc(6), idle(0.5)], "current probe"),
        (lambda: [idle(0.5), voltage_only(arc(0, 0.5)), arc(0.5), idle(0.5)], "current probe"),
        (lambda: [idle(0.5), arc(0, 6), voltage_only(arc(6)), idle(0.5)], "current reads nothing"),
    ],
)
def test_a_dead_sensor_is_no_idle_time(model, pieces, words):
    assert_withheld(judge(model, recorded(*pieces())), words)


def rectified(duration_s):
    """An open circuit of 45 V, with the mains' ripple."""
    phase = np.arange(round(duration_s * RATE_HZ)) * 100 * np.pi / RATE_HZ
    return idle(duration_s) + np.outer([0, 70], np.abs(np.sin(phase)))


def discharge():
    """The power source's capacitors, slowly through the arc's voltage."""
    return idle(4) + np.outer([0, 70], np.exp(-np.arange(40_000) / RATE_HZ))


@pytest.mark.parametrize(
    "pieces",
    [
        lambda: [zeros(1), arc(), zeros(1)],
        lambda: [zeros(1), open_circuit(0.2), arc(), zeros(1)],
        lambda: [zeros(1), idle(0.3), arc(), idle(0.3), zeros(2)],
        lambda: [idle(2) + np.array([[0], [24]]), arc(), idle(1) + np.array([[0], [24]])],
        lambda: [idle(0.5), arc(), discharge()],
        lambda: [rectified(1), arc(), rectified(2)],
    ],
    ids=[
        "zeros when off",
        "and open circuit",
        "padded",
        "a reduced voltage",
        "a discharge",
        "ripple",
    ],
)
def test_the_idle_of_a_sound_logger_is_no_fault(model, pieces):
    assert judge(model, recorded(*pieces())).why == []


@pytest.mark.parametrize("buffer_s", [0.013, 0.37, 1.5, 4.321])
def test_a_stalled_driver_that_repeats_its_buffer(model, buffer_s):
    loop = np.tile(arc(6 - buffer_s, 6), 200)[:, : 2 * RATE_HZ]
    result = judge(model, framed(arc(0, 6), loop, arc(8)))
    assert_withheld(result, "the same samples repeat")
    assert seconds(result, "frozen") >= 1.9


def encoder_mm(signal, speed_mm_s=5):
    return 500 + speed_mm_s * signal.time_s


@pytest.mark.parametrize("blank", [np.nan, 0.0])
def test_an_encoder_that_is_blank_at_ignition_adds_no_length(model, blank):
    signal = framed(arc(0, 3))
    position_mm = np.where(signal.time_s < 0.6, blank, encoder_mm(signal))
    assert_withheld(judge(model, signal, rig=seam(150), position_mm=position_mm), "14.5 of 150 mm")
    assert judge(model, signal, rig=seam(15), position_mm=position_mm).result == "ok"


def test_an_encoder_that_is_blank_for_long_is_named(model):
    signal = framed(arc())
    position_mm = np.where(signal.time_s < 3, np.nan, encoder_mm(signal))
    assert_withheld(judge(model, signal, position_mm=position_mm), "position channel")


@pytest.mark.parametrize(
    ("position", "words"),
    [
        (lambda t: 500 + 5 * t + 8 * (t > 6), "leaps by 8.1 mm"),
        (lambda t: 500 - 5 * t - 30 * (t > 6), "leaps by 30.1 mm"),
        (lambda t: 500 + 0 * t, "stands still"),
        (lambda t: 500 + 0.1 * np.sin(90 * t), "stands still"),
        (lambda t: 500 + 5 * t.clip(0, 6), "stands still"),
        (lambda t: 500 + 10 * (t // 0.5 * 0.5), None),
        (lambda t: 500 + 5 * t.clip(2, 11) + 0.05 * np.sin(90 * t), None),
        (lambda t: 500 + np.round(5 * t + 10 * (t - 6).clip(0)), None),
    ],
)
def test_an_encoder_that_leaps_or_stands(model, position, words):
    signal = framed(arc())
    result = judge(model, signal, position_mm=position(signal.time_s))
    assert_withheld(result, words[:10]) if words else assert_passed(result)


def test_a_position_that_wraps_runs_on(model):
    signal = framed(arc())
    signal = replace(signal, position_mm=(330 + 5 * signal.time_s) % 360)
    result = judge(model, signal, rig=seam(60), position_mm=signal.position_mm)
    assert (result.result, result.spans[-1].end_mm) == ("ok", pytest.approx(60, abs=0.1))
    assert all(span.end_mm >= span.start_mm for span in result.spans)
    energy = measure_energy(signal, [(0.5, 12.5)], Rig().process)
    assert energy.arc_energy_kj_mm == pytest.approx(energy.power_w / 5000, rel=0.01)


@pytest.mark.parametrize(("length_mm", "result"), [(55, "ok"), (54, "undecided"), (3, "undecided")])
def test_a_weld_may_be_a_tenth_too_long(model, length_mm, result):
    assert judge(model, framed(arc()), rig=seam(length_mm)).result == result


# Pieces are good arc, bad arc, idle, or a fault that hides good or bad arc.
FAULTS = {
    "none": lambda samples, _: samples,
    "zeros": lambda samples, _: 0 * samples,
    "missing": lambda samples, _: np.nan * samples,
    "current probe": lambda samples, _: voltage_only(samples),
    "voltage probe": lambda samples, _: samples * [[1], [0]],
    "held": lambda samples, before: 0 * samples + before[:, -1:],
    "loop": lambda samples, before: np.tile(before[:, -15_000:], 99)[:, : samples.shape[1]],
}
PIECES = st.tuples(
    st.sampled_from(["complete"] * 4 + ["incomplete", "burn_through", "idle"]),
    st.sampled_from([0.3, 0.45, 0.8, 1.4, 3.0]),
    st.sampled_from(["none"] * 9 + list(FAULTS)),
)


def test_no_weld_with_bad_or_lost_arc_in_its_middle_is_ok(full_model):
    passed = []

    @settings(max_examples=150)
    @given(
        pieces=st.lists(PIECES, max_size=3),
        good_at=st.integers(0, 3),
        cut_s=st.sampled_from([(0, 0)] * 4 + [(0.3, 0), (0, 0.3), (2, 0), (0, 2), (0.9, 0.9)]),
        knows_length=st.booleans(),
    )
    def check(pieces, good_at, cut_s, knows_length):
        pieces.insert(good_at, ("complete", 3.0, "none"))
        samples, burns, flawed, at_s = idle(0.5), [False] * 50, [False] * 50, 0.0
        for number, (state, duration_s, fault) in enumerate(pieces):
            is_arc, ticks = state != "idle", round(duration_s * 100)
            true = arc(at_s, at_s + duration_s, state) if is_arc else idle(duration_s, number + 2)
            samples = np.hstack([samples, FAULTS[fault](true, samples)])
            burns += [is_arc] * ticks
            flawed += [is_arc and (state != "complete" or fault != "none")] * ticks
            at_s += duration_s * is_arc
        samples = np.hstack([samples, idle(0.5, seed=1)])
        kept = np.s_[round(100 * cut_s[0]) : len(burns) + 50 - round(100 * cut_s[1])]
        is_lost = np.ones(len(burns), bool)
        is_lost[kept] = False
        signal = Signal(*samples[:, 100 * kept.start : 100 * kept.stop], RATE_HZ)
        result = judge(full_model, signal, rig=seam(5 * at_s) if knows_length else None)
        assert (result.result == "ok") == (not result.why)
        if result.result == "ok":
            # A cut within a pause leaves no trace in a recording, unless the length is known.
            seen_ends = all(not burns[n] for n in (kept.start, min(kept.stop, len(burns)) - 1))
            is_lost &= knows_length or not seen_ends
            assert (np.array(flawed) | is_lost)[np.array(burns)][50:-25].sum() <= 25
            passed.append(pieces)

    check()
    assert len(passed) >= 10


def alarms(rows):
    """At which steps the alarm is on. A row is a defect's probability, or None under a guard."""
    classes = ["complete", "burn_through"]
    alarm = Alarm(classes, ["arc"], DecisionConstants(), {}, Rig().judging, is_live=False)
    for n, defect in enumerate(rows):
        guard = "unfamiliar" if defect is None else None
        step = Step(n / 20, (n + 1) / 20, None, None, True, guard, known_s=(n + 1) / 20)
        alarm.push([Reading(step, np.array([1 - (defect or 1), defect or 1]), "arc")], final=False)
    return [round(20 * time_s) - 1 for time_s in alarm.on_s]


def test_the_alarm_waits_for_the_hold_time_and_rides_out_a_dip():
    rows = [0.01] * 5 + [0.9999] * 2 + [1e-4] * 5 + [0.9999] * 4 + [0.3, 0.9]
    assert alarms(rows) == [14, 15, 16, 17]


def test_the_hold_time_pauses_under_a_guard():
    assert alarms([0.9999] + [None] * 5 + [1e-4] * 5) == []
    assert alarms([0.9999, None, None, 0.9999, 0.9999]) == [4]


@pytest.fixture(scope="module")
def filmed():
    return {state: filmed_weld(state) for state in ("complete", "burn_through")}


def both(model, signal, frames, **how):
    stream = model.stream(rate_hz=signal and signal.rate_hz, **how)
    if signal:
        stream.push_signal(signal.current_a, signal.voltage_v)
    for image, time_s in frames:
        stream.push_frame(image, time_s)
    return stream.finish()


def switched_off(signal, from_s):
    samples, first = np.array([signal.current_a, signal.voltage_v]), round(from_s * signal.rate_hz)
    samples[:, first:] = idle(9)[:, : samples.shape[1] - first]
    return Signal(*samples, signal.rate_hz)


def test_an_alarm_in_the_crater_is_not_forgotten(start, fused, filmed):
    """The PLC stops the arc on the alarm, which leaves the defect unjudged."""
    (good, camera, good_frames), (bad, _, bad_frames) = filmed.values()
    onset = round(3.7 * good.rate_hz)
    samples = [
        np.r_[first[:onset], second[onset:]]
        for first, second in ((good.current_a, bad.current_a), (good.voltage_v, bad.voltage_v))
    ]
    signal = switched_off(Signal(*samples, good.rate_hz), 4.1)
    frames = [
        (one if t < 3.7 else other if t < 4.1 else camera.frame(-1), t)
        for (one, t), (other, _) in zip(good_frames, bad_frames, strict=False)
    ]
    result = both(fused, signal, frames, rig=(rig := Rig(judging={"crater_s": 0.5})))
    assert not any(span.is_defect for span in result.spans)
    assert_withheld(result, "The alarm was raised for burn-through")

    monitor = start(fused, rate_hz=signal.rate_hz, rig=rig)
    for image, time_s in frames:
        monitor.push_frame(image, time_s)
        push(monitor, signal, time_s, time_s + 0.05)
        until(lambda: monitor.judge.inbox.is_empty)
    (weld,) = stored(monitor, 1)
    assert (weld.result, weld.alarm) == ("undecided", "burn_through")
    assert "not borne out" not in monitor.status().last.summary
    assert monitor.state.record().result == "undecided"


@pytest.mark.parametrize("state", ["complete", "burn_through"])
@pytest.mark.parametrize("signal_ends", [False, True])
def test_the_camera_contradicts_a_signal_that_has_died(fused, filmed, state, signal_ends):
    (good, _, good_frames), (_, _, frames) = filmed["complete"], filmed[state]
    signal = switched_off(good, 3.7)
    if signal_ends:
        signal = Signal(signal.current_a[:7700], signal.voltage_v[:7700], signal.rate_hz)
    frames = [
        one if one[1] < 3.7 else other for one, other in zip(good_frames, frames, strict=False)
    ]
    assert both(fused, signal, frames).result != "ok"
    assert both(fused, good, good_frames).result == "ok"


def test_a_pool_that_glows_on_is_no_arc(fused, filmed):
    signal, _, frames = filmed["complete"]
    last = max(n for n, (image, _) in enumerate(frames) if image.max() > 100)
    image, time_s = frames[last]
    glow = [((image * 0.9**n).astype(np.uint8), time_s + n / 20) for n in range(1, 30)]
    longer = Signal(*np.hstack([[signal.current_a, signal.voltage_v], idle(0.3)]), signal.rate_hz)
    assert both(fused, longer, frames[: last + 1] + glow).why == []


def covered(shape, count, *, level=3.0, pattern=0.0):
    rng = np.random.default_rng(0)
    fixed = pattern * rng.normal(size=shape) + pattern * rng.normal(size=shape[1])
    return [(rng.normal(level, 2, shape) + fixed).clip(0).astype(np.uint8) for _ in range(count)]


@pytest.mark.parametrize("cover", ["noise", "as dark as before", "the first frame", "dimmed"])
def test_a_covered_lens_is_not_the_end_of_the_arc(fused, filmed, cover):
    images, times_s = zip(*filmed["complete"][2], strict=True)
    rest = {
        "noise": covered(images[0].shape, 30, level=8),
        "as dark as before": covered(images[0].shape, 30, level=images[0].mean()),
        "the first frame": [images[0]] * 30,
        "dimmed": [(image * 0.03).astype(np.uint8) for image in images[74:]],
    }[cover]
    frames = list(zip([*images[:74], *rest], times_s, strict=False))
    assert_withheld(both(fused, None, frames, sensors="camera"), "covered lens")
    assert both(fused, None, filmed["complete"][2], sensors="camera").result == "ok"


def test_where_the_dark_shows_nothing_a_camera_alone_needs_the_seams_length(fused, filmed):
    images, times_s = zip(*filmed["complete"][2], strict=True)
    dark = iter(covered(images[0].shape, 30, pattern=1.0))
    frames = [
        (one if one.max() > 100 else next(dark), t) for one, t in zip(images, times_s, strict=True)
    ]
    assert_withheld(both(fused, None, frames, sensors="camera"), "Give the seam's length")
    assert both(fused, None, frames, sensors="camera", rig=seam(20)).result == "ok"


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda frames: frames[:80], "ends while"),
        (lambda frames: [*frames[:80], (frames[0][0], frames[80][1])], "ends while"),
        (lambda frames: frames[20:], "starts while"),
        (lambda frames: frames[::8], "0.40 s apart"),
        (
            lambda f: [(f[n - 30][0] if 60 <= n < 75 else one, t) for n, (one, t) in enumerate(f)],
            "Frozen input",
        ),
    ],
    ids=["stop while lit", "stop at a short circuit", "start while lit", "time lapse", "a loop"],
)
def test_frames_that_do_not_show_the_whole_weld(fused, filmed, spoil, words):
    assert_withheld(both(fused, None, spoil(filmed["complete"][2]), sensors="camera"), words)


@pytest.mark.parametrize("disguise", ["a noisy freeze", "a noisy loop", "a torn picture"])
def test_a_freeze_is_found_under_noise(fused, filmed, disguise):
    frames, rng = list(filmed["complete"][2]), np.random.default_rng(0)
    for n in range(60, 80):
        old = frames[48 + n % 12 if "loop" in disguise else 59][0]
        image = rng.normal(old, 1.5).round().clip(0, 255).astype(np.uint8)
        if "torn" in disguise:
            image = np.vstack([frames[n][0][: len(old) // 6], old[len(old) // 6 :]])
        frames[n] = image, frames[n][1]
    assert_withheld(both(fused, None, frames, sensors="camera"), "Frozen input")


def test_stills_pass_only_as_excerpts(fused, filmed):
    stills = [(filmed["complete"][2][50][0], None)]
    assert_withheld(both(fused, None, stills, sensors="camera"), "Stills do not show")
    assert both(fused, None, stills, sensors="camera", rig=EXCERPTS).result == "ok"
