"""The right part, in time: no OK for a seam that was not seen whole under its own ids."""

import tempfile
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    precondition,
    rule,
    run_state_machine_as_test,
)

import backbead
from helpers import held_weld, push, stored
from peers import free_port, until
from virtual_cell import TICK, TICK_S, VirtualCell, arc_of

GOOD, BAD = "complete", "burn_through"


@pytest.fixture
def wired(model, tmp_path):
    with ExitStack() as stack:
        yield lambda **how: stack.enter_context(closing(VirtualCell(model, tmp_path, **how)))


@pytest.mark.parametrize("is_cyclic", [False, True])
def test_good_parts_pass_after_bad_ones_repairs_and_restarts(wired, is_cyclic):
    cell = wired(is_cyclic=is_cyclic)
    cell.idle(0.1)
    assert cell.seam(GOOD, part="A").result == "ok"
    assert cell.seam(BAD, part="B").result == "not_ok"
    assert cell.seam(GOOD, part="C").result == "ok"
    assert cell.seam(BAD, part="D").result == "not_ok"
    cell.acknowledge()
    cell.stop(kill=True)
    cell.start()
    cell.idle(0.1)
    repair = cell.seam(GOOD, part="D")
    assert (repair.result, repair.part, repair.weld_counter, repair.detail) == ("ok", "D", 5, None)


def test_a_plc_without_ids_or_ack_passes_one_part_after_another(wired):
    cell = wired()
    assert cell.seam(BAD).result == "not_ok"
    cell.idle(2.1)
    assert cell.seam(GOOD).result == "ok"


@pytest.mark.parametrize("kill", [False, True])
@pytest.mark.parametrize("ids", [{"part": "A"}, {"part": "next"}, {}])
def test_a_restart_within_a_seam_does_not_forget_its_first_arc(wired, kill, ids):
    cell = wired()
    cell.write(part="A", seam_active=True)
    cell.arc(BAD)
    cell.stop(kill=kill)
    cell.start()
    cell.acknowledge()
    shown = cell.seam(GOOD, **ids)
    assert (shown.result, "the monitor was stopped" in shown.detail) == ("undecided", True)
    assert cell.seam(GOOD, part="B").result == "ok"


def test_nor_does_a_plc_that_writes_nothing_after_the_restart_get_an_ok(wired):
    cell = wired()
    cell.write(part="A", seam_active=True)
    cell.arc(BAD)
    cell.stop(kill=True)
    cell.start()
    cell.arc(GOOD)
    cell.idle(2.1)
    assert cell.read().result == "undecided"


def test_a_seam_that_began_while_the_monitor_was_off_is_not_ok(wired):
    cell = wired(is_cyclic=True)
    cell.stop()
    cell.write(part="A", seam_active=True)
    cell.arc(BAD)
    cell.start()
    cell.arc(GOOD)
    shown = cell.end_seam()
    assert (shown.result, "never seen low" in shown.detail) == ("undecided", True)


def test_a_restart_does_not_fall_back_to_job_0(wired):
    cell = wired(jobs={0: {}, 2: {"travel_speed_mm_s": 5, "seam_length_mm": 150}})
    assert cell.seam(GOOD, part="A", job=2).result == "undecided"
    cell.stop()
    cell.start()
    assert "Write `job` again" in cell.seam(GOOD, part="B").detail
    assert cell.seam(GOOD, part="C", job=0).result == "ok"


@pytest.mark.parametrize("first", [GOOD, BAD])
@pytest.mark.parametrize(("part", "low_s"), [("A", 0.1), ("A", 1), ("A", 5), ("", 0.1), ("", 1)])
def test_a_bounce_of_seam_active_starts_no_fresh_seam(wired, first, part, low_s):
    cell = wired()
    cell.write(part=part, seam_active=True)
    cell.arc(first)
    cell.write(seam_active=False)
    cell.idle(low_s)
    assert cell.seam(GOOD).result != "ok"


