import tomllib
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import backbead
from backbead import InputError, Rig
from backbead.model.stream import Stream
from helpers import (
    during,
    held_weld,
    judge,
    one_after_another,
    seconds,
    with_more_current,
    write_signal,
)

GOOD = held_weld("complete")
BURNS = GOOD.current_a > 30
MEAN_A = float(GOOD.current_a[np.argmax(BURNS) + 10_000 :][:40_000].mean())
CURRENT = {"current_a": [round(0.92 * MEAN_A), round(1.08 * MEAN_A)]}
SEAM = {"travel_speed_mm_s": 5, "seam_length_mm": 30}
THREE = SEAM | {"passes": ["root", "fill", "cap"]}


def checked(signal, rig, chunk=10**7):
    stream = Stream(None, {"arc": signal.rate_hz}, rig, weld="w", simulated=True)
    for start in range(0, len(signal.current_a), chunk):
        part = np.s_[start : start + chunk]
        position_mm = None if signal.position_mm is None else signal.position_mm[part]
        stream.push_signal(signal.current_a[part], signal.voltage_v[part], position_mm)
    return stream.finish(), stream.now()


def test_a_broken_limit_is_placed_and_raises_the_alarm():
    result, now = checked(with_more_current(GOOD, 2, 4, 1.16), Rig(process=SEAM, limits=CURRENT))
    (found,) = result.out_of_limits
    assert (result.result, now.alarm, found.quantity) == ("not_ok", "out_of_limits", "current_a")
    assert [found.start_mm, found.end_mm] == pytest.approx([10, 20], abs=0.6)
    assert found.value == pytest.approx(1.16 * MEAN_A, rel=0.02)
    assert f"above its limit of {CURRENT['current_a'][1]} A" in result.why[0]
    assert not any(span.is_defect for span in result.spans)


@pytest.mark.parametrize(
    ("start_s", "end_s", "factor"), [(3, 3.2, 1.3), (0, 0.9, 1.4), (5.6, 6, 0.5)]
)
def test_a_brief_excursion_a_hot_start_and_a_crater_fill_break_no_limit(start_s, end_s, factor):
    signal = with_more_current(GOOD, start_s, end_s, factor)
    result, now = checked(signal, Rig(process=SEAM, limits=CURRENT))
    assert (result.result, result.out_of_limits, now.alarm) == ("not_judged", [], None)


@pytest.mark.parametrize("efficiency", [0.6, 1.0])
def test_the_heat_input_has_its_efficiency(efficiency, tmp_path, cli):
    rig = f"[process]\ntravel_speed_mm_s = 5\nefficiency = {efficiency}\n"
    (tmp_path / "rig.toml").write_text(rig + "[limits]\nheat_input_kj_mm = [0.1, 0.2]")
    path = write_signal(tmp_path / "w.csv", GOOD)
    (found,) = cli("inspect", path, "--json").records
    assert found["efficiency"] == efficiency
    assert found["out_of_limits"][0]["value"] == pytest.approx(found["heat_input_kj_mm"], rel=0.05)
    assert f"(efficiency {efficiency:g})" in cli("inspect", path).stdout


def test_swings_that_are_each_too_brief_add_up():
    swing = 1 + 0.12 * np.sign(np.sin(2 * np.pi * GOOD.time_s))
    result, _ = checked(replace(GOOD, current_a=GOOD.current_a * swing), Rig(limits=CURRENT))
    assert result.result == "not_ok"


def test_a_dead_voltage_lead_is_no_kept_limit():
    noise_v = np.random.default_rng(0).normal(0, 0.2, len(GOOD.voltage_v))
    result, _ = checked(replace(GOOD, voltage_v=noise_v), Rig(limits=CURRENT))
    assert result.result == "undecided" and "Check its leads" in " ".join(result.why)


def test_a_signal_keeps_the_rig_that_it_was_read_with(model, tmp_path):
    campaign(tmp_path, "[limits]\ncurrent_a = [1, 2]", "signal\na.csv", a=GOOD)
    signal = backbead.read_signal(tmp_path / "a.csv")
    assert model.predict(signal)[0].result == "not_ok"
    with pytest.raises(InputError, match="no samples"):
        model.predict(signal.to_frame()[:0])


