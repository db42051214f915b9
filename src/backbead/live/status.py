"""The monitor's state at one instant, as pages and outputs may show it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from backbead.core.results import Outcome, OutOfLimits, PassResult, Span
from backbead.core.ring import Ring
from backbead.core.states import COMPLETE, UNDECIDED, Reason
from backbead.core.words import summary
from backbead.engine.alarm import Raised
from backbead.engine.foresight import Bead
from backbead.engine.pipeline import Now
from backbead.live.flow import SourceHealth
from backbead.live.intake import Intake
from backbead.live.judgement import Judgement
from backbead.live.judging import Judge

Mode = Literal["waiting", "welding", "fault", "ended"]


@dataclass(frozen=True)
class Vitals:
    """Worked out anew for each reader, so that a thread that hangs cannot leave it looking well."""

    mode: Mode
    fault: str | None
    now: Now
    current: Judgement | None
    last: Judgement | None


def vitals(intake: Intake, judge: Judge) -> Vitals:
    current, last = judge.current, judge.last
    judged_by = (current.weld.setup if current else intake.segmenter.setup).sensors
    sources = {sensor: flow.health() for sensor, flow in list(intake.flows.items())}
    needed = {s: one for s, one in sources.items() if not judged_by or s in judged_by}
    reasons: list[Reason] = []
    faults = [] if judge.is_keeping_up else ["judging has stalled"]
    for sensor, one in needed.items():
        if one.condition == "lost" or (one.condition == "waiting" and intake.from_hardware):
            wording = intake.kinds[sensor].wording
            faults.append(f"{wording.device} lost" + (f": {one.problem}" if one.problem else ""))
            reasons.append(wording.absent[0])
    fault = "; ".join(faults) or None
    now = current.now if current else Now()
    if fault and (now.state in (COMPLETE, UNDECIDED) or not judge.is_keeping_up):
        reason = reasons[-1] if reasons else "gap"
        now = replace(now, state=UNDECIDED, confidence=None, reason=reason, detail=fault)
    if fault:
        now = now.with_bead(Bead())
    elif current and current.weld.setup.objections:  # what may not pass a part may not steer it
        now = replace(now, trim=None)
    has_ended = bool(sources) and all(one.condition == "ended" for one in sources.values())
    mode: Mode = "fault" if fault else "welding" if current else "ended" if has_ended else "waiting"
    return Vitals(mode, fault, now, current, last)


@dataclass(frozen=True)
class WeldStatus:
    id: int
    name: str
    started: str
    part: str | None
    seam: str | None
    job: int | None
    seam_length_mm: float | None
    alarm: Raised | None
    spans: Sequence[Span]
    result: Outcome | None
    why: Sequence[str]
    summary: str | None
    simulated: bool
    out_of_limits: Sequence[OutOfLimits]
    passes: Sequence[PassResult]
    """These two come with the result."""
    ring: Ring | None
    window_mm: tuple[float, float] | None
    """The heights of a complete bead, if its model gives one."""
    cell: str | None
    model_sha256: str | None


def weld_status(judgement: Judgement) -> WeldStatus:
    weld, setup = judgement.weld, judgement.weld.setup
    return WeldStatus(
        id=weld.id,
        name=weld.name,
        started=weld.started,
        part=setup.part,
        seam=setup.seam,
        job=setup.job,
        seam_length_mm=setup.rig.process.length_mm,
        alarm=judgement.alarm,
        spans=judgement.spans,
        result=judgement.result,
        why=judgement.why,
        summary=judgement.result and summary(judgement.result, judgement.why, judgement.spans),
        simulated=setup.is_simulated,
        out_of_limits=judgement.out_of_limits,
        passes=judgement.passes,
        ring=setup.rig.process.ring,
        window_mm=setup.model.window_mm if setup.model else None,
        cell=setup.rig.cell.name,
        model_sha256=setup.model_sha256,
    )


@dataclass(frozen=True)
class Health:
    sources: dict[str, SourceHealth]
    outputs: dict[str, str | None]
    """For each, what is wrong with it."""
    heartbeat: int
    frames_judged: int
    frames_skipped: int
    frames_unrecorded: int
    frames_lost: int
    """On their way from the camera, as far as that shows."""
    samples_lost: int
    latency_ms: float | None
    latency_p99_ms: float | None
    """From the arrival of a frame, or of samples where no frames are judged, to the verdict."""
    disk_free_gb: float
    problems: list[str]
    """Of recording, the store and the models' files. Judging goes on."""


@dataclass(frozen=True)
class Status:
    time_s: float
    """On the monitor's monotonic clock, so that a reader can tell an old message."""
    mode: Mode
    fault: str | None
    now: Now
    weld: WeldStatus | None
    last: WeldStatus | None
    is_waiting_for_ack: bool
    """Whether the last result is still the news: no weld and no `ack` has followed it."""
    may_be_another_part: bool
    """Whether the part in the cell may no longer be that of the last result."""
    simulated: bool
    replay: bool
    cell: str | None
    model: str | None
    model_sha256: str | None
    basis: str | None
    distrust: str | None
    """Why the open weld, or else the next one, cannot be ok."""
    reference: str | None
    """When the reference in force was made."""
    part: str
    seam: str
    health: Health


def latencies_ms(judge: Judge) -> tuple[float | None, float | None]:
    ordered = sorted(judge.latencies_s.copy())
    if not ordered:
        return None, None
    median_ms, p99_ms = (round(1000 * ordered[int(p * len(ordered))], 1) for p in (0.5, 0.99))
    return median_ms, p99_ms
