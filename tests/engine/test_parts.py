import json

import pytest

import backbead
from backbead import Result, Rig, Span
from backbead.core.results import PassResult
from backbead.engine.parts import PartWeld, part_record
from helpers import held_weld, write_signal

JOBS = {1: {"pass": "root"}, 2: {"pass": "cap"}, 3: {}}
RIG = Rig(jobs=JOBS, parts={"tee": {"ids": "T-*", "seams": {"A": [1, 2], "B": 3}}})
WHOLE = ["A 1 ok", "A 2 not_judged", "B 3 ok"]


def record(welds, part="T-1", rig=RIG):
    found = []
    for number, (seam, job, outcome) in enumerate(weld.split() for weld in welds):
        own = rig.for_job(rig.jobs[int(job)])
        name, is_root = own.process.pass_name, own.process.has_root
        passes = [PassResult(name, is_root, outcome, [], 0, 1, 5, 0.8, [], [])] * bool(name)
        result = Result(
            "w", outcome, False, "labels", 0, [Span(0, 1, 0, 5, "complete")], passes=passes
        )
        found.append(PartWeld(f"w{number}", seam.strip("-") or None, int(job), own, result))
    return part_record(part, found, rig)


@pytest.mark.parametrize(
    ("welds", "verdict", "cause"),
    [
        (WHOLE, "ok", None),
        (WHOLE[:2], "not_ok", "Seam B is missing"),
        (WHOLE[1:], "not_ok", "Seam A, pass root is missing"),
        (WHOLE[::2], "not_ok", "Seam A, pass cap is missing"),
        ([*WHOLE, "b 3 not_ok"], "not_ok", "Seam B is NOT OK"),
        ([*WHOLE, "B 3 undecided"], "undecided", "Seam B is undecided"),
        ([*WHOLE, "B 3 not_judged"], "not_judged", "Not every seam"),
        ([*WHOLE, "C 3 ok"], "undecided", "not on the rig's list"),
        ([*WHOLE, "- 3 not_ok", "- 3 ok"], "not_ok", "Weld w3 is NOT OK"),
        ([*WHOLE[:2], "B 1 ok"], "undecided", "under job 1"),
        (["B 3 not_ok", *WHOLE], "ok", None),
        (WHOLE[::-1], "not_ok", "not welded after"),
        (["A 1 not_ok", "A 2 not_judged", "A 1 ok", "B 3 ok"], "not_ok", "not welded after"),
        (["A 1 not_ok", "A 2 not_judged", *WHOLE], "ok", None),
    ],
)
def test_a_part_is_ok_only_with_every_seam_and_pass(welds, verdict, cause):
    found = record(welds)
    assert found.verdict == verdict
    assert cause in " ".join(found.why) if cause else not found.why


def test_a_part_whose_seams_are_not_listed_is_not_ok():
    assert record(WHOLE, "X-1").verdict == "undecided"
    rig = Rig(jobs=JOBS, parts={"any": {"seams": ["A"]}})
    assert "passes of seam A" in record(WHOLE[:1], rig=rig).why[0]


def test_a_repair_stands_beside_what_it_replaces():
    found = record(["B 3 not_ok", *WHOLE])
    assert [(r.weld, r.is_replaced) for r in found.passes[-1].runs] == [("w0", True), ("w3", False)]
    assert found.repairs == 1


def test_no_part_report_stays_ok_once_it_does_not_hold(model_path, tmp_path, cli):
    (folder := tmp_path / "day").mkdir()
    for n in range(4):
        write_signal(folder / f"{n}.csv", held_weld("complete", duration_s=6 + n / 10))
    (folder / "rig.toml").write_text(
        '[parts.x]\nseams = [1, 2]\n[process]\npasses = ["root", "cap"]'
    )
    part, out = '</style>"7', tmp_path / "out"
    rows = [f'w{n},{n}.csv,"</style>""7",{n // 2 + 1},{n % 2 + 1}\n' for n in range(4)]

    def run(rows, *inputs):
        (folder / "welds.csv").write_text("weld,signal,part,seam,pass,state\n" + "".join(rows))
        code = cli("predict", model_path, *inputs or [folder], "--report", out, "--check").exit_code
        found = [json.loads(path.read_text()) for path in out.glob("*.part.report.json")]
        return code, [(one["part"], one["verdict"]) for one in found]

    assert run(rows) == (0, [(part, "ok")])
    assert (out / "style_7.part.report.html").read_text("utf-8").count("</style>") == 1
    assert run(rows[:3]) == (3, [(part, "not_ok")])
    assert run([*rows[:3], rows[3].replace("3.csv", "lost.csv")]) == (1, [(part, "undecided")])
    assert run([*rows[:3], rows[3].replace("3.csv", "")]) == (3, [(part, "undecided")])
    assert run([*rows[:3], rows[3].replace("3.csv", "1.csv")]) == (3, [(part, "undecided")])
    assert run([rows[0].replace("\n", ",BT\n"), *rows[1:]]) == (3, [(part, "not_ok")])
    files = [folder / f"{n}.csv" for n in range(4)]
    assert run(rows, *files[::-1]) == (0, [(part, "ok")])
    write_signal(folder / "bad.csv", held_weld("incomplete"))
    bad = 'w4,bad.csv,"</STYLE>""7",2,1\n'
    assert run([*rows, bad], folder / "bad.csv", *files) == (3, [(part, "not_ok")])
    assert run([*rows, bad], *files) == (3, [(part, "undecided")])
    (folder / "bad.csv").unlink()
    assert run(rows)[0] == 0
    assert run([*rows, rows[0]]) == (1, [])
    assert backbead.predict(model_path, folder / "0.csv")[0].result == "undecided"
