import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import backbead
from backbead.scoring.advice import advised
from backbead.training.fitting import fit_model
from helpers import relog, write_signal
from processes import STATES, make_weld

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def no_signal(tmp_path_factory):
    """Welds that differ from each other, with labels that have nothing to do with them."""
    folder, rng = tmp_path_factory.mktemp("noise"), np.random.default_rng(0)
    for number in range(18):
        power = rng.uniform(0.8, 1.2)
        samples = make_weld(rng, "pulsed", "spikes", [(4, "complete")], rate_hz=2000, power=power)
        write_signal(folder / f"{number}.csv", backbead.Signal(*samples, 2000))
    log = {"signal": [f"{number}.csv" for number in range(18)], "state": 6 * STATES}
    pd.DataFrame(log).to_csv(folder / "welds.csv", index=False)
    return folder


@pytest.mark.long
def test_labels_without_signal_flatter_at_random_and_fail_by_weld(cli, no_signal, tmp_path):
    at_random = backbead.evaluate(no_signal, split="random", folds=2, report=tmp_path / "random")
    assert at_random.accuracy > 0.85
    assert (at_random.optimistic, at_random.usable, at_random.weld_results) == (True, None, None)
    page = (tmp_path / "random/model.report.html").read_text(encoding="utf-8")
    assert "OPTIMISTIC" in page
    assert "Confusion matrix (optimistic)" in page

    done = cli("evaluate", no_signal, "--folds", "3", "--no-drift", "--report", tmp_path)
    by_weld = json.loads((tmp_path / "model.report.json").read_bytes())
    assert (by_weld["split"], by_weld["usable"]) == ("weld", False)
    assert by_weld["accuracy"] <= by_weld["accuracy_before_guards"] < 1 / 3 + 0.15
    assert "Do not use this model" in done.stdout
    assert "Do not use this model" in (tmp_path / "model.report.html").read_text(encoding="utf-8")


def test_drift_equals_scoring_recordings_that_have_drifted(model, tmp_path):
    arc = model.card.sensors["arc"]
    noise = np.add(arc.level_model.noise, np.diag([0, 0, 1e6, 1e6])).tolist()
    by_level = replace(arc, level_model=replace(arc.level_model, noise=noise))
    model = model.with_card(replace(model.card, sensors={"arc": by_level}))
    campaign = backbead.simulate(tmp_path / "a", welds=6, duration_s=5, seed=8)
    scores = backbead.evaluate(campaign.folder, model=model)
    assert [one.offset_v for one in scores.drift] == [-1, -0.5, 0.5, 1]
    rig = backbead.Rig(signal={"voltage": {"offset": 1.0}})
    shifted = backbead.evaluate(campaign.folder, model=model, rig=rig, drift=False)
    assert scores.drift[-1].accuracy == shifted.accuracy < scores.accuracy - 0.2
    assert scores.drift[-1].weld_results == shifted.weld_results
    passing = replace(scores, drift=[replace(scores.drift[-1], defects_passed=0.5)])
    assert any("With +1 V" in sentence for sentence in advised(passing, ["Zero it."]).advice)
    results = {result.weld: result.result for result in model.predict(campaign.folder)}
    assert {one.weld: one.result for one in scores.worst_welds} == results
    assert scores.settings_only_accuracy is not None


def test_a_test_weld_has_no_say_in_its_folds_model(good_trials, tmp_path, monkeypatch):
    fit, cards = fit_model, []

    def recording(*arguments):
        cards.append((model := fit(*arguments)).card)
        return model

    monkeypatch.setattr("backbead.training.folds.fit_model", recording)
    # At low arc voltages, the threshold of a short circuit depends on the welds.
    for number in range(4):
        signal = backbead.read_signal(good_trials / f"sim-0{number + 1}.csv")
        low = replace(signal, voltage_v=(0.4 + 0.03 * number) * signal.voltage_v)
        write_signal(tmp_path / f"{number}.csv", low)

    def campaign(names):
        rows = "".join(f"{name}.csv,good\n" for name in names)
        (tmp_path / "welds.csv").write_text(f"signal,state\n{rows}")
        return tmp_path

    backbead.evaluate(campaign(range(4)), folds="all", drift=False)
    assert len({card.sensors["arc"].preprocessing.short_v for card in cards}) > 1
    for card in cards[:4]:
        assert (
            backbead.train(campaign(weld.name for weld in card.welds)).card.sensors["arc"]
            == card.sensors["arc"]
        )


@pytest.mark.parametrize(("split", "folds", "models"), [("weld", 5, 5), ("setting", "all", 6)])
@pytest.mark.long
def test_nothing_of_a_test_weld_reaches_fitting(
    good_trials, tmp_path, monkeypatch, split, folds, models
):
    def with_a_copy(log):
        log = log.drop(columns="root_gap_mm")
        lines = (good_trials / "sim-01.csv").read_text().splitlines(keepends=True)
        (tmp_path / "cut.csv").write_text("".join(lines[:1] + lines[12_345:]))
        return pd.concat([log, log[:1].assign(weld="copy", signal="cut.csv")])

    fit, fitted = fit_model, []

    def recording(*arguments):
        fitted.append(fit(*arguments))
        return fitted[-1]

    monkeypatch.setattr("backbead.training.folds.fit_model", recording)
    campaign = backbead.read_campaign(relog(tmp_path, good_trials, with_a_copy))
    scores = backbead.evaluate(tmp_path, split=split, folds=folds, drift=False)
    feeds = {weld.name: weld.settings["wire_feed_m_min"] for weld in campaign.welds}
    left_out = [set(feeds) - {weld.name for weld in model.card.welds} for model in fitted]
    assert (len(fitted), scores.basis, scores.defects_passed) == (models, "similarity", None)
    assert sorted(name for names in left_out for name in names) == sorted(feeds)
    assert all(("copy" in names) == ("sim-01" in names) for names in left_out)
    if split == "setting":
        assert all(len({feeds[name] for name in names}) == 1 for names in left_out)


@pytest.mark.long
def test_the_random_split_scores_every_step_once(good_trials):
    by_weld, at_random = (
        backbead.evaluate(good_trials, split=s, drift=False) for s in ("weld", "random")
    )
    assert at_random.classes["complete"].support == by_weld.classes["complete"].support
    assert at_random.accuracy >= by_weld.accuracy > 0.9


def test_a_model_is_not_scored_on_its_own_training_welds(similarity_model, good_trials, tmp_path):
    renamed = relog(tmp_path, good_trials, lambda log: log.assign(weld="new-" + log["weld"]))
    with pytest.raises(backbead.InputError, match="all of these welds, or copies"):
        backbead.evaluate(renamed, model=similarity_model)
    with pytest.raises(backbead.UsageError, match="scored as it is"):
        backbead.evaluate(renamed, model=similarity_model, split="random")