@pytest.mark.parametrize("low_s", [0.1, 1])
def test_a_bounce_before_the_arc_does_no_harm(wired, low_s):
    cell = wired()
    cell.write(part="A", seam_active=True)
    cell.write(seam_active=False)
    cell.idle(low_s)
    assert cell.seam(GOOD).result == "ok"


@pytest.mark.parametrize(("before", "pause_s"), [("A", 0), ("B", 0), ("B", 5)])
def test_an_arc_before_seam_active_rises_counts_against_the_seam(wired, before, pause_s):
    cell = wired()
    assert cell.seam(GOOD, part="A").result == "ok"
    cell.write(part=before)
    cell.arc(BAD)
    cell.idle(pause_s)
    shown = cell.seam(GOOD, part="B")
    assert (shown.result, "before seam_active rose" in shown.detail) == ("undecided", True)


@pytest.mark.parametrize(("late_ticks", "result"), [(3, "ok"), (10, "undecided")])
def test_seam_active_may_lag_the_arc_a_little(wired, late_ticks, result):
    cell = wired()
    cell.idle(1)
    cell.burn(arc_of(GOOD)[:, : late_ticks * TICK])
    cell.write(part="A", seam_active=True)
    cell.burn(arc_of(GOOD)[:, late_ticks * TICK :])
    assert cell.end_seam().result == result


def test_without_a_handshake_a_second_arc_does_not_redeem_a_part(wired):
    cell, results = wired(), []
    for part, state in (("A", GOOD), ("A", GOOD), ("A", BAD), ("A", GOOD), ("B", GOOD)):
        cell.write(part=part)
        cell.arc(state)
        cell.idle(2)
        results.append(cell.read().result)
    assert results == ["ok", "ok", "not_ok", "undecided", "ok"]


@pytest.mark.parametrize("sender", ["slow", "dropping"])
def test_a_sender_that_falls_behind_is_not_ready_and_passes_nothing(wired, sender):
    cell = wired()
    cell.sender = sender
    for part, state in (("A", GOOD), ("B", BAD), ("C", GOOD)):
        shown = cell.seam(state, part=part)
        assert (shown.result != "ok", shown.ready) == (True, False)
    assert "behind" in cell.monitor.status().fault
    cell.sender = "hurrying"
    cell.idle(12)
    assert cell.seam(GOOD, part="D").result == "ok"


def test_a_backlog_that_is_never_made_up_passes_no_part_on_another_parts_arc(wired):
    cell = wired()
    cell.sender = "holding"
    cell.idle(6.1)  # just one cycle
    cell.sender = "normal"
    for part, state in (("A", GOOD), ("B", BAD), ("C", GOOD), ("D", BAD)):
        cell.idle(1)
        assert cell.seam(state, part=part).result != "ok"


def stalled_seam(cell, fault, ticks):
    cell.write(part="A", seam_active=True)
    cell.idle(0.5)
    pieces = np.split(arc_of(GOOD), [30 * TICK, (30 + ticks) * TICK], axis=1)
    for cell.sender, piece in zip(("normal", fault, "hurrying"), pieces, strict=True):
        cell.burn(piece)
    return cell.end_seam()


@pytest.mark.parametrize("ticks", [5, 12, 30])
def test_a_stall_that_is_made_up_costs_no_weld_and_moves_nothing(wired, ticks):
    cell = wired(process={"travel_speed_mm_s": 5})
    assert stalled_seam(cell, "holding", ticks).result == "ok"
    assert stored(cell.monitor, 1)[0].spans[-1].end_mm == pytest.approx(20, abs=0.3)


def test_a_stall_that_is_not_made_up_is_a_gap_of_its_length(wired):
    cell = wired(process={"travel_speed_mm_s": 5})
    assert stalled_seam(cell, "losing", 12).result == "undecided"
    spans = stored(cell.monitor, 1)[0].spans
    assert "gap" in [span.reason for span in spans]
    assert spans[-1].end_mm == pytest.approx(20, abs=0.3)


