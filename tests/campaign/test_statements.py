"""What a user has said of a weld is never dropped, and no record says what isn't so."""

import gzip
import json
import shutil

import cv2
import numpy as np
import openpyxl
import pandas as pd
import pytest

import backbead
from backbead.campaign.inputs import find_welds
from helpers import held_weld, push, relog, stored, write_signal

SEAM = "[process]\ntravel_speed_mm_s = 5\nseam_length_mm = 150\n"


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    return {
        state: write_signal(folder / f"{state}.csv", held_weld(state, duration_s=4))
        for state in ("complete", "burn_through")
    }


@pytest.fixture
def put(files, tmp_path):
    def copy(name, state="complete"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        return shutil.copyfile(files[state], tmp_path / name)

    return copy


@pytest.mark.parametrize("name", ["w1.csv", "signals/monday/w1.csv"])
@pytest.mark.parametrize(
    ("columns", "values", "words"),
    [
        ("broke_off", "the logger stopped early", "The logger stopped early."),
        ("broken_off", "yes", "says that it broke off"),
        ("broke_off_reason", "disk", "says that it broke off"),
        ("broke_off,seam_length_mm", "-,n/a", None),
        ("Aborted,broke_off", "x,no", "says that it broke off"),
        ("travel_speed_mm_s,seam_length_mm", "5,150", "20.1 of 150 mm"),
        ("Welding speed (mm/s),weld_length_mm", "5,150", "20.1 of 150 mm"),
        ("travel_speed_m_min,seam_length_mm", "30,50", "2,005.0 mm long"),
        ("travel_speed_mm_s,seam_length_mm,aborted,plate_length_mm", "5,20,no,300", None),
    ],
)
def test_a_files_row_counts_however_the_file_is_named(
    model, put, tmp_path, name, columns, values, words
):
    path = put(name)
    (tmp_path / "welds.csv").write_text(f"signal,{columns}\n{name},{values}\n")
    for given in (tmp_path, path, path.parent):
        (result,) = model.predict(given)
        assert result.result == ("undecided" if words else "ok")
        assert (words or "") in " ".join(result.why)


@pytest.mark.parametrize(
    "column", ["length_mm", "Bead length (mm)", "weld_lenght_mm", "brokeof", "seam_mm"]
)
def test_a_column_that_may_be_meant_to_count_is_refused(model, put, tmp_path, column):
    path = put("w1.csv")
    (tmp_path / "welds.csv").write_text(f"signal,{column}\nw1.csv,150\n")
    with pytest.raises(backbead.InputError, match="would not be used"):
        model.predict(tmp_path)
    (result,) = model.predict(path)
    assert (result.result, "would not be used" in result.why[0]) == ("undecided", True)


@pytest.mark.parametrize("listed", ["D:\\trials\\w1.csv", "raw/w1.csv", "w1.tdms", "w1"])
def test_a_row_counts_for_a_file_that_was_moved_or_exported(model, put, tmp_path, listed):
    (tmp_path / "welds.csv").write_text(f"signal,broke_off\n{listed},yes\n")
    assert model.predict(put("w1.csv"))[0].result == "undecided"
    assert model.predict(put("w2.csv"))[0].result == "ok"


@pytest.mark.parametrize("name", ["welds.xlsm", "welds.csv.csv", "Welds.tsv"])
def test_a_log_under_a_near_name_is_not_passed_over(model, put, tmp_path, name):
    (tmp_path / name).write_text("signal,broke_off\nw1.csv,yes\n")
    assert "Save it as welds.csv" in model.predict(put("w1.csv"))[0].why[0]


def test_a_failed_lookup_does_not_switch_the_length_check_off(model, put, tmp_path):
    (tmp_path / "welds.csv").write_text("signal,seam_length_mm\nw1.csv,#N/A\n")
    assert "row 2 has '#N/A'" in model.predict(put("w1.csv"))[0].why[0]


@pytest.mark.parametrize("fault", ["merged", "#REF!", "=B2", "a second sheet"])
def test_a_workbooks_cells_that_look_empty(model, put, tmp_path, fault):
    book = openpyxl.Workbook()
    book.active.append(["signal", "seam_length_mm", "travel_speed_mm_s"])
    book.active.append([put("w1.csv").name, 150, 5])
    sheet = book.create_sheet() if "sheet" in fault else book.active
    if "sheet" in fault:
        sheet.append(["signal", "broke_off"])
    sheet.append([put("w2.csv").name, None if fault == "merged" else fault, 5][: sheet.max_column])
    if fault == "merged":
        sheet.merge_cells("B2:B3")
    book.save(tmp_path / "welds.xlsx")
    (why,) = model.predict(tmp_path / "w2.csv")[0].why
    assert {"merged": "of 150 mm", "=B2": "FORMULA", "a second sheet": "Join"}.get(
        fault, fault
    ) in why


def test_a_subfolders_rig_counts_in_its_campaign(model, put, tmp_path):
    (tmp_path / "rig.toml").write_text("[process]\ntravel_speed_mm_s = 5\n")
    (put("long/w1.csv").parent / "rig.toml").write_text("[process]\nseam_length_mm = 150\n")
    (tmp_path / "welds.csv").write_text("signal\nlong/w1.csv\n")
    for given in (tmp_path, tmp_path / "long/w1.csv"):
        assert model.predict(given)[0].why == ["20.1 of 150 mm were welded."]


@pytest.mark.parametrize("video", ["W1.MP4", "cam7.mp4"])
def test_the_files_of_one_weld_are_paired_when_they_are_named(put, tmp_path, video):
    (tmp_path / video).touch()
    if video == "cam7.mp4":
        (tmp_path / "welds.csv").write_text("signal,camera\nw1.csv,cam7.mp4\n")
    (weld,) = find_welds([put("w1.csv"), tmp_path / video], None, None)
    assert (weld.name, weld.camera.name) == ("w1", video)


def test_a_weld_that_is_renamed_leaves_no_ok_under_its_old_name(model, put, tmp_path):
    folder = put("in/w1.csv").parent
    for row in ("old,w1.csv,no", "new,w1.csv,yes"):
        (folder / "welds.csv").write_text(f"weld,signal,broke_off\n{row}\n")
        backbead.predict(model, folder, results=tmp_path / "out")
    assert [one.name for one in (tmp_path / "out").iterdir()] == ["new.result.json"]


def test_the_signal_of_an_interrupted_weld_in_the_store_is_not_ok(start, model, good):
    monitor = start(model, rate_hz=10_000, rig=backbead.Rig(judging={"excerpts": True}))
    push(monitor, good, 0, 5)
    monitor.close()
    path = monitor.store.folder / stored(monitor, 1)[0].folder / "weld.tdms"
    (result,) = model.predict(path, rig=backbead.Rig(judging={"excerpts": True}))
    assert result.why == ["The monitor was stopped."]


@pytest.mark.parametrize("name", ["Rig.toml", "RIG.TOML"])
def test_a_rig_is_found_in_any_case(model, put, tmp_path, name):
    (tmp_path / name).write_text(SEAM)
    (result,) = model.predict(put("w1.csv"))
    assert (result.why, result.rig) == (["20.1 of 150 mm were welded."], str(tmp_path / name))


def test_a_rig_that_notepad_has_renamed_is_not_passed_over(model, put, tmp_path):
    (tmp_path / "rig.toml.txt").write_text(SEAM)
    with pytest.raises(backbead.InputError, match=r"Rename it rig\.toml"):
        model.predict(put("w1.csv"))


@pytest.mark.parametrize("stray", ["night/w2.csv", "w2.csv.gz", "w2.csv"])
@pytest.mark.parametrize("has_log", [False, True])
def test_the_check_names_each_recording_that_it_left_out(
    cli, model_path, put, tmp_path, stray, has_log
):
    folder = put("in/w1.csv").parent
    (folder / "notes.txt").write_text("Gas: M21\n" * 500)
    (folder / "procedure.pdf").write_bytes(bytes(9000))
    if has_log:
        (folder / "welds.csv").write_text("signal\nw1.csv\n")
    else:
        (folder / "notes.txt").unlink()
    check = ["predict", model_path, folder, "--check", "--report", folder / "reports"]
    assert (cli(*check).exit_code, cli(*check).exit_code) == (0, 0)
    path = put(f"in/{stray}", "burn_through")
    if stray.endswith(".gz"):
        path.write_bytes(gzip.compress(path.read_bytes()))
    done = cli(*check)
    assert (done.exit_code, "w2" in done.output) == (3, True)
    assert "w2" in (folder / "reports/batch.report.csv").read_text("utf-8")


def test_a_weld_with_any_labelled_defect_is_a_bad_weld(model, tmp_path):
    labels = {
        "good": "0,60,complete",
        "ruler": "0,25,complete\n25,35,burn through\n35,60,complete",
        "start": "0,4,burn through\n4,60,complete",
        "start alone": "0,4,burn through",
    }
    rows = []
    for number, (name, spans) in enumerate(labels.items()):
        write_signal(tmp_path / f"{name}.csv", held_weld("complete", number=number, duration_s=12))
        (tmp_path / f"{name}.txt").write_text(f"start_mm,end_mm,state\n{spans}\n")
        rows.append({"signal": f"{name}.csv", "labels": f"{name}.txt"})
    log = pd.DataFrame(rows).assign(travel_speed_mm_s=5, label_tolerance_mm=5)
    log.to_csv(tmp_path / "welds.csv", index=False)
    scores = backbead.evaluate(tmp_path, model=model, drift=False)
    counts = [sum(one.values()) for one in list(vars(scores.weld_results).values())[:3]]
    assert (counts, scores.defect_spans.total) == ([1, 3, 2], 1)
    predicted = {result.weld: result.why for result in model.predict(tmp_path)}
    assert {one.weld: one.why for one in scores.worst_welds} == predicted


@pytest.mark.parametrize("command", ["inspect", "train"])
def test_a_campaigns_report_lists_the_welds_that_cannot_be_used(
    cli, good_trials, tmp_path, command
):
    (tmp_path / "words.csv").write_text("no weld")
    lost = ["gone.csv", str(tmp_path / "words.csv")]
    folder = relog(
        tmp_path / "a", good_trials, lambda log: log.assign(signal=[*lost, *log.signal[2:]])
    )
    output = ["-o", tmp_path / "m"] * (command == "train")
    done = cli(command, folder, *output, "--report", tmp_path / "out")
    page = (tmp_path / "out/campaign.report.html").read_text("utf-8")
    assert (done.exit_code, "amiss" in page + done.stderr) == (1, False)
    assert all(words in page for words in ("Checks of 12 welds", "gone.csv", "words.csv"))


@pytest.mark.parametrize("option", ["--results", "--report"])
@pytest.mark.parametrize("spoil", ["rig", "log", "model", "file", "gone"])
def test_a_failed_rerun_leaves_no_ok(cli, model_path, put, tmp_path, option, spoil):
    path, out = put("in/w1.csv"), tmp_path / "out"
    (path.parent / "welds.csv").write_text("signal\nw1.csv\n")
    assert cli("predict", model_path, put("other/w2.csv"), option, out).exit_code == 0
    assert cli("predict", model_path, path.parent, option, out).exit_code == 0
    if spoil == "gone":
        path.unlink()
    elif spoil != "model":
        (path.parent / {"rig": "rig.toml", "log": "welds.csv"}.get(spoil, path.name)).write_text(
            "?"
        )
    model = path if spoil == "model" else model_path
    assert cli("predict", model, path.parent, option, out).exit_code == 1
    assert {one.name.partition(".")[0] for one in out.iterdir()} - {"batch"} == {"w2"}
    assert not any('"ok"' in one.read_text("utf-8") for one in out.glob("batch.*.json"))


def test_a_failure_leaves_the_results_of_recordings_that_were_taken_away(model, put, tmp_path):
    path = put("in/w1.csv")
    backbead.predict(model, path.parent, results=tmp_path / "out")
    path.rename(path.with_name("w2.csv")).write_text("?")
    with pytest.raises(backbead.InputError):
        backbead.predict(model, path.parent, results=tmp_path / "out")
    assert [one.name for one in (tmp_path / "out").iterdir()] == ["w1.result.json"]


def test_welds_of_one_name_keep_their_own_results(model, put, tmp_path):
    def results():
        records = [json.loads(one.read_bytes()) for one in sorted((tmp_path / "out").iterdir())]
        return [(one["input"], one["result"]) for one in records]

    monday, tuesday = put("mon/weld.csv", "burn_through"), put("tue/weld.csv")
    for inputs in (monday, tuesday, [tuesday, monday]):
        backbead.predict(model, inputs, results=tmp_path / "out")
    assert results() == [(str(monday), "not_ok"), (str(tuesday), "ok")]
    moved = tuesday.parent.rename(tmp_path / "archive") / "weld.csv"
    backbead.predict(model, moved, results=tmp_path / "out")
    assert results() == [(str(monday), "not_ok"), (str(moved), "ok")]


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".svg", ".pdf"])
def test_a_plot_replaces_only_a_plot(cli, files, tmp_path, suffix):
    photograph = cv2.imencode(".jpg", np.zeros((9, 9), np.uint8))[1].tobytes()
    (target := tmp_path / f"macro{suffix}").write_bytes(photograph)
    plot = ["inspect", files["complete"], "--plot", target]
    assert (cli(*plot).exit_code, target.read_bytes()) == (1, photograph)
    target.unlink()
    assert (cli(*plot).exit_code, cli(*plot).exit_code) == (0, 0)
