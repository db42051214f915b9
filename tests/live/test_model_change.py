import hashlib
import shutil

import pytest

import backbead
from helpers import held_weld, push, stored, write_signal
from peers import until

GOOD = held_weld("complete", duration_s=3)


def sha256(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


@pytest.fixture
def live(model_path, tmp_path):
    return shutil.copy(model_path, tmp_path / "root.backbead")


@pytest.fixture
def other(model, tmp_path):
    good = write_signal(tmp_path / "good.csv", held_weld("complete"))
    backbead.reference(model, good, tmp_path / "other.backbead")
    return tmp_path / "other.backbead"


@pytest.mark.parametrize("by_job", [False, True])
def test_a_replaced_model_serves_from_the_next_weld_on(start, live, other, model_path, by_job):
    rig = backbead.Rig(jobs={0: {"model": str(live)}} if by_job else {})
    monitor = start(None if by_job else live, rate_hz=10_000, rig=rig)
    push(monitor, GOOD, 0, 2)
    shutil.copy(other, live)
    until(lambda: monitor.intake.segmenter.setup.model_sha256 == sha256(other))
    assert monitor.state.record().model_sha256 == sha256(model_path)
    push(monitor, GOOD, 2, idle_s=2.1)
    push(monitor, GOOD, idle_s=2.1)
    welds = stored(monitor, 2)
    assert [one.model for one in welds] == [sha256(model_path), sha256(other)]
    assert welds[1].result == "ok"
    assert monitor.store.model_path(sha256(other)).read_bytes() == other.read_bytes()
    assert monitor.status().reference


@pytest.mark.parametrize("fault", ["cut", "deleted", "too fast"])
def test_a_bad_file_leaves_the_old_model_running_with_a_fault(
    start, few_trials, model_path, tmp_path, fault
):
    live = tmp_path / "slow.backbead"
    backbead.train(few_trials, live, epochs=1)
    old, monitor = live.read_bytes(), start(live, rate_hz=2000)
    live.write_bytes(old[:5000] if fault == "cut" else model_path.read_bytes())
    if fault == "deleted":
        live.unlink()
    (problem,) = until(lambda: monitor.status().health.problems)
    assert "slow.backbead cannot be used" in problem == monitor.state.record().detail
    assert monitor.status().model_sha256 == hashlib.sha256(old).hexdigest()
    live.write_bytes(old)
    until(lambda: not monitor.status().health.problems)


def test_a_new_model_brings_no_reference_from_before_the_tip_change(start, live, other):
    monitor = start(live, rate_hz=10_000)
    monitor.tip_changed()
    before = monitor.status().model_sha256
    shutil.copy(other, live)
    until(lambda: monitor.status().model_sha256 != before)
    assert monitor.status().reference is None
