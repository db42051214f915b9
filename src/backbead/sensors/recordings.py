"""Opening a weld's recordings: the one way for judging, training, replays and reports."""

import math
from collections.abc import Iterator, Mapping

import numpy as np

from backbead.campaign.weld import Weld
from backbead.core.errors import InputError, about
from backbead.core.threads import in_threads
from backbead.sensors.kind import Chunk, Perturbation, Recording, SensorKind
from backbead.sensors.samples import SampledRecording

HeldRecordings = Mapping[str, SampledRecording]
"""By sensor: those that are in memory, and need not be read again."""


def require_recording(weld: Weld, kinds: Mapping[str, SensorKind]) -> None:
    if not any(kind.column in weld.recordings for kind in kinds.values()):
        needed = next(iter(kinds.values())).wording.data
        raise InputError(
            f"{weld.recording}: judging needs {needed}, and weld '{weld.name}' has none."
        )


class WeldRecordings:
    """Those of a weld's recordings that are for the given sensors."""

    def __init__(
        self, weld: Weld, kinds: Mapping[str, SensorKind], held: HeldRecordings | None = None
    ) -> None:
        self._weld, self._kinds = weld, kinds
        files = weld.recordings
        self.paths = {name: files[k.column] for name, k in kinds.items() if k.column in files}
        self.opened: dict[str, Recording] = {}
        for name, path in self.paths.items():
            with about(path):
                self.opened[name] = (held or {}).get(name) or kinds[name].open(path, weld.rig)

    @property
    def held(self) -> HeldRecordings:
        return {n: one for n, one in self.opened.items() if isinstance(one, SampledRecording)}

    @property
    def rates_hz(self) -> dict[str, float | None]:
        return {name: one.rate_hz for name, one in self.opened.items()}

    @property
    def simulated(self) -> bool:
        return self._weld.simulated or any(one.simulated for one in self.opened.values())

    @property
    def damage(self) -> str | None:
        """Once the chunks have been read."""
        causes = self._weld.broke_off, *(one.damage for one in self.opened.values())
        return "; ".join(filter(None, causes)) or None

    def chunks(
        self, name: str, duration_s: float | None = None, change: Perturbation | None = None
    ) -> Iterator[Chunk]:
        """One sensor's, on the weld's clock."""
        recording = self.opened[name]
        chunks = recording.chunks(duration_s)
        if change:
            chunks = (one._replace(data=change.apply(one.data, self._weld.rig)) for one in chunks)
        return on_the_clock(chunks, self._weld, self._kinds[name], recording.rate_hz)

    def prepared(
        self, name: str, duration_s: float | None = None, change: Perturbation | None = None
    ) -> Iterator[Chunk]:
        """As `chunks`, and as the sensor's extractor takes them."""
        kind, rig = self._kinds[name], self._weld.rig
        spread = in_threads if kind.prepares_in_threads else map
        chunks = self.chunks(name, duration_s, change)
        return spread(lambda one: one._replace(data=kind.prepare(one.data, rig)), chunks)


def on_the_clock(
    chunks: Iterator[Chunk], weld: Weld, kind: SensorKind, rate_hz: float | None
) -> Iterator[Chunk]:
    """Shifted by the trial log's offset, for which samples are padded with a gap, or cut."""
    offset_s, samples = weld.offsets_s.get(kind.column, 0.0), 0
    shift = round(offset_s * (rate_hz or 0))
    for data, time_s, name in chunks:
        if shift > 0:
            data, shift = np.pad(data, ((0, 0), (shift, 0)), constant_values=math.nan), 0
        elif shift < 0:
            data, shift = data[:, -shift:], min(shift + data.shape[1], 0)
        chunk = Chunk(data, None if time_s is None else time_s + offset_s, name)
        if not (own := cut_at(chunk, weld.until_s, samples / (rate_hz or 1), rate_hz)):
            return
        samples += data.shape[1] if rate_hz else 0
        yield own


def cut_at(
    chunk: Chunk, end_s: float | None, before_s: float, rate_hz: float | None
) -> Chunk | None:
    """What lies before `end_s`, of a frame or of samples that begin at `before_s`."""
    if end_s is None:
        return chunk
    if not rate_hz:
        return chunk if (chunk.time_s or 0.0) <= end_s else None
    count = round((end_s - before_s) * rate_hz)
    return chunk._replace(data=chunk.data[:, :count]) if count > 0 else None
