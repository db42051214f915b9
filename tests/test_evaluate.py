import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import accuracy_score, precision_recall_fscore_support

import backbead
from backbead.scoring.metrics import Predictions, score
from backbead.scoring.settings_only import guess_from_settings
from backbead.tasks.fitting import Fitter
from helpers import relog
from processes import write_campaign

STATES = np.array(["incomplete", "complete", "burn_through", "undecided"], dtype=object)


def scored(*welds):
    return score(
        [Predictions(STATES[truth], STATES[said], STATES[said]) for truth, said in welds],
        split="weld",
        simulated=False,
        basis="labels",
    )


def test_metrics_agree_with_scikit_learn_and_undecided_is_wrong():
    rng = np.random.default_rng(0)
    truth, said = rng.integers(3, size=(5, 200)), rng.integers(4, size=(5, 200))
    scores = scored(*zip(truth, said, strict=True))
    truth, said = truth.ravel(), said.ravel()
    expected = np.transpose(precision_recall_fscore_support(truth, said, labels=[0, 1, 2]))
    np.testing.assert_allclose([list(vars(c).values()) for c in scores.classes.values()], expected)
    assert scores.accuracy == accuracy_score(truth, said)
    assert scores.accuracy_interval[0] < scores.accuracy < scores.accuracy_interval[1]
    assert scores.undecided == np.mean(said == 3)


def test_the_papers_matrix_gives_its_table_4():
    scores = scored((np.repeat([0, 1, 2], [106, 228, 66]), np.repeat([0, 1, 2], [106, 237, 57])))
    assert scores.accuracy == pytest.approx(0.978, abs=0.001)
    assert scores.classes["complete"].precision == pytest.approx(0.962, abs=0.001)
    assert scores.classes["burn_through"].recall == pytest.approx(0.863, abs=0.001)
    assert scores.confusion["burn_through"]["complete"] == 9
    assert scores.defects_passed == 9 / 172


def test_the_settings_baseline_goes_by_the_nearest_setting():
    known = [({"feed": 7.0}, STATES[[0, 0, 1]]), ({"feed": 12.0}, STATES[[2]])]
    guesses = [guess_from_settings({"feed": feed}, known) for feed in (7.0, 9.0, 11.0)]
    assert guesses == ["incomplete", "incomplete", "burn_through"]


def test_labels_shuffled_between_welds_score_chance(tmp_path):
    folder = write_campaign(tmp_path / "a", "spray", "level", welds=30, duration_s=4, rate_hz=1000)
    honest = backbead.evaluate(folder, folds=2, epochs=4)
    log = pd.read_csv(folder / "welds.csv")
    log["labels"] = np.random.default_rng(0).permutation(log["labels"])
    log.to_csv(folder / "welds.csv", index=False)
    shuffled = backbead.evaluate(folder, folds=2, epochs=4)
    assert (honest.split, honest.welds, honest.simulated) == ("weld", 30, True)
    assert honest.accuracy > 0.85
    assert shuffled.accuracy <= shuffled.accuracy_before_guards < shuffled.chance_accuracy + 0.1


@pytest.mark.parametrize(("split", "folds", "models"), [("weld", 5, 5), ("setting", "all", 6)])
def test_nothing_of_a_test_weld_reaches_fitting(
    good_trials, tmp_path, monkeypatch, split, folds, models
):
    def with_a_copy(log):
        log = log.drop(columns="root_gap_mm")
        return pd.concat([log, log[:1].assign(weld="copy")])

    fit, fitted = Fitter.fit, []

    def recording(*arguments):
        fitted.append(fit(*arguments))
        return fitted[-1]

    monkeypatch.setattr(Fitter, "fit", recording)
    campaign = backbead.read_campaign(relog(tmp_path, good_trials, with_a_copy))
    scores = backbead.evaluate(tmp_path, split=split, folds=folds)
    feeds = {weld.name: weld.settings["wire_feed_m_min"] for weld in campaign.welds}
    left_out = [set(feeds) - {weld.name for weld in model.card.welds} for model in fitted]
    assert (len(fitted), scores.basis, scores.defects_passed) == (models, "similarity", None)
    assert sorted(name for names in left_out for name in names) == sorted(feeds)
    assert all(("copy" in names) == ("sim-01" in names) for names in left_out)
    if split == "setting":
        assert all(len({feeds[name] for name in names}) == 1 for names in left_out)


def test_the_random_split_scores_every_step_once(good_trials):
    by_weld, at_random = (backbead.evaluate(good_trials, split=s) for s in ("weld", "random"))
    assert at_random.classes["complete"].support == by_weld.classes["complete"].support
    assert at_random.accuracy >= by_weld.accuracy > 0.9


def test_a_model_is_not_scored_on_its_own_training_welds(similarity_model, good_trials, tmp_path):
    renamed = relog(tmp_path, good_trials, lambda log: log.assign(weld="new-" + log["weld"]))
    with pytest.raises(backbead.InputError, match="trained on all"):
        backbead.evaluate(renamed, model=similarity_model)