def test_no_defect_that_would_be_reported_fits_into_what_a_sender_drops_unnoticed(wired):
    assert stalled_seam(wired(), "losing", 3).result == "undecided"


def test_a_stall_over_a_change_of_parts_passes_neither(wired):
    cell = wired()
    cell.write(part="A", seam_active=True)
    cell.arc(GOOD)
    cell.sender = "holding"
    cell.idle(0.6)
    cell.write(seam_active=False)
    cell.write(part="B", seam_active=True)
    cell.sender = "hurrying"
    cell.arc(GOOD)
    cell.end_seam()
    assert [one.result for one in stored(cell.monitor, 2)] == ["undecided"] * 2


def arc_result(cell, state, **ids):
    """Without the handshake."""
    cell.write(**ids)
    cell.arc(state)
    cell.idle(2)
    return cell.read()


def test_an_ok_with_a_handshake_does_not_expire(wired):
    cell = wired()
    assert cell.seam(GOOD, part="A").result == "ok"
    cell.idle(11)
    assert cell.read().result == "ok"


def test_half_a_second_of_silence_withdraws_ready_and_ok(wired):
    cell = wired()
    assert cell.seam(GOOD, part="A").result == "ok"
    cell.sender = "losing"
    cell.idle(0.45)
    assert (cell.read().ready, cell.read().result) == (False, "undecided")


def test_without_a_handshake_a_backlog_gives_no_arc_to_the_next_part(wired):
    cell = wired()
    cell.sender = "holding"
    cell.idle(1.5)
    cell.sender = "normal"
    cell.idle(3)
    cell.write(part="A")
    cell.idle(0.5)
    cell.burn(arc_of(GOOD)[:, : 20 * TICK])
    cell.write(part="B")  # before any of A's arc has arrived
    cell.burn(arc_of(GOOD)[:, 20 * TICK :])
    cell.idle(3.6)
    assert (cell.read().part, cell.read().result) == ("B", "undecided")
    cell.write(part="C")
    cell.idle(1.5)
    cell.arc(GOOD)
    cell.idle(3.6)
    assert cell.read().result == "ok"


def test_a_sender_that_connects_again_passes_no_part_on_its_backlog(wired):
    cell = wired()
    cell.sender = "holding"
    cell.arc(GOOD)
    cell.write(part="B", seam_active=True)
    cell.sender, cell.is_connected = "hurrying", False
    cell.idle(0.3)
    assert "faster" in cell.monitor.status().fault
    assert cell.end_seam().result == "undecided"
    cell.idle(2.5)
    assert cell.seam(GOOD, part="C").result == "ok"


def test_a_restart_remembers_the_job_that_was_written_last_and_the_handshake(wired):
    cell = wired(jobs={0: {}, 2: {}})
    assert cell.seam(GOOD, part="A").result == "ok"
    cell.write(job=2)
    for _ in range(2):
        cell.stop(kill=True)
        cell.start()
    assert "Write `job` again" in cell.seam(GOOD, part="B").detail
    cell.stop()
    cell.start()
    assert "seam_active was low" in arc_result(cell, GOOD, job=0, part="C").detail
    cell.stop()
    cell.rig["cell"] = {"handshake": False}
    cell.start()
    assert arc_result(cell, GOOD, part="D").result == "ok"


def test_an_arc_after_its_seam_is_in_the_parts_record(wired):
    cell = wired()
    cell.seam(GOOD, part="A")
    assert cell.monitor.status().distrust is None
    assert arc_result(cell, BAD).part is None
    welds = stored(cell.monitor, 2)
    assert [(one.part, one.result) for one in welds] == [("A", "ok"), ("A", "not_ok")]


def test_acknowledging_an_early_arc_does_not_pass_its_seam(wired):
    cell = wired()
    cell.seam(GOOD, part="A")
    arc_result(cell, BAD, part="B")
    cell.acknowledge()
    assert "before seam_active rose" in cell.seam(GOOD).detail
    cell.acknowledge()
    assert cell.seam(GOOD).result == "ok"


