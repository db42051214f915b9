"""Recordings, played at their true pace."""

import heapq
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from backbead.campaign.weld import Weld
from backbead.core.errors import InputError, about
from backbead.core.sensor import STEP_S
from backbead.core.words import counted
from backbead.live.cell import Cell, id_fault
from backbead.live.events import Setup
from backbead.live.intake import Intake
from backbead.model.judging import require_judgeable
from backbead.model.model import JobModels
from backbead.sensors.kind import Chunk
from backbead.sensors.recordings import WeldRecordings

_NEVER_OK = "it is a replay, which never passes a part at the cell's outputs"


class Replay:
    def __init__(
        self,
        welds: Sequence[Weld],
        models: JobModels,
        speed: float,
        on_error: Callable[[InputError], None],
        *,
        drives_outputs: bool,
    ) -> None:
        self._welds, self._models, self._speed, self._on_error = welds, models, speed, on_error
        self._drives_outputs = drives_outputs
        self.problem: str | None = None

    def run(self, intake: Intake, cell: Cell, stop: threading.Event) -> None:
        faults = []
        for weld in self._welds:
            damage = None
            try:
                damage = self._play(weld, intake, cell, stop)
            except InputError as error:
                faults.append(damage := str(error))
                self._on_error(error)
            if stop.is_set():
                return
            intake.end(damage, "waiting")
        if faults:  # only now, or it would stand beside the next welds' states
            self.problem = (
                f"{counted(len(faults), 'recording')} could not be replayed: {faults[-1]}"
            )

    def _play(self, weld: Weld, intake: Intake, cell: Cell, stop: threading.Event) -> str | None:
        model = self._models.of(weld) if weld.rig.process.has_root else None
        files = WeldRecordings(weld, intake.kinds)
        require_judgeable(model, weld, files)
        model = model and cell.references.in_force(model)
        setup = Setup(model, weld.rig, weld.name, job=weld.job, simulated=files.simulated)
        setup = replace(setup, objections=tuple(weld.objections))
        part, seam = weld.part or cell.inputs.part, weld.seam or cell.inputs.seam
        if self._drives_outputs:
            setup = replace(setup, objections=(*setup.objections, _NEVER_OK))
            if fault := id_fault(part, weld.rig) or id_fault(seam, weld.rig):
                raise InputError(f"weld '{weld.name}': its id is refused: {fault}.")
        setup = replace(setup, part=part or None, seam=seam or None)
        sources = dict.fromkeys(files.opened, f"replay of {weld.name}")
        intake.begin(setup, sources, files.rates_hz, is_file=True)
        for flow in intake.flows.values():
            flow.slowness = max(1 / self._speed, 1)
        before, start_s = intake.segmenter.latest, time.monotonic()
        for time_s, sensor, chunk in heapq.merge(*(_timed(files, name) for name in files.opened)):
            due_s = start_s + max(time_s, 0) / self._speed
            if stop.wait(max(due_s - time.monotonic(), 0)):
                return None
            if not intake.segmenter.is_open:  # ids may be set until the arc starts
                part, seam = weld.part or cell.inputs.part, weld.seam or cell.inputs.seam
                intake.segmenter.configure(replace(setup, part=part or None, seam=seam or None))
            with about(files.paths[sensor]):
                if intake.kinds[sensor].is_sampled:
                    intake.push_samples(sensor, intake.kinds[sensor].prepare(chunk.data, weld.rig))
                else:
                    arrived_s = due_s if self._speed <= 1 else None
                    intake.push_frame(sensor, chunk.data, time_s, arrived_s=arrived_s)
        if intake.segmenter.latest is before:
            raise InputError(f"{weld.recording}: no arc burns in it. Check the rig.")
        return files.damage


def _timed(files: WeldRecordings, sensor: str) -> Iterator[tuple[float, str, Chunk]]:
    for chunk in files.chunks(sensor, STEP_S):
        if chunk.time_s is None:
            raise InputError(
                f"{files.paths[sensor]}: its frames have no times, so they cannot be replayed. "
                "Give `fps` under [camera] in rig.toml, or judge stills with `predict`."
            )
        yield chunk.time_s, sensor, chunk
