import json

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import backbead
from backbead.sensors.arc.design import DESIGNS
from backbead.sensors.arc.preprocessing import ArcPreprocessing
from backbead.sensors.arc.reliance import input_topics
from backbead.sensors.arc.search_space import SPACES, default_choices, design_of
from backbead.sensors.arc.stft_cnn import StftCnn
from backbead.training import search
from backbead.training.fitting import fit_model
from backbead.training.tuning_file import SearchTrial
from helpers import cut_windows, held_weld
from processes import write_campaign

pytestmark = pytest.mark.slow

SIGNAL = held_weld("complete", duration_s=2, rate_hz=1000)


@pytest.mark.long
def test_a_search_goes_on_keeps_its_test_welds_apart_and_feeds_train(cli, tmp_path, monkeypatch):
    folder = write_campaign(tmp_path / "a", "spray", "level", welds=12, duration_s=4, rate_hz=1000)
    path, fit, fitted = tmp_path / "tuning.json", fit_model, []

    def recording(*arguments):
        fitted.append(fit(*arguments))
        return fitted[-1]

    monkeypatch.setattr("backbead.training.folds.fit_model", recording)
    monkeypatch.setattr(search, "_FOLDS", 2)
    first = backbead.tune(folder, path, minutes=1e-6, epochs=2)
    assert (first.trials, first.choices) == (1, first.default_choices)
    done = cli("tune", folder, "-o", path, "--trials", 2, "--epochs", 2)
    assert "2 trials on 9 welds" in done.stdout
    assert len(fitted) <= 2 * 2 + 3

    tested = {weld.weld for weld in first.scores.worst_welds}
    assert len(tested) == 3
    assert not tested & {weld.name for model in fitted for weld in model.card.welds}
    with pytest.raises(backbead.InputError, match="other welds, labels or options"):
        backbead.tune(folder, path, seed=1)

    stored = json.loads(path.read_bytes())
    stored["design"] |= {"window_s": 0.2, "layers": {"width": 12, "depth": 3}}
    path.write_text(json.dumps(stored))
    scores = backbead.evaluate(folder, tuned=path, folds=2, epochs=2, drift=False)
    assert {weld.weld for weld in scores.worst_welds} == tested
    fitted[-1].save(tmp_path / "m.backbead")
    arc = backbead.load_model(tmp_path / "m.backbead").card.sensors["arc"]
    assert (arc.preprocessing.window_s, arc.layers.depth) == (0.2, 3)
    assert backbead.train(folder, tuned=path, epochs=1).card.sensors["arc"].layers == arc.layers


def test_tune_never_writes_over_another_file_and_needs_bad_welds(cli, good_trials, few_trials):
    before = (good_trials / "welds.csv").read_bytes()
    assert (
        "not a file that `tune` wrote"
        in cli("tune", good_trials, "-o", good_trials / "welds.csv").stderr
    )
    assert (good_trials / "welds.csv").read_bytes() == before
    assert "no network to tune" in cli("tune", good_trials, "-o", good_trials / "t.json").stderr
    assert "needs 8 different welds" in cli("tune", few_trials, "-o", few_trials / "t.json").stderr


def test_the_search_never_repeats_itself_and_climbs():
    trials = []
    for _ in range(5):
        planned = search.next_choices("compact", trials, 8, 0)
        done = [SearchTrial(one, one["window_s"] + one["width"] / 100) for one in planned]
        assert search.next_choices("compact", trials + done[:5], 3, 0) == planned[5:]
        trials += done
    assert len({tuple(trial.choices.items()) for trial in trials}) == 40
    assert search.best_trial(trials).score == pytest.approx(0.8 + 0.96)


@pytest.mark.parametrize("net", SPACES)
@settings(max_examples=8)
@given(data=st.data())
def test_every_design_in_the_space_works(net, data):
    assert design_of(net, default_choices(net)) == DESIGNS[net]
    assert all(value in SPACES[net][name] for name, value in default_choices(net).items())
    choices = {name: data.draw(st.sampled_from(values)) for name, values in SPACES[net].items()}
    design = design_of(net, choices)
    how = ArcPreprocessing(
        input="features" if net == "compact" else "picture",
        rate_hz=1000,
        short_v=12.0,
        window_s=design.window_s,
        stft=design.stft,
    )
    windows = cut_windows(SIGNAL, how, backbead.Rig())[1]
    assert np.isfinite(windows.inputs).all()
    assert input_topics(how).shape == windows.inputs[0].shape
    if net == "stft-cnn":
        network = StftCnn(3, design.layers, windows.inputs, np.zeros(len(windows.inputs)))
        assert network(torch.from_numpy(windows.inputs[:1])).shape == (1, 1, 3)
