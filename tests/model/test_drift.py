"""Verdicts that survive a shift of the voltage, and references where they cannot."""

import json
from dataclasses import replace

import numpy as np
import pytest

import backbead
from backbead import Rig, Signal
from helpers import held_weld, judge, relog, seconds, settled_share, shifted, write_signal
from processes import make_weld, write_campaign

GOOD, DEFECTS = "complete", ("incomplete", "burn_through")
SHIFTS = [
    ("offset", -1.4),
    ("offset", 1.5),
    ("resistance", -1.4),
    ("resistance", 1.4),
    ("ramp", 1.1),
]


def results(model, state, shift_v=0.0, cause="offset", welds=8, **how):
    signals = (shifted(held_weld(state, number=n), shift_v, cause) for n in range(welds))
    return [judge(model, signal, **how) for signal in signals]


def passed(*arguments, **how):
    return sum(one.result == "ok" for one in results(*arguments, **how))


def files(folder, signals):
    return [write_signal(folder / f"good-{n}.csv", one) for n, one in enumerate(signals)]


@pytest.mark.parametrize(("cause", "shift_v"), SHIFTS)
def test_a_shift_passes_no_bad_weld_and_most_good_ones(full_model, cause, shift_v):
    assert [passed(full_model, state, shift_v, cause) for state in DEFECTS] == [0, 0]
    good = results(full_model, GOOD, shift_v, cause)
    assert sum(one.result == "ok" for one in good) >= 6
    assert not [one for one in good if "alarm" in " ".join(one.why)]


def spliced(first, second, start_s, end_s=99):
    own = (start_s <= first.time_s) & (first.time_s < end_s)
    samples = (np.resize(getattr(second, key), len(own)) for key in ("current_a", "voltage_v"))
    return Signal(*np.where(own, [*samples], [first.current_a, first.voltage_v]), first.rate_hz)


@pytest.mark.parametrize("shift_v", [-1.4, 0, 1.4])
def test_a_change_of_level_is_placed_and_alarmed_at_once_under_any_shift(full_model, shift_v):
    signal = shifted(spliced(held_weld(GOOD), held_weld("burn_through"), 3, 5), shift_v, "torch")
    stream = full_model.stream(rate_hz=10_000)
    stream.push_signal(signal.current_a[:29_000], signal.voltage_v[:29_000])
    assert stream.now().alarm is None
    stream.push_signal(signal.current_a[29_000:32_500], signal.voltage_v[29_000:32_500])
    assert stream.now().alarm == "burn_through"
    (defect,) = [span for span in judge(full_model, signal).spans if span.is_defect]
    assert (defect.start_s, defect.end_s) == pytest.approx((3, 5), abs=0.25)


def test_a_short_indication_is_listed_and_neither_rejects_nor_alarms(full_model):
    signal = spliced(held_weld(GOOD), held_weld("burn_through"), 3, 3.6)
    for least_mm, result, alarm in ((5, "ok", None), (2, "not_ok", "burn_through")):
        rig = Rig(process={"travel_speed_mm_s": 5}, judging={"min_defect_mm": least_mm})
        stream = full_model.stream(rate_hz=10_000, rig=rig)
        stream.push_signal(signal.current_a, signal.voltage_v)
        assert (stream.finish().result, stream.now().alarm) == (result, alarm)
        assert seconds(stream.finish(), "burn_through") == pytest.approx(0.6, abs=0.2)
        assert "No indication" not in stream.finish()._repr_html_()


def test_an_indication_that_runs_into_the_crater_is_not_short(full_model):
    good = held_weld(GOOD)
    signal = spliced(good, held_weld("burn_through"), good.duration_s - 1.2, good.duration_s)
    rig = Rig(process={"travel_speed_mm_s": 5}, judging={"min_defect_mm": 10})
    assert judge(full_model, signal, rig=rig).result == "not_ok"


