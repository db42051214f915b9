import csv
import hashlib
import json
import re
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

import backbead
from backbead.report.folder import Names
from helpers import filmed_weld, held_weld, relog, write_signal

HOSTILE = [
    "<script>alert(1)</script>",
    "=1+1",
    "../x",
    '"><img src=x onerror=alert(1)>',
    "$a^$ 溶接",
]


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def pdf_pages(page):
    return len(re.findall(rb"/Type\s*/Page\b", page.pdf(prefer_css_page_size=True)))


def test_a_30_s_weld_with_a_restart(page, model, model_path, tmp_path):
    campaign = backbead.simulate(tmp_path / "a", welds=4, restart=True, seed=9)
    folder = relog(tmp_path / "b", campaign.folder, lambda log: log[3:])
    (result,) = backbead.predict(model, folder, report=tmp_path / "out")
    path = tmp_path / "out/sim-04.report.html"
    assert path.stat().st_size < 2_000_000

    record = json.loads(path.with_suffix(".json").read_bytes())
    defects = [span for span in result.spans if span.is_defect]
    assert [(one["start_mm"], one["iso_6520"]) for one in record["indications"]] == [
        (span.start_mm, "4021") for span in defects
    ]
    assert (len(record["restarts"]), bool(defects)) == (1, True)
    assert "incomplete" in {span["state"] for span in record["truth"]}
    (inspected,) = backbead.inspect(folder)
    assert record["energy"]["arc_energy_kj_mm"] == inspected.arc_energy_kj_mm
    assert record["model"]["sha256"] == hashlib.sha256(model_path.read_bytes()).hexdigest()
    assert [row["state"] for row in rows_of(path.with_suffix(".csv"))] == [
        span.state for span in result.spans
    ]

    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(path.as_uri())
    assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
    text = page.inner_text("body")
    assert re.match(r"✕ NOT OK\s+sim-04 SIMULATED", text)
    assert f"{defects[0].start_mm:.1f}" in page.inner_text("#indications")
    assert "restart, after" in page.inner_text("#unjudged")
    assert "trained on this weld" not in text
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    assert pdf_pages(page) <= 2


def test_names_stay_text_and_nothing_leaves_the_folder(page, cli, model_path, trials, tmp_path):
    def hostile(log):
        return log[:5].assign(
            weld=HOSTILE, note=HOSTILE, set_gas=HOSTILE, scan="", state=HOSTILE[0]
        )

    folder, out = relog(tmp_path / "in", trials, hostile), tmp_path / "deep/out"
    assert cli("predict", model_path, folder, "--report", out).exit_code == 0
    assert cli("inspect", folder, "--report", out).exit_code == 0
    written = {path.parent for path in tmp_path.rglob("*") if path.is_file()}
    assert (written, len(list(out.iterdir()))) == ({folder, out}, 3 * 7)

    page.goto((out / "batch.report.html").as_uri())
    assert sorted(page.locator("td a").all_inner_texts()) == sorted(HOSTILE)
    for name in HOSTILE:
        page.get_by_role("link", name=name, exact=True).click()
        assert page.inner_text("h1") == f"{name} SIMULATED"
        assert page.locator("script").count() == 0
        assert "trained on this weld" in page.inner_text("header")
        page.go_back()
    page.goto((out / "campaign.report.html").as_uri())
    assert page.locator("td.name").all_inner_texts() == HOSTILE
    cells = {cell for path in out.glob("*.csv") for row in rows_of(path) for cell in row.values()}
    assert "'=1+1" in cells
    assert not any(cell.startswith("=") for cell in cells)


@given(st.lists(st.text() | st.sampled_from(["CON", "nul", "batch", "a", "A", "a_2", ".."])))
def test_file_names_are_distinct_and_safe_on_any_system(welds):
    names = Names()
    given_names = [names.of(weld).casefold() for weld in welds]
    assert len(set(given_names)) == len(welds)
    assert not {"con", "nul", "batch", ""} & set(given_names)
    assert not any(re.search(r'[<>:"/\\|?*.\x00-\x20]', name) for name in given_names)


