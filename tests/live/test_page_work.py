"""The page loses no work, does nothing twice, and shows what is so."""

import re
import shutil
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import httpx
import numpy as np
import pytest
from playwright.sync_api import expect

import backbead
from backbead.live.store import history
from helpers import filmed_weld, held_weld, one_after_another, push, stored, write_signal
from peers import Logger, free_port, until

pytestmark = pytest.mark.slow

expect.set_options(timeout=30_000)
RIG = backbead.Rig(process={"travel_speed_mm_s": 5})
GOOD, BURNT = (held_weld(state, duration_s=4) for state in ("complete", "burn_through"))
SPAN = {"start": 0, "end": 5, "state": "complete"}


@pytest.fixture
def welded(start, model):
    monitor = start(model, rate_hz=10_000, rig=RIG)
    monitor.identify(part="Rahmen-Ä12", seam="root")
    push(monitor, BURNT, idle_s=2.1)
    stored(monitor, 1)
    return monitor


def post(monitor, path, **body):
    return httpx.post(f"{monitor.url}api/{path}", json=body, timeout=60)


def label(monitor, weld, spans, name="B", unit="mm"):
    return post(monitor, f"welds/{weld}/labels", name=name, unit=unit, spans=spans)


def copy_weld(monitor, count):
    with monitor.store.transaction() as db:
        names = ", ".join([row["name"] for row in db.execute("PRAGMA table_info(welds)")][1:])
        for _ in range(count):
            db.execute(f"INSERT INTO welds ({names}) SELECT {names} FROM welds WHERE id = 1")


def type_span(page, start_mm, end_mm, state, own=None):
    page.get_by_label("From, mm").fill(str(start_mm))
    page.get_by_label("To, mm", exact=True).fill(str(end_mm))
    page.get_by_label("True state").select_option(state)
    if own:
        page.get_by_label("Its name").fill(own)
    page.get_by_label("Your name").fill("A")


def press(page, name, **how):
    page.get_by_role("button", name=name, exact=True).click(**how)


def labels(monitor):
    return [
        [(s.end, s.state) for s in one.spans] for one in history.get_weld(monitor.store, 1).labels
    ]


def test_typed_and_marked_spans_outlast_the_page_and_are_saved_once(page, welded):
    page.goto(f"{welded.url}#weld?id=1")
    type_span(page, 0, 8, "complete")
    press(page, "Mark")
    type_span(page, 8, 18, "burn_through")
    page.get_by_role("link", name="History").click()
    page.go_back()
    page.reload()
    expect(page.locator("#labels output")).to_contain_text("Not saved yet")
    press(page, "Save labels", click_count=2)
    expect(page.locator("#labels output")).to_have_text("Saved.")
    assert labels(welded) == [[(8, "complete"), (18, "burn_through")]]

    page.get_by_label("To, mm", exact=True).fill("19")
    press(page, "Save labels")
    expect(page.locator("#labels output")).to_contain_text("Give the true state")
    press(page, "Discard")
    page.reload()
    expect(page.locator("#labels output")).to_be_empty()


def test_each_tab_keeps_its_own_draft(page, welded):
    tabs = page, page.context.new_page()
    for tab in tabs:
        tab.goto(f"{welded.url}#weld?id=1")
        expect(tab.locator("#labels")).to_be_visible()
    for tab, end_mm in zip(tabs, (5, 12), strict=True):
        type_span(tab, 0, end_mm, "complete")
    press(tabs[1], "Save labels")
    expect(tabs[1].locator("#labels output")).to_have_text("Saved.")
    page.reload()
    expect(page.get_by_label("To, mm", exact=True)).to_have_value("5")


@pytest.mark.long
def test_an_ok_is_no_longer_green_once_the_next_part_is_named(page, start, model):
    port = free_port()
    monitor = start(
        model,
        rig=backbead.Rig(
            signal={"source": f"tcp://:{port}", "rate_hz": 1e4}, cell={"weld_gap_s": 0.5}
        ),
    )
    page.goto(monitor.url)
    with closing(Logger(port)) as logger:
        until(lambda: monitor.state.record().ready)
        monitor.identify(part="N1")
        logger.weld(GOOD)
        expect(page.locator("#state.tone-good")).to_contain_text("✓ OK")
        expect(page.locator("#glance")).to_have_text("Last weld ✓ OK")
        monitor.identify(part="N2")
        expect(page.locator("#state")).to_contain_text("The last weld was OK: weld-1 · part N1")
        expect(page.locator(".tone-good")).to_have_count(0)


