import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import get_window

from backbead import Rig, Signal
from backbead.sensors.arc.activity import arc_on_spans
from backbead.sensors.arc.features import as_matrix, describe
from backbead.sensors.arc.measures import measure_pulse, measure_shorts
from backbead.sensors.arc.picture import stft_pictures
from backbead.sensors.arc.preprocessing import ArcPreprocessing, Stft
from backbead.sensors.arc.residual import residual_v
from backbead.sensors.resample import Resampler
from helpers import cut_windows
from processes import PROCESSES, make_weld

COMPACT = ArcPreprocessing(input="features", rate_hz=10_000, short_v=12.0)


def stretch(signal):
    return (values[20_000:25_000].astype("f4") for values in (signal.current_a, signal.voltage_v))


def test_open_circuit_blips_and_stumbles_are_not_arcs_or_stops():
    stages = [(1, 0, 0), (0.01, 90, 3), (0.49, 14, 75), (1, 200, 22), (0.04, 0, 70)]
    stages += [(1.46, 200, 22), (0.5, 1, 0), (0.5, 200, 22)]
    _, current_a, voltage_v = np.repeat(stages, [round(s[0] * 1000) for s in stages], axis=0).T
    assert arc_on_spans(Signal(current_a, voltage_v, 1000), arc_on_a=10) == [(1.5, 4), (4.5, 5)]


def test_every_dip_counts_as_a_short():
    voltage_v = np.full(10_000, 22.0)
    voltage_v[[100, 102]] = voltage_v[500:528] = 5
    shorts = measure_shorts(voltage_v, 10_000, short_v=12)
    assert (shorts.per_s, shorts.mean_ms) == (3, pytest.approx(1.0))


def test_a_trapezoid_gives_its_own_pulse_figures():
    level = np.interp(np.arange(50_000) / 50 % 5, [0, 0.5, 2, 2.5], [0, 1, 1, 0])
    pulse = measure_pulse(50 + 400 * level, 20 + 12 * level, 50_000, short_v=12)
    expected = [5, 450, 50, 1.6, 2.6, 32, 20, 1.6, 2.6]
    assert list(vars(pulse).values()) == pytest.approx(expected, rel=0.015)


@pytest.mark.parametrize("process", PROCESSES)
def test_only_pulsed_processes_have_pulse_figures(process):
    weld = make_weld(np.random.default_rng(0), process, None, [(2, "complete")], rate_hz=10_000)
    pulse = measure_pulse(*(values[5000:-5000] for values in weld), 10_000, short_v=12)
    assert (pulse is not None) == (process in ("pulsed", "cmt"))


@settings(max_examples=25)
@given(from_hz=st.integers(10_000, 100_000))
def test_resampling_keeps_level_and_time_and_removes_what_would_alias(from_hz):
    time_s = np.arange(from_hz // 5) / from_hz
    tone = 30 + np.sin(2 * np.pi * 200 * time_s)
    if from_hz > 20_000:
        tone += np.sin(2 * np.pi * 9000 * time_s)
    resampler = Resampler(from_hz, 10_000, band=0.8)
    (found,) = resampler.stretch(tone[None], 0, 500, 1500)
    expected = 30 + np.sin(2 * np.pi * 200 * np.arange(500, 1500) / 10_000)
    np.testing.assert_allclose(found, expected, atol=0.015)
    first = from_hz // 20
    assert (resampler.stretch(tone[None, first:], first, 700, 900)[0] == found[200:400]).all()


def test_the_residual_is_what_does_not_follow_the_current(good):
    current_a, _ = stretch(good)
    ripple_v = 0.1 * np.sin(2 * np.pi * 30 * np.arange(5000) / 10_000)
    voltage_v = 15 + 0.8 * np.sqrt(current_a) + 0.02 * np.gradient(current_a) + ripple_v
    arc, starts = np.ones(5000, bool), range(500, 1000, 500)
    (found,) = residual_v(current_a, voltage_v, arc, starts, length=4000, rate_hz=10_000)
    assert np.std(found - ripple_v[500:4500]) < 0.02


def test_features_keep_levels_and_resolve_slow_ripple(good):
    current_a, voltage_v = stretch(good)
    ripple_v = 0.5 * np.sin(2 * np.pi * 32.5 * np.arange(5000) / 10_000, dtype="f4")
    plain, changed = (
        describe(current_a, values, range(500, 1000, 500), COMPACT)
        for values in (voltage_v, voltage_v + 0.9 + ripple_v)
    )
    assert changed["voltage_v"] - plain["voltage_v"] == pytest.approx(0.9, abs=0.01)
    assert np.exp(changed["residual_peaks"][0, 1]) == pytest.approx(32.5)
    assert as_matrix(plain)[0, 0] == pytest.approx(current_a[500:4500].mean())


@pytest.mark.parametrize(("current_a", "voltage_v"), [(0, 70), (0, 0), (-5, 20), (400, 2)])
def test_features_stay_finite_without_an_arc(current_a, voltage_v):
    flat = np.full((2, 5000), [[current_a], [voltage_v]], "f4")
    assert np.isfinite(as_matrix(describe(*flat, range(500, 1000, 500), COMPACT))).all()


def test_the_papers_picture_is_a_direct_stft_on_a_fixed_scale(good):
    current_a, voltage_v = stretch(good)
    how = ArcPreprocessing(input="picture", rate_hz=10_000, short_v=12.0, stft=Stft(0.026, -70, 70))
    (picture,) = stft_pictures(current_a, voltage_v, range(500, 1000, 500), how)
    taper = get_window("hann", 260)
    last = np.fft.rfft((voltage_v / current_a)[4240:4500] * taper) / taper.sum()
    assert picture.shape == (175, 131)
    expected = 255 * np.clip(20 * np.log10(np.abs(last)) / 70 + 1, 0, 1)
    np.testing.assert_allclose(picture[-1], expected, atol=0.6)


@pytest.mark.parametrize(("weave_hz", "samples"), [(None, 4000), (1.5, 6667), (5, 4000), (3, 6667)])
def test_windows_cover_whole_weave_cycles(weave_hz, samples):
    assert (
        ArcPreprocessing(
            input="features", rate_hz=10_000, short_v=12.0, weave_hz=weave_hz
        ).window_samples
        == samples
    )


def test_a_window_is_centred_on_its_step(good):
    voltage_v = good.voltage_v + 10 * (good.time_s >= 3.025)
    (steps, plain, _), (_, stepped, _) = (
        cut_windows(Signal(good.current_a, values, 10_000), COMPACT, Rig())
        for values in (good.voltage_v, voltage_v)
    )
    row = steps[60].row
    assert steps[60].start_s == 3.0
    rise_v = stepped.features["voltage_v"][row] - plain.features["voltage_v"][row]
    assert rise_v == pytest.approx(5, abs=0.01)
