"""The streaming engine. A file is a stream that arrives at once."""

import numpy as np
from numpy.typing import ArrayLike

from backbead.core.errors import InputError, UsageError
from backbead.core.results import Result, Span
from backbead.core.rig import Rig
from backbead.core.sensor import Sensor
from backbead.judge.arc_sensor import ArcSensor
from backbead.judge.card import Card
from backbead.judge.spans import SpanBuilder
from backbead.judge.verdicts import Verdicts


class Stream:
    """One weld, judged as it arrives. Any chunking gives the same spans."""

    def __init__(self, card: Card, arc: ArcSensor, rig: Rig, *, weld: str, simulated: bool) -> None:
        self._card, self._arc, self._rig = card, arc, rig
        self._weld, self._simulated = weld, simulated
        self._verdicts = Verdicts(card, hold_s=rig.judging.hold_s)
        self._spans = SpanBuilder(rig)
        self._channels: int | None = None
        self._result: Result | None = None

    def push_signal(
        self, current_a: ArrayLike, voltage_v: ArrayLike, position_mm: ArrayLike | None = None
    ) -> list[Span]:
        """Take the next samples, with NaN for any that were lost. Returns the newly final spans."""
        if self._result is not None:
            raise UsageError("this stream is finished. Start a new one for the next weld.")
        given = [current_a, voltage_v] + ([] if position_mm is None else [position_mm])
        shapes = [np.shape(np.atleast_1d(values)) for values in given]
        if len(set(shapes)) > 1 or len(shapes[0]) > 1:
            raise InputError(f"expected flat arrays of one length; found the shapes {shapes}.")
        if self._channels not in (None, len(given)):
            raise InputError("give the position with every chunk of a weld, or with none.")
        self._channels = len(given)
        # A copy: acquisition loops reuse their buffers.
        self._arc.push(np.array(given, dtype=float).reshape(len(given), -1))
        return self._advance(self._arc, final=False)

    def finish(self, *, damage: str | None = None) -> Result:
        """End the weld. With `damage`, the reason why the recording broke off, it is never ok."""
        if self._result is None:
            self._advance(self._arc, final=True)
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

    def _advance(self, sensor: Sensor, *, final: bool) -> list[Span]:
        return self._spans.push(self._verdicts.push(sensor.take(final=final), final=final))
