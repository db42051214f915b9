import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import accuracy_score, confusion_matrix, precision_recall_fscore_support

from backbead.core.sensor import Step
from backbead.learn.guessing import guess_from_settings
from backbead.scoring.advice import advised
from backbead.scoring.metrics import score
from backbead.scoring.predictions import Predictions, StepPredictions

NAMES = {"i": "incomplete", "c": "complete", "b": "burn_through", "u": "undecided", "-": "ignore"}


def states(letters):
    return np.array([NAMES[letter] for letter in letters], object)


def weld(truth, predicted, *, name=0, result="not_ok", confidence=0.9, alarm="", settings=None):
    """A letter a step of 50 ms and 0.25 mm."""
    steps = [Step(n / 20, (n + 1) / 20, n / 4, (n + 1) / 4, True) for n in range(len(truth))]
    sure = np.where(states(predicted) == "undecided", np.nan, confidence)
    alarmed = np.array([letter == "!" for letter in alarm.ljust(len(truth))])
    heard = StepPredictions(states(predicted), sure, states(predicted), states(predicted), alarmed)
    guesses = states(settings * len(truth)) if settings else None
    return Predictions(f"w{name}", name, steps, states(truth), heard, result, guesses)


def scored(*welds, split="weld"):
    return advised(score(welds, split=split, simulated=False, basis="labels"))


@given(
    st.lists(st.lists(st.tuples(*map(st.sampled_from, ("icb", "icbu"))), min_size=1), min_size=1)
)
def test_metrics_agree_with_scikit_learn_and_undecided_is_wrong(welds):
    scores = scored(*(weld(*zip(*pairs, strict=True), name=n) for n, pairs in enumerate(welds)))
    truth, predicted = (states(pair[side] for pairs in welds for pair in pairs) for side in (0, 1))
    names = list(scores.classes)
    expected = precision_recall_fscore_support(truth, predicted, labels=names, zero_division=np.nan)
    found = [(c.precision, c.recall, c.f1, c.support) for c in scores.classes.values()]
    np.testing.assert_allclose(np.array(found, float), np.transpose(expected))
    assert scores.accuracy == pytest.approx(accuracy_score(truth, predicted))
    matrix = confusion_matrix(truth, predicted, labels=[*names, "undecided"])
    for name, counts in scores.confusion.items():
        assert list(counts.values()) == matrix[names.index(name)].tolist()


def test_the_papers_matrix_gives_its_table_4():
    scores = scored(weld("i" * 106 + "c" * 228 + "b" * 66, "i" * 106 + "c" * 237 + "b" * 57))
    found = [(one.precision, one.recall, one.f1) for one in scores.classes.values()]
    np.testing.assert_allclose(found, [(1, 1, 1), (0.962, 1, 0.981), (1, 0.863, 0.927)], atol=0.001)
    assert scores.accuracy == pytest.approx(0.978, abs=0.001)
    assert scores.defects_passed == 9 / 172


def test_intervals_resample_whole_welds_and_count_copies_once():
    def interval(*numbers):
        welds = [weld("c" * 500, "ci"[n % 2] * 500, name=n) for n in numbers]
        return scored(*welds).accuracy_interval

    low, high = interval(*range(10))
    assert low <= 0.25 < 0.75 <= high
    assert interval(*3 * list(range(10))) == (low, high)


def test_spans_missed_and_false_alarms():
    truth = "--cccciiiiccccbbbbbbbbcccccccciicccc--"
    predicted = "iiccccuuuucccbbbbbbbbbbcciiccccccccccc"
    scores = scored(weld(truth, predicted), weld("c" * 20, "c" * 20, name=1, result="ok"))
    assert vars(scores.defect_spans) == {"total": 3, "missed": 2, "passed": 1}
    assert vars(scores.false_alarms) == {"total": 1, "per_weld": 0.5, "per_m": 1000 / 10}
    by_length = [(one.shortest, one.longest, one.found) for one in scores.found_by_length]
    assert by_length == [(0, 1, 0), (1, 2, 0), (2, 5, 1)]
    assert [(w.weld, w.defect_steps_passed) for w in scores.worst_welds] == [("w0", 2), ("w1", 0)]


def test_the_delay_runs_from_a_seen_onset_to_the_alarm():
    truth = "b" * 10 + "c" * 30 + "b" * 20
    scores = scored(weld(truth, truth, alarm="!" * 15 + " " * 32 + "!" * 13))
    assert (scores.delay.defects, scores.delay.median_ms, scores.delay.worst_mm) == (1, 400, 2)


def test_changes_of_state_and_confidence_are_scored_apart():
    scores = scored(weld("c" * 50 + "i" * 50, "c" * 54 + "i" * 46, confidence=0.999))
    assert (scores.near_changes.steps, scores.near_changes.accuracy) == (16, 0.75)
    assert (scores.near_changes.defects_passed, scores.steady.accuracy) == (0.5, 1)
    assert scores.calibration_error == pytest.approx(0.039)


def test_no_bad_weld_passing_is_not_taken_for_certainty():
    results = scored(*(weld("ci", "ci", name=n) for n in range(10))).weld_results
    assert (results.bad["ok"], results.bad["not_ok"]) == (0, 10)
    assert results.bad_passed_at_most == pytest.approx(1 - 0.05**0.1)


@pytest.mark.parametrize(
    ("predicted", "settings", "usable", "words"),
    [
        ("cicicicici", "cccciiiicc", True, "clearly beats"),
        ("cicicicici", "cicicicici", False, "does not beat a guess from the settings alone"),
        ("cicicicici", "cicicicicc", False, "may be luck"),
        ("cccccccccc", "cccciiiicc", False, "does not beat chance"),
    ],
)
def test_the_verdict_on_a_model(predicted, settings, usable, words):
    rows = enumerate(zip(5 * "ci", predicted, settings, strict=True))
    welds = [weld(truth * 9, own * 9, name=n, settings=guess) for n, (truth, own, guess) in rows]
    assert scored(*welds).usable is usable
    assert words in scored(*welds).advice[0]
    assert "optimistic" in scored(*welds, split="random").advice[0]


def test_the_settings_baseline_goes_by_the_nearest_setting():
    known = [({"feed": 7.0}, {"incomplete": 2, "complete": 1}), ({"feed": 12.0}, {"hole": 1})]
    guesses = [guess_from_settings({"feed": feed}, known) for feed in (7.0, 9.0, 11.0)]
    assert guesses == ["incomplete", "incomplete", "hole"]