def test_a_bad_weld_is_remembered_over_other_parts_until_an_ack(wired):
    cell = wired()
    welds = (BAD, "A"), (GOOD, "B"), (GOOD, "A")
    results = [arc_result(cell, state, part=part).result for state, part in welds]
    cell.acknowledge()
    assert [*results, arc_result(cell, GOOD).result] == ["not_ok", "ok", "undecided", "ok"]


def test_without_a_handshake_an_outage_counts_against_the_part_in_the_cell(wired):
    cell = wired()
    cell.write(part="A")
    cell.sender = "losing"
    cell.arc(BAD)
    cell.sender, cell.is_connected = "normal", False
    assert "burned unseen" in arc_result(cell, GOOD).detail
    assert arc_result(cell, GOOD, part="B").result == "ok"


def test_so_does_a_restart_of_the_monitor(wired):
    cell = wired()
    assert arc_result(cell, GOOD, part="A").result == "ok"
    cell.stop()
    cell.arc(BAD)
    cell.start()
    assert "burned unseen" in arc_result(cell, GOOD, part="A").detail
    assert arc_result(cell, GOOD, part="B").result == "ok"


def test_and_so_does_a_pause_in_a_callers_loop(start, model):
    rig = backbead.Rig(outputs={"modbus": free_port()})
    monitor = start(model, rate_hz=10_000, rig=rig, simulated=True)
    monitor.identify(part="A")
    monitor.push_signal(*np.zeros((2, 500)))
    until(lambda: monitor.status().health.sources["arc"].condition == "lost")
    push(monitor, held_weld(GOOD), idle_s=2.1)
    assert "burned unseen" in " ".join(stored(monitor, 1)[0].why)


def test_a_plc_that_lags_the_arc_makes_no_weld_of_its_own(wired):
    cell = wired(cell={"handshake": True})
    cell.idle(1)
    cell.burn(arc_of(GOOD)[:, : 3 * TICK])
    cell.write(part="A", seam_active=True)
    cell.burn(arc_of(GOOD)[:, 3 * TICK :])
    assert (cell.end_seam().result, cell.read().weld_counter) == ("ok", 1)


def test_a_seam_that_opens_before_the_first_samples_is_judged_and_not_ok(wired):
    cell = wired()
    cell.stop()
    cell.sender = "losing"
    cell.start()
    cell.write(part="A", seam_active=True)
    cell.idle(0.5)
    cell.sender = "normal"
    assert cell.seam(BAD).result == "not_ok"


def test_without_a_handshake_an_ok_does_not_come_back_after_an_outage(wired):
    cell = wired()
    assert arc_result(cell, GOOD).result == "ok"
    cell.sender = "losing"
    cell.arc(BAD)
    cell.sender, cell.is_connected = "normal", False
    cell.idle(1)
    assert (cell.read().ready, cell.read().result) == (True, "undecided")


@pytest.mark.parametrize("late", [{"part": "Y"}, {"job": 2}])
def test_ids_that_follow_seam_active_pass_no_part_under_the_old_ones(wired, late):
    cell = wired(jobs={0: {}, 2: {}})
    cell.write(part="X", seam_active=True)
    assert "changed just after" in cell.seam(GOOD, **late).detail
    path = cell.monitor.store.folder / stored(cell.monitor, 1)[0].folder
    assert backbead.read_campaign(path).welds[0].broke_off


def test_a_defect_stays_on_show_while_its_arc_burns_on(wired):
    cell, arc = wired(), arc_of(BAD, 8)
    cell.write(part="A", seam_active=True)
    cell.idle(0.5)
    cell.burn(arc[:, : 80 * TICK])
    cell.write(seam_active=False)
    cell.burn(arc[:, 80 * TICK :])
    until(lambda: cell.monitor.judge.last)
    assert (cell.read().result, cell.read().part, cell.read().welding) == ("not_ok", "A", True)


