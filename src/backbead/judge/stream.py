"""The streaming engine. A file is a stream that arrives at once."""

from collections.abc import Sequence

from numpy.typing import ArrayLike

from backbead.core.errors import InputError, UsageError
from backbead.core.results import Result, Span
from backbead.core.rig import Rig
from backbead.core.sensor import Sensor, SensorName
from backbead.core.signal import as_samples
from backbead.judge.alarm import Alarm
from backbead.judge.arc_sensor import ArcSensor
from backbead.judge.camera_sensor import CameraSensor
from backbead.judge.card import Card
from backbead.judge.pipeline import Pipeline
from backbead.judge.spans import unjudged_mm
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
        is_live: bool = False,
    ) -> None:
        self._card, self._rig, self._arc, self._camera = card, rig, arc, camera
        self._weld, self._simulated = weld, simulated
        given: dict[SensorName, Sensor | None] = {"arc": arc, "camera": camera}
        self._sensors = {name: sensor for name, sensor in given.items() if sensor}
        self._pipeline = Pipeline(
            card.classes, rig, list(card.sensors), list(self._sensors), is_live=is_live
        )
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

    def finish(self, *, damage: str | None = None, objections: Sequence[str] = ()) -> Result:
        """End the weld, and decide on it.

        Parameters
        ----------
        damage : str, optional
            Why the recording broke off. The weld is then never `ok`, and its end is a gap.
        objections : sequence of str, optional
            Anything else that you know against the weld. With any, it is never `ok`.

        Returns
        -------
        Result
            The same on every call. If the arc still burns, the weld is not `ok`.
        """
        if self._result is None:
            self.advance(final=True)
            doubts = [sensor.doubts() for sensor in self._sensors.values()]
            outcome, why = self._pipeline.finish(doubts, damage, objections)
            self._result = Result(
                weld=self._weld,
                result=outcome,
                simulated=self._simulated or self._card.simulated,
                basis=self._card.basis,
                unjudged_mm=unjudged_mm(self.spans),
                spans=self.spans,
                rig=self._rig.source,
                why=why,
            )
        return self._result

    def _require_open(self) -> None:
        if self._result is not None:
            raise UsageError("this stream is finished. Start a new one for the next weld.")

    @property
    def spans(self) -> list[Span]:
        """Those that are final, and the one that is still growing."""
        return self._pipeline.spans.so_far()

    @property
    def alarm(self) -> Alarm:
        return self._pipeline.alarm

    def look(self, *, final: bool = False) -> None:
        """Bring the alarm up to date with what the sensors have been given."""
        newest = [r for sensor in self._sensors.values() for r in sensor.provisional(final=final)]
        self._pipeline.alarm.push(newest, final=final)

    def advance(self, *, final: bool = False) -> list[Span]:
        """Judge what the sensors have been given. Returns the newly final spans."""
        self.look(final=final)
        readings = [one for sensor in self._sensors.values() for one in sensor.take(final=final)]
        return self._pipeline.push(readings, final=final)[-1]
