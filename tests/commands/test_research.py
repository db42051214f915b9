"""Steps, windows and views: the numbers behind the verdicts."""

import json
import subprocess
import sys
from dataclasses import asdict, replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import accuracy_score

import backbead
from helpers import held_weld, relog, write_signal

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def scored(few_trials, tmp_path_factory):
    path = tmp_path_factory.mktemp("steps") / "steps.csv"
    return backbead.evaluate(few_trials, folds=2, drift=False, steps=path), path


def test_the_steps_file_gives_the_accuracy_of_evaluate(scored):
    scores, path = scored
    steps = pd.read_csv(path)
    assert accuracy_score(steps.truth, steps.state) == pytest.approx(scores.accuracy)
    assert (set(steps.fold), steps.groupby("weld").fold.nunique().max()) == ({1, 2}, 1)
    assert list(steps) == list(scores.steps)
    curves = json.loads(json.dumps(asdict(scores)))["learning"]["arc"][0]
    assert len(curves["accuracy_by_epoch"]) == len(curves["loss_by_epoch"]) > 1


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_predict_writes_a_row_for_each_step(similarity_model, tmp_path, suffix):
    signal, path = held_weld("complete"), tmp_path / f"steps.{suffix}"
    similarity_model.save(model := tmp_path / "m.backbead")
    files = [write_signal(tmp_path / name, signal) for name in ("a.csv", "=b.csv")]
    words = "predict", model, *files, "--steps", path, "--results", tmp_path / "results"
    for _ in range(2):  # the second run would skip welds that are done
        subprocess.run([sys.executable, "-m", "backbead", *words], check=True, capture_output=True)
    steps = getattr(pd, f"read_{suffix}")(path)
    assert list(steps.weld.unique()) == ["a", "'=b" if suffix == "csv" else "=b"]
    assert len(steps) == pytest.approx(2 * 20 * signal.duration_s, abs=2)
    assert steps.p_complete[steps.reason == "no_arc"].isna().all()
    assert steps.p_complete[steps.state == "complete"].min() > 0.5


def test_steps_never_replace_a_recording(similarity_model, tmp_path):
    before = (path := write_signal(tmp_path / "a.csv", held_weld("complete"))).read_bytes()
    with pytest.raises(backbead.InputError, match="no file of steps"):
        backbead.predict(similarity_model, path, steps=path)
    assert path.read_bytes() == before


def test_predict_takes_what_the_readers_give(similarity_model, few_trials, tmp_path):
    path = write_signal(tmp_path / "a.csv", held_weld("burn_through"))
    (filed,), signal = similarity_model.predict(path), backbead.read_signal(path)
    for given in (signal, signal.to_frame(), pd.read_csv(path)):
        (result,) = backbead.predict(similarity_model, given)
        assert (result.result, result.spans) == (filed.result, filed.spans)
    (cut,) = similarity_model.predict(replace(held_weld("complete"), damage="it is cut off"))
    assert (cut.result, cut.simulated) == ("undecided", True)
    campaign = backbead.simulate(tmp_path / "trials", welds=2, duration_s=4)
    assert similarity_model.predict(campaign) == similarity_model.predict(campaign.folder)


@pytest.mark.long
def test_any_column_of_the_log_is_a_split(few_trials, tmp_path):
    folder = relog(tmp_path / "days", few_trials, lambda log: log.assign(Day=["Mon", "Tue"] * 3))
    steps = backbead.evaluate(folder, split="day", drift=False).steps
    first, second, *_ = folds = list(steps.groupby("weld").fold.first())
    assert (folds, first != second) == ([first, second] * 3, True)
    with pytest.raises(backbead.UsageError, match=r"nothing under 'tip'.*day"):
        backbead.evaluate(folder, split="tip")


def test_windows_have_the_steps_labels_features_and_pictures(few_trials, scored):
    windows = backbead.read_windows(few_trials, pictures=True)
    assert windows.pictures.shape == (len(windows.features), 175, 131)
    both = scored[0].steps.merge(windows.to_frame(), on=["weld", "time_s"])
    assert (len(both), both.truth_x.equals(both.truth_y)) == (len(scored[0].steps), True)
    signal = backbead.read_signal(backbead.read_campaign(few_trials).welds[0].signal)
    near = np.abs(signal.time_s - windows.steps.time_s[30]) < 0.2
    assert windows.features.voltage_v[30] == pytest.approx(signal.voltage_v[near].mean(), abs=0.05)


def test_each_object_shows_itself_briefly_and_keeps_text_as_text(model, scored, tmp_path):
    signal = held_weld("burn_through")
    (result,) = model.predict(signal)
    for one in (model, scored[0], signal, replace(result, weld="<i>$^$")):
        assert len(repr(one)) < 120
        assert "<i>" not in one._repr_html_()
        assert len(one.to_frame())
    for one in (model, scored[0], signal, result):
        assert "image/png" in one.plot()._repr_html_()


def test_the_published_preset_gives_most_settings_one_state(tmp_path):
    campaign = backbead.simulate(tmp_path, preset="steel-published", welds=12, rate_hz=1000)
    steps = backbead.read_windows(campaign).steps
    purest = steps.groupby("weld").truth.agg(lambda t: t.value_counts(normalize=True).max())
    assert ((purest > 0.95).sum() >= 9, purest.min() < 0.9) == (True, True)
    assert steps.truth.nunique() == 3
