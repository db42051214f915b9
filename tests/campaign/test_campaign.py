import unicodedata

import numpy as np
import pandas as pd
import pytest

from backbead import InputError, read_campaign
from backbead.campaign.scan import read_scan
from backbead.campaign.truth import true_states
from backbead.core.sensor import Step

# The arc is lit at 1 s, and the torch moves at 5 mm/s.
STEPS = [
    Step(n / 20, (n + 1) / 20, max(n - 20, 0) / 4, max(n - 19, 0) / 4, True) for n in range(220)
]


def campaign(tmp_path, log, **files):
    for name, text in {"welds_csv": log, **files}.items():
        (tmp_path / name.replace("_", ".")).write_text(text, encoding="utf-8")
    return read_campaign(tmp_path)


def states_at(weld, *positions_mm):
    states = true_states(weld, STEPS)
    return [states[20 + int(mm * 4)] for mm in positions_mm]


def scan(*heights_mm):
    """Each height for 10 mm."""
    rows = [f"{n / 10},{heights_mm[n // 100]}" for n in range(100 * len(heights_mm))]
    return "\n".join(["position_mm,height_mm", *rows])


def test_a_log_as_a_german_excel_saves_it(tmp_path):
    log = (
        "\ufeffTrials, May\n\nWeld;Signal;State;Travel speed (m/min);Root gap [mm];set_gas;Welder\n"
        "007;raw\\a.csv;Burn-through;0,3;1,5;M21;Ö\n;;;;;;\nSumme;;;0,3;1,5\n"
    )
    (weld,) = campaign(tmp_path, log).welds
    assert (weld.name, weld.state, weld.signal) == ("007", "burn_through", tmp_path / "raw/a.csv")
    assert weld.settings == {"root_gap_mm": 1.5, "set_gas": "M21", "travel_speed_mm_s": 5}
    assert weld.notes == {"welder": "Ö"}


@pytest.mark.parametrize(
    "columns",
    [
        "Travel speed (in/min),Seam length [in]\n007,a.csv,12,6",
        "TravelSpeed_IPM,SEAM LENGTH CM\n007,a.csv,12,15.24",
        "Travel speed in inches a minute,seam_length_m\n007,a.csv,12,.1524",
        "Travel speed,Seam length\n,,(mm/min),mm\n007,a.csv,304.8,152.4",
        'Travel speed,seam_length_mm\n"=""007""",a.csv,30.48 cm/min,6 in',
    ],
)
def test_a_logs_units_are_obeyed(tmp_path, columns):
    (weld,) = campaign(tmp_path, f"weld,signal,{columns}").welds
    assert weld.name == "007"
    assert (weld.rig.process.speed_mm_s, weld.rig.process.seam_length_mm) == (5.08, 152.4)


def test_paths_from_windows_and_macos_are_found(tmp_path):
    stored = tmp_path / "Roh" / unicodedata.normalize("NFD", "Prüfung 용접.CSV")
    stored.parent.mkdir()
    stored.touch()
    (weld,) = campaign(tmp_path, "weld,signal\na,.\\roh\\Prüfung 용접.csv").welds
    assert weld.signal.samefile(stored)


def test_the_log_need_not_be_the_first_sheet(tmp_path):
    with pd.ExcelWriter(tmp_path / "welds.xlsx") as book:
        pd.DataFrame({"Trials in May": []}).to_excel(book, sheet_name="Cover")
        log = pd.DataFrame({"Weld": ["007"], "Signal": ["a.csv"], "Root gap\n(mm)": ["1,5"]})
        log.to_excel(book, sheet_name="Log", startrow=3, startcol=1, index=False)
    (weld,) = read_campaign(tmp_path).welds
    assert (weld.name, weld.settings) == ("007", {"root_gap_mm": 1.5})


def test_an_excel_log_keeps_numbers_as_names(tmp_path):
    log = {"weld": [7, "008"], "signal": ["a.csv", "b.csv"], "seam_length_mm": [150, None]}
    pd.DataFrame(log).to_excel(tmp_path / "welds.xlsx", index=False)
    (tmp_path / "rig.toml").write_text("[process]\nseam_length_mm = 90")
    welds = read_campaign(tmp_path).welds
    assert [(w.name, w.rig.process.seam_length_mm) for w in welds] == [("7", 150), ("008", 90)]


