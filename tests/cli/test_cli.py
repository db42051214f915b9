import json
import re
import shutil
import subprocess
import sys
from dataclasses import asdict

import httpx
import pytest
from matplotlib.image import imread

import backbead
from helpers import held_weld, relog, write_signal
from peers import until


def python(code, *words):
    command = [sys.executable, "-c", code, *map(str, words)]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_importing_the_package_or_its_commands_loads_nothing_heavy():
    done = python("import sys, backbead.cli.app; print(*sys.modules)")
    assert "backbead" in done.stdout.split()
    assert not {"numpy", "torch", "pandas", "onnxruntime", "pydantic"} & set(done.stdout.split())
    assert all(getattr(backbead, name) for name in backbead.__all__)


def test_without_torch_predict_works_and_train_names_the_extra(model_path, few_trials, trials):
    code = (
        "import sys, importlib.machinery as m; find = m.PathFinder.find_spec;"
        "m.PathFinder.find_spec = lambda n, *a: None if n == 'torch' else find(n, *a);"
        "import backbead.__main__"
    )
    judged = python(code, "predict", model_path, trials / "sim-01.csv")
    assert (judged.returncode, judged.stderr) == (0, "")
    assert "(simulated)" in judged.stdout
    trained = python(code, "train", few_trials, "-o", few_trials / "m.backbead")
    assert trained.returncode == 1
    assert "backbead[train]" in trained.stderr
    assert "Traceback" not in trained.stderr


def test_predict_prints_the_documented_keys_as_python_gives_them(cli, model, model_path, trials):
    (record,) = cli("predict", model_path, trials / "sim-02.csv", "--json").records
    assert " ".join(record) == (
        "weld result simulated basis unjudged_mm spans rig why out_of_limits passes part seam job"
    )
    assert " ".join(record["spans"][0]) == (
        "start_s end_s start_mm end_mm state confidence reason detail sensors frame "
        "start_deg end_deg start_clock end_clock"
    )
    (result,) = backbead.predict(model, trials / "sim-02.csv")
    assert record["spans"] == [asdict(span) | {"sensors": ["arc"]} for span in result.spans]
    assert record["rig"] == str(trials / "rig.toml")


def test_exit_status_and_a_batch_that_carries_on(cli, model_path, tmp_path):
    good = write_signal(tmp_path / "good.csv", held_weld("complete"))
    write_signal(tmp_path / "hole.csv", held_weld("burn_through"))
    assert cli("predict", model_path, good, "--check").exit_code == 0
    assert cli("predict", model_path, tmp_path).exit_code == 0
    assert cli("predict", model_path, tmp_path, "--check").exit_code == 3
    (tmp_path / "broken.csv").write_text("words")
    done = cli("predict", model_path, tmp_path, tmp_path / "absent.csv", "--check", "--json")
    assert done.exit_code == 1
    assert [(r["weld"], r["result"]) for r in done.records] == [("good", "ok"), ("hole", "not_ok")]
    assert "broken.csv" in done.stderr
    assert "absent.csv" in done.stderr
    assert cli("predict", good, good).exit_code == 1


@pytest.mark.parametrize(
    "words",
    [["predict"], ["evaluate", ".", "--folds", "1"], ["simulate", "x", "--welds", "0"], ["weld"]],
)
def test_a_wrong_call_exits_with_2(cli, words):
    assert cli(*words).exit_code == 2


@pytest.mark.long
def test_train_carries_on_past_a_bad_weld_and_says_its_basis(cli, good_trials, tmp_path):
    def one_missing(log):
        return log.assign(signal=["gone.csv", *log["signal"][1:]])

    folder, model = relog(tmp_path / "a", good_trials, one_missing), tmp_path / "m.backbead"
    done = cli("train", folder, "-o", model, "--json")
    assert done.exit_code == 1
    assert "gone.csv" in done.stderr
    assert (done.records[0]["welds"], done.records[0]["basis"]) == (11, "similarity")
    for words in (["predict", model, good_trials / "sim-01.csv"], ["evaluate", good_trials]):
        assert re.search("(?s)simulated.*Basis: similarity", cli(*words).stdout)
        (record,) = cli(*words, "--json").records
        assert (record["basis"], record["simulated"]) == ("similarity", True)


def test_a_simulated_file_stays_marked_away_from_its_campaign(cli, few_trials, tmp_path):
    path = shutil.copy(few_trials / "sim-01.csv", tmp_path / "[red]x.csv")
    assert "[red]x (simulated)" in cli("inspect", path).stdout


def test_inspect_lists_channels_that_it_cannot_place(cli, tmp_path):
    (tmp_path / "a.csv").write_text("time,CH1,CH2\n0,1,5\n0.001,3,5\n")
    done = cli("inspect", tmp_path / "a.csv", "--json")
    (record,) = done.records
    assert (done.exit_code, record["rate_hz"], record["current_a"]) == (0, 1000, None)
    assert record["channels"][0] == {"name": "CH1", "unit": None, "min": 1, "mean": 2, "max": 3}
    assert "current = { channel" in done.stderr


@pytest.mark.parametrize("rows", [None, 3, 400])
def test_inspect_plots_a_weld_and_an_idle_scrap(cli, few_trials, tmp_path, rows):
    lines = (few_trials / "sim-01.csv").read_text().splitlines()
    (tmp_path / "$a^$.csv").write_text("\n".join(lines[:rows]))
    assert cli("inspect", tmp_path / "$a^$.csv", "--plot", tmp_path / "a.png").exit_code == 0
    assert imread(tmp_path / "a.png").std() > 0.05
    assert cli("inspect", few_trials, "--plot", tmp_path / "b.png").exit_code == 2


@pytest.mark.long
def test_the_demo_scores_reports_and_opens_the_monitor(cli, weights, tmp_path, monkeypatch):
    opened = []

    def browse(url):
        until(lambda: httpx.get(f"{url}api/status").json()["weld"])
        opened.append(httpx.get(f"{url}api/status").json())
        raise KeyboardInterrupt

    monkeypatch.setattr("webbrowser.open", browse)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    done = cli("demo", tmp_path)
    assert [(status["weld"]["name"], status["simulated"]) for status in opened] == [("ramp", True)]
    assert done.exit_code == 0
    assert float(re.search(r"Accuracy +\S+ +\S+ +([\d.]+)%", done.stdout)[1]) > 90
    assert re.search(
        r"(?s)not_ok \(simulated\).* incomplete .* complete .* burn_through ", done.stdout
    )
    assert backbead.load_model(tmp_path / "demo.backbead").simulated
    assert "exposure × 2" in done.stdout
    pages = {path.name: path.read_text("utf-8") for path in tmp_path.glob("reports/*.html")}
    assert all("SIMULATED" in html for html in pages.values())
    assert pages["ramp.report.html"].count("data:image/jpeg") == 2
    assert pages["model.report.html"].count("Its heat map") >= 3
    pools = json.loads((tmp_path / "reports/model.report.json").read_bytes())["pools"]
    assert pools["incomplete"]["width"][1] < 14 < 17 < pools["burn_through"]["width"][1]


@pytest.mark.skipif(sys.platform == "win32", reason="links need special rights")
def test_a_link_that_leads_nowhere_is_an_error(cli, model_path, good, tmp_path):
    write_signal(tmp_path / "a.csv", good)
    (tmp_path / "b.csv").symlink_to(tmp_path / "archive/b.csv")
    done = cli("predict", model_path, tmp_path, "--check", "--json")
    assert (done.exit_code, len(done.records)) == (1, 1)
    assert "b.csv: there is no such file" in done.stderr
