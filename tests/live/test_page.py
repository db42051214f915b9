import re

import numpy as np
import pytest
from playwright.sync_api import expect

import backbead
from helpers import held_weld, push, stored

pytestmark = pytest.mark.slow

expect.set_options(timeout=30_000)
HOSTILE = "<img src=x onerror=alert(1)>"


def green_parts(page):
    """How many elements are drawn in either of the page's greens, and not greyed out."""
    return page.evaluate(
        """[...document.querySelectorAll("body *")].filter((node) =>
            ["rgb(0, 122, 89)", "rgb(0, 158, 115)"].includes(getComputedStyle(node).backgroundColor)
            && !node.closest(".stale #seam")).length"""
    )


@pytest.mark.long
def test_watch_a_replay_label_it_export_it_and_train(
    page, start, fused, filmed_trials, monkeypatch
):
    monkeypatch.setattr("backbead.sensors.camera.fitting._HEAD_ROWS", 0)  # one varied copy a frame
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    monitor = start(fused, replay=filmed_trials / "ramp")
    page.goto(monitor.url)
    state = page.locator("#state")
    expect(page.locator("#alarm")).to_contain_text("incomplete")
    expect(page.locator("#marks")).to_contain_text("SIMULATED")
    expect(state).to_contain_text("Now: complete")
    expect(state).to_have_class("tone-bad")
    expect(page.locator("#sizes")).to_contain_text(re.compile(r"Width1\d\.\d mm"))
    expect(state.get_by_role("status")).to_contain_text("BURN-THROUGH")
    expect(page.locator("#last")).to_contain_text("NOT OK")
    expect(state).to_contain_text("REPLAY ENDED")
    expect(page.locator("#alarm")).to_be_hidden()

    page.get_by_role("link", name="History").click()
    page.get_by_role("link", name="ramp").click()
    page.get_by_role("button", name="Go to 2").click()
    expect(page.locator("#cursor")).to_contain_text("burn-through")
    cursor_s = float(page.get_by_label("Time in the weld").input_value())
    expect(page.locator("#frames h2")).to_contain_text(
        re.compile(rf"at ({cursor_s:.0f}|{cursor_s - 1:.0f})\.")
    )
    assert page.locator(".markable i").count() == 0

    # The first span by dragging, and the others by keyboard.
    box = page.locator(".markable").bounding_box()
    page.mouse.move(box["x"] + 1, box["y"] + 9)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] * 23 / 90, box["y"] + 9)
    page.mouse.up()
    page.get_by_label("True state").select_option("incomplete")
    page.get_by_role("button", name="Mark").click()
    for start_mm, end_mm, word in ((24, 90, "com"), (63, 90, "bur")):
        page.get_by_label("From, mm").fill(str(start_mm))
        page.get_by_label("To, mm", exact=True).fill(str(end_mm))
        page.keyboard.press("Tab")
        page.keyboard.type(word)
        page.keyboard.press("Tab")
        page.keyboard.press("Enter")
    page.get_by_label("Your name").fill(HOSTILE)
    page.keyboard.press("Enter")
    expect(page.locator("#labels")).to_contain_text(f"Last saved by {HOSTILE}")
    spans = stored(monitor, 1)[0].labels[0].spans
    assert [(round(s.end), s.state) for s in spans] == [
        (23, "incomplete"),
        (63, "complete"),
        (90, "burn_through"),
    ]

    page.get_by_role("button", name="Draw the pool's outline").press("Enter")
    for key in ("Enter", "Shift+ArrowLeft", "Enter", "Shift+ArrowUp", "Enter"):
        page.keyboard.press(key)
    page.locator("#frames svg").click()
    page.get_by_label("Drawn by").fill("B")
    page.get_by_role("button", name="Save outline").click()
    expect(page.get_by_role("button", name="Outline at")).to_be_visible()
    points = stored(monitor, 1)[0].outlines[0].points
    np.testing.assert_allclose(points, [(120, 96), (108, 96), (108, 84), (120, 96)], atol=1.5)

    with page.expect_popup(timeout=60_000) as opened:
        page.get_by_role("link", name="Report").click()
    expect(opened.value.locator("header")).to_contain_text("NOT OK")
    expect(opened.value.locator(".strip")).to_contain_text("Truth")

    page.get_by_role("link", name="History").click()
    page.get_by_role("button", name="Choose the labelled").click()
    page.get_by_role("button", name="Export 1 as a campaign").click()
    folder = page.locator("output code").inner_text()
    model = backbead.train(folder, epochs=2)
    assert (model.classes, model.sensors, model.simulated) == (fused.classes, fused.sensors, True)
    assert len(backbead.measure(f"{folder}/outlines")) == 1
    assert all(url.startswith((monitor.url, "data:", "blob:")) for url in requests)


def test_no_green_outlasts_a_source_or_the_connection(page, start, model):
    monitor, signal = start(model, rate_hz=10_000), held_weld("complete", duration_s=20)
    page.goto(monitor.url)
    state = page.locator("#state")

    def weld_on(from_s, to_s):
        for tenth in range(10 * from_s, 10 * to_s):
            push(monitor, signal, tenth / 10, (tenth + 1) / 10)
            page.wait_for_timeout(40)
        assert ("COMPLETE" in state.inner_text(), green_parts(page) > 0) == (True, True)

    weld_on(0, 4)
    expect(state).to_contain_text("SOURCE LOST")
    assert green_parts(page) == 0
    weld_on(4, 6)
    # A monitor that hangs keeps its socket open.
    monitor.preview._lock.acquire()
    expect(state).to_contain_text("NO CONNECTION")
    assert green_parts(page) == 0
    monitor.preview._lock.release()
    expect(state).not_to_contain_text("NO CONNECTION")


def test_every_view_fits_a_tablet_and_keeps_text_as_text(page, start, model):
    monitor = start(model, rate_hz=10_000)
    page.set_viewport_size({"width": 768, "height": 1024})
    page.goto(monitor.url)
    page.get_by_label("Part").fill(HOSTILE)
    with page.expect_response("**/api/ids"):
        page.keyboard.press("Enter")
    for state in ("complete", "burn_through"):
        push(monitor, held_weld(state, duration_s=3), idle_s=2.1)
    stored(monitor, 2)

    def fits():
        return page.evaluate(
            "(main => main.scrollWidth <= main.clientWidth)(document.querySelector('main'))"
        )

    expect(page.locator("#last")).to_contain_text(HOSTILE)
    assert fits()
    page.get_by_role("link", name="Trends").press("Enter")
    page.get_by_label("What changed").fill(HOSTILE)
    page.get_by_label("Your name").fill("A")
    page.keyboard.press("Enter")
    expect(page.get_by_role("cell", name=HOSTILE)).to_be_visible()
    assert fits()
    page.get_by_role("link", name="History").press("Enter")
    page.get_by_label("Result").select_option("not_ok")
    page.get_by_role("button", name="Find").click()
    expect(page.locator("tbody tr")).to_have_count(1)
    assert fits()
    page.get_by_role("link", name=HOSTILE).click()
    expect(page.locator("main")).to_contain_text("1 OK, 1 NOT OK")
    expect(page.locator("main")).to_contain_text(model.identity.sha256)
    assert fits()
    page.get_by_role("link", name="weld-2").click()
    expect(page.locator("#waves")).to_be_visible()
    assert fits()
