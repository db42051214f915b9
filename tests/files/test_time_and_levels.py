from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from nptdms import ChannelObject, TdmsWriter

from backbead import InputError, read_signal
from backbead.files import timebase
from helpers import judge, seconds, write_signal


def place_samples(time_s):
    rate_hz, places = timebase.place_samples(time_s)
    return rate_hz, np.arange(len(time_s)) if places is None else places


@example(rate_hz=1927, decimals=3, start_s=3.9055515044732885)
@example(rate_hz=1309, decimals=2, start_s=0.0)
@example(rate_hz=92_859, decimals=5, start_s=69.51597694344663)
@given(rate_hz=st.integers(1000, 100_000), decimals=st.integers(2, 9), start_s=st.floats(0, 99))
def test_rounded_stamps_give_the_rate_and_no_gaps(rate_hz, decimals, start_s):
    found_hz, places = place_samples((start_s + np.arange(2 * rate_hz) / rate_hz).round(decimals))
    assert found_hz == pytest.approx(rate_hz, rel=3e-4)
    # A rate within a hair of the stamps' own cannot be told from a lost sample or two.
    is_near = abs(rate_hz / 10**decimals - 1) < 2e-3
    assert 0 <= places[-1] - (2 * rate_hz - 1) <= 2 * is_near


@given(
    jitter=st.floats(0, 0.3),
    start=st.integers(100, 15_000),
    length=st.integers(5, 50_000),
    seed=st.integers(0, 99),
)
def test_a_missing_stretch_is_found_among_jittery_stamps(jitter, start, length, seed):
    true = np.r_[0:start, start + length : 20_000 + length]
    time_s = (true + np.random.default_rng(seed).uniform(-jitter, jitter, len(true))) / 10_000
    rate_hz, places = place_samples(time_s)
    assert rate_hz == pytest.approx(10_000, rel=1e-4)
    assert np.flatnonzero(np.diff(places) > 1).tolist() == [start - 1]
    assert np.abs(places - true).max() <= 3


def test_single_lost_samples_are_gaps():
    true = np.delete(np.arange(30_000), [700, 9000, 9004, 20_000])
    rate_hz, places = place_samples(true / 10_000)
    assert (rate_hz, places.tolist()) == (10_000, true.tolist())


def late_now_and_then(time_s):
    time_s[500::700] += 0.0004
    return np.maximum.accumulate(time_s)


@pytest.mark.parametrize(
    "stamped",
    [
        late_now_and_then,
        lambda time_s: np.floor(time_s + 0.37),
        lambda time_s: np.floor(time_s * 64) / 64,
        lambda time_s: (time_s + 250).astype(np.float32).astype(float),
        lambda time_s: np.array([float(f"{one + 96:g}") for one in time_s]),
    ],
)
def test_coarse_and_late_stamps_make_no_gaps(stamped):
    rate_hz, places = place_samples(stamped(np.arange(80_000) / 10_000))
    assert (rate_hz, places[-1]) == (10_000, 79_999)


@pytest.mark.parametrize(
    "form", ["%H:%M:%S.%f", "%d.%m.%Y %H:%M:%S,%f", "%m/%d/%Y %I:%M:%S.%f %p", "%M:%S.%f", "%X"]
)
@pytest.mark.parametrize("start", ["23:59:58.3", "12:59:58.3"])
def test_clock_times_run_on_past_the_hour(tmp_path, form, start):
    stamps = pd.date_range(f"2026-12-31 {start}", periods=4000, freq="1ms").strftime(form)
    table = pd.DataFrame({"Uhr": stamps, "I": 200 + np.arange(4000) % 7, "U": 25})
    table.to_csv(tmp_path / "a.csv", sep=";", index=False)
    signal = read_signal(tmp_path / "a.csv")
    assert (signal.rate_hz, signal.current_a.tolist()) == (1000, table["I"].tolist())


def tdms_with(path, *channels):
    with TdmsWriter(str(path)) as writer:
        for name, values, rate_hz, start_s in channels:
            start = np.datetime64("2026-12-31T10:00") + np.timedelta64(round(start_s * 1e6), "us")
            timing = {"wf_increment": 1 / rate_hz, "wf_start_time": start}
            writer.write_segment([ChannelObject("DAQ", name, values, timing)])
    return path


