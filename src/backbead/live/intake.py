"""Where sources deliver: samples are cut into steps, and frames prepared and put on their clock."""

import math
import threading
from collections import deque
from collections.abc import Mapping

import numpy as np

from backbead.core.arrays import Array
from backbead.core.errors import InputError
from backbead.core.sensor import STEPS_PER_S
from backbead.live.events import Block, Setup, Shot, missing
from backbead.live.flow import SILENT_S, Condition, Flow, Lag, SampleClock
from backbead.live.segmenter import WeldSegmenter
from backbead.sensors.kind import Activity, Chunk, Detector
from backbead.sensors.registry import FRAMES, SIGNAL, sensor_kinds
from backbead.sensors.windows import require_same_channels

_SHOWN_BLOCKS = 60
_LONGEST_STALL_S, _CATCHING_UP_S = 2.0, 0.3
"""Hardware may fall silent for the first, if all that it owes then comes within the second."""
_CALLERS_PATIENCE_S = (0.55, 0.8)
"""A caller's loop pushes at least twice a second, and may read longer blocks."""


class _Samples:
    """Where one sampled source stands."""

    def __init__(self, lag: Lag) -> None:
        self.next, self.lag, self.rest = 0, lag, np.zeros((0, 0))
        self.connections = 0
        self.held: list[Array] = []
        self.resumed_s = 0.0
        """What has come since a stall, and when the first of it did."""
        self.situation: object = None
        """The segmenter's, when the last samples were delivered."""


