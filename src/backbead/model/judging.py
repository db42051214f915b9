"""Judging a recorded weld."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING, Any

from backbead.campaign.weld import Weld
from backbead.core.errors import about
from backbead.core.results import Result
from backbead.engine.seam_decision import RECORDED_ONLY
from backbead.model.stream import Stream
from backbead.sensors.kind import Chunk, SensorKind
from backbead.sensors.recordings import HeldRecordings, WeldRecordings, require_recording
from backbead.sensors.registry import SIGNAL, sensor_kinds

if TYPE_CHECKING:
    from backbead.model.model import Model

_FRAMES_AT_ONCE = 32


class _FileStream(Stream):
    def take(self, sensor: str, chunks: Iterator[Chunk]) -> None:
        """Prepared chunks. Frames are judged many at a time, so that the cores can share them."""
        count = 1 if self._kinds[sensor].is_sampled else _FRAMES_AT_ONCE
        while some := list(islice(chunks, count)):
            self._advance([*dict.fromkeys(n for chunk in some for n in self._feed(sensor, chunk))])


def needed_kinds(model: "Model | None", weld: Weld) -> dict[str, SensorKind]:
    """The model's sensors for a root, and current and voltage for a procedure."""
    own = model.kinds if model and weld.rig.process.has_root else {}
    has_signal = weld.rig.has_procedure or not own
    return {n: k for n, k in sensor_kinds().items() if n in own or (has_signal and n == SIGNAL)}


def require_judgeable(model: "Model | None", weld: Weld, files: WeldRecordings | None) -> None:
    """Without `files`, their rates are not checked."""
    model = model if weld.rig.process.has_root else None
    require_recording(weld, model.kinds if model else needed_kinds(None, weld))
    if model and files:
        model.require_rates(files.rates_hz, weld.rig, files.paths)


def judge(model: "Model | None", weld: Weld, held: HeldRecordings | None = None) -> Result:
    """Without a model, only its procedure is checked."""
    files = WeldRecordings(weld, needed_kinds(model, weld), held)
    require_judgeable(model, weld, files)
    stream = _FileStream(model, files.rates_hz, weld.rig, weld=weld.name, simulated=files.simulated)
    for name, path in files.paths.items():
        with about(path):
            stream.take(name, files.prepared(name))
    result = stream.finish(damage=files.damage, objections=weld.objections)
    ids: dict[str, Any] = {"part": weld.part, "seam": weld.seam, "job": weld.job}
    if not (model or weld.rig.has_procedure):
        ids |= {"result": "not_judged", "why": [RECORDED_ONLY], "passes": []}
    return replace(result, **ids)
