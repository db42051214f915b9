"""A model at work on one pass: its sensors' data in, the evidence on penetration out."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from backbead.core.errors import InputError
from backbead.core.results import Span
from backbead.core.rig import Rig
from backbead.core.sensor import Reading
from backbead.core.steps import StepTable
from backbead.engine.decision import Evidence
from backbead.engine.steps import step_table
from backbead.engine.verdicts import Verdict
from backbead.sensors.kind import Chunk

if TYPE_CHECKING:
    from backbead.model.model import Model

Rates = Mapping[str, float | None]
"""The sensors whose data will come, each with its sample rate; None for frames."""


class PenetrationCheck:
    def __init__(self, model: "Model", rates_hz: Rates, rig: Rig, *, is_live: bool) -> None:
        self.model, self._rig, self._is_live, self.is_over = model, rig, is_live, False
        self.rates_hz = {name: rates_hz[name] for name in model.kinds if name in rates_hz}
        self._extractors = {n: model.extractor(n, rig, hz) for n, hz in self.rates_hz.items()}
        self._makers = {n: model.reading_maker(n) for n in self.rates_hz}
        self.pipeline = model.pipeline(rig, list(self.rates_hz), is_live=is_live)
        self._verdicts: list[Verdict] = []

    def feed(self, sensor: str, chunk: Chunk) -> None:
        rate_hz, reached_s = self.rates_hz[sensor], self.pipeline.reached_s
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

    def look(self, sensors: Iterable[str]) -> None:
        """Bring the state now and the alarm up to date."""
        if not self.is_over:
            self.pipeline.push(self._provisional(sensors, final=False), [], final=False)

    def advance(self, sensors: Iterable[str], *, final: bool = False) -> list[Span]:
        """Gives the spans that have become final."""
        if self.is_over:
            return []
        self.is_over, provisional = final, self._provisional(sensors, final=final)
        settled = [
            reading
            for name in sensors
            for reading in self._makers[name].settled(self._extractors[name].take(final=final))
        ]
        update = self.pipeline.push(provisional, settled, final=final)
        self._verdicts += [] if self._is_live else update.verdicts
        return update.spans

    def finish(self, damage: str | None, objections: Sequence[str]) -> Evidence:
        self.advance(self._extractors, final=True)
        doubts = [extractor.doubts() for extractor in self._extractors.values()]
        own = self.model.card.objections(self._rig)
        return self.pipeline.finish(doubts, damage, [*objections, *own])

    def steps(self) -> StepTable:
        return step_table(self._verdicts, self.model.classes, self.pipeline.foresight)

    def _provisional(self, sensors: Iterable[str], *, final: bool) -> list[Reading]:
        return [
            reading
            for name in sensors
            for reading in self._makers[name].provisional(
                *self._extractors[name].provisional(final=final)
            )
        ]
