"""Judging one weld as its data arrives. A file is a stream that arrives at once."""

from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from backbead.core.errors import InputError, UsageError
from backbead.core.results import Result, Span
from backbead.core.rig import Rig
from backbead.engine.alarm import Raised
from backbead.engine.pipeline import Now
from backbead.engine.seam_decision import decide_seam
from backbead.engine.spans import unjudged_mm
from backbead.engine.steps import step_table
from backbead.model.penetration import PenetrationCheck, Rates
from backbead.model.procedure import ProcedureCheck
from backbead.sensors.kind import Chunk
from backbead.sensors.recordings import cut_at
from backbead.sensors.registry import FRAMES, SIGNAL, sensor_kinds

if TYPE_CHECKING:
    from backbead.model.model import Model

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
        self, model: "Model | None", rates_hz: Rates, rig: Rig, *, weld: str, simulated: bool
    ) -> None:
        self._model, self._rig, self._weld, self._simulated = model, rig, weld, simulated
        self._kinds, is_live = sensor_kinds(), self._is_live
        self._procedure = self._penetration = None
        wanted = [*(model.sensors if model else ())]
        if rig.has_procedure or not model:
            self._procedure = ProcedureCheck(rates_hz.get(SIGNAL), rig, is_live=is_live)
            wanted.append(SIGNAL)
        self._rates_hz = {
            name: rates_hz[name]
            for name in wanted
            if name in rates_hz and (rates_hz[name] or not self._kinds[name].is_sampled)
        }
        if model and rig.process.has_root:
            root = rig.pass_rigs[0]
            self._penetration = PenetrationCheck(model, self._rates_hz, root, is_live=is_live)
        self._held: dict[str, deque[Chunk]] = defaultdict(deque)
        """Data that is ahead of the signal, and may turn out to be of a later pass."""
        self._refused: list[str] = []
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
        if sensor not in self._rates_hz:
            unknown = f"this stream takes no '{sensor}'. That needs its rate, and a model of it."
            raise UsageError(_NOT_TAKEN.get(sensor, unknown))
        kind = self._kinds[sensor]
        try:
            fed = self._feed(sensor, Chunk(kind.prepare(data, self._rig), time_s, name))
        except InputError as error:
            # Unlike a frame, samples leave no gap where they are missing.
            self._refused += [f"some samples were refused: {error}"] * kind.is_sampled
            raise
        return self._advance(fed)

    def now(self) -> Now:
        """Give the provisional state, from the past alone.

        It is about a second ahead of the spans, and less sure. Use it to stop a weld, and never
        to pass one.

        Returns
        -------
        Now
            With `state`, and with `alarm`: a defect's name, `out_of_limits`, or None. A
            model from scanned welds adds `height_mm`, `warning` and `trim`.
        """
        root, procedure = self._penetration, self._procedure
        if not procedure:
            assert root
            return root.pipeline.now()
        now = root.pipeline.now() if root and procedure.root_end_s is None else procedure.now()
        return replace(
            now, alarm=raised.state if (raised := next(reversed(self._alarms), None)) else None
        )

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
            self._result = self._decided(damage, [*objections, *self._refused[:1]])
        return self._result

    def _decided(self, damage: str | None, objections: list[str]) -> Result:
        model, root, procedure = self._model, self._penetration, self._procedure
        self._release(is_ahead_fine=True)
        evidence = root.finish(damage, objections) if root else None
        checked = procedure.finish(damage, objections) if procedure else []
        has_signal = bool(root and SIGNAL in root.rates_hz)
        outcome, why, passes = decide_seam(evidence, checked, self._rig, has_signal=has_signal)
        spans = self._spans() or [*checked[0].evidence.spans]
        return Result(
            weld=self._weld,
            result=outcome,
            simulated=self._simulated or bool(model and model.simulated),
            basis=model.basis if model else "labels",
            unjudged_mm=unjudged_mm(spans),
            spans=spans,
            rig=self._rig.source,
            why=why,
            out_of_limits=[one for own in passes for one in own.out_of_limits],
            passes=passes,
            step_table=root.steps() if root else step_table([], []),
        )

    def _spans(self) -> list[Span]:
        root = self._penetration.pipeline.spans.so_far() if self._penetration else None
        return self._procedure.spans(root) if self._procedure else root or []

    @property
    def _alarms(self) -> list[Raised]:
        """One for each kind, the newest last."""
        root, procedure = self._penetration, self._procedure
        own = root.pipeline.alarm.raised.values() if root else ()
        broken = procedure.raised if procedure else None
        return sorted(filter(None, (*own, broken)), key=lambda one: one.time_s)

    def _feed(self, sensor: str, chunk: Chunk) -> list[str]:
        """Gives the sensors of which the model has got new data."""
        if self._procedure and sensor == SIGNAL:
            self._procedure.push(chunk.data)
        if self._penetration and sensor in self._penetration.rates_hz:
            self._held[sensor].append(chunk)
        return self._release(is_ahead_fine=self._is_live)

    def _release(self, *, is_ahead_fine: bool) -> list[str]:
        """Hand the model what belongs to the first pass."""
        root, procedure, fed = self._penetration, self._procedure, []
        end_s = procedure.root_end_s if procedure else None
        waits = procedure and procedure.may_go_on and not is_ahead_fine
        for sensor, held in self._held.items():
            while root and held:
                before_s, rate_hz = root.pipeline.reached_s.get(sensor, 0.0), self._rates_hz[sensor]
                chunk = held[0]
                after_s = before_s + chunk.data.shape[1] / rate_hz if rate_hz else chunk.time_s
                if waits and procedure and sensor != SIGNAL and (after_s or 0.0) > procedure.time_s:
                    break
                if (own := cut_at(held.popleft(), end_s, before_s, rate_hz)) and not root.is_over:
                    root.feed(sensor, own)
                    fed.append(sensor)
        return list(dict.fromkeys(fed))

    def _advance(self, sensors: Sequence[str]) -> list[Span]:
        if self._procedure:
            self._procedure.advance()
        return self._penetration.advance(sensors) if self._penetration and sensors else []
