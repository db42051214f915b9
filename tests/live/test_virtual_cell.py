"""`simulate --cell` against a real monitor."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

import backbead
from helpers import stored
from peers import free_port
from shift import changed, is_right, run_shift

pytestmark = pytest.mark.slow


@pytest.fixture
def rig(steerable_trials, tmp_path):
    text = (steerable_trials / "cell.toml").read_text().replace("= 100\n", "= 60\n")
    text = text.replace(":5000", f":{free_port()}").replace("5020", str(free_port()))
    (tmp_path / "cell.toml").write_text(text)
    return tmp_path / "cell.toml"


@pytest.mark.long
def test_the_cell_stops_on_the_alarm_and_the_trim_mends_the_same_joint(
    steerable, rig, start, cli, page
):
    monitor = start(steerable, rig=rig)
    words = "simulate", "--cell", "--rig", rig, "--parts", 1, "--joint", "closing", "--seed", 1
    (plain,) = cli(*words, "--json").records
    assert plain["result"] == "not_ok"
    assert plain["warned_mm"] < plain["stopped_mm"] < 58
    assert plain["defective_mm"] > 0 == plain["most_trim"]

    page.goto(monitor.url)
    with ThreadPoolExecutor() as thread:
        playing = thread.submit(
            list, backbead.simulate_cell(rig, parts=1, joint="closing", seed=1, trim=True)
        )
        expect(page.locator("#bead")).to_contain_text("Trim of the wire feed+", timeout=20_000)
        expect(page.locator("#bead")).to_contain_text("90% within")
        (trimmed,) = playing.result()
    assert (trimmed.defective_mm, trimmed.stopped_mm) == (0, None)
    assert trimmed.most_trim > 0.03
    welds = stored(monitor, 2)
    assert [(one.part, one.simulated) for one in welds] == [
        (plain["part"], True),
        (trimmed.part, True),
    ]


def test_an_untrusted_model_advises_no_trim(steerable, rig, start):
    rig.write_text(rig.read_text().replace("trust_simulated = true", "").replace("= 60", "= 15"))
    start(steerable, rig=rig)
    (part,) = backbead.simulate_cell(rig, parts=1, joint="closing", trim=True)
    assert part.most_trim == 0
    assert part.result != "ok"


def test_wrong_calls_name_their_fix(rig, cli):
    assert "Start `backbead monitor`" in " ".join(
        cli("simulate", "--cell", "--rig", rig).stderr.split()
    )
    assert cli("simulate").exit_code == 2
    rig.write_text("[signal]\nrate_hz = 10000")
    with pytest.raises(backbead.InputError, match="needs a tcp://"):
        next(backbead.simulate_cell(rig))


@pytest.mark.long
def test_each_part_gets_its_own_result_through_a_shifts_troubles(
    fused, fused_path, mosquitto, tmp_path
):
    models = fused_path, changed(fused, tmp_path / "second.backbead")
    assert not [row for row in run_shift(models, tmp_path, mosquitto, 8) if not is_right(row)]