def test_the_travel_speed_comes_from_the_position_channel():
    speed_mm_s = np.where(np.abs(GOOD.time_s - 4) < 1, 3.0, 5.0)
    signal = replace(GOOD, position_mm=np.cumsum(speed_mm_s) / GOOD.rate_hz)
    rig = Rig(signal={"position": "x"}, limits={"travel_speed_cm_min": [24, 36]})
    (found,) = checked(signal, rig)[0].out_of_limits
    assert [found.value, found.start_s, found.end_s] == pytest.approx([18, 3, 5], abs=0.11)


def test_what_cannot_be_checked_is_not_ok(model):
    assert judge(model, GOOD, rig=Rig(process=SEAM, limits=CURRENT)).result == "ok"
    for limits, cause in (
        ({"heat_input_kj_mm": [0, 9]}, "without a travel speed"),
        (CURRENT | {"mean_s": 10}, "could not be checked"),
    ):
        result = judge(model, GOOD, rig=Rig(limits=limits))
        assert result.result == "undecided" and cause in result.why[0]


def test_a_limit_rejects_a_weld_of_complete_penetration(model):
    result = judge(model, GOOD, rig=Rig(process=SEAM, limits={"voltage_v": [10, 12]}))
    assert result.result == "not_ok" and seconds(result, "complete") > 4
    assert "penetration" not in " ".join(result.why)


def test_a_camera_alone_cannot_pass_a_weld_with_limits(fused, filmed_trials, tmp_path):
    weld = backbead.read_campaign(filmed_trials).welds[0]
    rig = weld.rig.model_copy(update={"limits": Rig(limits={"current_a": [1, 2]}).limits})
    (both,) = fused.predict(replace(weld, rig=rig), sensors="camera")
    (alone,) = fused.predict(
        replace(weld, rig=rig, recordings={"camera": weld.camera}), sensors="camera"
    )
    assert both.out_of_limits and "without current and voltage" in " ".join(alone.why)


def three_passes(root="complete", *later):
    later = later or (held_weld("incomplete"), held_weld("incomplete", number=1))
    return one_after_another(held_weld(root), *later)


def test_only_the_root_is_judged_for_penetration(model):
    rig = Rig(process=THREE)
    result = judge(model, three_passes(), rig=rig)
    assert (result.result, result.why) == ("ok", [])
    assert [(one.name, one.result) for one in result.passes] == [
        ("root", "ok"),
        ("fill", "not_judged"),
        ("cap", "not_judged"),
    ]
    assert [one.length_mm for one in result.passes] == pytest.approx([30] * 3, abs=0.3)
    assert [a.end_s for a in result.spans[:-1]] == [b.start_s for b in result.spans[1:]]
    assert judge(model, three_passes("incomplete"), rig=rig).why[0].startswith("Pass root: 1 ind")


@pytest.mark.parametrize(
    ("later", "cause"),
    [
        ([6], "No arc was found for the pass cap"),
        ([6, 3], "of 30 mm were welded"),
        ([3, 3, 6], "Pass fill: It has 1 restart"),
        ([6, 6, 6], "Pass cap: It has 1 restart"),
    ],
)
def test_a_missing_short_or_extra_pass_is_not_ok(model, later, cause):
    arcs = [held_weld("incomplete", duration_s=arc_s, number=n) for n, arc_s in enumerate(later)]
    result = judge(model, three_passes("complete", *arcs), rig=Rig(process=THREE))
    assert result.result == "undecided" and cause in " ".join(result.why)


def test_the_rest_of_a_restarted_root_is_still_judged(model):
    halves = held_weld("complete", duration_s=3), held_weld("burn_through", duration_s=3)
    signal = one_after_another(*halves, GOOD, GOOD)
    assert judge(model, signal, rig=Rig(process=THREE, judging={"restarts": 1})).result == "not_ok"
    unsure = judge(model, three_passes(), rig=Rig(process={"passes": 3}))
    assert unsure.result == "undecided" and "cannot be told from restarts" in unsure.why[0]


