"""A model names all that it depends on, and what is not known here is refused by name."""

import copy
import json
import zipfile
from pathlib import Path

import pytest

import backbead
from backbead.model.upgrade import upgraded
from helpers import held_weld, judge

KEPT = Path(__file__).parents[1] / "format-1"
OLD = [*(KEPT / "store/models").iterdir(), *(KEPT / "arc").glob("*.backbead")]


def rewritten(source, target, change):
    with zipfile.ZipFile(source) as whole, zipfile.ZipFile(target, "w") as changed:
        change(card := json.loads(whole.read("model.json")))
        for name in whole.namelist():
            changed.writestr(name, json.dumps(card) if name == "model.json" else whole.read(name))
    return target


@pytest.fixture
def saved(tmp_path):
    backbead.load_model(OLD[0]).save(tmp_path / "new.backbead")
    return tmp_path / "new.backbead"


@pytest.mark.parametrize("path", OLD, ids=lambda path: path.stem[:12])
def test_an_upgraded_model_is_saved_as_format_2_and_its_file_is_left_alone(path, tmp_path):
    before, model = path.read_bytes(), backbead.load_model(path)
    assert model.file_bytes == before
    model.save(tmp_path / "new")
    stored = json.loads(zipfile.Path(tmp_path / "new", "model.json").read_bytes())
    assert (stored["format_version"], stored["decision"]["complete"]) == (2, 0.65)
    arc = stored["sensors"]["arc"]
    assert (arc["features"]["version"], arc["features"]["columns"][0]) == (1, "current_a")
    assert "frozen" in arc["guards"]
    assert backbead.load_model(tmp_path / "new").card == model.card
    assert path.read_bytes() == before


def test_the_upgrade_changes_nothing_that_it_is_given():
    card = json.loads(zipfile.Path(OLD[0], "model.json").read_bytes())
    before, graphs = copy.deepcopy(card), {"arc": b""}
    assert upgraded(card, graphs)[1] == {"arc/network": b""}
    assert (card, graphs) == (before, {"arc": b""})


def arc(card):
    return card["sensors"]["arc"]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda card: arc(card)["limits"][0].update(quantity="hiss_db"), "the guard 'hiss_db'"),
        (lambda card: arc(card)["guards"].append("hum"), "the guard 'hum'"),
        (lambda card: card["sensors"].update(smell={}), "the sensor 'smell'.*Install"),
        (lambda card: arc(card).update(drift_v=1), "the entry 'sensors.arc.drift_v'"),
        (lambda card: card["decision"].update(luck=1), "the entry 'decision.luck'"),
        (lambda card: arc(card)["features"].update(version=2), "version 2 of the features"),
        (lambda card: arc(card)["features"]["columns"].reverse(), "features 'arc-features'"),
        (lambda card: card["sensors"].pop("camera"), "the network 'camera/backbone'"),
    ],
)
def test_an_unknown_part_is_refused_by_name(saved, tmp_path, change, words):
    with pytest.raises(backbead.InputError, match=words):
        backbead.load_model(rewritten(saved, tmp_path / "m", change))


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda card: card["arc"]["limits"][0].update(quantity="hiss_db"), "the guard 'hiss_db'"),
        (lambda card: card.update(sound={"limits": []}), "the entry 'sound'"),
    ],
)
def test_so_is_one_in_format_1(tmp_path, change, words):
    with pytest.raises(backbead.InputError, match=words):
        backbead.load_model(rewritten(OLD[0], tmp_path / "m", change))


def test_a_model_judges_by_its_own_constants_and_correction(model_path, tmp_path):
    good, plain = held_weld("complete"), backbead.load_model(model_path)
    strict = rewritten(
        model_path, tmp_path / "a", lambda c: c["decision"].update(complete=1 - 1e-15)
    )
    assert [judge(one, good).result for one in (plain, backbead.load_model(strict))] == [
        "ok",
        "undecided",
    ]

    def correct(card):
        arc(card)["preprocessing"]["correction"]["offset_v"] = 5

    corrected = backbead.load_model(rewritten(model_path, tmp_path / "b", correct))
    results = [judge(one, good, voltage_v=good.voltage_v + 5).result for one in (plain, corrected)]
    assert results[0] != "ok" == results[1]