def test_a_second_persons_labels_are_not_replaced_unseen(page, welded):
    page.goto(f"{welded.url}#weld?id=1")
    type_span(page, 0, 18, "burn_through")
    label(welded, 1, [SPAN])
    press(page, "Save labels")
    expect(page.locator("#labels output")).to_contain_text(
        "B has saved labels for this weld since you began. Theirs: complete from 0 to 5 mm"
    )
    assert len(labels(welded)) == 1
    press(page, "Save labels")
    expect(page.locator("#labels output")).to_have_text("Saved.")
    assert labels(welded) == [[(5, "complete")], [(18, "burn_through")]]


@pytest.mark.parametrize(
    ("span", "name", "words"),
    [
        ((0, 900, "complete"), "A", "ends at 900 mm, and the weld at 20."),
        ((0, 9, "*", "burn trough"), "A", "typo of 'burn-through'"),
        ((0, 9, "complete"), " ", "The field 'name' is empty"),
    ],
)
def test_a_wrong_label_is_refused_in_plain_words_until_it_is_changed(
    page, welded, span, name, words
):
    page.goto(f"{welded.url}#weld?id=1")
    type_span(page, *span)
    page.get_by_label("Your name").fill(name)
    press(page, "Save labels")
    expect(page.locator("output.wrong")).to_contain_text(words)
    assert not labels(welded)
    page.get_by_label("Your name").fill("C")
    expect(page.locator("output.wrong")).to_have_count(0)


def test_own_kinds_of_defect_differ_and_are_in_the_legend(page, welded):
    label(welded, 1, [SPAN | {"state": "porosity"}, {"start": 5, "end": 9, "state": "undercut"}])
    page.goto(f"{welded.url}#weld?id=1")
    expect(page.locator(".legend")).to_contain_text(re.compile("porosity.*undercut"))
    fills = page.locator(".markable i").evaluate_all("all => all.map(i => i.style.backgroundImage)")
    assert len(set(fills)) == 2


def test_notes_are_added_once_never_in_the_future_and_can_be_withdrawn(page, welded):
    year = datetime.now().year
    page.goto(f"{welded.url}#trends")
    page.get_by_label("What changed").fill("new gas")
    page.get_by_label("Your name").fill("A")
    page.reload()
    page.get_by_label("When, if not now").fill(f"{year + 1}-12-30T10:00")
    press(page, "Add note")
    expect(page.locator("output.wrong")).to_contain_text("in the past")
    page.get_by_label("When, if not now").fill(f"{year - 2}-03-01T10:00")
    press(page, "Add note", click_count=2)
    expect(page.locator("main")).to_contain_text("older than what the charts show")
    expect(page.get_by_role("cell", name="new gas")).to_have_count(1)
    expect(page.locator("#trends")).to_contain_text("1 weld, 1 not OK")
    press(page, "Withdraw")
    expect(page.get_by_role("cell", name="new gas")).to_have_count(0)

    # An earlier release has stored such notes.
    def chart():
        page.reload()
        expect(page.locator("#trends")).to_contain_text("1 weld")
        page.wait_for_timeout(200)
        return page.locator("canvas").first.evaluate("canvas => canvas.toDataURL()")

    before = chart()
    with welded.store.transaction() as db:
        db.execute(
            "INSERT INTO notes VALUES (NULL, 'A', ?, 'ahead')", [f"{year + 2}-01-01T00:00:00.000Z"]
        )
    assert chart() == before


def test_the_history_counts_chooses_and_pages_through_all_and_keeps_its_place(page, welded):
    copy_weld(welded, 129)
    for weld in (1, 2, 60, 130):
        label(welded, weld, [SPAN], unit="s" if weld > 1 else "mm")
        label(welded, weld, [SPAN | {"end": 1}], unit="s")
    label(welded, 130, [], unit="s")
    page.goto(f"{welded.url}#history?part=men-ä1")
    expect(page.locator("#total")).to_have_text("50 of 130 welds shown; 3 of them labelled.")
    expect(page.get_by_role("cell", name="labelled")).to_have_count(0)
    press(page, "Choose the labelled")
    press(page, "Export 3 as a campaign", click_count=2)
    expect(page.locator("output")).to_contain_text("Exported 3 welds, 3 with labels")
    assert len(list(welded.store.folder.glob("exports/*"))) == 1
    press(page, "Show more", click_count=2)
    expect(page.locator("#total")).to_contain_text("100 of 130")

    link = page.locator("a[href='#weld?id=60']")
    link.click()
    expect(page.locator("#scrubber")).to_be_visible()
    assert page.evaluate("document.querySelector('main').scrollTop") == 0
    page.go_back()
    expect(link).to_be_in_viewport()
    expect(page.locator("tbody tr")).to_have_count(100)

    page.goto(f"{welded.url}#history?from=275760-09-13")
    expect(page.locator("output.wrong")).to_contain_text("Check its year")
    page.goto(f"{welded.url}#part?id=ä12")
    page.get_by_role("link", name="Rahmen-Ä12").click()
    expect(page.locator("#verdict")).to_contain_text("NOT OK")


