import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import backbead
from backbead.campaign.copies import are_copies, origins, signal_fingerprints
from helpers import held_weld, relog
from processes import PROCESSES, make_weld

WHOLE = held_weld("complete")


def marks(current_a, voltage_v, rate_hz=10_000):
    return signal_fingerprints(backbead.Signal(current_a, voltage_v, rate_hz), current_a > 10)


def findings(folder, check):
    found = {f.message: f for weld in backbead.inspect(folder) for f in weld.findings}
    return [finding for finding in found.values() if finding.check == check]


@pytest.fixture
def edited(few_trials, tmp_path):
    return lambda change: relog(tmp_path, few_trials, change)


@settings(max_examples=20)
@given(st.integers(5000, 40_000), st.sampled_from([2, 3, 8]))
def test_a_cut_copy_is_known_also_with_fewer_decimals(start, decimals):
    samples = np.array([WHOLE.current_a, WHOLE.voltage_v])
    assert are_copies(marks(*samples), marks(*samples[:, start : start + 25_000].round(decimals)))


@pytest.mark.parametrize("process", PROCESSES)
def test_welds_of_one_setting_are_no_copies(process):
    rng = np.random.default_rng(0)
    welds = [make_weld(rng, process, "level", [(10, "complete")], rate_hz=5000) for _ in range(15)]
    assert origins([marks(*np.round(weld, 1), 5000) for weld in welds]).tolist() == [*range(15)]


def test_two_cuts_belong_together_through_the_whole():
    first, second, whole = (
        marks(WHOLE.current_a[part], WHOLE.voltage_v[part])
        for part in (np.s_[:30_000], np.s_[35_000:], np.s_[:])
    )
    assert origins([first, second]).tolist() == [0, 1]
    assert origins([first, second, whole]).tolist() == [0, 0, 0]


def test_the_real_cut_copy(samples, tmp_path):
    source = samples / "arc/short-circuit-50khz"
    rig = source / "rig.toml"

    def campaign(*names):
        log = {"signal": [source / f"{name}.mat" for name in names], "state": "good"}
        pd.DataFrame(log).to_csv(tmp_path / "welds.csv", index=False)
        return tmp_path

    found = backbead.inspect(campaign("log1", "features3_cut", "features110_cut"), rig=rig)
    (copy,) = (finding for finding in found[0].findings if finding.check == "copy")
    assert copy.welds == ["log1", "features110_cut"]
    model = backbead.train(campaign("log1"), rig=rig)
    with pytest.raises(backbead.InputError, match="copies"):
        backbead.evaluate(campaign("features110_cut"), model=model, rig=rig)
    both = campaign("features110_cut", "features3_cut")
    assert backbead.evaluate(both, model=model, rig=rig, drift=False).welds == 1


def test_some_of_a_welds_frames_under_another_name(samples, tmp_path):
    frames = sorted((samples / "camera/tig-aluminium-burn-through").glob("*.png"))
    for name, some in {"a": frames[:6], "b": frames[3:8], "c": frames[8:12]}.items():
        (tmp_path / name).mkdir()
        for number, frame in enumerate(some):
            (tmp_path / name / f"{number}.png").write_bytes(frame.read_bytes())
    (tmp_path / "welds.csv").write_text("camera,state\na,BT\nb,good\nc,BT\n")
    (copy,) = findings(tmp_path, "copy")
    assert copy.welds == ["a", "b"]
    assert "contradict" in copy.message


def test_a_sound_campaign_has_no_findings(cli, good_trials, samples):
    assert "nothing amiss" in cli("inspect", good_trials).stderr
    assert not any(weld.findings for weld in backbead.inspect(samples / "arc/mig-1khz"))


def test_a_class_with_too_few_welds(edited):
    folder = edited(lambda log: log.assign(scan="", state=[*4 * ["good"], "PJP", "PJP"]))
    (few,) = findings(folder, "few_welds")
    assert few.welds == ["sim-05", "sim-06"]


@pytest.mark.parametrize(
    ("typed", "meant"),
    [("compelte", "complete"), ("Burn trough", "burn_through"), ("godo", "complete")],
)
def test_a_typo_of_a_known_state_stops_training_until_it_is_declared(cli, edited, typed, meant):
    folder = edited(lambda log: log.assign(scan="", state=[*5 * ["good"], typed]))
    (typo,) = findings(folder, "typo")
    assert (typo.welds, f"typo of '{meant}'" in typo.message) == (["sim-06"], True)
    done = cli("train", folder, "-o", folder / "m.backbead")
    assert (done.exit_code, (folder / "m.backbead").exists()) == (1, False)
    (folder / "rig.toml").write_text(f'[states]\n"{typed}" = "{typed}"')
    assert not findings(folder, "typo")


def test_a_labs_own_classes_are_no_typos_but_of_each_other(edited):
    names = ["good", "NOK", "crack 1", "crack 2", "lack of fusion", "undercut"]
    assert not findings(edited(lambda log: log.assign(scan="", state=names)), "typo")
    names[:3] = "undercut", "undrcut", "good"
    (typo,) = findings(edited(lambda log: log.assign(scan="", state=names)), "typo")
    assert (typo.welds, typo.blocks) == (["sim-02"], False)


def test_labels_and_scans_that_run_past_the_recording(edited, tmp_path):
    (tmp_path / "ms.csv").write_text("start_s,end_s,state\n0,4000,good\n")
    (tmp_path / "s.csv").write_text("position_mm,height_mm\n0,1\n1,1\n2,\n3,1\n")

    def change(log):
        log.loc[0, "labels"], log.loc[1, "travel_speed_cm_min"] = "ms.csv", 15
        log.loc[2, "scan_offset_mm"], log.loc[3, "scan"] = -20, "s.csv"
        return log

    overruns = findings(edited(change), "labels_overrun")
    assert [finding.welds for finding in overruns] == [["sim-01"], ["sim-02"], ["sim-03"]]
    assert "from 0.0 to 4000.0 s" in overruns[0].message
    assert "1.0 mm have no reading" in findings(tmp_path, "scan_holes")[0].message


@pytest.mark.parametrize(("column", "factor"), [("current_a", 10), ("voltage_v", 1.2)])
def test_a_weld_far_from_the_rest(cli, edited, few_trials, tmp_path, column, factor):
    signal = pd.read_csv(few_trials / "sim-03.csv")
    signal.assign(**{column: factor * signal[column]}).to_csv(tmp_path / "odd.csv", index=False)
    folder = edited(lambda log: log.replace(str(few_trials / "sim-03.csv"), "odd.csv"))
    (far,) = findings(folder, "levels")
    assert far.welds == ["sim-03"]
    assert far.message in cli("inspect", folder).stderr


def test_inspect_names_what_training_would_refuse(edited):
    folder = edited(lambda log: log.assign(scan=["gone.csv", *log["scan"][1:]]))
    (unusable,) = findings(folder, "unusable")
    assert "gone.csv" in unusable.message
