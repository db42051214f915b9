import json
import shutil

import numpy as np
import pandas as pd
import pytest
from openpyxl import Workbook

import backbead
from backbead import InputError
from backbead.campaign.scan import read_scan
from backbead.campaign.truth import has_defect, true_states
from backbead.core.sensor import Step
from helpers import held_weld, printed_pages, write_signal

HEADER = [
    "Trial No.",
    "Date",
    "Logger file",
    "WFS (m/min)",
    "Gap (mm)",
    "Travel (cm/min)",
    "Result",
]
WORDS = {
    "complete": ["Full pen"],
    "incomplete": ["LOP"],
    "burn_through": ["Blow through", "Burn thru"],
}
STEPS = [Step(n / 20, (n + 1) / 20, n / 4, (n + 1) / 4, True) for n in range(200)]


def workbook(path, **sheets):
    book = Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)


@pytest.mark.long
def test_from_an_untidy_workbook_to_a_printed_part_report(trials, tmp_path, cli, page):
    (folder := tmp_path / "shop").joinpath("logger").mkdir(parents=True)
    log = [
        ["Root pass trials, cell 4"],
        ["Wire 1.2 mm", None, "M21"],
        [],
        [*HEADER, "Part No.", "Seam"],
    ]
    marks = [
        ["Ruler marks from the start of the weld"],
        ["Trial", "From (mm)", "To (mm)", "Finding"],
    ]
    for number, weld in enumerate(backbead.read_campaign(trials).welds, 1):
        shutil.copy(weld.signal, folder / f"logger/run_{number:03}.csv")
        found = [one for one in read_scan(weld.scan, weld.rig).labels if one.state in WORDS]
        found = [(max(round(a.start), 0), min(round(a.end), 60), a.state) for a in found]
        found = [one for one in found if one[1] - one[0] >= 2]
        is_good = {state for *_, state in found} == {"complete"}
        for start_mm, end_mm, state in [] if is_good else found:
            marks.append([f"t{number}", start_mm, end_mm, WORDS[state][number % len(WORDS[state])]])
        feed, gap = (weld.settings[key] for key in ("wire_feed_m_min", "root_gap_mm"))
        file, ids = (
            f"run_{number:03}" + ".csv" * (number % 2),
            [f"P{(number - 1) // 8}", f"S{(number - 1) % 8}"],
        )
        log.append(
            [
                f"T{number:02}",
                "4 Jan",
                file,
                feed,
                gap,
                30,
                "Accept" if is_good else "Reject ",
                *ids,
            ]
        )
        log += [[], ["Second day"]] * (number == 12)
    log += [["T25", "5 Jan", "no data", "n/a"], [], ["Signed:", None, None, "Date:"]]
    workbook(folder / "Trial log.xlsx", Marks=marks, Notes=[["Gas flow 15 l/min"]], Log=log)

    (drafted,) = cli("init", folder, "--json").records
    assert (drafted["log"], drafted["welds"], drafted["written"]) == (
        "Trial log.xlsx",
        24,
        ["rig.toml"],
    )
    seams = json.dumps([f"S{n}" for n in range(9)])
    with (folder / "rig.toml").open("a") as rig:
        rig.write(f"\n[limits]\ncurrent_a = [150, 400]\n[parts.frame]\nseams = {seams}\n")
    assert cli("inspect", folder).exit_code == 0
    (model,) = cli("train", folder, "-o", tmp_path / "m.backbead", "--json").records
    assert model["classes"] == ["incomplete", "complete", "burn_through"] and model["proven"]
    done = cli(
        "predict",
        tmp_path / "m.backbead",
        folder,
        "--report",
        tmp_path / "out",
        "--check",
        "--json",
    )
    assert (done.exit_code, len(done.records)) == (3, 24)
    assert (done.records[9]["part"], done.records[9]["seam"]) == ("P1", "S1")
    listed = pd.read_csv(tmp_path / "out/batch.report.csv").set_index("weld")
    assert [*listed.loc["T10", ["part", "seam"]]] == ["P1", "S1"]

    pages = printed_pages(page, (tmp_path / "out/P1.part.report.html").as_uri())
    assert len(pages) > 1 and "Seam S8 is missing" in pages[0] and "Signature" in pages[-1]
    for number, text in enumerate(pages, 1):
        assert "Part P1" in text and f"{number} / {len(pages)}" in text


