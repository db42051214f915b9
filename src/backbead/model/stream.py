"""Judging one weld as its data arrives. A file is a stream that arrives at once."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from backbead.core.errors import InputError, UsageError
from backbead.core.results import Result, Span
from backbead.core.rig import Rig
from backbead.core.sensor import Reading
from backbead.engine.decision import decide
from backbead.engine.pipeline import Now
from backbead.engine.spans import unjudged_mm
from backbead.engine.steps import step_table
from backbead.engine.verdicts import Verdict
from backbead.sensors.kind import Chunk
from backbead.sensors.readings import ReadingMaker
from backbead.sensors.registry import FRAMES, SIGNAL

if TYPE_CHECKING:
    from backbead.model.model import Model

Rates = Mapping[str, float | None]
"""The sensors whose data will come, each with its sample rate; None for frames."""
_NOT_TAKEN = {
    SIGNAL: "this stream takes no signal. That needs `rate_hz`, and a model of it.",
    FRAMES: "this stream takes no frames. That needs a model trained on them.",
}


def signal_rows(current_a: ArrayLike, voltage_v: ArrayLike, position_mm: ArrayLike | None) -> Any:
    return [current_a, voltage_v] + ([] if position_mm is None else [position_mm])


class Stream:
    """One weld, judged as it arrives. Make one with `Model.stream`.

    Any chunking gives the same spans. A step waits for every sensor, or for `finish`.
    """

    _is_live = False

    def __init__(
        self, model: "Model", rates_hz: Rates, rig: Rig, *, weld: str, simulated: bool
    ) -> None:
        self._model, self._rig, self._weld, self._simulated = model, rig, weld, simulated
        self._rates_hz = {
            name: rates_hz[name]
            for name, kind in model.kinds.items()
            if name in rates_hz and (rates_hz[name] or not kind.is_sampled)
        }
        self._extractors = {n: model.extractor(n, rig, hz) for n, hz in self._rates_hz.items()}
        self._makers = {n: ReadingMaker(model.kinds[n], model.fitted(n)) for n in self._rates_hz}
        self._pipeline = model.pipeline(rig, list(self._rates_hz), is_live=self._is_live)
        self._refused: list[str] = []
        self._verdicts: list[Verdict] = []
        self._result: Result | None = None

    def push_signal(
        self, current_a: ArrayLike, voltage_v: ArrayLike, position_mm: ArrayLike | None = None
    ) -> list[Span]:
        """Add the next samples of the weld.

        Parameters
        ----------
        current_a, voltage_v : array_like, shape (n,)
            Amperes and volts at the stream's rate. Use NaN, or a mask, for a lost sample.
        position_mm : array_like, shape (n,), optional
            The torch's position. Without it, position comes from the travel speed.

        Returns
        -------
        list of Span
            The spans that later samples can no longer change.
        """
        return self.push(SIGNAL, signal_rows(current_a, voltage_v, position_mm))

    def push_frame(
        self, image: ArrayLike, time_s: float | None, *, name: str | None = None
    ) -> list[Span]:
        """Add the next frame of the weld.

        Parameters
        ----------
        image : array_like, shape (height, width) or (height, width, 3)
            Grey or RGB, as the camera gives it.
        time_s : float or None
            On the signal's clock. With None, the frame is an independent still.
        name : str, optional
            What a still's span calls it.

        Returns
        -------
        list of Span
            The spans that later frames can no longer change.
        """
        return self.push(FRAMES, image, time_s, name=name)

    def push(
        self, sensor: str, data: ArrayLike, time_s: float | None = None, *, name: str | None = None
    ) -> list[Span]:
        """Add the next data of any of the model's sensors.

        Parameters
        ----------
        sensor : str
            Its name.
        data : array_like
            Samples of shape (n,) or (channels, n), or one frame.
        time_s : float, optional
            A frame's time on the signal's clock. Samples follow on from those before.
        name : str, optional
            What a still's span calls it.

        Returns
        -------
        list of Span
            The spans that later data can no longer change.

        Raises
        ------
        InputError
            If the data cannot be used. If it was samples, the weld can then no longer be `ok`.
        """
        if self._result is not None:
            raise UsageError("this stream is finished. Start a new one for the next weld.")
        if sensor not in self._extractors:
            unknown = f"this stream takes no '{sensor}'. That needs its rate, and a model of it."
            raise UsageError(_NOT_TAKEN.get(sensor, unknown))
        kind = self._model.kinds[sensor]
        try:
            self._feed(sensor, Chunk(kind.prepare(data, self._rig), time_s, name))
        except InputError as error:
            # Unlike a frame, samples leave no gap where they are missing.
            self._refused += [f"some samples were refused: {error}"] * kind.is_sampled
            raise
        return self._advance([sensor])

    def now(self) -> Now:
        """Give the provisional state, from the past alone.

        It is about a second ahead of the spans, and less sure. Use it to stop a weld, and never
        to pass one.

        Returns
        -------
        Now
            With `state`, and with `alarm`: a defect's name, or None.
        """
        return self._pipeline.now()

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
            self._advance(self._extractors, final=True)
            doubts = [extractor.doubts() for extractor in self._extractors.values()]
            own = [*self._model.card.objections(self._rig), *self._refused[:1]]
            evidence = self._pipeline.finish(doubts, damage, [*objections, *own])
            outcome, why = decide(evidence, self._rig)
            spans = self._pipeline.spans.so_far()
            self._result = Result(
                weld=self._weld,
                result=outcome,
                simulated=self._simulated or self._model.simulated,
                basis=self._model.basis,
                unjudged_mm=unjudged_mm(spans),
                spans=spans,
                rig=self._rig.source,
                why=why,
                step_table=step_table(self._verdicts, self._model.classes),
            )
        return self._result

    def _feed(self, sensor: str, chunk: Chunk) -> None:
        rate_hz, reached_s = self._rates_hz[sensor], self._pipeline.reached_s
        if not rate_hz and chunk.time_s is None and len(self._extractors) > 1:
            raise InputError(
                "frames without times cannot be lined up with the signal. Give `fps` under "
                "[camera] in rig.toml, or judge by one sensor."
            )
        self._extractors[sensor].push(chunk)
        before_s = reached_s.get(sensor, 0.0)
        reached_s[sensor] = (
            before_s + chunk.data.shape[1] / rate_hz if rate_hz else chunk.time_s or 0.0
        )

    def _provisional(self, sensors: Iterable[str], *, final: bool) -> list[Reading]:
        return [
            reading
            for name in sensors
            for reading in self._makers[name].provisional(
                *self._extractors[name].provisional(final=final)
            )
        ]

    def _advance(self, sensors: Iterable[str], *, final: bool = False) -> list[Span]:
        provisional = self._provisional(sensors, final=final)
        settled = [
            reading
            for name in sensors
            for reading in self._makers[name].settled(self._extractors[name].take(final=final))
        ]
        update = self._pipeline.push(provisional, settled, final=final)
        self._verdicts += [] if self._is_live else update.verdicts
        return update.spans