def test_an_id_shows_whether_it_is_set_and_outlasts_other_screens_and_a_restart(
    page, welded, start, model
):
    page.goto(welded.url)
    expect(page.locator("#ids")).to_have_text("In force: part Rahmen-Ä12, seam root.")
    page.get_by_label("Part").fill("B7")
    expect(page.locator("#ids")).to_contain_text("Not set yet")
    welded.identify(part="other", seam="cap")
    expect(page.get_by_label("Seam")).to_have_value("cap")
    expect(page.get_by_label("Part")).to_have_value("B7")
    press(page, "Set")
    expect(page.locator("#side output")).to_have_text("Set: part B7, seam cap.")
    expect(page.locator("#ids")).to_have_text("In force: part B7, seam cap.")
    welded.close()
    again = start(model, rate_hz=10_000, rig=RIG)
    push(again, GOOD, idle_s=2.1)
    weld = stored(again, 2)[1]
    assert (weld.part, weld.seam, weld.result) == ("B7", "cap", "ok")


def test_ids_that_are_set_in_a_replays_lead_in_name_that_weld(start, model, tmp_path):
    idle = np.zeros(20_000)
    late = type(GOOD)(np.r_[idle, GOOD.current_a], np.r_[idle, GOOD.voltage_v], 10_000)
    monitor = start(model, replay=write_signal(tmp_path / "a.csv", late), speed=2)
    until(lambda: monitor.intake.blocks)
    monitor.identify(part="P", seam="S")
    assert [(one.part, one.seam) for one in stored(monitor, 1)] == [("P", "S")]


@pytest.mark.parametrize("size", [(1920, 1080), (1366, 768), (1024, 768), (390, 800)], ids=str)
def test_a_rejection_stays_in_front_with_its_place_until_ack(page, welded, size):
    page.set_viewport_size({"width": size[0], "height": size[1]})
    page.goto(welded.url)
    state = page.locator("#state")
    expect(state).to_contain_text(
        re.compile(r"NOT OK.*Burn-through from \d\.\d to 1\d\.\d mm", re.DOTALL)
    )
    expect(state).to_be_in_viewport(ratio=1)
    assert not page.evaluate(
        "(main => main.scrollWidth > main.clientWidth)(document.querySelector('main'))"
    )
    welded.cell.write("PLC", ack=True)
    expect(state).not_to_contain_text("NOT OK")


def test_a_failed_request_is_tried_again_and_its_error_goes(page, welded):
    for path in ("words", "welds/1"):
        page.route(f"**/api/{path}", lambda route: route.abort(), times=1)
    page.goto(f"{welded.url}#weld?id=1")
    expect(page.locator("#scrubber")).to_be_visible()
    expect(page.locator("output.wrong")).to_have_count(0)


def test_a_weld_that_is_opened_while_it_runs_gets_its_result(page, start, model):
    monitor = start(model, rate_hz=10_000, rig=RIG)
    push(monitor, BURNT, 0, 3)
    until(lambda: httpx.get(f"{monitor.url}api/welds").json())
    page.goto(f"{monitor.url}#weld?id=1")
    expect(page.locator("#scrubber .result")).to_have_text("welding")
    push(monitor, BURNT, 3, idle_s=2.1)
    expect(page.locator("#scrubber .result")).to_contain_text("NOT OK")
    expect(page.locator("#labels")).to_be_visible()


def test_the_record_has_every_alarm_and_only_the_sensors_that_judged(page, start, fused):
    monitor = start(fused, rate_hz=2000, rig=RIG)
    monitor.identify(part="P")
    arcs = (filmed_weld(state)[0] for state in ("incomplete", "burn_through"))
    push(monitor, one_after_another(*arcs, pause_s=0.1), idle_s=2.1)
    (weld,) = stored(monitor, 1)
    assert (weld.alarm, weld.alarm_mm < 10) == ("incomplete", True)
    page.goto(f"{monitor.url}#part?id=p")
    expect(page.locator("dl")).to_contain_text(
        re.compile(r"incomplete at \d\.\d mm; burn-through at 2\d")
    )
    expect(page.locator("dl")).to_contain_text("fused.backbead, by arc")
    expect(page.locator("dl")).not_to_contain_text("and camera")


