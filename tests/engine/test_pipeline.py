"""The pipeline on made-up readings, for any number of sensors."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from backbead import Rig
from backbead.core.sensor import Reading, Step, Wording
from backbead.engine.constants import DecisionConstants
from backbead.engine.decision import decide
from backbead.engine.pipeline import Pipeline

RIG = Rig(judging={"excerpts": True})
CLASSES = ["incomplete", "complete", "burn_through"]
GOOD, BURNT, LIKELY = [0.01, 0.98, 0.01], [0.001, 0.001, 0.998], [0.05, 0.9, 0.05]


def readings(name, *, per_s=20, usual=GOOD, evidence=0.3, changed=(0, 0), to=None):
    """Six seconds. Within `changed`, `to` is other probabilities, or a guard."""
    found = []
    for n in range(6 * per_s):
        start_s, end_s = n / per_s, (n + 1) / per_s
        own = to if changed[0] <= start_s < changed[1] else usual
        reason, row = (own, None) if isinstance(own, str) else (None, np.array(own))
        step = Step(
            start_s, end_s, None, None, not reason, reason, known_s=end_s, senses_arc=not reason
        )
        found.append(Reading(step, row, name, evidence * 20 / per_s, values={f"{name}_mm": n}))
    return found


def pipeline(names, present=None):
    words = {n: Wording(n, n, ("gap", f"no {n}"), f"{n} is on", f"{n} is off") for n in names}
    return Pipeline(CLASSES, DecisionConstants(), RIG, words, present or names, {})


def judged(*sensors, names=None):
    present = [own[0].sensor for own in sensors]
    own, every = pipeline(names or present, present), [r for some in sensors for r in some]
    own.push(every, every, final=True)
    return decide(own.finish([], None), RIG), own.spans.spans


@pytest.mark.parametrize("count", [1, 2, 3, 5])
def test_any_number_of_sensors_pass_a_weld_together(count):
    decision, spans = judged(*(readings(name) for name in "abcde"[:count]))
    assert (decision.result, [span.sensors for span in spans]) == ("ok", [tuple("abcde"[:count])])


@pytest.mark.parametrize("odd", "abcd")
@pytest.mark.parametrize("to", [BURNT, "frozen", "no_arc", "no_picture"])
def test_each_sensor_alone_can_withhold_ok(odd, to):
    sensors = [readings(n, changed=(2, 3) if n == odd else (0, 0), to=to) for n in "abcd"]
    decision, spans = judged(*sensors)
    assert decision.result != "ok"
    assert not [s for s in spans if s.state == "complete" and s.start_s < 2.6 and s.end_s > 2.4]


def test_a_sensor_that_is_missing_is_named():
    assert "no c" in judged(readings("a"), readings("b"), names="abc")[0].why[0]


def test_any_sensor_that_senses_an_arc_overrules_the_leads_no_arc():
    lead, quiet = (readings(name, changed=(4, 6), to="no_arc") for name in "ab")
    assert judged(lead, quiet)[0].result == "ok"
    assert "c is on, and a is off" in judged(lead, quiet, readings("c"))[0].why[0]


@pytest.mark.parametrize("per_s", [10, 20, 55, 200, 500])
def test_smoothing_goes_by_time_and_not_by_frames(per_s):
    faint = {"per_s": per_s, "usual": LIKELY, "evidence": 0.05}
    assert judged(readings("a", **faint))[0].result == "ok"
    decision, spans = judged(readings("a", **faint, changed=(2, 4), to=[0.9, 0.05, 0.05]))
    (defect,) = [span for span in spans if span.is_defect]
    assert decision.result == "not_ok"
    assert (defect.start_s, defect.end_s) == pytest.approx((2, 4), abs=0.7)


@settings(max_examples=25)
@given(st.lists(st.tuples(st.integers(0, 2), st.integers(1, 200)), max_size=40))
def test_any_order_of_arrival_gives_the_same_spans(arrivals):
    sensors = [
        readings("a", per_s=130),
        readings("b", changed=(2, 3), to=BURNT),
        readings("c", per_s=55),
    ]
    whole, own, rest = judged(*sensors), pipeline("abc"), [list(one) for one in sensors]
    for sensor, count in arrivals:
        some, rest[sensor] = rest[sensor][:count], rest[sensor][count:]
        own.push(some, some, final=False)
    own.push(left := [r for some in rest for r in some], left, final=True)
    assert (decide(own.finish([], None), RIG), own.spans.spans) == whole


def test_now_needs_every_sensor_and_carries_their_values():
    own = pipeline("ab")
    own.reached_s = {"a": 2.0, "b": 2.0}
    own.push(readings("a")[:40] + readings("b")[:40], [], final=False)
    assert (own.now().state, own.now().values) == ("complete", {"a_mm": 39, "b_mm": 39})
    own.reached_s["a"] = 3.0
    assert (own.now().state, own.now().detail) == ("undecided", "no b")


def test_the_lead_raises_the_alarm_while_another_sensor_is_silent():
    own = pipeline("ab")
    own.reached_s = {"a": 3.0}
    own.push(readings("a", changed=(2, 3), to=BURNT)[:60], [], final=False)
    assert (own.now().state, own.now().alarm) == ("burn_through", "burn_through")


@pytest.mark.parametrize("odd", "abc")
def test_no_sensor_can_talk_another_out_of_its_alarm(odd):
    own = pipeline("abc")
    own.reached_s = dict.fromkeys("abc", 3.0)
    for name in "abc":
        own.push(readings(name, changed=(2, 3 * (name == odd)), to=BURNT)[:60], [], final=False)
    assert (own.now().state, own.now().alarm) == ("burn_through", "burn_through")