def test_a_backlog_at_the_start_costs_no_weld_once_it_is_through(wired):
    cell = wired()
    cell.sender = "holding"
    cell.idle(1)
    cell.sender, cell.is_connected = "hurrying", False
    cell.idle(0.45)
    assert cell.seam(GOOD, part="A").result == "ok"


SENDERS = ["normal", "hurrying", "slow", "dropping", "holding", "losing"]
PAUSES_S = st.sampled_from([0.1, 0.4, 1.0, 2.5, 5.0])


def test_no_run_of_the_handshake_passes_a_bad_or_unseen_seam(model):
    passed = []

    class Shift(RuleBasedStateMachine):
        cell = None

        @initialize(is_cyclic=st.booleans())
        def switch_on(self, is_cyclic):
            self.folder = tempfile.TemporaryDirectory()
            self.cell = VirtualCell(model, Path(self.folder.name), is_cyclic=is_cyclic)
            self.parts = 0
            self.next_part()

        def next_part(self):
            self.parts += 1
            self.flaws = []
            """For each tick of this part's arcs, whether it was bad or lost."""
            self.cell.idle(0.1)
            self.cell.write(part=f"p{self.parts}")

        @rule(
            state=st.sampled_from([GOOD, GOOD, BAD]),
            in_seam=st.sampled_from([True, True, True, False]),
            fault=st.none() | st.tuples(st.sampled_from(SENDERS), st.integers(0, 70), PAUSES_S),
            ends=st.booleans(),
        )
        def weld(self, state, in_seam, fault, ends):
            cell = self.cell
            if in_seam and not cell.inputs["seam_active"]:
                cell.write(seam_active=True)
            cell.idle(0.4)
            sender, first, duration_s = fault or (cell.sender, 0, 0)
            cuts = [first * TICK, (first + round(duration_s / TICK_S)) * TICK]
            pieces = np.split(arc_of(state), cuts, axis=1)
            for own, piece in zip((cell.sender, sender, cell.sender), pieces, strict=True):
                cell.sender = own
                lost = cell.burn(piece) if piece.size else []
                self.flaws += [is_lost or state == BAD for is_lost in lost]
            cell.idle(0.3)
            if ends and in_seam:
                self.finish(acknowledges=state == GOOD)

        @rule(state=st.sampled_from([GOOD, BAD]))
        def weld_as_planned(self, state):
            self.weld(state, in_seam=True, fault=None, ends=True)

        @precondition(lambda self: self.cell.inputs["seam_active"])
        @rule(acknowledges=st.booleans())
        def finish(self, acknowledges):
            shown = self.cell.end_seam()
            if shown and shown.result == "ok" and shown.part == f"p{self.parts}":
                assert self.flaws, "a seam without an arc has passed"
                assert sum(self.flaws[10:-5]) * TICK_S <= 0.25 + 1e-9
                passed.append(shown.part)
            if acknowledges:
                self.cell.acknowledge()
            self.next_part()

        @precondition(lambda self: self.cell.inputs["seam_active"])
        @rule(low_s=PAUSES_S)
        def bounce(self, low_s):
            self.cell.write(seam_active=False)
            self.cell.idle(low_s)
            self.cell.write(seam_active=True)

        @rule(
            sender=st.sampled_from(SENDERS), duration_s=PAUSES_S, then=st.sampled_from(SENDERS[:3])
        )
        def trouble(self, sender, duration_s, then):
            self.cell.sender = sender
            self.cell.idle(duration_s)
            self.cell.sender = then

        @precondition(lambda self: self.cell.monitor)
        @rule(kill=st.booleans(), stays_off=st.sampled_from([False, False, True]))
        def restart(self, kill, stays_off):
            self.cell.stop(kill=kill)
            if not stays_off:
                self.cell.start()

        @precondition(lambda self: not self.cell.monitor)
        @rule()
        def switch_on_again(self):
            self.cell.start()

        def teardown(self):
            if self.cell:
                self.cell.close()
                self.folder.cleanup()

    run_state_machine_as_test(
        Shift,
        settings=settings(max_examples=40, stateful_step_count=10),
    )
    assert len(passed) >= 5
