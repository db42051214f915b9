"""A shift of the virtual cell, with a camera and a broker, in real time."""

import hashlib
import shutil
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import cache
from types import SimpleNamespace

import numpy as np

import backbead
from backbead.live.virtual_cell import connected
from backbead.simulator.steerable import Logger
from helpers import filmed_weld, stored
from peers import Broker, MjpegCamera, MqttPlc, free_port, until

STATES = ("complete", "burn_through", "complete", "incomplete")
filmed = cache(filmed_weld)


class FilmedArc:
    """Plays a filmed weld as the virtual cell's arc. `dark` are the steps without a camera."""

    def __init__(self, state, camera, dark=()):
        signal, _, self._frames = filmed(state)
        self._samples, self._camera, self._dark = (
            np.array([signal.current_a, signal.voltage_v]),
            camera,
            dark,
        )
        self.depths, self.pool = [], SimpleNamespace(level=np.ones(0))

    @property
    def is_out(self):
        return 100 * (len(self.depths) + 1) > self._samples.shape[1]

    def stop(self):
        """A recording cannot."""

    def step(self, trim):
        self.depths.append(n := len(self.depths))
        self._camera.fault = "dead" if n in self._dark else None
        self._camera.images = [self._frames[min(n, len(self._frames) - 1)][0]]
        return self._samples[:, 100 * n : 100 * (n + 1)]


def run_shift(models, folder, mosquitto, parts):
    """The second model replaces the first after a quarter of the parts. The broker is down for the
    part halfway, and the camera during a good one after that. Gives a row for each part."""
    live, ports = shutil.copy(models[0], folder / "live.backbead"), (free_port(), free_port())
    change, outage, drop_out = parts // 4, parts // 2, 3 * parts // 8 * 2
    with ExitStack() as stack:
        keep = lambda peer: stack.enter_context(closing(peer))  # noqa: E731
        broker, camera = (
            keep(Broker(mosquitto, folder)),
            keep(MjpegCamera([filmed("complete")[2][0][0]])),
        )
        rig = backbead.Rig(
            signal={"source": f"tcp://:{ports[0]}", "rate_hz": 2000},
            camera={"source": camera.source},
            outputs={"modbus": ports[1], "mqtt": f"mqtt://127.0.0.1:{broker.port}/cell"},
            jobs={1: {"trust_simulated": True}},
        )
        monitor = stack.enter_context(
            backbead.monitor(live, rig=rig, store=folder / "store", port=0)
        )
        clients, logger = [keep(MqttPlc(broker.port))], Logger(np.random.default_rng(0), 2000)
        cell = stack.enter_context(connected(*(("127.0.0.1", port) for port in ports), logger))
        rows = []
        for number in range(parts):
            if number == change:
                shutil.copy(models[1], live)
                cell._idle(1)
            elif number == outage:
                cell._idle(0.5)
                clients[0].close()
                broker.close()
            elif number == outage + 1:
                broker.start()
                clients.append(keep(MqttPlc(broker.port)))
            state, dark = STATES[number % 4], range(30, 45) if number == drop_out else ()
            part = cell.weld(
                f"P{number}", state, FilmedArc(state, camera, dark), job=1, applies_trim=False
            )
            wanted = "undecided" if dark else "ok" if state == "complete" else "not_ok"
            model = hashlib.sha256(models[number >= change].read_bytes()).hexdigest()
            rows.append({"wanted": (part.part, wanted, model), "modbus": (part.part, part.result)})

        def events():
            found = {one["weld_counter"]: one for plc in clients for one in plc.on("result")}
            return len(found) == parts and found

        for row, weld in zip(rows, stored(monitor, parts), strict=True):
            event = until(events)[weld.id]
            row["store"], row["why"] = (weld.part, weld.result, weld.model), weld.why
            row["mqtt"] = event["part"], event["result"], event["model_sha256"]
        return rows


def is_right(row):
    return row["store"] == row["mqtt"] == row["wanted"] and row["modbus"] == row["wanted"][:2]


def changed(model, path):
    """Another file, which judges alike."""
    model.with_card(replace(model.card, welds=model.card.welds[::-1])).save(path)
    return path
