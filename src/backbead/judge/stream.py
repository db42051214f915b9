"""The streaming engine. A file is a stream that arrives at once."""

from numpy.typing import ArrayLike

from backbead.core.errors import InputError, UsageError
from backbead.core.results import Result, Span
from backbead.core.rig import Rig
from backbead.core.sensor import Sensor, SensorName
from backbead.core.signal import as_samples
from backbead.judge.arc_sensor import ArcSensor
from backbead.judge.camera_sensor import CameraSensor
from backbead.judge.card import Card
from backbead.judge.fusion import Fusion
from backbead.judge.spans import SpanBuilder
from backbead.judge.verdicts import Verdicts
from backbead.pool.reduce import reduce_frame


class Stream:
    """One weld, judged as it arrives. Any chunking gives the same spans."""

    def __init__(
        self,
        card: Card,
        rig: Rig,
        *,
        arc: ArcSensor | None,
        camera: CameraSensor | None,
        weld: str,
        simulated: bool,
    ) -> None:
        self._card, self._rig, self._arc, self._camera = card, rig, arc, camera
        self._weld, self._simulated = weld, simulated
        given: dict[SensorName, Sensor | None] = {"arc": arc, "camera": camera}
        self._sensors = {name: sensor for name, sensor in given.items() if sensor}
        self._fusion = Fusion(list(card.sensors), list(self._sensors))
        self._verdicts = Verdicts(card.classes, hold_s=rig.judging.hold_s)
        self._spans = SpanBuilder(rig)
        self._channels: int | None = None
        self._result: Result | None = None

    def push_signal(
        self, current_a: ArrayLike, voltage_v: ArrayLike, position_mm: ArrayLike | None = None
    ) -> list[Span]:
        """Take the next samples, with NaN for any that were lost. Returns the newly final spans."""
        self._require_open()
        if self._arc is None:
            raise UsageError(
                "this stream takes no signal. That needs `rate_hz`, and a model of it."
            )
        samples = as_samples(current_a, voltage_v, position_mm, channels=self._channels)
        self._channels = len(samples)
        self._arc.push(samples)
        return self.advance()

    def push_frame(
        self, image: ArrayLike, time_s: float | None, *, name: str | None = None
    ) -> list[Span]:
        """Take a grey or RGB frame, timed on the signal's clock. Returns the newly final spans.

        Without a time it is an independent still, called `name`.
        """
        self._require_open()
        if self._camera is None:
            raise UsageError("this stream takes no frames. That needs a model trained on them.")
        if time_s is None and self._arc:
            raise InputError(
                "frames without times cannot be lined up with the signal. Give `fps` under "
                "[camera] in rig.toml, or judge by one sensor."
            )
        self._camera.push(self._camera.see(reduce_frame(image, self._rig.camera)), time_s, name)
        return self.advance()

    def finish(self, *, damage: str | None = None) -> Result:
        """End the weld. With `damage`, the reason why the recording broke off, it is never ok."""
        if self._result is None:
            self.advance(final=True)
            outcome, unjudged_mm = self._spans.finish(damage)
            self._result = Result(
                weld=self._weld,
                result=outcome,
                simulated=self._simulated or self._card.simulated,
                basis=self._card.basis,
                unjudged_mm=unjudged_mm,
                spans=self._spans.spans,
                rig=self._rig.source,
            )
        return self._result

    def _require_open(self) -> None:
        if self._result is not None:
            raise UsageError("this stream is finished. Start a new one for the next weld.")

    @property
    def spans(self) -> list[Span]:
        """Those that are final, and the one that is still growing."""
        return self._spans.so_far()

    def advance(self, *, final: bool = False) -> list[Span]:
        """Judge what the sensors have been given. Returns the newly final spans."""
        readings = [one for sensor in self._sensors.values() for one in sensor.take(final=final)]
        views = self._fusion.push(readings, final=final)
        return self._spans.push(self._verdicts.push(views, final=final))
