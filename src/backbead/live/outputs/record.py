"""The one record that every output carries."""

import threading
import time
from dataclasses import dataclass, replace
from typing import Protocol

from backbead.core.results import Outcome
from backbead.core.states import OUT_OF_LIMITS, UNDECIDED
from backbead.engine.pipeline import Now
from backbead.live.cell import Cell
from backbead.live.intake import Intake
from backbead.live.judgement import Judgement, News
from backbead.live.judging import Judge
from backbead.live.model_files import ModelFiles
from backbead.live.status import vitals

BEAT_S = 0.1
RESULT_CODES = {None: 0, "ok": 1, "not_ok": 2, "undecided": 3, "not_judged": 4}
"""0 to 3 are the result evaluations of OPC 40001-101."""
_STATE_CODES = {None: 0, UNDECIDED: 0, "complete": 1, "incomplete": 2, "burn_through": 3}
_STATE_CODES[OUT_OF_LIMITS] = 5
_OTHER_DEFECT = 4


def state_code(state: str | None) -> int:
    return _STATE_CODES.get(state, _OTHER_DEFECT)


@dataclass(frozen=True)
class Record:
    """As it is made, it says 'not OK'."""

    ready: bool = False
    """The sources deliver, and judging keeps up."""
    heartbeat: int = 0
    welding: bool = False
    state: str = UNDECIDED
    reason: str | None = None
    position_mm: float | None = None
    alarm: bool = False
    alarm_state: str | None = None
    result: Outcome | None = None
    detail: str | None = None
    weld_counter: int = 0
    """The id of the last weld that ended."""
    job: int | None = None
    part: str | None = None
    seam: str | None = None
    """These three are those of the weld in progress, or of the result."""
    simulated: bool = False
    replay: bool = False
    height_mm: float | None = None
    height_low_mm: float | None = None
    height_high_mm: float | None = None
    warning: str | None = None
    trim: float = 0.0
    trim_valid: bool = False
    cell: str | None = None
    model_sha256: str | None = None
    indication_count: int = 0
    first_state: str | None = None
    first_start_mm: float | None = None
    first_end_mm: float | None = None
    current_a: float | None = None
    voltage_v: float | None = None
    heat_input_kj_mm: float | None = None
    """The last seven come with the result, and stay as long."""


def _with_findings(record: Record, done: Judgement) -> Record:
    """A broken limit counts as an indication here, since it needs a repair too."""
    least_mm, alarm = done.weld.setup.rig.judging.min_defect_mm, done.alarm
    defects = [span for span in done.spans if span.is_defect]
    long = [s for s in defects if abs((s.end_mm or 0) - (s.start_mm or 0)) >= least_mm]
    found = [(o.start_s or 0, OUT_OF_LIMITS, o.start_mm, o.end_mm) for o in done.out_of_limits]
    found += [
        (s.start_s or 0, s.state, s.start_mm, s.end_mm) for s in long or ([] if found else defects)
    ]
    if alarm and not found:  # as in the crater
        found = [(0, alarm.state, alarm.position_mm, alarm.position_mm)]
    found = [] if done.result == "ok" else found
    _, state, start_mm, end_mm = min(found, key=lambda one: one[0], default=(0, None, None, None))
    return replace(
        record,
        indication_count=len(found),
        first_state=state,
        first_start_mm=start_mm,
        first_end_mm=end_mm,
        current_a=done.levels.current_a,
        voltage_v=done.levels.voltage_v,
        heat_input_kj_mm=done.heat_input_kj_mm,
    )


def detail_of(done: Judgement) -> str | None:
    return " ".join(done.why) or None


