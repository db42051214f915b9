"""A weld in progress: its final spans, and the early word on the state right now."""

from dataclasses import dataclass

from backbead.arc.windows import Described
from backbead.core.arrays import Array
from backbead.core.results import Result, Span
from backbead.core.rig import Rig
from backbead.core.sensor import STEP_S, Reading, SensorName, Step
from backbead.core.states import COMPLETE, UNDECIDED, Reason
from backbead.judge.alarm import Alarm, Outlook
from backbead.judge.camera_sensor import Seen
from backbead.judge.fusion import ABSENT
from backbead.judge.model import Model
from backbead.judge.stream import Stream
from backbead.pool.health import ARC_OFF, FROZEN
from backbead.pool.reduce import Reduced
from backbead.pool.timeline import CLOSE_S, FLICKER_S

_BEHIND_S = 0.5
"""A sensor that lags the other by this much has stopped."""


@dataclass(frozen=True)
class Now:
    state: str = UNDECIDED
    confidence: float | None = None
    reason: Reason | None = "no_arc"
    detail: str | None = None
    time_s: float = 0.0
    position_mm: float | None = None


@dataclass(frozen=True)
class Raised:
    state: str
    time_s: float
    position_mm: float | None


class Watch:
    """Pushing is quick. `look` gives the early word, and `settle` works the final spans out."""

    def __init__(
        self,
        model: Model,
        rig: Rig,
        *,
        rate_hz: float | None,
        has_frames: bool,
        weld: str,
        simulated: bool,
    ) -> None:
        self._rig, self._rate_hz, self._wanted = rig, rate_hz, model.sensors
        shared: Described = {}
        self._arc = model.arc_sensor(rate_hz, rig, shared)
        self._camera = model.camera_sensor(rig) if has_frames else None
        self._reader = model.camera_reader() if self._camera else None
        self._stream = Stream(
            model.card, rig, arc=self._arc, camera=self._camera, weld=weld, simulated=simulated
        )
        # The same windows, without the wait that rules out the crater.
        hasty = rig.model_copy(update={"judging": rig.judging.model_copy(update={"crater_s": 0.0})})
        self._early_arc = model.arc_sensor(rate_hz, hasty, shared)
        self._alarm = Alarm(model.classes, hold_s=rig.judging.hold_s)
        self._outlook = Outlook(UNDECIDED)
        self._latest: dict[SensorName, Step] = {}
        self._heard_s: dict[SensorName, float] = {}
        self._samples = 0
        self._lit_s = self._ignition_s = float("-inf")
        self._burnt_s = 0.0
        self.raised: Raised | None = None
        """The alarm stays until the weld ends. Each further kind of defect raises it anew."""
        self._kinds: set[str] = set()
        self.spans: list[Span] = []

    def push_signal(self, samples: Array) -> None:
        if self._arc and self._early_arc and self._rate_hz:
            self._arc.push(own := samples.copy())
            self._early_arc.push(own)
            self._samples += samples.shape[1]
            self._heard_s["arc"] = self._samples / self._rate_hz

    def push_frame(self, frame: Reduced, time_s: float, *, frozen: bool) -> None:
        if self._camera and self._reader:
            self._camera.push(seen := self._camera.see(frame), time_s)
            step = self._frame_step(seen, time_s, frozen)
            self._heard_s["camera"] = time_s
            if step:
                self._hear(self._reader.reading(step, seen.look), time_s)

    def look(self) -> None:
        readings = self._early_arc.take(final=False) if self._early_arc else []
        for reading in readings:
            behind_s = readings[-1].step.end_s - reading.step.end_s
            self._hear(reading, self._heard_s["arc"] - behind_s)

    def settle(self) -> None:
        self._stream.advance()
        self.spans = self._stream.spans
        self._raise_for(self.spans)

    def finish(self, damage: str | None) -> Result:
        self.look()
        result = self._stream.finish(damage=damage)
        self._raise_for(result.spans)
        return result

    def _raise_for(self, spans: list[Span]) -> None:
        """What the early word has missed."""
        for span in spans:
            if span.is_defect and span.state not in self._kinds:
                self._raise(span.state, self.now.time_s, span.start_mm)

    def _raise(self, state: str, time_s: float, position_mm: float | None) -> None:
        self._kinds.add(state)
        self.raised = Raised(state, round(time_s, 3), position_mm)

    @property
    def now(self) -> Now:
        time_s, outlook = max(self._heard_s.values(), default=0.0), self._outlook
        lead = self._latest.get("arc") or self._latest.get("camera")
        place = round(time_s, 3), lead.end_mm if lead else None
        if outlook.state not in (COMPLETE, UNDECIDED):
            return Now(outlook.state, outlook.confidence, None, None, *place)
        # One sensor may find a defect, but it takes all of them to say complete.
        for sensor in self._wanted:
            step = self._latest.get(sensor)
            if time_s - self._heard_s.get(sensor, 0.0) > _BEHIND_S:
                return Now(UNDECIDED, None, *ABSENT[sensor], *place)
            if step is None or step.reason:
                why = (step.reason, step.detail) if step else ("settling", None)
                return Now(UNDECIDED, None, *why, *place)
        reason: Reason | None = None if outlook.state == COMPLETE else "unsure"
        return Now(outlook.state, outlook.confidence, reason, None, *place)

    def _hear(self, reading: Reading, known_s: float) -> None:
        self._latest[reading.sensor] = reading.step
        self._outlook = self._alarm.push(reading, known_s)
        if self._outlook.alarm and self._outlook.state not in self._kinds:
            self._raise(self._outlook.state, known_s, self.now.position_mm)

    def _frame_step(self, seen: Seen, time_s: float, frozen: bool) -> Step | None:
        """As the timeline will have it, as far as the past tells. None for a short circuit."""
        since_s = min(time_s - self._heard_s.get("camera", time_s - STEP_S), CLOSE_S)
        fault: tuple[Reason | None, str | None] = None, None
        if seen.fault == ARC_OFF and time_s - self._lit_s < FLICKER_S:
            self._burnt_s += since_s
            return None
        if seen.fault:
            fault, self._ignition_s = ("no_picture", seen.fault), time_s
        else:
            self._lit_s, self._burnt_s = time_s, self._burnt_s + since_s
            arc = self._latest.get("arc")
            is_new = time_s - self._ignition_s <= self._rig.judging.settle_s
            if is_new or (self._arc and (arc is None or arc.reason == "settling")):
                fault = "settling", None
            elif frozen:
                fault = "frozen", FROZEN
        speed_mm_s = self._rig.process.speed_mm_s
        position_mm = speed_mm_s and round(self._burnt_s * speed_mm_s, 3)
        return Step(time_s - since_s, time_s, None, position_mm, fault[0] is None, *fault)
