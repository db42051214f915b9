"""A sensor and a network from outside the package: the example's microphone, and a perceptron."""

import json
import os
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import httpx
import numpy as np
import pytest
from scipy.io import wavfile

import backbead
from backbead.core.plugins import plugin_sensors
from backbead.learn.architectures import _registered
from backbead.sensors.registry import sensor_kinds
from helpers import relog, stored

EXAMPLE = Path(__file__).parents[2] / "examples/microphone"
SMALL = {
    "preset": "aluminium-cmt",
    "duration_s": 5,
    "rate_hz": 2000,
    "fps": 10,
    "frame_width_px": 240,
}


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    """Found by its entry point, also by other processes. `.ci/release` really installs it."""
    points = tomllib.loads((EXAMPLE / "pyproject.toml").read_text())["project"]["entry-points"]
    (info := tmp_path_factory.mktemp("site") / "backbead_microphone-1.dist-info").mkdir()
    line = points["backbead.sensors"]["sound"]
    (info / "entry_points.txt").write_text(f"[backbead.sensors]\nsound = {line}\n")
    with pytest.MonkeyPatch.context() as patch:
        for folder in (EXAMPLE, info.parent):
            patch.syspath_prepend(folder)
        patch.setenv("PYTHONPATH", f"{EXAMPLE}{os.pathsep}{info.parent}")
        plugin_sensors.cache_clear()
        yield sensor_kinds()["sound"]
    plugin_sensors.cache_clear()


def with_sound(folder):
    from backbead_microphone.__main__ import add_sound

    add_sound(folder)
    return folder


@pytest.fixture(scope="module")
def good(sound, tmp_path_factory):
    folder = tmp_path_factory.mktemp("heard") / "good"
    backbead.simulate(folder, welds=2, hold="complete", seed=5, **SMALL)
    shutil.rmtree(folder / "ramp")
    return with_sound(folder)


@pytest.fixture(scope="module")
def heard(sound, once, filmed_trials):
    return once("heard", lambda path: with_sound(shutil.copytree(filmed_trials, path)))


@pytest.fixture(scope="module")
def three(once, heard, weights):
    return backbead.load_model(once("three.backbead", lambda path: backbead.train(heard, path)))


def test_three_sensors_train_predict_and_report(three, good, tmp_path):
    assert three.sensors == ["arc", "camera", "sound"]
    results = backbead.predict(three, good, report=tmp_path, jobs=2)
    assert [result.result for result in results] == ["ok", "ok"]
    assert {s.sensors for s in results[0].spans if s.state == "complete"} == {tuple(three.sensors)}
    assert "sim-01.wav" in (tmp_path / "sim-01.report.html").read_text("utf-8")
    (named,) = three.predict(sorted(good.glob("sim-01.*")))
    assert named.spans == results[0].spans
    assert three.predict(good, sensors="arc,sound")[0].spans[2].sensors == ("arc", "sound")


@pytest.mark.long
def test_evaluate_scores_each_sensor_and_its_own_drift(heard, weights, tmp_path):
    campaign = relog(tmp_path / "few", heard, lambda log: log[:8])
    scores = backbead.evaluate(
        campaign, folds=2, epochs=3, report=tmp_path, sensors=["arc", "sound"]
    )
    assert list(scores.sensors) == ["arc", "sound"]
    assert scores.sensors["sound"].accuracy_before_guards > 0.85
    assert [one.change for one in scores.sensors["sound"].drift] == [
        "loudness × 0.5",
        "loudness × 2",
    ]


@pytest.mark.parametrize(
    "fault", ["zeros", "hiss", "late zeros", "stuck", "loop", "cut", "missing"]
)
def test_a_dead_microphone_withholds_ok(three, good, tmp_path, fault):
    folder = shutil.copytree(good, tmp_path / "weld")
    rate_hz, values = wavfile.read(path := folder / "sim-01.wav")
    at = np.s_[3 * rate_hz : 4 * rate_hz]
    if fault == "missing":
        relog(folder, good, lambda log: log.drop(columns="sound"))
    elif fault in ("zeros", "hiss"):
        values = np.random.default_rng(0).normal(0, 30 * (fault == "hiss"), len(values))
    elif fault == "cut":
        values = values[: at.start]
    else:
        values[at] = {"late zeros": 0, "stuck": 900, "loop": values[2 * rate_hz : at.start]}[fault]
    wavfile.write(path, rate_hz, values.astype(np.int16))
    result = three.predict(folder)[0]
    assert result.result == "undecided"
    assert "sound" in " ".join(result.why) or fault == "loop"


@pytest.mark.long
def test_a_replay_records_the_sound_and_exports_it(three, good, start):
    monitor = start(three, replay=good, speed=2)
    assert monitor.wait(60)
    welds = stored(monitor, 2)
    assert [(weld.result, weld.sensors) for weld in welds] == 2 * [("ok", "arc camera sound")]
    assert httpx.get(f"{monitor.url}api/welds/1/report", timeout=60).status_code == 200
    exported = httpx.post(f"{monitor.url}api/exports", json={"welds": [1]}).json()["folder"]
    assert three.predict(exported)[0].result == "ok"


