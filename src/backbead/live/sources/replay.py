"""Recordings, played at their true pace."""

import heapq
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from backbead.campaign.log import Weld
from backbead.core.arrays import Array
from backbead.core.errors import InputError, about
from backbead.core.sensor import STEPS_PER_S, SensorName
from backbead.core.signal import Signal
from backbead.files.frames import Footage, read_frames
from backbead.files.signal import read_signal
from backbead.judge.model import Model
from backbead.live.cell import Cell, id_fault
from backbead.live.events import Setup
from backbead.live.intake import Intake

_NEVER_OK = "it is a replay, which never passes a part at the cell's outputs"
_Item = tuple[float, SensorName, Array]


class Replay:
    def __init__(
        self,
        welds: Sequence[Weld],
        model: Model,
        speed: float,
        on_error: Callable[[InputError], None],
        *,
        drives_outputs: bool,
    ) -> None:
        self._welds, self._model, self._speed, self._on_error = welds, model, speed, on_error
        self._drives_outputs = drives_outputs
        self.problem: str | None = None

    def run(self, intake: Intake, cell: Cell, stop: threading.Event) -> None:
        for weld in self._welds:
            damage = None
            try:
                damage = self._play(weld, intake, cell, stop)
            except InputError as error:
                self.problem = damage = str(error)
                self._on_error(error)
            if stop.is_set():
                return
            intake.end(damage, "waiting")

    def _play(self, weld: Weld, intake: Intake, cell: Cell, stop: threading.Event) -> str | None:
        model = self._model
        model.require_recording(weld)
        signal = read_signal(weld.signal, rig=weld.rig) if weld.signal else None
        footage = read_frames(weld.camera, rig=weld.rig) if weld.camera else None
        if signal:
            with about(weld.signal):
                model.arc_sensor(signal.rate_hz, weld.rig)  # refuses a rate that is too slow
        recordings = [one for one in (signal, footage) if one]
        setup = Setup(
            model,
            weld.rig,
            weld.name,
            simulated=weld.simulated or any(r.simulated for r in recordings),
        )
        part, seam = (
            weld.notes.get("part", cell.inputs.part),
            weld.notes.get("seam", cell.inputs.seam),
        )
        if self._drives_outputs:
            setup = replace(setup, objections=(_NEVER_OK,))
            if fault := id_fault(part, weld.rig) or id_fault(seam, weld.rig):
                raise InputError(f"weld '{weld.name}': its id is refused: {fault}.")
        paths: dict[SensorName, object] = {"arc": weld.signal, "camera": weld.camera}
        intake.begin(
            replace(setup, part=part or None, seam=seam or None),
            {sensor: f"replay of {weld.name}" for sensor, path in paths.items() if path},
            signal.rate_hz if signal else None,
            is_file=True,
        )
        for flow in intake.flows.values():
            flow.slowness = max(1 / self._speed, 1)
        before, start_s = intake.gate.latest, time.monotonic()
        items = heapq.merge(_chunks(signal), _frames(weld, footage), key=lambda item: item[0])
        for time_s, sensor, data in items:
            due_s = start_s + max(time_s, 0) / self._speed
            if stop.wait(max(due_s - time.monotonic(), 0)):
                return None
            if sensor == "arc":
                intake.push_signal(data)
            else:
                with about(weld.camera):
                    intake.push_frame(data, time_s, arrived_s=due_s if self._speed <= 1 else None)
        if intake.gate.latest is before:
            raise InputError(f"{weld.signal or weld.camera}: no arc burns in it. Check the rig.")
        damage = weld.broke_off, *(one.damage for one in recordings)
        return "; ".join(filter(None, damage)) or None


def _chunks(signal: Signal | None) -> Iterator[_Item]:
    if signal:
        sent = 0
        for chunk in signal.chunks(round(signal.rate_hz / STEPS_PER_S)):
            sent += len(chunk[0])
            yield sent / signal.rate_hz, "arc", np.array(chunk, float)


def _frames(weld: Weld, footage: Footage | None) -> Iterator[_Item]:
    for frame in footage or ():
        if (time_s := weld.signal_time_s(frame)) is None:
            raise InputError(
                f"{weld.camera}: its frames have no times, so they cannot be replayed. Give `fps` "
                "under [camera] in rig.toml, or judge stills with `predict`."
            )
        yield time_s, "camera", frame.image
