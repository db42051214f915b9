import shutil

import numpy as np
import pytest

import backbead
from backbead.files.labelme import read_outline
from overlap import overlap


@pytest.mark.long
def test_stainless_welds_left_out_one_at_a_time(samples, weights):
    scores = backbead.evaluate(samples / "camera/tig-stainless", folds="all", drift=False)
    assert (scores.welds, scores.simulated) == (26, False)
    assert scores.unvalidated_classes == ["lack_of_shielding_gas"]
    assert scores.accuracy_before_guards >= 0.78
    assert scores.defects_passed <= 0.03
    assert scores.classes["complete"].recall >= 0.6


@pytest.mark.long
def test_other_rigs_are_never_complete_under_the_stainless_model(samples, weights):
    model = backbead.train(samples / "camera/tig-stainless")
    aluminium, clips = (
        samples / "camera/tig-aluminium-burn-through",
        samples / "camera/wire-arc-video",
    )
    results = model.predict([aluminium, samples / "camera/xiris-raw", clips / "compressed_0mm.mp4"])
    # Cropped to the stainless frames' shape, so that only what they show can give them away.
    results += model.predict(aluminium, rig=backbead.Rig(camera={"roi": [0, 200, 800, 438]}))
    results += model.predict(
        clips / "compressed_2mm.mp4", rig=backbead.Rig(camera={"roi": [0, 50, 1280, 700]})
    )
    assert "complete" not in {span.state for result in results for span in result.spans}


def test_real_files_are_read_whole(samples):
    clips = backbead.inspect(samples / "camera/wire-arc-video")
    assert sorted((one.camera.frames, one.camera.fps) for one in clips) == [(496, 15), (541, 15)]
    (raw,) = backbead.inspect(samples / "camera/xiris-raw")
    assert (raw.camera.width_px, raw.camera.min, raw.camera.max) == (1280, 1603, 2424)


@pytest.mark.long
def test_taught_outlines_carry_over_to_other_welds(cli, samples, weights, tmp_path):
    welds = sorted((samples / "outlines/tig-stainless").iterdir())
    for weld in welds[::2]:
        shutil.copytree(weld, tmp_path / "taught" / weld.name, copy_function=shutil.copyfile)
    assert cli("train", "--outlines", tmp_path / "taught", "-o", tmp_path / "m").exit_code == 0
    model = backbead.load_model(tmp_path / "m")
    for weld in welds[1::2]:
        (found,) = backbead.measure(weld, model=model)
        _, truth = read_outline(next(weld.glob("*.json")))
        assert overlap(found.outline, truth) >= 0.85
        assert found.length_px == pytest.approx(np.ptp(truth[:, 0]), rel=0.07)
        assert backbead.measure(weld)[0].outline is None  # untaught, only the arc stands out
    assert cli("predict", tmp_path / "m", welds[0]).exit_code == 2
