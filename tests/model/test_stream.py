from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from backbead import InputError, Rig, Signal, UsageError
from backbead.core.sensor import Reading, Step
from backbead.engine.constants import DecisionConstants
from backbead.engine.decision import decide
from backbead.engine.pipeline import Pipeline
from backbead.engine.smoothing import smooth, weighted
from backbead.sensors.arc.sensor import ARC
from backbead.sensors.kind import Chunk
from helpers import during, held_weld, judge, settled_share, span_at

SPEED = Rig(process={"travel_speed_mm_s": 5})


def eventful(rate_hz):
    """A restart, a stretch of burn-through, a gap and a frozen stretch."""
    trial = {"duration_s": 9, "restart": True, "rate_hz": rate_hz}
    good, burnt = held_weld("complete", **trial), held_weld("burn_through", **trial)
    samples = np.array([good.current_a, good.voltage_v, 5 * good.time_s])
    hole = during(good, 2, 3)
    samples[:2, hole] = burnt.current_a[hole], burnt.voltage_v[hole]
    samples[:, during(good, 9, 9.02)] = np.nan
    samples[1, during(good, 9.8, 10)] = 28
    return samples


@settings(max_examples=24)
@given(
    rate_hz=st.sampled_from([10_000, 9_990, 12_345.6, 50_000]),
    sizes=st.lists(st.sampled_from([0, 1, 37, 499, 500, 2048, 30_000]), min_size=1, max_size=6),
    process=st.sampled_from([{"travel_speed_mm_s": 5}, {"weave_hz": 0.7, "seam_length_mm": 99}]),
    channels=st.sampled_from([2, 3]),
    by_similarity=st.booleans(),
)
def test_any_chunking_gives_the_same_spans(
    model, similarity_model, rate_hz, sizes, process, channels, by_similarity
):
    chosen, samples = similarity_model if by_similarity else model, eventful(rate_hz)[:channels]
    whole, chunked = (chosen.stream(rate_hz=rate_hz, rig=Rig(process=process)) for _ in range(2))
    whole.push_signal(*samples)
    cuts = np.cumsum(np.tile([*sizes, 701], 1000))
    early = []
    for chunk in np.split(samples.copy(), cuts[cuts < samples.shape[1]], axis=1):
        early += chunked.push_signal(*chunk)
        chunk[:] = 0  # as an acquisition loop reuses its buffer
    result = chunked.finish()
    assert result == whole.finish()
    assert len(early) >= 4
    assert early == result.spans[: len(early)]
    assert result.spans[0].start_s == 0
    assert result.spans[-1].end_s == pytest.approx(samples.shape[1] / rate_hz, abs=1e-3)
    assert all(a.end_s == b.start_s and a.end_mm == b.start_mm for a, b in pairwise(result.spans))


def test_a_defect_is_placed_where_it_is_and_a_restart_is_unjudged(model):
    signal = Signal(*eventful(10_000)[:2], 10_000)
    result = judge(model, signal, rig=SPEED)
    (defect,) = [span for span in result.spans if span.is_defect]
    ignition_s = signal.time_s[np.argmax(signal.current_a > 20)]
    assert (result.result, defect.state, defect.sensors) == ("not_ok", "burn_through", ("arc",))
    # Half a window, and the pool lag that the model has learnt to undo but a splice lacks.
    assert (defect.start_s, defect.end_s) == pytest.approx((2, 3), abs=0.2 + 0.17)
    assert defect.start_mm == pytest.approx(5 * (defect.start_s - ignition_s), abs=0.1)
    _, pause, end = [span for span in result.spans if span.reason == "no_arc"]
    assert pause.length_mm == 0
    assert span_at(result, pause.end_s + 0.4).reason == "settling"
    assert end.end_mm == pytest.approx(45, abs=0.15)


@pytest.mark.parametrize("speed_mm_s", [8, -8])
def test_a_position_channel_overrides_the_speed(model, good, speed_mm_s):
    result = judge(model, good, rig=SPEED, position_mm=500 + speed_mm_s * good.time_s)
    assert (result.spans[0].end_mm, result.spans[-1].end_mm) == pytest.approx((0, 48), abs=0.2)


def test_a_stretch_that_the_torch_skipped_is_not_welded(similarity_model):
    signal = held_weld("complete", duration_s=8, restart=True)
    rig = Rig(process={"seam_length_mm": 47})
    result = judge(similarity_model, signal, rig=rig, position_mm=5 * signal.time_s)
    assert (result.result, result.spans[-1].reason) == ("undecided", "not_welded")


