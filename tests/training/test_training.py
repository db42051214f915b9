import json
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

import backbead
from backbead import BackbeadError, InputError, UsageError
from backbead.learn import classifier
from backbead.learn.examples import NEVER_LEFT_OUT, Examples, validation_folds
from backbead.sensors.arc.design import PAPER_LAYERS
from backbead.sensors.arc.stft_cnn import StftCnn
from helpers import held_weld, judge, relog, write_signal
from processes import write_campaign

pytestmark = pytest.mark.slow


def test_the_default_model_is_small_and_describes_itself(model, model_path, trials):
    assert model_path.stat().st_size < 1_000_000
    assert model.classes == ["incomplete", "complete", "burn_through"]
    assert (model.basis, model.simulated, model.rate_hz) == ("labels", True, 10_000)
    assert (
        model.card.sensors["arc"].validation.left_out
        == model.card.sensors["arc"].limits_left_out
        == "welds"
    )
    assert sum(model.card.welds[0].labelled.values()) == pytest.approx(225, abs=2)
    with zipfile.ZipFile(model_path) as archive:
        assert archive.namelist() == ["model.json", "arc/network.onnx"]
        stored = b"".join(map(archive.read, archive.namelist()))
    assert len(stored) < 1_000_000
    for private in (trials, Path(torch.__file__).parent, Path(backbead.__file__).parent):
        assert str(private).encode() not in stored


def test_unseen_simulated_welds_are_judged_well(model, tmp_path):
    unseen = backbead.simulate(tmp_path, welds=12, duration_s=12, seed=30).folder
    scores = backbead.evaluate(unseen, model=model, drift=False)
    assert scores.accuracy > 0.94
    assert scores.defects_passed < 0.04


@pytest.mark.long
def test_weaving_tacks_and_a_restart_are_learnt(tmp_path):
    trial = {"duration_s": 14, "weave_hz": 1.5, "tacks": True, "restart": True, "rate_hz": 5000}
    model = backbead.train(backbead.simulate(tmp_path / "a", welds=24, **trial).folder)
    unseen = backbead.simulate(tmp_path / "b", welds=12, seed=1, **trial).folder
    assert model.card.sensors["arc"].preprocessing.weave_hz == 1.5
    assert backbead.evaluate(unseen, model=model, drift=False).accuracy > 0.93
    assert model.predict(unseen / "sim-01.csv")[0].spans[-1].end_mm == pytest.approx(70, abs=0.2)


@pytest.mark.parametrize(
    ("process", "cue", "rate_hz"),
    [
        ("spray", "oscillation", 1000),
        ("short-circuit", "rhythm", 2048),
        ("cmt", "level", 1000),
        ("pulsed", "spikes", 12_000),
    ],
)
@pytest.mark.long
def test_whichever_cue_is_there_is_learnt(tmp_path, process, cue, rate_hz):
    how = {"duration_s": 7, "rate_hz": rate_hz}
    model = backbead.train(write_campaign(tmp_path / "a", process, cue, welds=18, **how))
    unseen = write_campaign(tmp_path / "b", process, cue, welds=9, seed=1, **how)
    assert model.rate_hz == min(rate_hz, 10_000)
    assert backbead.evaluate(unseen, model=model, drift=False).accuracy > 0.9


def test_a_seed_repeats_exactly_and_leaves_torch_alone(few_trials, tmp_path):
    before = torch.get_rng_state()
    for name, seed in (("a", 5), ("b", 5), ("c", 6)):
        backbead.train(few_trials, tmp_path / name, seed=seed, epochs=1)
    first, again, other = (
        zipfile.Path(tmp_path / n, "arc/network.onnx").read_bytes() for n in "abc"
    )
    assert first == again != other
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    assert torch.equal(before, torch.get_rng_state())


def test_the_papers_network_has_its_parameters():
    network = StftCnn(3, PAPER_LAYERS, np.zeros((2, 175, 131), np.uint8), np.zeros(2))
    layers = [sum(p.numel() for p in layer.parameters()) for layer in network.layers]
    assert [count for count in layers if count] == [896, 18_496, 73_856, 19_005_568, 387]
    assert sum(p.numel() for p in network.parameters()) == 19_099_203