@pytest.fixture
def shop(tmp_path):
    signal = held_weld("complete", duration_s=3)
    for name in "abc":
        write_signal(tmp_path / f"{name}.csv", signal)
    return tmp_path


def rows(*states):
    return [
        [n, "", f"{name}.csv", 9, 0.5, 30, s]
        for n, (name, s) in enumerate(zip("abc", states, strict=True), 1)
    ]


def test_init_drafts_the_columns_and_the_words(shop):
    workbook(
        shop / "Trial log.xlsx", Log=[["Trials"], HEADER, *rows("Full pen", "LOP", "Undercut")]
    )
    backbead.init(shop)
    rig, welds = backbead.read_rig(shop / "rig.toml"), backbead.read_campaign(shop).welds
    assert rig.columns["weld"] == "Trial No." and rig.states["LOP"] == "incomplete"
    assert [(w.name, w.state) for w in welds] == [
        ("1", "complete"),
        ("2", "incomplete"),
        ("3", "undercut"),
    ]
    assert welds[0].settings == {"wire_feed_m_min": 9, "root_gap_mm": 0.5, "travel_speed_mm_s": 5}
    assert [one.weld for one in backbead.inspect(shop / "Trial log.xlsx")] == ["1", "2", "3"]
    assert backbead.inspect(shop / "b.csv")[0].settings == welds[1].settings


def test_every_sheet_of_welds_and_of_marks_counts(shop):
    first, *later = rows("Accept", "Accept", "Accept")
    marks = [["Trial", "From (mm)", "Length (mm)", "Finding"], [1, 5, 5, "LOP"]]
    macros = [["Weld No.", "Position (mm)", "Result"], [3, 5, "BT"]]
    workbook(
        shop / "log.xlsx", Mon=[HEADER, first], Tue=[HEADER, *later], Marks=marks, Macros=macros
    )
    assert backbead.init(shop).welds == 3
    found = [
        set(true_states(weld, STEPS)) - {"complete"} for weld in backbead.read_campaign(shop).welds
    ]
    assert found == [{"incomplete"}, set(), {"burn_through"}]


def test_a_rig_that_is_there_is_told_what_to_add(shop):
    workbook(shop / "Trial log.xlsx", Log=[HEADER, *rows("Accept", "Reject", "Accept")])
    (shop / "rig.toml").write_text("[process]\nefficiency = 0.6\n")
    drafted = backbead.init(shop)
    assert drafted.written == [] and not (shop / "welds.csv").exists()
    (shop / "rig.toml").write_text(f"[process]\nefficiency = 0.6\n{drafted.to_add}")
    assert backbead.read_campaign(shop).welds[1].state == "reject"


@pytest.mark.parametrize(
    ("header", "key", "speed_mm_s"),
    [
        ("Travel (ipm)", "travel_speed_cm_min", 12.7),
        ("Travel", "travel_speed_cm_min", 5),
        ("v", "travel_speed_mm_s", 30),
    ],
)
def test_the_header_s_unit_goes_before_that_of_the_key(shop, header, key, speed_mm_s):
    (shop / "welds.csv").write_text(f"File,{header}\na.csv,30\n")
    (shop / "rig.toml").write_text(f'[columns]\nsignal = "File"\n{key} = "{header}"')
    assert backbead.read_campaign(shop).welds[0].rig.process.speed_mm_s == pytest.approx(speed_mm_s)