class OutputState:
    """Makes the record at the moment of asking, so that it cannot go stale."""

    def __init__(
        self, intake: Intake, judge: Judge, cell: Cell, models: ModelFiles, *, is_replay: bool
    ) -> None:
        self._models = models
        self._intake, self._judge, self.cell, self.is_replay = intake, judge, cell, is_replay
        self._counter_before = intake.segmenter.past.last_id
        self.name, self._lock = intake.segmenter.setup.rig.cell.name, threading.Lock()
        self._beats, self._beat_s, self._rounds = 0, 0.0, -1

    def record(self) -> Record:
        seen, segmenter = vitals(self._intake, self._judge), self._intake.segmenter
        # The segmenter knows of a new weld before judging does, and the old result is then void.
        latest, last = segmenter.latest, seen.last
        current = seen.current if seen.current and seen.current.weld is latest else None
        result, detail = None, seen.fault or self.cell.problem or self._models.problem
        setup = latest.setup if latest else segmenter.setup
        if last and self._stands(last):
            result, detail, setup = last.result, detail_of(last), last.weld.setup
            if result == "ok" and (seen.fault or self._was_blind(last)):
                result, detail = "undecided", seen.fault or "a source was lost after the weld"
        now = seen.now if current else Now()
        if current and current.weld.by_handshake and not self.cell.inputs.seam_active:
            now = replace(now, trim=None)
        is_named = segmenter.is_open or current or result
        shown = setup if is_named else segmenter.setup
        record = Record(
            ready=seen.fault is None,
            heartbeat=self._beat(is_well=seen.fault is None),
            welding=bool(latest) and not (last and last.weld is latest),
            state=seen.now.state if current else UNDECIDED,
            reason=seen.now.reason if current or seen.fault else "no_arc",
            position_mm=seen.now.position_mm if current else None,
            alarm=bool(current and current.alarm),
            alarm_state=current.alarm.state if current and current.alarm else None,
            result=result,
            detail=detail,
            weld_counter=last.weld.id if last else self._counter_before,
            job=setup.job if is_named else None,
            part=setup.part if is_named else None,
            seam=setup.seam if is_named else None,
            simulated=shown.is_simulated,
            replay=self.is_replay,
            height_mm=now.height_mm,
            height_low_mm=now.height_low_mm,
            height_high_mm=now.height_high_mm,
            warning=now.warning,
            trim=now.trim or 0.0,
            trim_valid=now.trim is not None,
            cell=self.name,
            model_sha256=shown.model_sha256,
        )
        return _with_findings(record, last) if last and result else record

    def is_news(self, last: Judgement) -> bool:
        return not (self.is_superseded(last) or self.cell.acknowledged == last.weld.id)

    def may_be_another_part(self, last: Judgement) -> bool:
        """Whether the part in the cell may no longer be that result's."""
        is_renamed = self._intake.segmenter.setup.ids != last.weld.setup.ids
        return is_renamed or self._was_blind(last) or not self._stands(last)

    def _was_blind(self, last: Judgement) -> bool:
        """Without a handshake, the next part may have been welded unseen."""
        return self._intake.segmenter.blind_after is last.weld and not last.weld.by_handshake

    def is_superseded(self, judgement: Judgement) -> bool:
        return self._intake.segmenter.latest is not judgement.weld

    def _stands(self, last: Judgement) -> bool:
        """Without a handshake nothing marks the next part, so an OK must not wait for it."""
        age_s, weld = self._intake.segmenter.clock() - (last.ended_s or 0.0), last.weld
        expires = last.result == "ok" and not weld.by_handshake
        has_expired = expires and age_s > weld.setup.rig.cell.ok_expires_s
        # An arc that burns on after its seam must not hide that seam's defect.
        latest = self._intake.segmenter.latest
        burns_on = weld.by_handshake and latest and not latest.by_handshake
        is_current = weld is latest or (burns_on and last.result == "not_ok")
        return bool(is_current) and not has_expired and self.cell.acknowledged != weld.id

    def _beat(self, *, is_well: bool) -> int:
        with self._lock:
            now_s, rounds = time.monotonic(), self._judge.heartbeat
            if is_well and rounds != self._rounds and now_s - self._beat_s >= 0.9 * BEAT_S:
                self._beats, self._beat_s, self._rounds = (self._beats + 1) % 2**15, now_s, rounds
            return self._beats


class Output(Protocol):
    """Runs on a thread of its own from when it is made."""

    name: str

    @property
    def problem(self) -> str | None: ...

    def notify(self, news: News, judgement: Judgement) -> None:
        """Called from the judging thread, so it must return at once."""

    def close(self) -> None: ...