@pytest.mark.long
def test_the_papers_recipe_learns_a_clear_cue(tmp_path):
    """Each state has a voltage ripple of its own, which shows as a line in the picture."""
    signal, rows = held_weld("complete", duration_s=5), ["signal,state"]
    for state, ripple_hz in (("incomplete", 1200), ("complete", 2400), ("burn_through", 3600)):
        ripple_v = 8 * np.sin(2 * np.pi * ripple_hz * signal.time_s) * (signal.current_a > 30)
        write_signal(
            tmp_path / f"{state}.csv", replace(signal, voltage_v=signal.voltage_v + ripple_v)
        )
        rows.append(f"{state}.csv,{state}")
    (tmp_path / "welds.csv").write_text("\n".join(rows))
    backbead.train(tmp_path, tmp_path / "m", arc_net="stft-cnn", recipe="paper", epochs=4)
    model = backbead.load_model(tmp_path / "m")
    validation = model.card.sensors["arc"].validation
    assert (validation.left_out, len(validation.loss_by_epoch)) == ("random_windows", 4)
    assert validation.test_accuracy > 0.9
    results = [
        max(one.spans, key=lambda span: span.duration_s).state for one in model.predict(tmp_path)
    ]
    assert results == ["incomplete", "complete", "burn_through"]
    assert (model.card.is_proven, model.card.needs_reference) == (False, True)


def test_an_export_that_differs_writes_nothing(few_trials, tmp_path, monkeypatch):
    export = classifier.to_onnx

    def faulty(network, example):
        return export(classifier.Vote(network.members, -1 - network.weights[:, 0, 0]), example)

    monkeypatch.setattr(classifier, "to_onnx", faulty)
    with pytest.raises(BackbeadError, match="differs"):
        backbead.train(few_trials, tmp_path / "m", epochs=1)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("states", "left_out"),
    [([0, 1, 2] * 4, "welds"), ([0, 1, 0, 1, 0, 1, 2], "welds"), ([0, 1, 2], "time_blocks")],
)
def test_validation_takes_whole_welds_and_never_a_whole_class(states, left_out):
    labels, welds = np.repeat(states, 50), np.repeat(np.arange(len(states)), 50)
    examples = Examples(np.zeros((len(labels), 1)), labels, welds, np.arange(len(labels)), 3)
    folds, how = validation_folds(examples, seed=0)
    assert how == left_out
    assert all(len(set(folds[welds == weld])) == 1 for weld in welds) == (how == "welds")
    for fold in set(folds) - {NEVER_LEFT_OUT}:
        assert set(labels[folds != fold]) == {0, 1, 2}


def test_the_rate_is_the_slowest_and_few_welds_use_blocks_of_time(tmp_path):
    for rate_hz in (4000, 20_000):
        write_signal(tmp_path / f"{rate_hz}.csv", held_weld("complete", rate_hz=rate_hz))
    (tmp_path / "welds.csv").write_text("signal,state\n4000.csv,ok\n20000.csv,ok")
    model = backbead.train(tmp_path)
    assert (model.rate_hz, model.basis, model.simulated) == (4000, "similarity", False)
    assert model.card.sensors["arc"].limits_left_out == "time_blocks"
    assert judge(model, held_weld("complete")).result == "ok"


@pytest.mark.parametrize(
    ("state", "words"), [("", "no weld has a label"), ("gut", r"States found: gut.*\[states\]")]
)
def test_a_campaign_without_good_welds_is_refused(few_trials, tmp_path, state, words):
    with pytest.raises(InputError, match=words):
        backbead.train(relog(tmp_path, few_trials, lambda log: log.assign(scan="", state=state)))


def test_the_papers_recipe_is_for_the_papers_network(few_trials):
    with pytest.raises(UsageError, match="stft-cnn"):
        backbead.train(few_trials, arc_net="compact", camera_net="compact", recipe="paper")


def test_a_model_never_replaces_another_kind_of_file(model, tmp_path):
    (tmp_path / "welds.csv").write_text("precious")
    with pytest.raises(InputError, match="no model"):
        model.save(tmp_path / "welds.csv")
    assert (tmp_path / "welds.csv").read_text() == "precious"


def test_a_failed_write_leaves_the_old_model(model, similarity_model, tmp_path, monkeypatch):
    def disk_full(descriptor):
        raise OSError(28, "No space left on device")

    model.save(tmp_path / "m.backbead")
    monkeypatch.setattr("os.fsync", disk_full)
    with pytest.raises(InputError, match="No space"):
        similarity_model.save(tmp_path / "m.backbead")
    assert [path.name for path in tmp_path.iterdir()] == ["m.backbead"]
    assert backbead.load_model(tmp_path / "m.backbead").card == model.card


@pytest.mark.parametrize(
    ("change", "onnx", "words"),
    [
        ({"format_version": 99}, None, "Upgrade"),
        ({"classes": 3}, None, "damaged"),
        ({}, b"nonsense", "network is damaged"),
    ],
)
def test_a_newer_or_damaged_model_gets_a_plain_error(model_path, tmp_path, change, onnx, words):
    with zipfile.ZipFile(model_path) as good, zipfile.ZipFile(tmp_path / "m", "w") as bad:
        bad.writestr("model.json", json.dumps(json.loads(good.read("model.json")) | change))
        bad.writestr("arc/network.onnx", onnx or good.read("arc/network.onnx"))
    with pytest.raises(InputError, match=words):
        backbead.load_model(tmp_path / "m")