@pytest.mark.parametrize(
    ("rig", "cause"),
    [
        ("", "found Trial No., Date, Logger file"),
        ('[columns]\nsignal = "Logger file"\nweld = "Test"', "no column 'Test'.*Trial No., Date"),
        ('[columns]\n"Logger file" = "signal"', "Write ours on the left"),
        ('[columns]\nsignal = "Logger file"', r'travel_speed_cm_min = "Travel \(cm/min\)"'),
    ],
)
def test_an_error_lists_the_real_header(shop, rig, cause):
    workbook(shop / "welds.xlsx", Log=[["Trials of May"], HEADER, *rows("OK", "OK", "OK")])
    (shop / "rig.toml").write_text(rig)
    with pytest.raises(InputError, match=cause):
        backbead.read_campaign(shop)


def marked(shop, marks, states=("", "", "")):
    lines = "".join(
        f"W{n},{name}.csv,{s},marks.csv,5\n"
        for n, (name, s) in enumerate(zip("abc", states, strict=True), 1)
    )
    (shop / "welds.csv").write_text(f"weld,signal,state,labels,label_tolerance_mm\n{lines}")
    (shop / "marks.csv").write_text(marks)
    return backbead.read_campaign(shop).welds


@pytest.mark.parametrize(
    "marks",
    [
        "weld,start_mm,end_mm,state\nW1,20,,LOP\nw02,20,20,Full pen\n",
        "weld,position_mm,state\nW1,20,LOP\nW2,20,Full pen\n",
        "Weld No.,From (cm),To (cm),Macro at (cm),Result\nW1,,,2,LOP\nW2,,,2,Full pen\nW3,,,,\n",
    ],
)
def test_a_macro_section_is_a_point_label(shop, marks):
    welds = marked(shop, marks, ("Accept", "", "Accept"))
    first, second, third = (true_states(weld, STEPS) for weld in welds)
    assert np.flatnonzero(first == "incomplete").tolist() == [*range(76, 84)]
    assert np.flatnonzero(second != "ignore").tolist() == [*range(76, 84)]
    assert set(third) == {"complete"}
    assert [has_defect(weld, STEPS) for weld in welds] == [True, False, False]


def test_the_log_s_word_only_sums_up_the_marks(shop):
    welds = marked(shop, "weld,start_mm,end_mm,state\nW1,10,30,LOP\n", ("LOP", "LOP", ""))
    assert set(true_states(welds[0], STEPS)[130:]) == {"ignore"}
    assert set(true_states(welds[1], STEPS)) == {"incomplete"}


@pytest.mark.parametrize(
    ("marks", "cause"),
    [
        ("weld,start_mm,end_mm,state\nW1,1,2,LOP\nW22,1,2,LOP\n", "row 3 marks the weld 'W22'"),
        ("weld,start_mm,end_mm,state\nW1,1,2,LOP\n,5,9,LOP\n", "row 3: it names no weld"),
        ("weld,start_mm,size_mm,state\nW1,1,20,LOP\n", "expected start_s"),
        ("weld,position_mm,length_mm,state\nW1,1,20,LOP\n", "start or its middle"),
    ],
)
def test_no_mark_gets_lost(shop, marks, cause):
    with pytest.raises(InputError, match=cause):
        true_states(marked(shop, marks)[0], STEPS)


@pytest.mark.parametrize(
    "states", [("", "", ""), ("LOP", "LOP", "BT"), ("Reject",) * 3, ("ignore",) * 3]
)
def test_inspect_finds_what_train_would_refuse(shop, cli, states):
    lines = "".join(f"{name}.csv,{state}\n" for name, state in zip("abc", states, strict=True))
    (shop / "welds.csv").write_text(f"signal,state\n{lines}")
    assert "No model can be trained" in cli("inspect", shop).stderr
    assert cli("train", shop, "-o", shop / "m.backbead").exit_code == 1


def test_a_reject_is_a_bad_weld_and_no_class_beside_named_defects(model, tmp_path):
    for name in ("complete", "incomplete"):
        write_signal(tmp_path / f"{name}.csv", held_weld(name))
    (tmp_path / "welds.csv").write_text("signal,state\ncomplete.csv,Reject\nincomplete.csv,LOP\n")
    scores = backbead.evaluate(tmp_path, model=model, drift=False)
    assert set(scores.confusion) == {"incomplete"}
    assert scores.weld_results.bad == {"ok": 1, "not_ok": 1, "undecided": 0}