def test_a_batch_lists_the_worst_first_sorts_and_spares_the_recordings(
    page, cli, model_path, tmp_path
):
    for name, state in {"a-good": "complete", "b-hole": "burn_through"}.items():
        write_signal(tmp_path / f"{name}.csv", held_weld(state))
    write_signal(tmp_path / "c-blip.csv", held_weld("complete", duration_s=1))
    (tmp_path / "d-broken.csv").write_text("words")
    before = (tmp_path / "a-good.csv").read_bytes()
    for _ in range(2):  # the second run meets the first one's files
        done = cli("predict", model_path, tmp_path, "--report", tmp_path, "--json")
    assert (done.exit_code, len(done.records)) == (1, 3)
    assert (tmp_path / "a-good.csv").read_bytes() == before

    page.goto((tmp_path / "batch.report.html").as_uri())
    names = page.locator("tbody tr td:first-child.name")
    assert names.all_inner_texts() == ["b-hole", "d-broken", "c-blip", "a-good"]
    page.get_by_role("button", name="Weld", exact=True).press("Enter")
    assert names.all_inner_texts() == ["a-good", "b-hole", "c-blip", "d-broken"]
    page.get_by_role("link", name="a-good").click()
    assert pdf_pages(page) == 1


def test_the_models_report(page, model, tmp_path):
    campaign = backbead.simulate(tmp_path / "a", welds=12, duration_s=4, seed=6)
    folder = relog(
        tmp_path / "b", campaign.folder, lambda log: log.assign(set_gas=12 * HOSTILE[:1])
    )
    scores = backbead.evaluate(folder, model=model, drift=False, report=tmp_path)
    record = json.loads((tmp_path / "model.report.json").read_bytes())
    assert record["accuracy"] == scores.accuracy
    assert next(iter(record["reliance"])) == "voltage level"
    figures = {row["figure"]: row["value"] for row in rows_of(tmp_path / "model.report.csv")}
    assert float(figures["classes.complete.recall"]) == scores.classes["complete"].recall

    page.goto((tmp_path / "model.report.html").as_uri())
    assert f"{scores.accuracy:.1%}" in page.inner_text("#figures")
    for chart in ("A learning curve", "True states over the settings"):
        assert page.get_by_alt_text(chart).evaluate("image => image.naturalWidth > 0")
    page.goto((tmp_path / "campaign.report.html").as_uri())
    shown = " ".join(page.locator("img").evaluate_all("all => all.map(image => image.alt)"))
    assert all(weld.name in shown for weld in campaign.welds)


@pytest.mark.parametrize("lines", [3, 400])
def test_a_scrap_of_a_recording_still_gets_its_report(model, trials, tmp_path, lines):
    rows = (trials / "sim-01.csv").read_text().splitlines()[:lines]
    (tmp_path / "scrap.csv").write_text("\n".join(rows))
    backbead.predict(model, tmp_path / "scrap.csv", report=tmp_path / "out")
    assert "not passed. No arc burned." in (tmp_path / "out/scrap.report.html").read_text("utf-8")


def test_stills_and_footage_alone_get_their_frames(fused, filmed_trials, tmp_path):
    stills = shutil.copytree(filmed_trials / "outlines", tmp_path / "stills")
    inputs = [stills, filmed_trials / "ramp/ramp.mp4"]
    for result in backbead.predict(fused, inputs, sensors="camera", report=tmp_path):
        html = (tmp_path / f"{result.weld}.report.html").read_text("utf-8")
        assert html.count("data:image/jpeg") == sum(span.is_defect for span in result.spans) > 0


def test_a_report_folder_that_cannot_be_made_is_named(cli, model_path, trials):
    done = cli("predict", model_path, trials / "sim-01.csv", "--report", trials / "welds.csv")
    assert (done.exit_code, "welds.csv" in done.stderr, done.stdout) == (1, True, "")


def test_a_defect_stays_one_indication_while_the_camera_comes_and_goes(fused):
    signal, _, frames = filmed_weld("burn_through")
    stream = fused.stream(rate_hz=signal.rate_hz)
    stream.push_signal(signal.current_a, signal.voltage_v)
    for number, (image, time_s) in enumerate(frames):
        stream.push_frame(0 * image if number % 10 == 0 else image, time_s)
    (defect,) = (span for span in stream.finish().spans if span.is_defect)
    assert defect.sensors == ("arc", "camera")