def test_a_gap_in_a_later_pass_is_not_ok(model):
    signal = three_passes()
    signal.current_a[during(signal, 11, 11.3)] = np.nan
    result = judge(model, signal, rig=Rig(process=THREE))
    assert result.result == "undecided" and result.why[0].startswith("Pass fill:")


PASSES = [
    {"name": "root"},
    {"name": "cap", "travel_speed_mm_s": 10, "limits": {"voltage_v": [1, 9]}},
]
TWO = one_after_another(GOOD, with_more_current(held_weld("complete", duration_s=3), 1.1, 2.4))
TWO_RIG = Rig(process=SEAM | {"passes": PASSES}, limits=CURRENT)


@settings(max_examples=5)
@given(st.integers(333, 50_000))
def test_any_chunking_gives_the_same_passes(chunk):
    whole, pieces = checked(TWO, TWO_RIG)[0], checked(TWO, TWO_RIG, chunk)[0]
    assert pieces == whole
    assert [len(one.out_of_limits) for one in whole.passes] == [0, 2]


def test_a_rig_with_passes_is_stored_whole():
    job = {"efficiency": 0.8, "passes": [{"name": "root"}, {"name": "cap", "efficiency": 0.8}]}
    for rig in (TWO_RIG, Rig(process={"efficiency": 0.6}, jobs={1: job, 2: {"pass": "cap"}})):
        assert Rig(**tomllib.loads(rig.to_toml())).model_dump() == rig.model_dump()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[limits]\ncurrent_a = [300, 240]", "lowest first"),
        ("[limits]\ncurrent_a = 300", r"write \[lowest, highest\]"),
        ("[jobs.1]\ncurrent_a = [1, 2]", "its `limits` table"),
        ('[jobs.1]\npasses = ["fill", "root"]', "has to come first"),
        ('[jobs.1]\npass = "second"', "is no pass"),
        ("[jobs.1]\n[jobs.2]\n[parts.a]\nseams = { S1 = [1, 2] }", "one pass twice"),
        ("[parts.a]\nseams = { S1 = 4 }", r"no \[jobs.4\]"),
    ],
)
def test_a_doubtful_procedure_is_refused(tmp_path, text, cause):
    (tmp_path / "rig.toml").write_text(text)
    with pytest.raises(InputError, match=cause):
        backbead.read_rig(tmp_path / "rig.toml")


def campaign(folder, rig, rows, **signals):
    (folder / "rig.toml").write_text(rig)
    (folder / "welds.csv").write_text(rows)
    for name, signal in signals.items():
        write_signal(folder / f"{name}.csv", signal)
    return folder


JOBS = """[process]
travel_speed_mm_s = 5
[jobs.1]
seam_length_mm = 150
[jobs.2]
seam_length_mm = 30
[jobs.3.limits]
current_a = [1, 2]
[jobs.4]
record_only = true
"""


def test_a_job_applies_to_files_as_it_does_live(model, tmp_path):
    rows = "weld,signal,job,state\n" + "".join(
        f"w{n},a.csv,{n},good\n" for n in (1, 2, 3, 4, 5, "")
    )
    folder = campaign(tmp_path, JOBS, rows, a=GOOD)
    results = model.predict(folder)
    assert [r.result for r in results] == [
        "undecided",
        "ok",
        "not_ok",
        "not_judged",
        *2 * ["undecided"],
    ]
    assert "of 150 mm" in results[0].why[0] and "not in the rig" in results[4].why[0]
    scores = backbead.evaluate(folder, model=model, drift=False)
    scored = {one.weld: one.result for one in scores.worst_welds}
    assert [scored[f"w{n}"] for n in (1, 2, 3, 5)] == ["undecided", "ok", "not_ok", "undecided"]