@pytest.mark.parametrize("rate_hz", [12_500, 48_000, 100_000])
@pytest.mark.parametrize("state", ["incomplete", "complete", "burn_through"])
def test_a_faster_recording_gets_the_same_verdict(model, state, rate_hz):
    result = judge(model, held_weld(state, rate_hz=rate_hz, duration_s=4))
    assert settled_share(result, state) > 0.9


def test_wrong_calls_are_refused(model):
    with pytest.raises(InputError, match=r"5,000 Hz.*10,000 Hz"):
        model.stream(rate_hz=5000)
    stream = model.stream(rate_hz=10_000)
    with pytest.raises(InputError, match="one length"):
        stream.push_signal([1, 2], [1])
    stream.finish()
    with pytest.raises(UsageError, match="finished"):
        stream.push_signal([1], [1])


def outcome(model, rows, **judging):
    """Spans and result from given probabilities of incomplete, complete and burn-through."""
    rig = Rig(judging=judging | {"excerpts": True})
    readings = [
        Reading(Step(n / 20, (n + 1) / 20, None, None, True), np.array(row), "arc")
        for n, row in enumerate(rows)
    ]
    pipeline = Pipeline(model.classes, model.card.decision, rig, {"arc": ARC.wording}, ["arc"], {})
    pipeline.push([], readings, final=True)
    result = decide(pipeline.finish([], None), rig).result
    return result, [s.reason or s.state for s in pipeline.spans.spans]


GOOD, BURNT, DOUBT = [1e-4, 1, 1e-4], [1e-6, 1e-6, 1], [0.0, 0.5, 0.5]


@pytest.mark.parametrize(
    ("steps", "hold_s", "result", "middle"),
    [
        (1, 0.15, "undecided", "unsure"),
        (2, 0.15, "undecided", "unsure"),
        (3, 0.15, "not_ok", "burn_through"),
        (5, 0.3, "undecided", "unsure"),
    ],
)
def test_a_defect_below_the_hold_time_is_neither_alarm_nor_ok(model, steps, hold_s, result, middle):
    rows = 20 * [GOOD] + steps * [BURNT] + 20 * [GOOD]
    assert outcome(model, rows, hold_s=hold_s) == (result, ["complete", middle, "complete"])


@pytest.mark.parametrize("neighbours", [0.5, 0.6, 0.7, 0.8, 0.9, 0.99])
def test_a_window_that_is_sure_of_a_defect_is_never_smoothed_into_ok(model, neighbours):
    fair = [(1 - neighbours) / 2, neighbours, (1 - neighbours) / 2]
    rows = 20 * [GOOD] + [fair, [0.0, 0.002, 0.998], fair] + 20 * [GOOD]
    assert outcome(model, rows)[0] != "ok"


def test_a_little_doubt_is_ok_and_more_is_not(model):
    def doubting(steps):
        return outcome(model, 20 * [GOOD] + steps * [DOUBT] + 20 * [GOOD])[0]

    assert outcome(model, 40 * [DOUBT]) == ("undecided", ["unsure"])
    assert (doubting(5), doubting(200)) == ("ok", "undecided")


def test_smoothing_equals_the_forward_backward_algorithm():
    rows = np.random.default_rng(0).dirichlet([1, 1, 1], size=9)
    change = np.full((3, 3), 0.0025) + np.eye(3) * 0.9925
    past, future = np.ones(3), np.ones(3)
    for row in rows[:4] ** 0.4:
        past = change @ (past * row)
    for row in rows[:4:-1] ** 0.4:
        future = change @ (future * row)
    expected = past * rows[4] ** 0.4 * future
    np.testing.assert_allclose(
        smooth(weighted(rows, 0.4), DecisionConstants())[4], expected / expected.sum()
    )


def test_a_live_run_has_each_step_at_the_time_that_scores_count_on(model, good):
    extractor, late_s = model.extractor("arc", model.on_rig(Rig()), good.rate_hz), []
    for end in range(500, 50_001, 500):
        extractor.push(Chunk(np.array([good.current_a, good.voltage_v])[:, end - 500 : end]))
        steps, _ = extractor.provisional(final=False)
        late_s += [end / good.rate_hz - step.known_s for step in steps if step.start_s > 2]
    assert late_s == pytest.approx([0] * 55, abs=1e-6)
