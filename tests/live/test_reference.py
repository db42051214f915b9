"""A tip change in the cell."""

from dataclasses import replace

import httpx
import pytest

import backbead
from helpers import held_weld, push, shifted, stored, write_signal
from peers import ModbusPlc, free_port, until


def weld(monitor, number, shift_v, cause="torch"):
    count = len(httpx.get(f"{monitor.url}api/welds").json())
    push(monitor, shifted(held_weld("complete", number=number), shift_v, cause), idle_s=2.1)
    return stored(monitor, count + 1)[-1]


def notes(monitor):
    return [note["text"] for note in httpx.get(f"{monitor.url}api/trends").json()["notes"]]


def test_a_checked_weld_becomes_the_reference_until_the_tip_is_changed(start, similarity_model):
    rig = backbead.Rig(outputs={"modbus": (port := free_port())})
    options = {"rate_hz": 10_000, "simulated": True, "rig": rig}
    monitor = start(similarity_model, **options)
    first = weld(monitor, 0, 2.5, "offset")
    assert (first.result, first.offset_v) == ("undecided", pytest.approx(2.5, abs=0.5))
    answer = httpx.post(f"{monitor.url}api/welds/1/reference", json={"name": "QA"})
    assert "the voltage is +2." in answer.json()["finding"]
    monitor.close()
    monitor = start(similarity_model, **options)
    second = weld(monitor, 1, 2.5, "offset")
    assert (second.result, second.offset_v) == ("ok", pytest.approx(2.5, abs=0.5))
    assert (second.model != first.model, bool(monitor.status().reference)) == (True, True)
    plc = ModbusPlc(port)
    plc.client.write_register(135, 1)
    plc.close()
    assert (monitor.status().reference, notes(monitor)[1:]) == (None, ["The tip was changed"])
    monitor.close()
    assert start(similarity_model, **options).status().reference is None


def test_a_void_reference_withholds_ok_where_the_level_is_the_only_cue(start, full_model):
    arc = replace(full_model.card.sensors["arc"], needs_reference=True)
    monitor = start(
        full_model.with_card(replace(full_model.card, sensors={"arc": arc})), rate_hz=10_000
    )
    assert "backbead reference" in weld(monitor, 0, 0).why[0]
    assert "backbead reference" in monitor.status().distrust
    monitor.use_as_reference(1)
    assert (weld(monitor, 0, 0).result, monitor.status().distrust) == ("ok", None)
    assert httpx.post(f"{monitor.url}api/tip-changed", json={}).status_code == 201
    assert weld(monitor, 0, 0).result == "undecided"


def test_a_run_of_welds_that_have_moved_voids_the_reference(start, full_model):
    monitor = start(full_model, rate_hz=10_000)
    weld(monitor, 0, 0)
    monitor.use_as_reference(1)
    for number in range(1, 6):
        weld(monitor, number, 0)
    assert monitor.status().reference
    for number in range(6, 11):
        last = weld(monitor, number, 1.5, "offset")
    until(lambda: not monitor.status().reference)
    assert ("in a row have moved" in notes(monitor)[-1], last.level_v > 1) == (True, True)


def test_a_weld_from_before_the_change_or_with_a_defect_is_no_reference(start, full_model):
    monitor = start(full_model, rate_hz=10_000)
    weld(monitor, 0, 0)
    monitor.tip_changed()
    with pytest.raises(backbead.InputError, match="before the last tip change"):
        monitor.use_as_reference(1)
    weld(monitor, 0, 0)
    label = {"name": "QA", "unit": "s", "spans": [{"start": 1, "end": 3, "state": "burn_through"}]}
    assert httpx.post(f"{monitor.url}api/welds/2/labels", json=label).is_success
    with pytest.raises(backbead.InputError, match="labelled burn"):
        monitor.use_as_reference(2)


def test_a_tip_change_voids_the_reference_of_a_model_that_is_loaded_later(
    start, full_model, model, tmp_path
):
    good = write_signal(tmp_path / "good.csv", held_weld("complete"))
    zeroed = backbead.reference(full_model, good)
    with start(zeroed, rate_hz=10_000) as monitor:
        assert monitor.status().reference
    with start(model, rate_hz=10_000) as monitor:
        monitor.tip_changed()
    assert start(zeroed, rate_hz=10_000).status().reference is None


def test_a_shift_that_looks_like_a_defect_voids_the_reference_too(start, full_model):
    monitor = start(full_model, rate_hz=10_000)
    weld(monitor, 0, 0)
    monitor.use_as_reference(1)
    for number in range(1, 6):
        weld(monitor, number, -1.2)
    until(lambda: not monitor.status().reference)