def test_later_passes_are_neither_judged_nor_learnt_from(model, tmp_path):
    rows = "weld,signal,pass,job,state\nr,a.csv,Root pass,1,ok\nf,b.csv,2,1,ok\nall,c.csv,,1,good\n"
    rig = "[process]\ntravel_speed_mm_s = 5\nseam_length_mm = 30\n[jobs.1]\npasses = 3"
    folder = campaign(tmp_path, rig, rows, a=GOOD, b=held_weld("incomplete"), c=three_passes())
    assert [one.result for one in model.predict(folder)] == ["ok", "not_judged", "ok"]
    scores = backbead.evaluate(folder, model=model, drift=False)
    assert scores.accuracy > 0.98 and scores.weld_results.good["ok"] == 2
    assert backbead.read_windows(folder).steps.groupby("weld").size().max() < 120


@pytest.mark.parametrize("word", ["yes", "0", "Fail", "1/3"])
def test_a_column_that_says_whether_it_passed_is_no_pass(tmp_path, word):
    campaign(tmp_path, "", f"signal,Pass\na.csv,{word}\n")
    with pytest.raises(InputError, match="is no pass of a seam"):
        backbead.read_campaign(tmp_path)


@pytest.mark.parametrize("sign", [1, -1])
def test_an_encoder_in_degrees_wraps_and_the_overlap_is_no_overrun(model, tmp_path, sign):
    rig = '[signal]\nposition = "Angle"\n[process]\npipe_diameter_mm = 8.55\nstart_deg = 180\n'
    (tmp_path / "rig.toml").write_text(rig)
    for name, signal in {"good": GOOD, "bad": held_weld("burn_through")}.items():
        frame = pd.read_csv(path := write_signal(tmp_path / f"{name}.csv", signal))
        turned = sign * 360 * 5 * signal.time_s / (np.pi * 8.55)
        frame.assign(**{"Angle (deg)": ((200 + turned) % 360).round(2)}).to_csv(path, index=False)
    bad, good = model.predict(tmp_path)
    assert good.result == "ok" and good.spans[-1].end_mm == pytest.approx(30, abs=0.2)
    (found,) = [span for span in bad.spans if span.is_defect]
    assert found.start_deg == pytest.approx(180 + 360 * found.start_mm / (np.pi * 8.55), abs=0.1)
    assert found.start_clock.startswith(("7:", "8:")) and "o'clock" in bad.why[0]
    for diameter_mm, cause in ((7, "is 30."), (12, "mm were welded")):
        rig = Rig(process={"travel_speed_mm_s": 5, "pipe_diameter_mm": diameter_mm})
        assert cause in judge(model, GOOD, rig=rig).why[0].replace("is 29.9", "is 30.0")


def test_drafted_limits_keep_good_welds_and_stop_a_changed_one(good_trials, cli):
    rig = Rig(**tomllib.loads(cli("inspect", good_trials, "--draft-limits").stdout), process=SEAM)
    assert set(rig.limits.ranges) == {"current_a", "voltage_v", "heat_input_kj_mm"}
    assert not any(one.out_of_limits for one in backbead.inspect(good_trials, rig=rig))
    assert checked(with_more_current(GOOD, 1, 5, 1.6), rig)[0].result == "not_ok"


def test_limits_are_drafted_for_each_job_and_pass_from_good_welds(tmp_path, cli):
    rows = "weld,signal,pass,job,state\nf,b.csv,cap,1,\nr,a.csv,root,1,\nx,b.csv,root,1,LOP\n"
    rig = "[jobs.1]\nefficiency = 0.6\ntravel_speed_mm_s = 5\n"
    campaign(tmp_path, rig, rows, a=GOOD, b=with_more_current(GOOD, 0, 6, 1.5))
    root, cap = backbead.draft_limits(tmp_path)
    assert (root.welds, cap.welds, root.efficiency) == (["r"], ["f"], 0.6)
    (tmp_path / "rig.toml").write_text(rig + cli("inspect", tmp_path, "--draft-limits").stdout)
    assert [bool(one.out_of_limits) for one in backbead.inspect(tmp_path)] == [False, False, True]
