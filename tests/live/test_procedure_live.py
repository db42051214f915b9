import json
import tomllib
from contextlib import closing
from urllib.request import urlopen

import numpy as np
import pytest

import backbead
from backbead.live.outputs.record import state_code
from helpers import printed_pages, stored
from virtual_cell import VirtualCell, arc_of

MEAN_A = float(arc_of("complete")[0, 10_000:30_000].mean())
PIPE = {
    "travel_speed_mm_s": 5,
    "pipe_diameter_mm": 5.8,
    "start_deg": 180,
    "trust_simulated": True,
    "limits": {"current_a": [round(0.9 * MEAN_A), round(1.1 * MEAN_A)]},
}
JOBS = {
    1: PIPE | {"passes": ["root", "fill", "cap"]},
    2: PIPE | {"pass": "root"},
    3: PIPE | {"pass": "cap"},
}
PARTS = {"spool": {"seams": {"G1": 1}}}


@pytest.fixture
def cell(model, tmp_path):
    with closing(VirtualCell(model, tmp_path, jobs=JOBS, parts=PARTS)) as running:
        yield running


def hot_cap():
    samples = arc_of("incomplete").copy()
    samples[0, 15_000:28_000] *= 1.3
    return samples


def test_a_three_pass_pipe_joint_with_a_limit_broken_in_the_cap(cell, start, model, page):
    cell.write(job=1, part="SP-7", seam="G1")
    cell.write(seam_active=True)
    cell.arc("complete")
    cell.arc("incomplete", pause_s=3)
    assert not cell.read().alarm
    cell.idle(3)
    cell.burn(hot_cap())
    during = cell.read()
    assert (during.alarm_state, state_code(during.alarm_state)) == ("out_of_limits", 5)
    cell.idle(0.3)
    result = cell.end_seam()
    assert (result.result, result.part) == ("not_ok", "SP-7")
    assert (
        result.detail.startswith("Pass cap: The current was above") and "o'clock" in result.detail
    )
    (weld,) = stored(cell.monitor, 1)
    assert [one.result for one in weld.passes] == ["ok", "not_judged", "not_ok"]
    assert not any(span.is_defect for span in weld.spans)
    (found,) = weld.out_of_limits
    assert [found.start_mm, found.end_mm] == pytest.approx([7.5, 14], abs=0.8)
    # Its recording gives the same.
    (again,) = model.predict(cell.monitor.store.folder / weld.folder)
    assert (again.why, again.passes) == (weld.why, weld.passes)

    cell.acknowledge()
    assert cell.seam("complete", "incomplete", "incomplete").result == "ok"
    stored(cell.monitor, 2)
    store = cell.monitor.store.folder
    cell.stop()
    url = start(model, rate_hz=10_000, store=store).url
    assert json.load(urlopen(f"{url}api/part/verdict?part=SP-7"))["verdict"] == "ok"
    pages = printed_pages(page, f"{url}api/part/report?part=SP-7")
    assert all("Part SP-7" in text for text in pages) and "Repair of weld-1" in pages[0]
    assert page.get_by_role("img", name="States round the pipe").count() == 3
    assert "Pass cap: The current" in printed_pages(page, f"{url}api/welds/1/report")[0]
    page.goto(f"{url}#part?id=SP-7")
    page.get_by_text("after 1 repair").wait_for()


def test_a_seam_without_its_last_pass_is_not_ok(cell):
    result = cell.seam("complete", "incomplete", job=1, part="P", seam="G1")
    assert result.result == "undecided" and "pass cap" in result.detail


def test_a_job_may_be_one_pass(cell):
    assert cell.seam("incomplete", job=2, part="P", seam="G1").result == "not_ok"
    assert cell.seam("incomplete", job=3).result == "not_judged"


def test_without_a_handshake_a_weld_waits_for_its_passes(cell):
    def weld(count, **ids):
        cell.write(job=1, **ids)
        for state in ("complete", "incomplete", "incomplete")[:count]:
            cell.arc(state, pause_s=3)
        cell.read()
        cell.idle(2.2)
        return cell.read()

    assert "ties its passes" in weld(3).detail
    assert weld(3, part="A", seam="G1").result == "ok"
    assert weld(2, part="B").welding
    assert weld(3, part="C").result == "ok"
    assert [one.result for one in stored(cell.monitor, 4)][2] == "undecided"
    # A root that is welded again is no further pass.
    weld(2, part="D")
    cell.monitor.identify(part="D", seam="G1")
    assert weld(1).welding


def test_a_live_encoder_may_count_degrees(model, tmp_path):
    signal = {"position": {"channel": 3, "unit": "deg"}, "channels": 3}
    jobs = {0: {"pipe_diameter_mm": 5.8, "trust_simulated": True}}
    with closing(VirtualCell(model, tmp_path, signal=signal, jobs=jobs)) as cell:
        cell.position = lambda time_s: 360 * 5 * time_s / (np.pi * 5.8) % 360
        assert cell.seam("complete", part="P").result == "ok"
        assert stored(cell.monitor, 1)[0].spans[-1].end_mm == pytest.approx(20, abs=0.3)


def test_the_monitor_checks_real_mig_welds_against_drafted_limits(samples, cli, start, tmp_path):
    folder = samples / "arc/mig-1khz"
    files = sorted(folder.glob("Sample*.csv"))
    text = (folder / "rig.toml").read_text() + cli("inspect", *files, "--draft-limits").stdout
    tables = tomllib.loads(text)
    monitor = start(None, rig=backbead.Rig(**tables), replay=files, speed=200)
    welds = stored(monitor, 6)
    assert [(one.result, one.alarm, one.model) for one in welds] == [("not_judged", None, None)] * 6
    assert all(one.bytes and one.passes[0].measured[0].mean > 30 for one in welds)
    assert b"NOT JUDGED" in urlopen(f"{monitor.url}api/welds/1/report").read()

    rig = backbead.Rig(**tables | {"limits": {"current_a": [30, 46]}})
    tighter = start(None, rig=rig, replay=files[4], speed=200, store=tmp_path / "other")
    (weld,) = stored(tighter, 1)
    assert (weld.result, weld.alarm) == ("not_ok", "out_of_limits")


def test_the_monitor_needs_a_model_or_limits(start):
    with pytest.raises(backbead.UsageError, match="give a model, or a rig with"):
        start(None, rate_hz=10_000)