def test_a_weld_that_was_cut_off_keeps_its_millimetres_and_is_shown_after_the_restart(
    page, start, model, tmp_path
):
    first = start(model, rate_hz=10_000, rig=RIG)
    push(first, GOOD, 0, 3.5)
    until(lambda: sum(w["duration_s"] or 0 for w in httpx.get(f"{first.url}api/welds").json()) > 3)
    until(lambda: list(first.store.folder.glob("welds/*/*/weld.tdms")))
    shutil.copytree(first.store.folder, tmp_path / "killed")
    again = start(model, rate_hz=10_000, rig=RIG, store=tmp_path / "killed")
    page.goto(again.url)
    expect(page.locator("#last")).to_contain_text("interrupted")
    page.goto(f"{again.url}api/welds/1/report")
    expect(page.locator("header")).to_contain_text(
        re.compile(r"interrupted.*\d mm not judged", re.DOTALL)
    )
    expect(page.locator("body")).not_to_contain_text("travel speed")


def test_a_bookmark_works_after_a_restart_and_a_wrong_token_is_named(
    page, start, model, monkeypatch
):
    monkeypatch.setattr("backbead.live.web.server.is_loopback", lambda host: False)
    port = free_port()
    with start(model, rate_hz=10_000, port=port) as first:
        page.goto(first.url)
        expect(page.locator("#state")).to_contain_text("WAITING")
        (cookie,) = page.context.cookies()
        assert cookie["expires"] > (datetime.now(UTC) + timedelta(300)).timestamp()
    expect(page.locator("#state")).to_contain_text("NO CONNECTION")
    with start(model, rate_hz=10_000, port=port) as again:
        assert again.url == first.url
        expect(page.locator("#state")).to_contain_text("WAITING")
    monkeypatch.undo()
    monkeypatch.setenv("BACKBEAD_TOKEN", "a" * 16)  # it counts on loopback too
    start(model, rate_hz=10_000, port=port)
    expect(page.locator("#state")).to_contain_text("NO ACCESS")


@pytest.fixture
def filmed(start, fused):
    """Two welds with both sensors, and one whose camera was off."""
    monitor, offset_s = (
        start(
            fused,
            rate_hz=2000,
            rig=backbead.Rig(process={"travel_speed_mm_s": 5}, camera={"mm_per_px": 0.1}),
        ),
        0.0,
    )
    for state, has_frames in (("complete", True), ("burn_through", True), ("complete", False)):
        signal, _, frames = filmed_weld(state, seed=len(state) + has_frames)
        for image, time_s in frames:
            push(monitor, signal, time_s, time_s + 0.05)
            if has_frames:
                monitor.push_frame(image, offset_s + time_s)
                until(lambda: monitor._recorder.inbox.is_empty)
        monitor.push_signal(*np.zeros((2, 6000)))
        offset_s += signal.duration_s + 3
    stored(monitor, 3)
    return monitor


@pytest.mark.parametrize("width", [1024, 1366])
def test_an_outline_is_kept_and_its_frame_stays_beside_the_scrubber(page, filmed, width):
    page.set_viewport_size({"width": width, "height": 768})
    page.goto(f"{filmed.url}#weld?id=1")
    slider = page.get_by_label("Time in the weld")
    slider.fill("2")
    expect(page.locator("#frames h2")).to_contain_text(re.compile(r"at (1\.9|2\.0)"))
    for part in (slider, page.locator("#frames img")):
        expect(part).to_be_in_viewport(ratio=1)
    press(page, "Draw the pool's outline")
    page.get_by_label("Drawn by").fill("A")
    press(page, "Save outline")
    expect(page.locator("#frames output")).to_contain_text("needs three points")
    for x, y in ((150, 100), (200, 100), (180, 150)):
        page.locator("#frames svg").click(position={"x": x, "y": y})
    page.reload()
    slider.fill("3.5")
    press(page, "Save outline")
    expect(page.locator("#frames output")).to_have_text("Saved.")
    (outline,) = history.get_weld(filmed.store, 1).outlines
    assert float(slider.input_value()) == pytest.approx(outline.frame_s, abs=0.01)
    assert outline.frame_s == pytest.approx(2, abs=0.06)


@pytest.mark.long
def test_welds_with_and_without_frames_are_exported_together_and_train(
    filmed, filmed_trials, cli, tmp_path, monkeypatch
):
    monkeypatch.setattr("backbead.sensors.camera.fitting._HEAD_ROWS", 0)
    for weld, state in enumerate(("complete", "burn_through", "complete"), 1):
        assert label(filmed, weld, [{"start": 0, "end": 20, "state": state}]).is_success
    export = Path(post(filmed, "exports", welds=[3, 1, 2]).json()["folder"])
    assert backbead.read_rig(export / "rig.toml").camera.mm_per_px == 0.1
    (made,) = cli(
        "train", filmed_trials, export, "-o", tmp_path / "new.backbead", "--epochs", 1, "--json"
    ).records
    assert (made["welds"], list(made["sensors"])) == (
        len(backbead.read_campaign(filmed_trials).welds) + 3,
        ["arc", "camera"],
    )
