import csv
import io
import json
import shutil

import cv2
import numpy as np
import pandas as pd
import pytest

import backbead
from backbead import InputError, Rig, UsageError
from backbead.files.labelme import read_outline
from backbead.sensors.camera.geometry import size_on_plate
from helpers import filmed_weld
from overlap import overlap

CIRCLE = np.column_stack(
    [np.cos(np.arange(360) * np.pi / 180), np.sin(np.arange(360) * np.pi / 180)]
)


@pytest.mark.parametrize("state", ["incomplete", "complete", "burn_through"])
def test_untaught_sizes_are_right_in_millimetres_at_a_tilt(tmp_path, state):
    _, camera, _ = filmed_weld(state, width_px=480)
    times_s = np.arange(0.3, 3.9, 0.13)
    for number, time_s in enumerate(times_s):
        cv2.imwrite(tmp_path / f"{number}.png", camera.frame(time_s))
    calibration = {"mm_per_px": 40 / 480, "tilt_deg": 30, "roi": [60, 10, 400, 364]}
    found = backbead.measure(tmp_path, rig=Rig(camera=calibration))
    for one, time_s in zip(found, times_s, strict=True):
        width_mm, length_mm = camera.size_mm(time_s)
        assert (one.width_mm, one.length_mm) == pytest.approx((width_mm, length_mm), rel=0.03)
        assert one.aspect_ratio == pytest.approx(length_mm / width_mm, rel=0.04)
        assert overlap(one.outline, camera.outline_px(time_s)) > 0.93
    plain = backbead.measure(tmp_path / "0.png")[0]
    assert (plain.width_mm, plain.area_mm2, plain.width_px) == (
        None,
        None,
        pytest.approx(found[0].width_px, rel=0.02),
    )


def test_travel_and_four_points_give_the_same_plate():
    expected = pytest.approx((10, 10, 25 * np.pi), rel=1e-3)
    upwards = Rig(camera={"mm_per_px": 0.1, "tilt_deg": 60, "travel": "up"}).camera
    assert size_on_plate(CIRCLE * [50, 25], upwards) == expected
    corners_mm = np.float32([[-8, -8], [8, -8], [8, 8], [-8, 8]])
    corners_px = np.float32([[100, 90], [420, 30], [460, 400], [80, 300]])
    seen_px = cv2.perspectiveTransform(
        5 * CIRCLE[None], cv2.getPerspectiveTransform(corners_mm, corners_px)
    )
    by_points = Rig(
        camera={"points_px": corners_px.tolist(), "points_mm": corners_mm.tolist()}
    ).camera
    assert size_on_plate(seen_px[0], by_points) == expected


@pytest.mark.parametrize("glare", [0, 0.8, 3, 30])
def test_the_arcs_glare_is_never_the_pool(tmp_path, glare):
    x, y = np.meshgrid(np.arange(400) - 200, np.arange(320) - 150)
    light = (
        0.08
        + glare * np.exp(-(x**2 + y**2) / 2500)
        + np.random.default_rng(0).normal(0, 0.01, x.shape)
    )
    cv2.imwrite(tmp_path / "a.png", np.uint8(255 * light.clip(0, 1)))
    (one,) = backbead.measure(tmp_path / "a.png")
    assert (one.outline, one.width_px, one.aspect_ratio) == (None, None, None)


def test_csv_json_and_overlays(cli, filmed_trials, tmp_path):
    video = shutil.copy(filmed_trials / "sim-01.mp4", tmp_path / "=1+1.mp4")
    rig = filmed_trials / "rig.toml"
    done = cli("measure", video, "--rig", rig, "--overlay", tmp_path / "o.mp4")
    rows = list(csv.DictReader(io.StringIO(done.stdout)))
    records = cli("measure", video, "--rig", rig, "--overlay", tmp_path / "o", "--json").records
    assert (rows[0]["weld"], rows[0]["width_mm"], records[0]["outline"]) == ("'=1+1", "", None)
    truth = pd.read_csv(filmed_trials / "sizes/sim-01.csv").set_index("frame")
    assert (
        float(rows[30]["width_mm"])
        == records[30]["width_mm"]
        == pytest.approx(truth.width_mm[30], rel=0.03)
    )
    assert records[30]["simulated"]
    for overlay in ("o.mp4", "o"):
        assert len(list(backbead.read_frames(tmp_path / overlay))) == len(rows)
    before = video.read_bytes()
    assert cli("measure", video, "--overlay", video).exit_code == 1
    assert video.read_bytes() == before


def test_a_model_without_outlines_is_refused(model, filmed_trials):
    with pytest.raises(UsageError, match="--outlines"):
        backbead.measure(filmed_trials / "sim-01.mp4", model=model)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"shapes": []}, "one polygon"),
        ({"shapes": 3}, "not a LabelMe"),
        ({"imagePath": "gone.png"}, "gone.png"),
        ({"imageWidth": 999}, "another size"),
    ],
)
def test_a_wrong_labelme_file_is_named(filmed_trials, tmp_path, change, words):
    shutil.copy(filmed_trials / "outlines/sim-01.png", tmp_path)
    stored = json.loads((filmed_trials / "outlines/sim-01.json").read_text())
    (tmp_path / "a.json").write_text(json.dumps(stored | change))
    with pytest.raises(InputError, match=rf"a\.json.*{words}"):
        read_outline(tmp_path / "a.json")
