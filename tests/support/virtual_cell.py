"""A monitor, a logger and a PLC on a clock of their own, so that a shift takes a moment."""

import shutil
from collections import deque
from dataclasses import replace
from functools import cache
from itertools import count

import numpy as np

import backbead
from backbead.commands.monitor import live_plan
from backbead.live.monitor import Monitor
from backbead.model.model import JobModels
from helpers import held_weld
from peers import free_port, until

TICK_S, TICK = 0.05, 500


@cache
def arc_of(state, duration_s=4):
    """Current and voltage from ignition to the crater's end."""
    signal = held_weld(state, duration_s=duration_s)
    first = np.argmax(signal.current_a > 30)
    return np.array([signal.current_a, signal.voltage_v])[:, first:][:, : round(duration_s * 1e4)]


class VirtualCell:
    """`sender` is 'normal', 'hurrying', 'slow', 'dropping', 'holding' or 'losing'."""

    def __init__(self, model, folder, *, is_cyclic=False, **rig):
        self._model, self.rig, self._stores = model, rig, (folder / f"{n}" for n in count())
        self._is_cyclic, self._rng = is_cyclic, np.random.default_rng(0)
        self._now_s, self._ticks, self._queue = 1000.0, 0, deque()
        self.sender, self.inputs, self.monitor = "normal", {"seam_active": False}, None
        self._store, self.position = next(self._stores), lambda time_s: 0 * time_s
        self.start()

    def monotonic(self):
        return self._now_s

    def start(self):
        signal = {"source": f"tcp://:{free_port()}", "rate_hz": 10_000}
        rig = backbead.Rig(**self.rig | {"signal": signal | self.rig.get("signal", {})})
        plan = replace(
            live_plan(JobModels(self._model, None), rig, None, simulated=False),
            clock=self.monotonic,
        )
        self.monitor, self.is_connected = Monitor(plan, self._store), False
        self._queue.clear()
        self._tick(self._idle(), plc_writes=False)

    def stop(self, *, kill=False):
        """After a kill, the store is as it was on the disk just before."""
        monitor = self.monitor
        self._settle()
        if kill:
            until(lambda: monitor._writer.is_idle and monitor._recorder.is_idle)
            until(lambda: monitor._journal.read() == monitor.intake.segmenter.memory)
            self._store = next(self._stores)
            shutil.copytree(monitor.store.folder, self._store, ignore=lambda *_: ["welds"])
        monitor.close()
        self.monitor = None

    def close(self):
        if self.monitor:
            self.monitor.close()

    def write(self, **inputs):
        self.inputs |= inputs
        if self.monitor:
            self.monitor.cell.write("PLC", **inputs)

    def acknowledge(self):
        self.write(ack=True)
        self.write(ack=False)

    def idle(self, duration_s):
        for _ in range(round(duration_s / TICK_S)):
            self._tick(self._idle())

    def burn(self, samples):
        """Gives, for each tick, whether the monitor will never get it."""
        return [self._tick(block) for block in np.split(samples, samples.shape[1] // TICK, axis=1)]

    def arc(self, state, pause_s=0.5):
        self.idle(pause_s)
        self.burn(arc_of(state))
        self.idle(0.3)

    def seam(self, *states, **ids):
        self.write(**ids)
        self.write(seam_active=True)
        for state in states:
            self.arc(state)
        return self.end_seam()

    def end_seam(self):
        self.write(seam_active=False)
        for _ in range(50):
            self.idle(TICK_S)
            if not (self.monitor and self.monitor.intake.segmenter.is_open):
                break
        return self.read()

    def read(self):
        if self.monitor:
            self._settle()
            until(lambda: self.monitor.judge.is_keeping_up)
            return self.monitor.state.record()
        return None

    def _settle(self):
        segmenter, judge = self.monitor.intake.segmenter, self.monitor.judge
        until(lambda: judge.inbox.is_empty)
        if segmenter.is_open:  # what it has taken, it may not have looked at yet
            rounds = judge.heartbeat
            until(lambda: judge.heartbeat > rounds + 1)
        if segmenter.latest and not segmenter.is_open:
            until(lambda: judge.last and judge.last.weld is segmenter.latest)
        self.monitor._writer.remember(segmenter.memory)

    def _idle(self):
        return self._rng.normal(0, [[2], [0.2]], (2, TICK))

    def _tick(self, block, *, plc_writes=True):
        self._now_s, self._ticks, sender = self._now_s + TICK_S, self._ticks + 1, self.sender
        is_lost = sender == "losing" or (sender == "dropping" and self._ticks % 3 == 0)
        if self.monitor is None:
            return True
        if "signal" in self.rig:
            block = np.array([*block, self.position(self._now_s + np.arange(TICK) / 1e4)])
        self._queue += [] if is_lost else [block.copy()]
        sent = {"hurrying": 20, "slow": self._ticks % 2, "holding": 0}.get(sender, not is_lost)
        for _ in range(min(sent, len(self._queue))):
            self.monitor.intake.push_samples(
                "arc", self._queue.popleft(), after_a_gap=not self.is_connected
            )
            self.is_connected = True
        if self._is_cyclic and plc_writes:
            self.monitor.cell.write("PLC", **self.inputs)
        self.monitor.intake.tick()
        return is_lost