class Intake:
    """Any source but a replay runs in real time, so silence or lag means that data was lost.

    Hardware keeps no time of its own, so there the loss also becomes a gap in the samples.
    """

    def __init__(self, segmenter: WeldSegmenter, *, from_hardware: bool) -> None:
        self.segmenter, self.from_hardware = segmenter, from_hardware
        self.kinds, self._lock = sensor_kinds(), threading.Lock()
        self.blocks: deque[Block] = deque(maxlen=_SHOWN_BLOCKS)
        """The newest current and voltage, for the page."""
        self.begin(segmenter.setup, {}, {})

    def begin(
        self,
        setup: Setup,
        sources: Mapping[str, str],
        rates_hz: Mapping[str, float | None],
        *,
        is_file: bool = False,
    ) -> None:
        """A new recording, whose time starts at 0. `sources` are their names by the sensor."""
        with self._lock:
            self._clock, self._detectors = SampleClock(), dict[str, Detector]()
            self._samples = {
                name: _Samples(Lag(is_hardware=self.from_hardware))
                for name in sources
                if self.kinds[name].is_sampled
            }
            self.shots: dict[str, Shot] = {}
            """Each camera's newest."""
            self.flows = {
                sensor: Flow(source, self.segmenter.clock) for sensor, source in sources.items()
            }
            for flow in () if self.from_hardware or is_file else self.flows.values():
                flow.patience_s = _CALLERS_PATIENCE_S[0]
            rates_hz = {name: rates_hz.get(name) for name in sources}
            self.segmenter.begin(setup, rates_hz, next(iter(self._samples), None), is_file=is_file)

    def end(self, damage: str | None, resting: Condition) -> None:
        self.flush()
        self.segmenter.close(damage)
        for flow in self.flows.values():
            flow.resting = resting

    def flush(self) -> None:
        with self._lock:
            for sensor, own in self._samples.items():
                rest, own.rest = own.rest, own.rest[:, :0]
                if rest.size:
                    self._deliver(sensor, rest, self.segmenter.clock())

    def push_samples(self, sensor: str, samples: Array, *, after_a_gap: bool = False) -> None:
        """Take prepared samples, shape (channels, n), and keep the array."""
        now_s, flow, own = self.segmenter.clock(), self.flows[sensor], self._samples[sensor]
        rate_hz = self.segmenter.rates_hz[sensor]
        assert rate_hz
        step, count = round(rate_hz / STEPS_PER_S), samples.shape[1]
        require_same_channels(samples, len(own.rest))
        rig = self.segmenter.setup_in_force.rig
        if (
            self.from_hardware
            and len(samples) > 2
            and (one := rig.signal.position)
            and one.unit == "deg"
        ):
            # Only here is the job known. A wrap then counts as any encoder's does.
            ring = rig.process.ring
            samples[2] *= ring.circumference_mm / 360 if ring else np.nan
        with self._lock:
            is_whole = False
            if after_a_gap:
                own.lag, own.connections, own.held = (
                    Lag(is_hardware=self.from_hardware),
                    own.connections + 1,
                    [],
                )
            elif self.from_hardware and flow.is_silent(now_s):
                # A connection that has held loses nothing by itself, so the rest may yet come.
                own.resumed_s, own.held = own.resumed_s if own.held else now_s, [*own.held, samples]
                count = sum(one.shape[1] for one in own.held)
                is_whole = own.lag.would_be_made_up(count / rate_hz, now_s)
                if not is_whole and now_s - own.resumed_s < _CATCHING_UP_S:
                    return
                samples, own.held = np.hstack(own.held), []
            is_harmless = is_whole and self._is_stalled(sensor, now_s)
            if is_harmless:
                self.segmenter.stall(None)
            has_resumed = not is_harmless and self._resumes(sensor, now_s)
            if (has_resumed and not is_whole) or (own.lag.behind_s and own.lag.is_steady):
                own.lag.accept()
                after_a_gap = True
            if self.from_hardware and (after_a_gap or flow.resting):
                # A gap of whole steps, and of one at least, so that no window spans the break.
                lost = round(self._clock.time_s(now_s) * rate_hz) - count - own.next
                own.next += (max(math.ceil(lost / step), 1) - 1) * step
                own.rest = own.rest[:, :0]
                self._deliver(sensor, missing(len(samples), step), now_s)
            if not self.from_hardware:
                flow.patience_s = float(np.clip(1.5 * count / rate_hz, *_CALLERS_PATIENCE_S))
            lateness = self._lateness(sensor, count / rate_hz, now_s)
            if not is_whole:  # else only after the backlog, which may hold a new weld
                flow.arrive(count, now_s, lateness)
            samples = np.hstack([own.rest, samples]) if own.rest.size else samples
            if sensor == self.segmenter.lead:
                self._clock.observe((own.next + samples.shape[1]) / rate_hz, now_s)
            whole = samples.shape[1] // step * step
            for start in range(0, whole, step):
                self._deliver(sensor, samples[:, start : start + step], now_s)
            own.rest, own.situation = samples[:, whole:], self.segmenter.situation
            if is_whole:
                flow.arrive(count, now_s, lateness)

    def _is_stalled(self, sensor: str, now_s: float) -> bool:
        """Whether it is silent, and its samples could still be put down to the right weld."""
        flow, own = self.flows[sensor], self._samples.get(sensor)
        is_brief = flow.is_silent(now_s) and now_s - flow.last_s < _LONGEST_STALL_S
        is_sound = self.from_hardware and is_brief and not flow.problem
        return bool(own and is_sound and own.situation == self.segmenter.situation)

    def _resumes(self, sensor: str, now_s: float) -> bool:
        """Whether data comes after a silence, which the segmenter then learns before the data."""
        is_silent = self.flows[sensor].is_silent(now_s) and not self.segmenter.is_file
        if is_silent:
            self.segmenter.miss(sensor, is_certain=self.from_hardware)
            if self.segmenter.setup.rig.has_outputs:
                self.segmenter.lose_sight(sensor)
        return is_silent

    def _lateness(self, sensor: str, duration_s: float, now_s: float) -> str | None:
        if self.segmenter.is_file:
            return None
        own = self._samples[sensor]
        (lag := own.lag).observe(duration_s, now_s)
        if sensor == self.segmenter.lead:
            self.segmenter.backlog.unexplained_s = lag.total_s * self.from_hardware
        # Old samples do harm once there is an outage, or a part, that they may be from.
        is_named = self.segmenter.past.has_handshake or self.segmenter.setup.ids.part
        if lag.is_catching_up and self.from_hardware and (is_named or own.connections > 1):
            self.segmenter.miss(sensor, "sent old samples")
            return "the samples come faster than `rate_hz`. A sender must not send a backlog"
        if not (behind_s := lag.behind_s):
            return None
        self.segmenter.miss(sensor, "fell behind")
        return (
            f"the samples are {behind_s:.1f} s behind. Check `rate_hz`, and that none are dropped"
        )

    def _deliver(self, sensor: str, values: Array, now_s: float) -> None:
        own, rate_hz = self._samples[sensor], self.segmenter.rates_hz[sensor] or 1.0
        block = Block(sensor, own.next, values, rate_hz, now_s)
        own.next += values.shape[1]
        if sensor == SIGNAL:
            self.blocks.append(block)
        self.segmenter.push_block(block, self._activity(sensor, Chunk(values)).burning)

    def _activity(self, sensor: str, chunk: Chunk) -> Activity:
        if sensor not in self._detectors:
            rate_hz = self.segmenter.rates_hz.get(sensor)
            self._detectors[sensor] = self.kinds[sensor].detector(rate_hz)
        setup = self.segmenter.setup_in_force
        return self._detectors[sensor](chunk, setup.preprocessing(sensor), setup.rig)

    def push_camera_frame(self, image: Array, arrived_s: float) -> None:
        """From hardware. A frame that cannot be used counts as none, and the source goes on."""
        flow, camera, last = (
            self.flows[FRAMES],
            self.segmenter.setup.rig.camera,
            self.shots.get(FRAMES),
        )
        flow.patience_s = max(SILENT_S, 1.5 / (camera.fps or math.inf))
        usual = last.image.shape if last and last.image is not None else image.shape
        try:
            if camera.size_px and image.shape != camera.size_px[::-1]:  # a driver takes the nearest
                raise InputError(
                    f"it sends {image.shape[1]} × {image.shape[0]} pixels, and not `size_px`"
                )
            # A region or a scale in pixels would silently mean something else.
            if image.shape != usual and (
                self.segmenter.is_open or camera.roi or camera.is_calibrated
            ):
                raise InputError(
                    f"the picture has changed from {usual[1]} × {usual[0]} to "
                    f"{image.shape[1]} × {image.shape[0]} pixels"
                )
            self.push_frame(FRAMES, image, arrived_s=arrived_s)
        except InputError as error:
            flow.problem = str(error).rstrip(".")

    def push_frame(
        self,
        sensor: str,
        image: Array,
        time_s: float | None = None,
        *,
        arrived_s: float | None = None,
    ) -> None:
        """Keeps the image. Without `time_s` it is timed by its arrival."""
        now_s, rig = arrived_s or self.segmenter.clock(), self.segmenter.setup.rig
        prepared = self.kinds[sensor].prepare(image, rig)
        with self._lock:
            self._resumes(sensor, now_s)
            earliest_s = self.shots[sensor].time_s if sensor in self.shots else -math.inf
            if time_s is None:
                time_s = max(self._clock.time_s(now_s) - rig.camera.latency_s, earliest_s + 1e-3)
            elif not earliest_s < time_s < math.inf:
                raise InputError(f"the frames' time does not advance at {time_s:g} s.")
            burning, problem = self._activity(sensor, Chunk(prepared, time_s))
            self.flows[sensor].arrive(1, now_s, problem)
            self.shots[sensor] = shot = Shot(sensor, image, prepared, time_s, now_s)
            self.segmenter.push_shot(shot, burning)

    def tick(self) -> None:
        """Called often, to end what the passing of time alone ends."""
        if self.segmenter.is_file:
            return
        flows, gap_s = list(self.flows.values()), self.segmenter.setup.rig.cell.weld_gap_s
        silent_s = self.segmenter.clock() - max((flow.last_s for flow in flows), default=0.0)
        if silent_s > gap_s + max((flow.patience_s for flow in flows), default=0.0):
            self.flush()
            self.segmenter.lose_input()
        with self._lock:
            is_current = all(own.lag.is_current for own in self._samples.values())
            for sensor, flow in list(self.flows.items()):
                if self._is_stalled(sensor, self.segmenter.clock()):
                    self.segmenter.stall(sensor)
                    is_current &= sensor not in self.segmenter.setup_in_force.sensors
                    continue
                condition = flow.health().condition
                if condition == "lost" or (self.from_hardware and condition != "live"):
                    self.segmenter.miss(sensor, is_certain=self.from_hardware)
                if self.from_hardware and flow.is_silent(self.segmenter.clock()):
                    self.segmenter.lose_sight(sensor)
            self.segmenter.tick(is_current=is_current)