def test_the_blind_zones_are_short_where_validation_supports_it(full_model, similarity_model):
    signal = held_weld(GOOD)
    assert seconds(judge(full_model, signal), "settling") == pytest.approx(0.75, abs=0.11)
    assert seconds(judge(similarity_model, signal), "settling") == pytest.approx(1.5, abs=0.11)
    own = judge(full_model, signal, rig=Rig(judging={"settle_s": 2}))
    assert seconds(own, "settling") == pytest.approx(2.25, abs=0.11)
    early = spliced(signal, held_weld("burn_through"), 0.7, 1.4)
    assert judge(full_model, early).result == "not_ok"


def test_a_reference_measures_the_shift_and_settles_a_doubt(full_model, cli, tmp_path):
    full_model.save(tmp_path / "m")
    good = files(tmp_path, (shifted(held_weld(GOOD, number=n), 1.4, "torch") for n in (20, 21, 22)))
    (found,) = cli("reference", tmp_path / "m", *good, "-o", tmp_path / "new", "--json").records
    assert (found["shift_v"], found["right_px"]) == (pytest.approx(1.4, abs=0.3), None)
    assert found["resistance_ohm"] * found["current_a"] == pytest.approx(0.7, abs=0.25)
    zeroed = backbead.load_model(tmp_path / "new")
    assert passed(full_model, GOOD, 1.4, "torch") < 7 <= passed(zeroed, GOOD, 1.4, "torch")
    assert [passed(zeroed, state, 1.4, "torch") for state in DEFECTS] == [0, 0]
    again = backbead.reference(zeroed, good).card.reference.shifts["arc"]
    assert again["shift_v"] == pytest.approx(found["shift_v"])


@pytest.mark.parametrize(
    ("signals", "words"),
    [
        (lambda: [held_weld("incomplete")], "looks like incomplete"),
        (lambda: [held_weld(GOOD), shifted(held_weld(GOOD, number=1), 2)], "no common shift"),
        (
            lambda: [spliced(held_weld(GOOD), held_weld("burn_through"), 3, 3.7)],
            "more than a shift",
        ),
        (lambda: [replace(s := held_weld(GOOD), current_a=1.6 * s.current_a)], "train again"),
        (lambda: [held_weld(GOOD, duration_s=1)], "too little"),
    ],
)
def test_a_reference_refuses_more_than_a_shift(full_model, tmp_path, signals, words):
    with pytest.raises(backbead.InputError, match=words):
        backbead.reference(full_model, files(tmp_path, signals()), tmp_path / "new")
    assert not (tmp_path / "new").exists()


def level_weld(state, shift_v, number):
    rng = np.random.default_rng([9, number])
    samples = make_weld(rng, "pulsed", "level", [(4, state)], rate_hz=2000)
    return shifted(Signal(*samples, 2000), shift_v)


@pytest.mark.long
def test_with_the_level_as_the_only_cue_ok_needs_a_reference(tmp_path):
    how = {"welds": 18, "duration_s": 6, "rate_hz": 2000}
    model = backbead.train(campaign := write_campaign(tmp_path / "a", "pulsed", "level", **how))
    assert model.card.summary()["needs_reference"]
    mimic = judge(model, level_weld("burn_through", -1.4, 0))
    assert (mimic.result, "backbead reference" in mimic.why[0]) == ("undecided", True)
    assert judge(model, level_weld("burn_through", 0, 0)).result == "not_ok"
    zeroed = backbead.reference(model, files(tmp_path, [level_weld(GOOD, -1.4, 1)]))
    for state, result in (("incomplete", "not_ok"), (GOOD, "ok"), ("burn_through", "not_ok")):
        assert {judge(zeroed, level_weld(state, -1.4, n)).result for n in range(2, 6)} == {result}
    scores = backbead.evaluate(campaign, folds=3, drift=False)
    assert scores.weld_results.good["ok"] == sum(scores.weld_results.good.values())