@pytest.mark.parametrize("late", ["Current", "Voltage"])
def test_a_channel_that_starts_later_is_aligned(tmp_path, model, good, late):
    channels = [
        (name, values[1000 * (name == late) :], good.rate_hz, 0.1 * (name == late))
        for name, values in (("Current", good.current_a), ("Voltage", good.voltage_v))
    ]
    signal = read_signal(tdms_with(tmp_path / "a.tdms", *channels))
    np.testing.assert_array_equal(signal.current_a[1000:], good.current_a[1000:])
    np.testing.assert_array_equal(signal.voltage_v[1000:], good.voltage_v[1000:])
    assert judge(model, signal).spans == judge(model, good).spans


def test_an_arc_that_one_channel_missed_is_a_gap(tmp_path, model, good):
    current = ("Current", good.current_a[30_000:], good.rate_hz, 3)
    path = tdms_with(tmp_path / "a.tdms", current, ("Voltage", good.voltage_v, good.rate_hz, 0))
    (result,) = model.predict(path)
    assert result.result == "undecided"
    assert seconds(result, "gap") >= 3


def test_the_slower_channel_sets_the_rate(tmp_path):
    def wave(rate_hz):
        return np.sin(2 * np.pi * 60 * np.arange(rate_hz) / rate_hz)

    current, voltage = 200 + 50 * wave(25_000), 25 + 5 * wave(10_000)
    path = tdms_with(tmp_path / "a.tdms", ("I", current, 25_000, 0), ("U", voltage, 10_000, 0))
    signal = read_signal(path)
    assert signal.rate_hz == 10_000
    np.testing.assert_allclose(signal.current_a[9:-9], 200 + 50 * wave(10_000)[9:-9], atol=0.2)


def test_channels_that_never_overlap_are_refused(tmp_path, good):
    current = ("Current", good.current_a, good.rate_hz, 3600)
    path = tdms_with(tmp_path / "a.tdms", current, ("Voltage", good.voltage_v, good.rate_hz, 0))
    with pytest.raises(InputError, match="not recorded together"):
        read_signal(path)


def alternating(values):
    return values * np.sign(np.sin(np.arange(len(values)) / 27) + 0.6)


@pytest.mark.parametrize(
    ("wired", "words"),
    [
        (lambda i, v: (-i, v), r"current looks reversed.*current = \{ scale = -1"),
        (lambda i, v: (i, -v), r"voltage looks reversed.*voltage = \{ scale = -1"),
        (lambda i, v: (-i, -v), "current and the one for voltage"),
        (lambda i, v: (v, i), "swapped"),
        (lambda i, v: (i / 100, v), "raw volts"),
        (lambda i, v: (i / 100, v / 10), "raw volts"),
        (lambda i, v: (i[20_000:40_000] / 50, v[20_000:40_000] / 10), "raw volts"),
        (lambda i, v: (alternating(i), alternating(v)), "AC welding"),
    ],
)
def test_a_fault_of_the_wiring_is_named(tmp_path, good, wired, words):
    current_a, voltage_v = wired(good.current_a, good.voltage_v)
    path = write_signal(tmp_path / "a.csv", replace(good, current_a=current_a, voltage_v=voltage_v))
    with pytest.raises(InputError, match=rf"(?s)a\.csv.*{words}"):
        read_signal(path)


@pytest.mark.parametrize(("amps", "volts"), [(0, 0), (0.8, 0.4), (0.8, 70), (14, 70), (-3, 0)])
def test_an_idle_recording_with_offsets_has_no_arc(tmp_path, model, good, amps, volts):
    noise = np.random.default_rng(0).normal(size=(2, 10_000))
    idle = replace(good, current_a=amps + 0.2 * noise[0], voltage_v=volts + 0.05 * noise[1])
    (result,) = model.predict(write_signal(tmp_path / "a.csv", idle))
    assert [span.reason for span in result.spans] == ["no_arc"]
