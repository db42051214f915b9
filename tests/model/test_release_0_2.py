"""What version 0.2.0 stored must open whole in every later version. Never regenerate the files.

Those are model format 2, tuning format 2 and store schema 3. All welds in them are simulated, and
the networks were made tiny. The store's filmed weld has the networks of the format 1 fixture.
"""

import json
import shutil
from pathlib import Path

import httpx
import numpy as np
import pytest

import backbead
from backbead.training.tuning_file import read_tuning
from helpers import assert_same_spans

KEPT = Path(__file__).parents[1] / "format-2"
STORED = json.loads((KEPT / "expected.json").read_bytes())
ARC_MODELS = json.loads((KEPT / "arc/expected.json").read_bytes())


@pytest.mark.parametrize("name", ARC_MODELS)
def test_each_kind_of_arc_model_gives_its_spans_alarms_heights_and_trims(name):
    model, known = backbead.load_model(KEPT / f"arc/{name}.backbead"), ARC_MODELS[name]
    kept, rig = np.load(KEPT / f"arc/{name}.npz"), backbead.Rig(process={"travel_speed_mm_s": 5})
    samples = np.array([kept["current_a"], kept["voltage_dv"] / 10])
    stream = model.stream(rate_hz=2000, rig=rig)
    for number, expected in enumerate(known["every_2_s"]):
        stream.push_signal(*samples[:, 4000 * number : 4000 * (number + 1)])
        now = {key: getattr(stream.now(), key) for key in expected}
        assert now == pytest.approx(expected, abs=0.005)
    result = stream.finish()
    assert_same_spans(result.spans, known["spans"])
    assert result.result == known["result"]


@pytest.mark.parametrize("weld", STORED["welds"], ids=["good", "burnt", "filmed"])
def test_a_stored_model_gives_its_welds_result_again(weld):
    model = backbead.load_model(KEPT / f"store/models/{weld['model']}.backbead")
    (result,) = model.predict(KEPT / "store" / weld["folder"])
    assert result.result == weld["result"]
    assert [span.state for span in result.spans] == [span["state"] for span in weld["spans"]]


def holds(found, kept):
    """Later versions may add keys."""
    if isinstance(kept, dict):
        return all(holds(found[key], value) for key, value in kept.items())
    if isinstance(kept, list):
        return all(holds(*pair) for pair in zip(found, kept, strict=True))
    return found == kept


def test_the_store_opens_with_its_welds_labels_notes_and_reference(tmp_path, start):
    shutil.copytree(KEPT / "store", tmp_path / "store")
    monitor = start(KEPT / "arc/referenced.backbead", rate_hz=2000)
    with httpx.Client(base_url=f"{monitor.url}api/") as api:
        assert holds([api.get(f"welds/{n}").json() for n in (1, 2, 3)], STORED["welds"])
        assert holds(api.get("notes").json(), STORED["notes"])
        assert api.get("part/verdict?part=P1").json()["verdict"] == STORED["part"]
        exported = [api.post("exports", json={"welds": ids}).json() for ids in ([1, 2], [3])]
    assert [(one["labelled"], one["outlines"]) for one in exported] == [(1, 0), (0, 1)]
    assert monitor.status().part == "P2"
    in_force = monitor.references.in_force(monitor.plan.model)
    assert in_force.card.reference.welds == ["weld-1"]


def test_the_tuning_opens():
    tuning = read_tuning(KEPT / "tuning.json")
    assert (tuning.design.layers.width, tuning.trials[0].choices["colours"]) == (8, "contrasts")
