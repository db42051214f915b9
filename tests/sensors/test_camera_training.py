from dataclasses import replace

import numpy as np
import pytest
import torch

import backbead
from backbead import BackbeadError, InputError
from backbead.sensors.camera.inception_resnet import InceptionResNet
from backbead.sensors.camera.mobilenet import MobileNet, find_weights
from backbead.sensors.camera.networks import NETWORKS
from helpers import filmed_weld, relog

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def few_filmed(home):
    how = {"welds": 4, "duration_s": 3, "rate_hz": 1000, "fps": 8, "frame_width_px": 160}
    return backbead.simulate(home / "few-filmed", preset="aluminium-cmt", **how).folder


@pytest.mark.long
def test_evaluate_shows_each_sensor_beside_both(cli, fused_path, tmp_path):
    how = {"welds": 6, "duration_s": 5, "rate_hz": 2000, "fps": 10, "frame_width_px": 240}
    backbead.simulate(tmp_path, preset="aluminium-cmt", seed=9, **how)
    (scores,) = cli("evaluate", tmp_path, "--model", fused_path, "--json").records
    assert list(scores["sensors"]) == ["arc", "camera"]
    assert scores["accuracy_before_guards"] > 0.9
    assert all(one["accuracy_before_guards"] > 0.8 for one in scores["sensors"].values())
    (alone,) = cli(
        "evaluate", tmp_path, "--model", fused_path, "--sensors", "camera", "--json"
    ).records
    assert alone["sensors"] == {}
    assert alone["accuracy"] == pytest.approx(scores["sensors"]["camera"]["accuracy"], abs=0.03)


@pytest.mark.long
def test_good_welds_alone_train_the_camera(weights, tmp_path):
    how = {"welds": 6, "duration_s": 3, "rate_hz": 1000, "fps": 10, "frame_width_px": 240}
    backbead.simulate(tmp_path, preset="aluminium-cmt", hold="complete", **how)
    model = backbead.train(tmp_path, sensors="camera", weights=weights)
    results = {}
    for state in ("complete", "burn_through"):
        stream = model.stream()
        for image, time_s in filmed_weld(state)[2]:
            stream.push_frame(image, time_s)
        results[state] = stream.finish()
    assert (model.sensors, results["complete"].basis) == (["camera"], "similarity")
    assert [result.result for result in results.values()] == ["ok", "undecided"]


@pytest.mark.long
def test_a_camera_that_learnt_nothing_passes_nothing(filmed_trials, weights, tmp_path, monkeypatch):
    monkeypatch.setattr("backbead.sensors.camera.fitting._HEAD_ROWS", 0)  # one varied copy a frame

    def at_random(log):
        return log.assign(labels="", state=np.random.default_rng(0).permutation(8 * ["OK", "BT"]))

    scores = backbead.evaluate(
        relog(tmp_path, filmed_trials, at_random), sensors="camera", folds=2, drift=False
    )
    assert scores.accuracy_before_guards < 0.75
    assert scores.defects_passed < 0.25


def test_the_se_gates_start_open_enough_to_learn():
    pictures = torch.rand(2, 1, 96, 96, generator=torch.Generator().manual_seed(0))
    with torch.random.fork_rng():
        torch.manual_seed(0)
        with_se, without = (InceptionResNet(se=se)(pictures).mean() for se in (True, False))
    assert with_se > 0.5 * without


def test_the_papers_networks_have_their_size():
    with_se, without = (
        sum(p.numel() for p in InceptionResNet(se=se).parameters()) for se in (1, 0)
    )
    assert with_se == pytest.approx(24.0e6, rel=0.005)
    assert with_se - without == sum(
        n * (c * c // 8 + c + c // 16) for n, c in ((5, 256), (10, 896), (5, 1792))
    )


@pytest.mark.parametrize(
    "options", [{"camera_net": "se-inception-resnet", "recipe": "paper"}, {"fine_tune": True}]
)
@pytest.mark.long
def test_a_trained_backbone_exports_and_judges(few_filmed, weights, tmp_path, options, monkeypatch):
    short = replace(NETWORKS[0], schedule=replace(NETWORKS[0].schedule, epoch_windows=64))
    monkeypatch.setattr("backbead.sensors.camera.sensor.NETWORKS", [short, *NETWORKS[1:]])
    monkeypatch.setattr("backbead.sensors.camera.fitting._HEAD_ROWS", 0)
    backbead.train(few_filmed, tmp_path / "m", sensors="camera", epochs=1, **options)
    model = backbead.load_model(tmp_path / "m")
    card = model.card.sensors["camera"]
    assert (card.fine_tuned, len(card.validation.loss_by_epoch)) == ("fine_tune" in options, 1)
    assert (card.validation.left_out == "random_windows") == ("recipe" in options)
    (result,) = model.predict(few_filmed / "outlines/sim-01.png")
    assert result.spans[0].sensors == ("camera",)


def test_the_backbone_has_the_published_weights(weights):
    # Random weights would make nothing of this picture, and the same of any other.
    stripes = torch.sin(torch.arange(224.0) / 2).expand(1, 1, 224, 224)
    first, second = (MobileNet(weights)(stripes)[-1] for _ in range(2))
    assert first.shape == (1, 960, 7, 7)
    assert torch.equal(first, second)
    assert first.std() > 0.1


def test_missing_or_wrong_weights_are_an_error(few_filmed, tmp_path, monkeypatch):
    def offline(*_, **__):
        raise ConnectionError

    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *_, **__: None)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", offline)
    with pytest.raises(BackbeadError, match=r"download.*--weights"):
        find_weights(None)
    (tmp_path / "w").write_bytes(np.zeros(99).tobytes())
    with pytest.raises(InputError, match="not the weights"):
        backbead.train(few_filmed, sensors="camera", weights=tmp_path / "w")


def test_labels_in_time_need_frames_with_times(few_filmed, tmp_path):
    folder = relog(
        tmp_path, few_filmed, lambda log: log.assign(signal="", camera=few_filmed / "outlines")
    )
    with pytest.raises(InputError, match="fps"):
        backbead.train(folder)