@pytest.mark.parametrize(
    ("log", "words"),
    [
        ("weld,signal,state\na,a.csv,1", r"row 2.*bare number.*\[states\]"),
        ("weld,signal\na,a.csv\na,b.csv", "rows 2 and 3"),
        ("weld,signal\na,", "names no recording"),
        ("weld,signal", "no rows"),
        ("name,file\na,a.csv", "expected a column named weld"),
        ("weld,signal,seam_length_mm\na,a.csv,long", "'long', where a number belongs"),
        ('weld,signal,seam_length_mm\na,a.csv,"1,500"', "thousands"),
        ("weld,signal,seam_lenght_mm\na,a.csv,150", "close to seam_length_mm"),
        ("weld,signal,travel_speed\na,a.csv,30", "travel_speed_cm_min"),
        ("weld,signal,Travel speed (ft/h)\na,a.csv,30", "'ft/h'"),
        ("weld,signal,travel_speed_ft_h\na,a.csv,30", "close to travel_speed_cm_min"),
        ("weld;signal;seam_length_mm\na;a.csv;1.500", "thousands"),
        ("weld,signal,travel_speed_mm_s\na,a.csv,0", "above 0"),
        ("weld,signal,root_gap_mm\na,a.csv,1,5", "more cells"),
    ],
)
def test_a_wrong_log_names_the_row_and_the_fix(tmp_path, log, words):
    with pytest.raises(InputError, match=rf"(?s)welds\.csv.*{words}"):
        campaign(tmp_path, log)


def test_a_scan_gives_states_at_the_limits(tmp_path):
    log = "weld,signal,scan,state\na,a.csv,s.csv,BT"
    (weld,) = campaign(tmp_path, log, s_csv=scan(0.19, 0.2, -2.1, "")).welds
    assert states_at(weld, 5, 15, 25, 35, 45) == [
        *("incomplete", "complete", "burn_through"),
        "ignore",  # a missing reading is unknown, whatever the weld's state says
        "burn_through",
    ]
    assert read_scan(weld.scan, weld.rig).missing_mm == pytest.approx(10)


def test_the_rig_and_the_offset_apply_to_a_scan(tmp_path):
    (weld,) = campaign(
        tmp_path,
        "weld,signal,scan,scan_offset_mm\na,a.csv,s.csv,10",
        s_csv=scan(3.5, "nan", 1),
        rig_toml='[scan]\nexcess_mm = 3\nmissing = "BT"',
    ).welds
    expected = ["ignore", "excess_penetration", "burn_through", "complete", "ignore"]
    assert states_at(weld, 5, 15, 25, 35, 45) == expected


def test_rows_missing_from_a_scan_stay_unlabelled(tmp_path):
    lines = scan(1, 1, 1).splitlines()
    files = {"s_csv": "\n".join(lines[:101] + lines[201:])}
    (weld,) = campaign(tmp_path, "weld,signal,scan\na,a.csv,s.csv", **files).welds
    assert states_at(weld, 9, 11, 19, 21) == ["complete", "ignore", "ignore", "complete"]


@pytest.mark.parametrize(
    "labels",
    [
        "start_s,end_s,state\n2,4,BT\n3.5,5,ignore",
        "start_mm,end_mm,state\n12.5,20,Ignore\n5,15,BT",
        "Labels\n\nState;Start time (ms);End time (ms)\nBT;2000;4000\n;;\nignore;3500;5000;",
        "Start\tEnd\tState\n[cm]\t[cm]\n1,25\t2\tignore\n0,5\t1,5\tBT",
    ],
)
def test_labels_override_the_scan_in_seconds_or_millimetres(tmp_path, labels):
    log = "weld,signal,scan,labels\na,a.csv,s.csv,l.csv"
    (weld,) = campaign(tmp_path, log, s_csv=scan(1, 1, 1), l_csv=labels).welds
    expected = ["complete", "burn_through", "burn_through", "ignore", "complete"]
    assert states_at(weld, 4.8, 5.1, 12, 13, 21) == expected


def test_the_tolerance_is_left_out_around_each_edge(tmp_path):
    log = "weld,signal,state,labels,label_tolerance_mm\na,a.csv,ok,l.csv,5"
    (weld,) = campaign(tmp_path, log, l_csv="start_mm,end_mm,state\n20,99,IP").welds
    assert states_at(weld, 14.8, 15.1, 24.8, 25.1) == ["complete", "ignore", "ignore", "incomplete"]
    assert np.sum(true_states(weld, STEPS) == "ignore") == 40


@pytest.mark.parametrize(
    ("labels", "words"),
    [
        ("start_s,end_s,state\n0,5,ok\n4,6,BT", "overlaps"),
        ("start_s,end_s,state\n5,2,ok", "row 2"),
        ("start,end,state\n0,5,ok", "no unit.*start_s"),
        ("first_s,last_s,state\n0,5,ok", "start_s,end_s,state"),
        ("Start (frames),End (frames),state\n0,5,ok", "'frames'"),
    ],
)
def test_wrong_labels_are_refused(tmp_path, labels, words):
    (weld,) = campaign(tmp_path, "weld,signal,labels\na,a.csv,l.csv", l_csv=labels).welds
    with pytest.raises(InputError, match=rf"l\.csv.*{words}"):
        true_states(weld, STEPS)


def test_millimetres_need_a_travel_speed(tmp_path):
    (weld,) = campaign(tmp_path, "weld,signal,scan\na,a.csv,s.csv", s_csv=scan(1)).welds
    with pytest.raises(InputError, match="travel_speed_cm_min"):
        true_states(weld, [Step(0, 0.05, None, None, True)])
