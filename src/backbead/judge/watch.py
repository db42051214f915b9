"""A weld in progress: its final spans, and the early word on the state right now."""

from collections.abc import Sequence
from dataclasses import dataclass

from backbead.core.arrays import Array
from backbead.core.results import Result, Span
from backbead.core.rig import Rig
from backbead.core.sensor import SensorName
from backbead.core.states import COMPLETE, UNDECIDED, Reason
from backbead.judge.alarm import Raised
from backbead.judge.fusion import ABSENT
from backbead.judge.model import Model
from backbead.judge.stream import Stream
from backbead.pool.reduce import Reduced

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
        self._rate_hz, self._wanted = rate_hz, model.sensors
        self._arc = model.arc_sensor(rate_hz, rig)
        self._camera = model.camera_sensor(rig) if has_frames else None
        self._stream = Stream(
            model.card,
            rig,
            arc=self._arc,
            camera=self._camera,
            weld=weld,
            simulated=simulated,
            is_live=True,
        )
        self._alarm = self._stream.alarm
        self._heard_s: dict[SensorName, float] = {}
        self._samples = 0
        self.spans: list[Span] = []

    @property
    def raised(self) -> Raised | None:
        """The alarm stays until the weld ends. Each further kind of defect raises it anew."""
        return next(reversed(self._alarm.raised.values()), None)

    def push_signal(self, samples: Array) -> None:
        if self._arc and self._rate_hz:
            self._arc.push(samples.copy())
            self._samples += samples.shape[1]
            self._heard_s["arc"] = self._samples / self._rate_hz

    def push_frame(self, frame: Reduced, time_s: float) -> None:
        if self._camera:
            self._camera.push(self._camera.see(frame), time_s)
            self._heard_s["camera"] = time_s
            self._alarm.push(self._camera.provisional(final=False), final=False)

    def look(self) -> None:
        self._stream.look()

    def settle(self) -> None:
        self._stream.advance()
        self.spans = self._stream.spans
        self._raise_for(self.spans)

    def finish(self, damage: str | None, objections: Sequence[str]) -> Result:
        result = self._stream.finish(damage=damage, objections=objections)
        self._raise_for(result.spans)
        return result

    def _raise_for(self, spans: list[Span]) -> None:
        """What the early word has missed."""
        for span in spans:
            if span.is_defect:
                self._alarm.raise_for(span.state, self.now.time_s, span.start_mm)

    @property
    def now(self) -> Now:
        time_s, outlook = max(self._heard_s.values(), default=0.0), self._alarm.outlook
        place = round(time_s, 3), self._alarm.position_mm
        if outlook.state not in (COMPLETE, UNDECIDED):
            return Now(outlook.state, outlook.confidence, None, None, *place)
        # One sensor may find a defect, but it takes all of them to say complete.
        for sensor in self._wanted:
            step = self._alarm.latest.get(sensor)
            if time_s - self._heard_s.get(sensor, 0.0) > _BEHIND_S:
                return Now(UNDECIDED, None, *ABSENT[sensor], *place)
            if step is None or step.reason:
                why = (step.reason, step.detail) if step else ("settling", None)
                return Now(UNDECIDED, None, *why, *place)
        reason: Reason | None = None if outlook.state == COMPLETE else "unsure"
        return Now(outlook.state, outlook.confidence, reason, None, *place)
