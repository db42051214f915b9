"""Where sources deliver: samples are cut into steps, and frames reduced and put on their clock."""

import math
import threading
import time
from collections import deque

import numpy as np

from backbead.core.arrays import Array
from backbead.core.errors import InputError
from backbead.core.sensor import STEPS_PER_S, SensorName
from backbead.live.events import Setup, missing
from backbead.live.flow import SILENT_S, Condition, Flow, Lag, SampleClock
from backbead.live.gate import Block, Gate, Shot
from backbead.pool.health import FROZEN, blank, repeats
from backbead.pool.reduce import reduce_frame
from backbead.pool.timeline import CLOSE_S

_SHOWN_BLOCKS = 60
_CALLERS_PATIENCE_S = (0.55, 0.8)
"""A caller's loop pushes at least twice a second, and may read longer blocks."""


class Intake:
    """Any source but a replay runs in real time, so silence or lag means that data was lost.

    Hardware keeps no time of its own, so there the loss also becomes a gap in the samples.
    """

    def __init__(self, gate: Gate, *, from_hardware: bool) -> None:
        self.gate, self.from_hardware = gate, from_hardware
        self.flows: dict[SensorName, Flow] = {}
        self._lock = threading.Lock()
        self.blocks: deque[Block] = deque(maxlen=_SHOWN_BLOCKS)
        self.shot: Shot | None = None
        """These two are the newest data, for the page."""
        self._reset()

    def _reset(self) -> None:
        self._clock, self._next_sample = SampleClock(), 0
        self._lag, self._rest = Lag(), np.zeros((0, 0))
        self._changed_s, self._repeats, self.shot = -math.inf, 0, None

    def begin(
        self,
        setup: Setup,
        sources: dict[SensorName, str],
        rate_hz: float | None,
        *,
        is_file: bool = False,
    ) -> None:
        """A new recording, whose time starts at 0."""
        with self._lock:
            self._reset()
            self.flows = {sensor: Flow(source) for sensor, source in sources.items()}
            for flow in () if self.from_hardware or is_file else self.flows.values():
                flow.patience_s = _CALLERS_PATIENCE_S[0]
            self.gate.begin(setup, rate_hz, has_frames="camera" in sources, is_file=is_file)

    def end(self, damage: str | None, resting: Condition) -> None:
        self.flush()
        self.gate.close(damage)
        for flow in self.flows.values():
            flow.resting = resting

    def flush(self) -> None:
        with self._lock:
            rest, self._rest = self._rest, self._rest[:, :0]
            if rest.size:
                self._deliver(rest, time.monotonic())

    def push_signal(self, samples: Array, *, after_a_gap: bool = False) -> None:
        """Take amperes, volts and perhaps millimetres, shape (2 or 3, n), and keep the array."""
        now_s, flow, rate_hz = time.monotonic(), self.flows["arc"], self.gate.rate_hz
        assert rate_hz
        step, count = round(rate_hz / STEPS_PER_S), samples.shape[1]
        with self._lock:
            self._lag = Lag() if after_a_gap else self._lag
            has_resumed = self._resumes("arc", now_s)
            if has_resumed or (self._lag.behind_s and self._lag.is_steady):
                self._lag.accept()
                after_a_gap = True
            if self.from_hardware and (after_a_gap or flow.resting):
                self._skip_to(
                    round(self._clock.time_s(now_s) * rate_hz) - count, step, len(samples)
                )
            if not self.from_hardware:
                flow.patience_s = float(np.clip(1.5 * count / rate_hz, *_CALLERS_PATIENCE_S))
            flow.arrive(count, now_s, self._lateness(count / rate_hz, now_s))
            samples = np.hstack([self._rest, samples]) if self._rest.size else samples
            self._clock.observe((self._next_sample + samples.shape[1]) / rate_hz, now_s)
            whole = samples.shape[1] // step * step
            for start in range(0, whole, step):
                self._deliver(samples[:, start : start + step], now_s)
            self._rest = samples[:, whole:]

    def _resumes(self, sensor: SensorName, now_s: float) -> bool:
        """Whether data comes after a silence, which the gate then learns before the data."""
        is_silent = self.flows[sensor].is_silent(now_s) and not self.gate.is_file
        if is_silent:
            self.gate.miss(sensor, is_certain=self.from_hardware)
        return is_silent

    def _lateness(self, duration_s: float, now_s: float) -> str | None:
        if self.gate.is_file:
            return None
        self._lag.observe(duration_s, now_s)
        self.gate.backlog.unexplained_s = self._lag.total_s * self.from_hardware
        if not (behind_s := self._lag.behind_s):
            return None
        self.gate.miss("arc", "fell behind")
        return (
            f"the samples are {behind_s:.1f} s behind. Check `rate_hz`, and that none are dropped"
        )

    def _skip_to(self, sample: int, step: int, channels: int) -> None:
        """A gap of whole steps, and of one at least, so that no window spans the break."""
        steps = max(math.ceil((sample - self._next_sample) / step), 1)
        self._rest = self._rest[:, :0]
        self._next_sample += (steps - 1) * step
        self._deliver(missing(channels, step), time.monotonic())

    def _deliver(self, values: Array, now_s: float) -> None:
        assert self.gate.rate_hz
        block = Block(self._next_sample, values, self.gate.rate_hz, now_s)
        self._next_sample += values.shape[1]
        self.blocks.append(block)
        self.gate.push_block(block)

    def push_camera_frame(self, image: Array, arrived_s: float) -> None:
        """From hardware. A frame that cannot be used counts as none, and the source goes on."""
        flow, camera = self.flows["camera"], self.gate.setup.rig.camera
        flow.patience_s = max(SILENT_S, 1.5 / (camera.fps or math.inf))
        usual = self.shot.image.shape if self.shot and self.shot.image is not None else image.shape
        try:
            # A region or a scale in pixels would silently mean something else.
            if image.shape != usual and (self.gate.is_open or camera.roi or camera.is_calibrated):
                raise InputError(
                    f"the picture has changed from {usual[1]} × {usual[0]} to "
                    f"{image.shape[1]} × {image.shape[0]} pixels"
                )
            self.push_frame(image, arrived_s=arrived_s)
        except InputError as error:
            flow.problem = str(error).rstrip(".")

    def push_frame(
        self, image: Array, time_s: float | None = None, *, arrived_s: float | None = None
    ) -> None:
        """Keeps the image. Without `time_s` it is timed by its arrival."""
        now_s, flow = arrived_s or time.monotonic(), self.flows["camera"]
        reduced = reduce_frame(image, camera := self.gate.setup.rig.camera)
        with self._lock:
            self._resumes("camera", now_s)
            last = self.shot
            earliest_s = last.time_s if last else -math.inf
            if time_s is None:
                time_s = max(self._clock.time_s(now_s) - camera.latency_s, earliest_s + 1e-3)
            elif not earliest_s < time_s < math.inf:
                raise InputError(f"the frames' time does not advance at {time_s:g} s.")
            if repeats(reduced.picture, last.reduced.picture if last else None):
                self._repeats += 1
            else:
                self._changed_s, self._repeats = time_s, 0
            frozen = self._repeats > 1 and time_s - self._changed_s >= CLOSE_S
            flow.arrive(1, now_s, FROZEN if frozen and not blank(reduced) else None)
            self.shot = shot = Shot(image, reduced, time_s, now_s, frozen)
            self.gate.push_shot(shot)

    def tick(self) -> None:
        """Called often, to end what the passing of time alone ends."""
        if self.gate.is_file:
            return
        flows, gap_s = list(self.flows.values()), self.gate.setup.rig.cell.weld_gap_s
        silent_s = time.monotonic() - max((flow.last_s for flow in flows), default=0.0)
        if silent_s > gap_s + max((flow.patience_s for flow in flows), default=0.0):
            self.flush()
            self.gate.lose_input()
        for sensor, flow in list(self.flows.items()):
            condition = flow.health().condition
            if condition == "lost" or (self.from_hardware and condition != "live"):
                self.gate.miss(sensor, is_certain=self.from_hardware)
        with self._lock:
            self.gate.tick(is_current=self._lag.is_current)