def test_a_stream_takes_sound_in_any_chunks(three, good):
    signal, (rate_hz, values) = (
        backbead.read_signal(good / "sim-01.csv"),
        wavfile.read(good / "sim-01.wav"),
    )
    rates_hz, rig = (
        {"arc": signal.rate_hz, "sound": rate_hz},
        backbead.read_campaign(good).welds[0].rig,
    )
    stream = three.stream(rate_hz=rates_hz, sensors="arc,sound", rig=rig)
    for chunk in np.array_split(values, 37):
        stream.push("sound", chunk)
    stream.push_signal(signal.current_a, signal.voltage_v)
    assert stream.finish().spans == three.predict(good, sensors="arc,sound")[0].spans


def test_a_model_is_refused_without_its_sensor(three, tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH")
    three.save(tmp_path / "m")
    done = subprocess.run(
        [sys.executable, "-m", "backbead", "predict", tmp_path / "m", tmp_path], capture_output=True
    )
    assert (done.returncode, b"the sensor 'sound'" in done.stderr) == (1, True)


@pytest.mark.parametrize("name", ["arc", "camera", "sound"])
def test_each_sensor_passes_the_check(good, name):
    kind, weld = sensor_kinds()[name], backbead.read_campaign(good).welds[0]
    assert backbead.check_sensor(kind, weld.recordings[kind.column]) is None


def test_the_check_finds_features_that_depend_on_the_chunks(sound, good):
    class Careless(type(sound)):
        def features(self, windows, rate_hz):
            return {"level": windows.std(axis=1) / windows.std()}

    with pytest.raises(backbead.BackbeadError, match="other steps or inputs"):
        backbead.check_sensor(Careless(), good / "sim-01.wav")


def test_the_rig_has_a_table_for_it(sound, good, tmp_path):
    rate_hz, values = wavfile.read(good / "sim-01.wav")
    wavfile.write(tmp_path / "two.wav", rate_hz, np.column_stack([0 * values, values]))
    with pytest.raises(backbead.InputError, match=r"\[sound\]"):
        backbead.check_sensor(sound, tmp_path / "two.wav")
    (tmp_path / "rig.toml").write_text("[sound]\nchannel = 2")
    backbead.check_sensor(sound, tmp_path / "two.wav")
    (tmp_path / "rig.toml").write_text("[sound]\nchanel = 2")
    with pytest.raises(backbead.InputError, match=r"sound.*Did you mean 'channel'"):
        backbead.read_rig(tmp_path / "rig.toml")


def test_a_taken_name_is_refused(sound):
    with pytest.raises(backbead.UsageError, match="'signal' is taken"):
        backbead.register_sensor(
            type("Other", (type(sound),), {"name": "hum", "column": "signal"})()
        )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("sensor", "kind"), [("arc", "features"), ("arc", "picture"), ("camera", "picture")]
)
def test_a_registered_network_trains_and_opens_without_it(filmed_trials, tmp_path, sensor, kind):
    from torch import nn

    def build(context):
        if kind == "features":
            return nn.Sequential(nn.Linear(context.shape[0], 16), nn.ReLU())
        return nn.Sequential(nn.AvgPool2d(16), nn.Flatten())

    schedule = backbead.Schedule(3, 32, 1e-2, epoch_windows=256, validation_windows=50)
    backbead.register_network(backbead.Architecture("own", sensor, kind, build, schedule))
    campaign = relog(tmp_path / "few", filmed_trials, lambda log: log[:6])
    backbead.train(campaign, tmp_path / "m", sensors=sensor, **{f"{sensor}_net": "own"})
    _registered.cache_clear()
    card = json.loads(zipfile.Path(tmp_path / "m", "model.json").read_bytes())["sensors"][sensor]
    assert card["net"] == "own"
    assert card["validation"]["fit_loss_by_epoch"][-1] < card["validation"]["fit_loss_by_epoch"][0]
    assert len(backbead.predict(tmp_path / "m", campaign)) == 6
    with pytest.raises(backbead.UsageError, match="not 'own'"):
        backbead.train(campaign, **{f"{sensor}_net": "own"})


@pytest.mark.skipif(os.name != "posix", reason="links need special rights")
def test_a_broken_link_to_a_sensors_own_kind_of_file_is_an_error(
    sound, three, tmp_path, monkeypatch
):
    monkeypatch.setattr(type(sound), "suffixes", (".flac",))
    (tmp_path / "b.flac").symlink_to(tmp_path / "archive/b.flac")
    with pytest.raises(backbead.InputError, match=r"b\.flac"):
        three.predict(tmp_path, sensors="sound")
