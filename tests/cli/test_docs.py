"""The manual's commands, code and rigs, run as they stand there."""

import re
import runpy
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy.io import wavfile
from typer.main import get_command

import backbead
import formats
from backbead.cli.app import app
from backbead.learn.architectures import _registered
from backbead.sensors.camera import segmenter
from helpers import held_weld
from peers import free_port

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
PAGES = {path: path.read_text("utf-8") for path in (ROOT / "README.md", *ROOT.glob("docs/*.md"))}
QUICKER = {
    "train": ["--epochs", "1"],
    "evaluate": ["--epochs", "1", "--folds", "2", "--no-drift"],
    "tune": ["--epochs", "1", "--trials", "1"],
    "monitor": ["--port", "0", "--seconds", "1"],
}


def blocks(language, text):
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def commands(text):
    lines = (line for block in blocks("sh", text) for line in block.splitlines())
    split = (shlex.split(line.partition(" > ")[0], comments=True) for line in lines)
    return [words[1:] for words in split if words[0] == "backbead"]


@pytest.fixture(scope="module")
def workshop(tmp_path_factory, model_path):
    """A folder with the files that the manual speaks of."""
    folder = tmp_path_factory.mktemp("workshop")
    backbead.simulate(folder / "trials", welds=9, duration_s=4)
    backbead.simulate(folder / "new-trials", welds=2, duration_s=3, seed=11)
    small = {"welds": 1, "duration_s": 2.5, "rate_hz": 1000, "fps": 5, "frame_width_px": 160}
    filmed = backbead.simulate(folder / "filmed", preset="aluminium-cmt", **small)
    shutil.copytree(filmed.folder / "outlines", folder / "drawn")
    for name in ("weld.mp4", "new-weld.mp4"):
        shutil.copy(filmed.welds[0].camera, folder / name)
    formats.tdms(folder / "new-weld.tdms", signal := held_weld("complete", duration_s=3))
    formats.csv(folder / "new-weld.csv", signal)
    formats.csv(folder / "good-weld.csv", held_weld("complete"))
    shutil.copytree(folder / "new-trials", folder / "archive")
    shutil.copy(model_path, folder / "root.backbead")
    return folder


@pytest.fixture
def there(workshop, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(workshop, tmp_path / "workshop"))
    Path("rig.toml").write_text(
        f'[signal]\nsource = "tcp://127.0.0.1:{free_port()}"\nrate_hz = 1e4'
    )


@pytest.mark.parametrize("page", [p for p in PAGES if commands(PAGES[p])], ids=lambda p: p.name)
@pytest.mark.long
def test_a_pages_commands_run(page, there, cli, weights, monkeypatch):
    monkeypatch.setattr("backbead.cli.live._serve", lambda _, monitor: monitor.close())
    monkeypatch.setattr("backbead.training.search._FOLDS", 2)
    monkeypatch.setattr(segmenter, "_STEPS", 4)
    monkeypatch.setattr(segmenter, "_COPIES", segmenter._BATCH)
    for words in commands(PAGES[page]):
        if "--cluster" in words:  # the tests of scale have a real one
            words[words.index("--cluster") :] = []
        done = cli(*words, *([] if "--model" in words else QUICKER.get(words[0], [])))
        # The check finds that no logger is connected.
        assert done.exit_code == (words[0] == "monitor" and "--check" in words), done.stderr


def test_the_python_page_runs(there, capsys):
    signal = held_weld("complete", duration_s=1)
    names = {"my_logger": [(signal.current_a, signal.voltage_v)], "stop_the_robot": print}
    for block in blocks("python", PAGES[ROOT / "docs/python.md"]):
        exec(block.replace('store="history"', 'store="history", port=0'), names)
    assert re.search(r"(?s)new-weld (ok|not_ok|undecided).*http://127", capsys.readouterr().out)


def test_the_extending_page_runs(there):
    names = {}
    for block in blocks("python", PAGES[ROOT / "docs/extending.md"]):
        exec(block, names)
    _registered.cache_clear()
    assert backbead.load_model("mlp.backbead").card.sensors["arc"].net == "mlp"
    signal = held_weld("complete")
    wavfile.write("weld.wav", 10_000, np.diff(signal.current_a).astype(np.float32))
    backbead.check_sensor(names["SOUND"], "weld.wav")


def test_every_rig_is_valid(tmp_path):
    rigs = [block for text in PAGES.values() for block in blocks("toml", text)]
    for block in rigs:
        (tmp_path / "rig.toml").write_text(block, "utf-8")
        assert backbead.read_rig(tmp_path / "rig.toml").to_toml()
    assert rigs


def test_every_option_is_listed():
    page = PAGES[ROOT / "docs/commands.md"]
    for name, command in get_command(app).commands.items():
        assert f"| `{name}" in page
        options = [one.opts + one.secondary_opts for one in command.params]
        assert not [o for o in options if o[0][0] == "-" and not any(name in page for name in o)]


def test_the_python_reference_is_up_to_date():
    built = runpy.run_path(str(ROOT / "docs/build_api.py"))["page"]()
    assert built == PAGES[ROOT / "docs/api.md"], "run `python docs/build_api.py`"


def test_every_link_leads_somewhere():
    for page, text in PAGES.items():
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
            target = (page.parent / path).resolve() if path else page
            assert target.exists()
            headings = re.findall(r"^#+ (.*)", PAGES.get(target, ""), re.MULTILINE)
            anchors = [re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings]
            assert not anchor or anchor in anchors, f"{page.name}: {path}#{anchor}"


@pytest.mark.long
def test_the_engineers_walk_through_runs_in_an_empty_folder(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for line in re.findall(r"(?m)^\$ backbead (.*)", PAGES[ROOT / "docs/engineer.md"]):
        words = line.split()
        done = cli(*words, *(QUICKER["evaluate"] if words[0] == "evaluate" else []))
        assert done.exit_code == 0, done.stderr
        if words[0] == "predict":
            assert re.findall(r"(?m)^sim-0\d: (\w+)", done.stdout)[1:] == ["ok", "not_ok"]


@pytest.mark.long
def test_the_researchers_walk_through_runs_in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for block in blocks("python", PAGES[ROOT / "docs/researcher.md"]):
        exec(block.replace("evaluate(campaign,", "evaluate(campaign, folds=2,"), names)
    assert len(names["own"]) == len(names["steps"]) == 5424
