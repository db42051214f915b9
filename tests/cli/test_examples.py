import json
import runpy
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest

import backbead
from backbead.campaign.labels import labels_of

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def run(monkeypatch):
    def example(name, *words):
        monkeypatch.setattr(sys, "argv", [name, *map(str, words)])
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")

    return example


@pytest.fixture
def download(tmp_path):
    """Weld 'a' changes class, and is spread over both parts."""
    rng = np.random.default_rng(0)
    parts = {
        "train": {"a 50mm w.s.1cm.m": (range(98, 120), 0), "b": (range(5, 30), 5)},
        "test": {"a 50mm w.s.1cm.m": (range(120, 140), 1)},
    }
    for part, welds in parts.items():
        listing = {}
        for name, (numbers, state) in welds.items():
            (tmp_path / "set" / part / name).mkdir(parents=True)
            for frame in (f"{name}/frame_{number:05d}.png" for number in numbers):
                listing[frame] = state
                cv2.imwrite(
                    tmp_path / "set" / part / frame, rng.integers(200, size=(32, 32), dtype="u1")
                )
        (tmp_path / "set" / part / f"{part}.json").write_text(json.dumps(listing))
    return tmp_path / "set"


@pytest.mark.parametrize(
    ("kind", "fifth"), [("aluminium", "incomplete"), ("stainless", "high_travel_speed")]
)
def test_a_public_tig_set_becomes_a_campaign(run, download, tmp_path, kind, fifth):
    run("tig_campaign.py", kind, download, tmp_path / "campaign")
    changing, steady = backbead.read_campaign(tmp_path / "campaign").welds
    assert (changing.name, steady.state) == ("a 50mm w.s.1cm.m", fifth)
    labels, _ = labels_of(changing)[:2]
    assert [(round(55 * one.end), one.state) for one in labels] == [
        (22, "complete"),
        (42, "burn_through"),
    ]
    found = backbead.inspect(tmp_path / "campaign")
    assert [(weld.camera.frames, weld.camera.fps) for weld in found] == [(42, 55), (25, 55)]
    assert {finding.check for weld in found for finding in weld.findings} == {"few_welds"}
    with pytest.raises(SystemExit, match="not empty"):
        run("tig_campaign.py", kind, download, tmp_path / "campaign")


@pytest.mark.long
def test_the_walkthrough(run, tmp_path, capsys):
    run("walkthrough.py", tmp_path)
    assert "incomplete from" in capsys.readouterr().out
    pages = {path.name.split(".")[0] for path in (tmp_path / "reports").glob("*.html")}
    assert pages == {"campaign", "model", "batch", "sim-01", "sim-02", "sim-03"}


@pytest.mark.long
def test_the_papers_figures(run, few_trials, tmp_path):
    run("paper_figures.py", few_trials, tmp_path)
    drawn = {path.stem for path in tmp_path.glob("*.png") if cv2.imread(path).std() > 10}
    assert drawn == {"states", "learning", "confusion", "ramp"}


@pytest.mark.long
def test_the_notebook():
    names = {}
    for cell in json.loads((EXAMPLES / "research.ipynb").read_text())["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), names)
    assert len(names["both"]) == len(names["steps"])
    assert names["table"]["accuracy"] == pytest.approx(names["scores"]["weld"].accuracy)
    assert names["accuracy"].min() > 0.6