def test_a_model_of_good_welds_alone_takes_a_reference(similarity_model, tmp_path):
    noticed_v = similarity_model.card.summary()["smallest_shift_v"]
    assert 0.3 < noticed_v < 1.5
    assert passed(similarity_model, GOOD, noticed_v + 0.5) == 0
    good = files(tmp_path, (shifted(held_weld(GOOD, number=n), 3) for n in (20, 21, 22)))
    zeroed = backbead.reference(similarity_model, good)
    assert passed(zeroed, GOOD, 3) >= 7
    assert [passed(zeroed, state, 3) for state in DEFECTS] == [0, 0]


def test_real_welds_that_have_moved_by_5_v(samples, tmp_path):
    campaign = backbead.read_campaign(samples / "arc/mig-1khz")
    model = backbead.train(campaign.folder)
    moved = [shifted(backbead.read_signal(weld.signal), 5) for weld in campaign.welds]
    assert all(settled_share(judge(model, signal), "unfamiliar") > 0.8 for signal in moved)
    for chosen, others in ((moved[:3], moved[3:]), (moved[3:], moved[:3])):
        zeroed = backbead.reference(model, files(tmp_path, chosen))
        assert all(settled_share(judge(zeroed, signal), "complete") > 0.95 for signal in others)


@pytest.mark.long
def test_a_state_seen_at_one_feed_does_not_pass_at_another(tmp_path, caplog):
    model = backbead.train(backbead.simulate(tmp_path, welds=12, duration_s=8, seed=1).folder)
    assert "burn_through is seen at one wire feed only" in caplog.text
    trusting = Rig(judging={"trust_unproven": True})
    zeroed = backbead.reference(model, files(tmp_path, [held_weld(GOOD, number=20)]))
    for one in (model, zeroed):
        assert passed(one, "burn_through", welds=12, rig=trusting) == 0


@pytest.mark.slow
def test_a_state_that_was_never_seen_does_not_pass(tmp_path, caplog):
    for seed, state in enumerate((GOOD, "burn_through")):
        backbead.simulate(tmp_path / state, welds=12, duration_s=6, hold=state, seed=seed)
    model = backbead.train([tmp_path / GOOD, tmp_path / "burn_through"])
    assert ("No weld has incomplete" in caplog.text, "amiss" in caplog.text) == (True, False)
    zeroed = backbead.reference(model, files(tmp_path, [held_weld(GOOD, number=20)]))
    assert [passed(one, "incomplete", welds=12) for one in (model, zeroed)] == [0, 0]
    assert passed(zeroed, GOOD) >= 6


@pytest.mark.long
def test_a_model_that_has_not_beaten_guessing_passes_no_weld(good_trials, cli, tmp_path):
    states = [GOOD, "burn_through", "incomplete", GOOD] * 3
    campaign = relog(
        tmp_path / "a", good_trials, lambda log: log.drop(columns="scan").assign(state=states)
    )
    (trained,) = cli("train", campaign, "-o", tmp_path / "m", "--json").records
    assert trained["proven"] is backbead.evaluate(campaign, folds=3, drift=False).usable is False
    results = backbead.predict(tmp_path / "m", campaign, report=tmp_path / "out")
    assert all("trust_unproven" in " ".join(one.why) for one in results)
    assert "NOT beaten guessing" in (tmp_path / "out/batch.report.html").read_text("utf-8")
    for rig in (
        Rig(judging={"trust_unproven": True}),
        Rig().for_job(Rig(jobs={1: {"trust_unproven": True}}).jobs[1]),
    ):
        assert "trust_unproven" not in json.dumps(
            backbead.predict(tmp_path / "m", campaign, rig=rig)[0].why
        )


@pytest.mark.parametrize("weave_hz", [0.7, 1.5, 2])
def test_weaving_raises_no_alarm(full_model, weave_hz):
    signals = (held_weld(GOOD, number=n, weave_hz=weave_hz) for n in range(4))
    rig = Rig(process={"weave_hz": weave_hz})
    assert [judge(full_model, one, rig=rig).result for one in signals] == ["ok"] * 4
