"""Never a false all-clear."""

from dataclasses import astuple

import numpy as np
import pytest

from backbead import Rig, Signal
from helpers import during, held_weld, judge, seconds, settled_share, span_at

SEAM = Rig(process={"travel_speed_mm_s": 5, "seam_length_mm": 30})


@pytest.fixture(params=[pytest.param("model", marks=pytest.mark.slow), "similarity_model"])
def either(request):
    return request.getfixturevalue(request.param)


def test_a_good_weld_is_ok_and_settles_within_the_limits(either, good):
    result = judge(either, good, rig=SEAM)
    assert result.result == "ok"
    reasons = [span.reason for span in result.spans]
    assert reasons == ["no_arc", "settling", None, "settling", "no_arc"]
    assert seconds(result, "settling") == pytest.approx(
        blind_s := sum(astuple(either.card.blind_zones))
    )
    assert result.unjudged_mm == pytest.approx(5 * blind_s, abs=0.5)
    assert result.spans[-1].end_mm == pytest.approx(30, abs=0.1)
    assert result.simulated


@pytest.mark.parametrize("voltage_v", [0.0, 70.0])
@pytest.mark.parametrize("samples", [0, 3, 30_000])
def test_an_idle_recording_is_undecided(either, voltage_v, samples):
    noise = np.random.default_rng(0).normal(size=(2, samples))
    result = judge(either, Signal(noise[0], voltage_v + noise[1], 10_000))
    assert (result.result, [span.reason for span in result.spans]) == ("undecided", ["no_arc"])


def test_a_tack_too_short_to_settle_is_undecided(either):
    result = judge(either, held_weld("complete", duration_s=0.7))
    assert result.result == "undecided"
    assert {span.reason for span in result.spans} == {"no_arc", "settling"}


@pytest.mark.parametrize("samples", [None, 50_000])
def test_a_weld_that_stops_short_is_undecided(either, good, samples):
    cut = Signal(good.current_a[:samples], good.voltage_v[:samples], good.rate_hz)
    result = judge(either, cut, rig=SEAM.for_seam(None, 40))
    last = result.spans[-1]
    assert (result.result, last.reason, last.end_mm) == ("undecided", "not_welded", 40)
    assert result.unjudged_mm > 13


def test_a_length_that_cannot_be_checked_is_not_ok(model, good):
    result = judge(model, good, rig=Rig(process={"seam_length_mm": 30}))
    assert (result.result, result.unjudged_mm) == ("undecided", None)
    assert "travel speed" in result.spans[-1].detail


def test_a_damaged_recording_is_undecided(model, good):
    stream = model.stream(rate_hz=good.rate_hz)
    stream.push_signal(good.current_a[:50_000], good.voltage_v[:50_000])
    result = stream.finish(damage="cut off")
    assert (result.result, result.spans[-1].detail) == ("undecided", "cut off")


def missing(samples, part):
    samples[0, part.start + 77] = np.nan


def out_of_range(samples, part):
    samples[1, part] = 9.9e37


def stuck(samples, part):
    samples[:, part] = samples[:, [part.start]]


def stuck_voltage(samples, part):
    samples[1, part] = 0


def held_values(samples, part):
    samples[:, part] = samples[:, part][:, ::200].repeat(200, axis=1)


def looping_buffer(samples, part):
    samples[:, part] = np.tile(samples[:, part.start - 1000 : part.start], 10)


def clipped_current(samples, part):
    samples[0, part] = np.minimum(samples[0, part], 440)


def clipped_voltage(samples, part):
    samples[1, part] = np.minimum(samples[1, part], 33)


def dead_current_probe(samples, part):
    samples[0, part] = np.random.default_rng(0).normal(size=10_000)


def loose_voltage_probe(samples, part):
    samples[1, part] = np.random.default_rng(0).normal(size=10_000)


def arc_outage(samples, part):
    samples[:, part.start : part.start + 400] *= 0.01


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (missing, "gap"),
        (out_of_range, "gap"),
        (stuck, "frozen"),
        (stuck_voltage, "frozen"),
        (held_values, "frozen"),
        (looping_buffer, "frozen"),
        (clipped_current, "clipped"),
        (clipped_voltage, "clipped"),
        (dead_current_probe, "gap"),
        (loose_voltage_probe, "unfamiliar"),
        (arc_outage, "unfamiliar"),
    ],
)
def test_a_spoilt_stretch_is_undecided_and_the_rest_is_judged(either, good, spoil, reason):
    samples = np.array([good.current_a, good.voltage_v])
    spoil(samples, during(good, 3, 4))
    result = judge(either, Signal(*samples, good.rate_hz))
    span = span_at(result, 3.15)
    assert (result.result, span.reason) == ("undecided", reason)
    assert span.detail
    assert span_at(result, 2).state == span_at(result, 5.5).state == "complete"


@pytest.mark.parametrize("step_a", [0.1, 2, 8])
def test_a_flat_pulse_top_is_not_clipping_however_coarse_the_converter(model, good, step_a):
    result = judge(model, good, current_a=np.round(good.current_a / step_a) * step_a)
    assert seconds(result, "clipped") == seconds(result, "frozen") == 0


def test_a_noise_free_pulse_top_is_not_clipping(model, good):
    assert seconds(judge(model, good, current_a=good.current_a.clip(65, 455)), "clipped") == 0


def test_unfamiliar_says_what_is_off_in_volts(similarity_model, good):
    result = judge(similarity_model, good, voltage_v=good.voltage_v + 2)
    assert (result.result, result.basis) == ("undecided", "similarity")
    assert settled_share(result, "unfamiliar") == pytest.approx(1)
    number, words = span_at(result, 3).detail.split(" ", 1)
    assert (float(number), words) == (pytest.approx(2, abs=0.4), "V at equal current")


def test_a_similarity_model_never_names_a_defect(similarity_model):
    result = judge(similarity_model, held_weld("burn_through"))
    assert result.result == "undecided"
    assert {span.state for span in result.spans} <= {"complete", "undecided"}


@pytest.mark.parametrize(("times_a", "times_v"), [(0.5, 1), (1.5, 1), (1, 0.8), (1, 10), (-1, 1)])
def test_a_wrong_scale_gets_no_verdict(either, good, times_a, times_v):
    scaled = Signal(good.current_a * times_a, good.voltage_v * times_v, good.rate_hz)
    assert {span.state for span in judge(either, scaled).spans} == {"undecided"}
