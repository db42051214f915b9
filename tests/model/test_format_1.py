"""What version 0.1.0 stored must open whole in every later version. Never regenerate the files.

The store holds two simulated welds, judged by a model whose networks were made tiny to keep it
small. `arc/` holds a model of each other kind, with a simulated weld and what it made of that.
"""

import json
import shutil
import zipfile
from pathlib import Path

import httpx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import backbead
from backbead.sensors.arc.features import as_matrix
from backbead.training.tuning_file import read_tuning
from helpers import assert_same_spans, cut_windows, held_weld, judge, shifted, write_signal

KEPT = Path(__file__).parents[1] / "format-1"
(MODEL,) = (KEPT / "store/models").iterdir()
WELDS = json.loads((KEPT / "expected.json").read_bytes())
ARC_MODELS = json.loads((KEPT / "arc/expected.json").read_bytes())


@pytest.mark.parametrize("name", ARC_MODELS)
def test_each_kind_of_arc_model_gives_its_features_and_spans(name):
    model, known = backbead.load_model(KEPT / f"arc/{name}.backbead"), ARC_MODELS[name]
    kept, rig = np.load(KEPT / f"arc/{name}.npz"), backbead.Rig(process={"travel_speed_mm_s": 5})
    signal = backbead.Signal(kept["current_a"] * 1.0, kept["voltage_dv"] / 10, known["rate_hz"])
    provisional, windows, steps = cut_windows(signal, model.card.sensors["arc"].preprocessing, rig)
    settled = [
        step.settled
        for step, early in zip(steps, provisional, strict=True)
        if early.row is not None
    ]
    features, inputs = as_matrix(windows.features)[settled][::4], windows.inputs[settled]
    np.testing.assert_allclose(features, kept["features"], rtol=1e-3, atol=0.02)
    if "pictures" in kept:
        assert np.abs(inputs[::16].astype(int) - kept["pictures"]).max() <= 1
    if "probabilities" in kept:
        found = [model.networks["arc/network"].run(window)[0] for window in inputs]
        np.testing.assert_allclose(found, kept["probabilities"], atol=0.002)
    result = judge(model, signal, rig=rig)
    assert_same_spans(result.spans, known["spans"])
    if model.basis == "labels":
        assert "backbead reference" in " ".join(result.why)
    assert result.result == known["result"] or (model.basis, result.result) == (
        "labels",
        "undecided",
    )


def test_a_labelled_model_passes_welds_again_after_a_reference(tmp_path):
    model = backbead.load_model(KEPT / "arc/resampled.backbead")
    rig = backbead.Rig(judging={"trust_unproven": True})
    signals = [shifted(held_weld(state), -1.4) for state in ("complete", "burn_through")]
    zeroed = backbead.reference(model, write_signal(tmp_path / "a.csv", signals[0]), tmp_path / "m")
    assert zeroed.card.reference.shifts["arc"]["shift_v"] == pytest.approx(-1.4, abs=0.5)
    zeroed = backbead.load_model(tmp_path / "m")
    assert [judge(zeroed, signal, rig=rig).result for signal in signals] == ["ok", "not_ok"]


@pytest.mark.parametrize("weld", WELDS, ids=["good", "burnt"])
def test_the_model_judges_and_measures_as_it_did(weld):
    model, folder = backbead.load_model(MODEL), KEPT / "store" / weld["stored"]["folder"]
    for sensors, expected in weld["predicted"].items():
        (result,) = model.predict(folder, sensors=None if sensors == "both" else sensors)
        assert_same_spans(result.spans, expected)
    areas_px = [frame.area_px for frame in backbead.measure(folder, model=model)]
    assert areas_px[10:30:5] == pytest.approx(weld["areas_px"], rel=0.02)


def test_the_store_opens_with_its_welds_labels_and_recordings(tmp_path, start):
    shutil.copytree(KEPT / "store", tmp_path / "store")
    with httpx.Client(base_url=f"{start(MODEL, rate_hz=2000).url}api/") as api:
        for weld in WELDS:
            found = api.get(f"welds/{weld['stored']['id']}").json()
            spans = [dict.fromkeys(found["spans"][0]) | one for one in weld["stored"]["spans"]]
            assert {key: found[key] for key in weld["stored"]} == weld["stored"] | {"spans": spans}
            assert bool(found["why"]) == (found["result"] != "ok")
        assert api.get("trends").json()["notes"][0]["text"] == "New contact tip"
        exported = api.post("exports", json={"welds": [1, 2]}).json()
    assert (exported["labelled"], exported["outlines"]) == (1, 1)
    found = backbead.inspect(exported["folder"])
    assert [(one.rate_hz, one.camera.fps, one.damage) for one in found] == 2 * [(2000, 10, None)]


def test_the_tuning_opens():
    assert read_tuning(KEPT / "tuning.json").design.layers.width == 4


@settings(max_examples=60)
@given(data=st.data())
def test_a_damaged_model_gets_a_plain_error(tmp_path_factory, data):
    whole = MODEL.read_bytes()
    at = data.draw(st.integers(0, len(whole) - 1) | st.integers(len(whole) - 400, len(whole) - 1))
    damaged = whole[:at] + data.draw(st.sampled_from([b"", b"\x0e" + whole[at + 1 :]]))
    (path := tmp_path_factory.getbasetemp() / "damaged.backbead").write_bytes(damaged)
    try:
        model = backbead.load_model(path)
    except backbead.InputError as error:
        assert str(error).startswith(str(path))
    else:  # the byte was one of the zip's dates, or the like
        assert model.card == backbead.load_model(MODEL).card


def test_networks_that_do_not_fit_their_model_get_a_plain_error(tmp_path):
    with zipfile.ZipFile(MODEL) as whole, zipfile.ZipFile(tmp_path / "m", "w") as mixed:
        for name in whole.namelist():
            mixed.writestr(name, whole.read("camera.onnx" if name == "arc.onnx" else name))
    with pytest.raises(backbead.InputError, match="does not fit"):
        backbead.predict(tmp_path / "m", KEPT / "store" / WELDS[0]["stored"]["folder"])
