"""The thread that judges."""

import time
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from backbead.core.errors import InputError
from backbead.core.results import Outcome, mean_speed_mm_s
from backbead.engine.decision import Evidence, decide
from backbead.engine.pipeline import Now
from backbead.engine.seam_decision import RECORDED_ONLY
from backbead.live.events import Closed, Event, LiveWeld, Opened, Picture, Samples
from backbead.live.flow import Clock
from backbead.live.judgement import Judgement, Listener, Means, News, broken_off
from backbead.live.stream import LiveStream
from backbead.live.worker import Inbox, start_thread, warn
from backbead.sensors.arc.energy import burning_sums
from backbead.sensors.kind import Chunk
from backbead.sensors.registry import SIGNAL

_WAKE_S = 0.05
_SETTLE_EVERY_S, _TELL_EVERY_S = 0.1, 0.4
_CHORE_S, _LONGEST_WAIT_S = 0.004, 0.02
_STALLED_S = 0.3
_TIMED_FRAMES = 1000


class Judge:
    def __init__(self, listeners: list[Listener], clock: Clock) -> None:
        self.inbox = Inbox(1, self._count_dropped)
        self.current: Judgement | None = None
        self.last: Judgement | None = None
        self.heartbeat = self.frames = self.frames_skipped = self.samples_lost = 0
        self.latencies_s: deque[float] = deque(maxlen=_TIMED_FRAMES)
        """From the arrival of a frame, or without frames of a step's samples, to its verdict."""
        self.results: Counter[str] = Counter()
        self._listeners, self._clock = listeners, clock
        self._stream: LiveStream | None = None
        self._sums = np.zeros(4)
        self._caught_up_s = self._settled_s = self._told_s = time.monotonic()
        self._unlooked_s: float | None = None
        self._frame_s: float | None = None
        self._frame_interval_s = 0.0
        self.thread = start_thread("judge", self._run)

    @property
    def is_keeping_up(self) -> bool:
        return time.monotonic() - self._caught_up_s < _STALLED_S

    def _count_dropped(self, event: Picture | Samples) -> None:
        if isinstance(event, Samples):
            event.weld.samples_lost += event.values.shape[1]
            self.samples_lost += event.values.shape[1]
        elif event.weld.setup.preprocessing(event.sensor):
            event.weld.frames_skipped += 1
            self.frames_skipped += 1

    def _run(self) -> None:
        while (events := self.inbox.take(_CHORE_S if self._unlooked_s else _WAKE_S)) is not None:
            taken_s = time.monotonic()
            for event in events:
                self._guarded(self._take, event)
            self._guarded(self._conclude, bool(events))
            self._caught_up_s = taken_s
            self.heartbeat += 1

    def _guarded(self, work: Callable[..., None], *arguments: object) -> None:
        """Whatever goes wrong costs this weld its verdict, and never the shift its monitor."""
        try:
            work(*arguments)
        except Exception as error:
            problem = str(error) if isinstance(error, InputError) else f"judging failed: {error!r}"
            self._stream = None
            if current := self.current:
                warn(f"Weld '{current.weld.name}' cannot be judged: {problem}")
                now = Now(reason="gap", detail=problem, time_s=current.now.time_s)
                self.current = replace(current, now=now, problem=problem)
                if isinstance(arguments[0], Closed):
                    self._close(current, arguments[0])

    def _take(self, event: Event) -> None:
        if isinstance(event, Opened):
            self._open(event.weld)
        elif self.current is None:
            return
        elif isinstance(event, Closed):
            self._close(self.current, event)
        elif isinstance(event, Samples):
            self._add_up(event)
            for piece in event.pieces() if self._stream else ():
                assert self._stream
                if self._stream.feed(event.sensor, Chunk(piece.copy())):
                    self._unlooked_s = self._unlooked_s or event.arrived_s
        elif self._stream and self._stream.feed(event.sensor, Chunk(event.prepared, event.time_s)):
            self._publish()
            if event.arrived_s is not None:
                self.frames += 1
                self.latencies_s.append(time.monotonic() - event.arrived_s)
                interval_s = min(event.arrived_s - (self._frame_s or event.arrived_s), 0.2)
                self._frame_interval_s += 0.2 * (interval_s - self._frame_interval_s)
                self._frame_s = event.arrived_s

    def _open(self, weld: LiveWeld) -> None:
        setup, self._stream, self._sums = weld.setup, None, np.zeros(4)
        self.current, self._frame_s = Judgement(weld), None
        if not setup.sensors:
            problem = f"job {setup.job} is not in the rig" if setup.is_unknown_job else None
            now = Now(reason=None, detail=problem or "this job is only recorded")
            self.current = Judgement(weld, now, problem=problem)
        self._tell("started", self.current)
        if setup.sensors:
            self._stream = LiveStream(
                setup.model,
                weld.rates_hz,
                setup.rig,
                weld=weld.name,
                simulated=setup.simulated,
            )

    def _add_up(self, event: Samples) -> None:
        if event.sensor == SIGNAL:
            arc_on_a = event.weld.setup.rig.signal.arc_on_a
            self._sums += burning_sums(next(event.pieces()), event.rate_hz, arc_on_a)

    def _conclude(self, had_input: bool) -> None:
        """The signal and the final spans, in the pauses between frames."""
        stream = self._stream
        if not (stream and self.current):
            self._unlooked_s = None
            return
        if self._unlooked_s is not None and self._is_free(waiting_since_s=self._unlooked_s):
            arrived_s, self._unlooked_s = self._unlooked_s, None
            stream.look()
            self._publish()
            if self._frame_s is None:
                self.latencies_s.append(time.monotonic() - arrived_s)
        # Right after some input is when the next is farthest off.
        due_s = self._settled_s + _SETTLE_EVERY_S * (1 if had_input else 3)
        if time.monotonic() >= due_s and self._is_free(waiting_since_s=due_s + _SETTLE_EVERY_S):
            self.current = replace(self.current, spans=stream.settle())
            self._settled_s = time.monotonic()
            self._publish()
        if time.monotonic() - self._told_s >= _TELL_EVERY_S:
            self._tell("progress", self.current)

    def _is_free(self, *, waiting_since_s: float) -> bool:
        """Whether a chore would not keep a frame waiting, or has itself waited too long."""
        now_s = time.monotonic()
        if self._frame_s is None or now_s - waiting_since_s > _LONGEST_WAIT_S:
            return True
        next_s = self._frame_s + self._frame_interval_s
        is_in_the_way = next_s - _CHORE_S < now_s < next_s + _CHORE_S
        return self.inbox.is_empty and not is_in_the_way

    def _publish(self) -> None:
        stream, before = self._stream, self.current
        assert stream and before
        before.weld.awaits_pass = stream.awaits_pass
        self.current = self._with_alarms(replace(before, now=stream.now()), stream)

    def _with_alarms(self, judgement: Judgement, stream: LiveStream) -> Judgement:
        """Announces each new one, also where several have come at once."""
        for alarm in stream.alarms:
            if alarm not in judgement.alarms:
                self.current = judgement = replace(judgement, alarms=[*judgement.alarms, alarm])
                self._tell("alarm", judgement)
                self._settled_s = time.monotonic()  # the outputs go before the final spans
        return judgement

    def _close(self, current: Judgement, event: Closed) -> None:
        problem = current.problem or event.damage or (None if event.had_arc else "no arc burned")
        weld, objections = current.weld, _objections(current.weld)
        outcome: Outcome
        if stream := self._stream:
            result = stream.finish(damage=event.damage, objections=objections)
            outcome, why = result.result, result.why
            done = replace(
                current, spans=result.spans, unjudged_mm=result.unjudged_mm, passes=result.passes
            )
            done = self._with_alarms(done, stream)
        elif event.had_arc and not (weld.setup.sensors or weld.setup.is_unknown_job):
            done, outcome, why = current, "not_judged", [RECORDED_ONLY]
        else:
            done = replace(
                current,
                spans=broken_off(
                    current.spans, problem, current.now.time_s, current.now.position_mm
                ),
            )
            evidence = Evidence(done.spans, done.alarms, [*filter(None, [problem]), *objections])
            outcome, why = decide(evidence, weld.setup.rig)
        if weld.own:
            weld.own.is_ok = outcome in ("ok", "not_judged")
        self.last = replace(
            done,
            levels=self._levels(done),
            result=outcome,
            why=why,
            problem=problem,
            interrupted=event.interrupted,
            ended_s=self._clock(),
        )
        self.current = self._stream = None
        self.results[outcome] += 1
        self._tell("result", self.last)

    def _levels(self, done: Judgement) -> Means:
        *sums, ticks = self._sums.tolist()
        if not ticks:
            return Means()
        current_a, voltage_v, power_w = (total / ticks for total in sums)
        speed_mm_s = done.weld.setup.rig.fixed_speed_mm_s or mean_speed_mm_s(done.spans)
        energy_kj_mm = power_w / speed_mm_s / 1000 if speed_mm_s else None
        energy_kj_mm = energy_kj_mm if len(done.passes) < 2 else None  # each has its own
        levels_v = self._stream.levels_v() if self._stream else (None, None)
        return Means(current_a, voltage_v, energy_kj_mm, *levels_v)

    def _tell(self, news: News, judgement: Judgement) -> None:
        self._told_s = time.monotonic()
        for listener in self._listeners:
            listener(news, judgement)


def _objections(weld: LiveWeld) -> list[str]:
    """What the cell holds against a weld. The one before it has been judged by now."""
    earlier = weld.carries_on
    carried = earlier.objection(by_handshake=weld.by_handshake) if earlier else None
    return [*weld.setup.objections, *filter(None, [carried]), *weld.objections]
