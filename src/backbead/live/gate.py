"""The life cycle of a weld: wait for an arc, open, and close once it has stayed out."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from backbead.arc.activity import TICKS_PER_S, burns, slice_means
from backbead.core.arrays import Array
from backbead.core.sensor import STEPS_PER_S, SensorName
from backbead.live.events import Closed, Event, LiveWeld, Opened, Picture, Samples, Setup, missing
from backbead.pool.health import ARC_OFF, BLACK, blank
from backbead.pool.reduce import Reduced

_LEAD_S, _FILMED_LEAD_S = 2.0, 0.25
"""A weld's recording starts this long before its arc. Whole frames are too large for as long."""
_ARC_TICKS = 3
_OUT_S = 0.15
"""An arc is out once it has been for this long."""
_PLC_LAG_S = 0.25
"""How far seam_active and the samples may be apart."""
_SIGNAL_BEHIND_S = 0.5


class Block(NamedTuple):
    """A step's samples."""

    first: int
    values: Array
    rate_hz: float
    arrived_s: float

    @property
    def end_s(self) -> float:
        return float(self.first + self.values.shape[1]) / self.rate_hz

    def tick_means(self) -> Array:
        """Of current, voltage and power, shape (3, ticks)."""
        count = self.values.shape[1]
        edges = np.linspace(0, count, max(round(count * TICKS_PER_S / self.rate_hz), 1) + 1)
        rows = self.values[0], self.values[1], self.values[0] * self.values[1]
        return np.array([slice_means(row, edges.astype(int)) for row in rows])


class Shot(NamedTuple):
    image: Array | None
    reduced: Reduced
    time_s: float
    arrived_s: float
    frozen: bool


class _Open:
    def __init__(self, weld: LiveWeld, origin_s: float, damage: str | None) -> None:
        self.weld, self.origin_s, self.damage = weld, origin_s, damage
        self.next_sample = round(origin_s * (weld.rate_hz or 0))
        self.lit_s = -math.inf
        self.ignition_s: float | None = None
        self.has_current = False
        self.released_s: float | None = None
        """When seam_active fell, on the monotonic clock."""


class Gate:
    """Runs on the sources' threads, so it only sorts data into welds and passes it on."""

    def __init__(
        self, setup: Setup, send: Callable[[Event], None], *, last_id: int, from_hardware: bool
    ) -> None:
        self._send, self._from_hardware = send, from_hardware
        self._lock = threading.RLock()
        self._open: _Open | None = None
        self.last_id, self._stopped = last_id, False
        self.latest: LiveWeld | None = None
        """The weld that was opened last."""
        self.begin(setup, None, has_frames=False)

    def begin(
        self, setup: Setup, rate_hz: float | None, *, has_frames: bool, is_file: bool = False
    ) -> None:
        """The first weld of a file starts with that file, so that its times are the file's."""
        with self._lock:
            self.setup, self.rate_hz, self.has_frames = setup, rate_hz, has_frames
            self._blocks, self._shots = deque[Block](), deque[Shot]()
            self._now_s = self._signal_s = -math.inf
            self._lead_s = math.inf if is_file else _LEAD_S
            self._saw_idle, self._saw_dark = not self._from_hardware, True

    @property
    def is_open(self) -> bool:
        return self._open is not None

    def push_block(self, block: Block) -> None:
        current_a, voltage_v, _ = block.tick_means()
        lit = burns(current_a, voltage_v, self.setup.rig.signal.arc_on_a).sum() >= _ARC_TICKS
        with self._lock:
            self._signal_s = block.end_s
            is_known = lit or not np.isnan(current_a).any()
            if self._open:
                self._pass_block(self._open, block, block.arrived_s)
            elif self._from_hardware and not is_known:
                self._blocks.clear()  # a gap before the arc is no fault of the weld
            else:
                self._blocks.append(block)
                while self._blocks[0].end_s < block.end_s - self._lead_s:
                    self._blocks.popleft()
            self._vote("arc", bool(lit) if is_known else None, block.end_s)

    def push_shot(self, shot: Shot) -> None:
        with self._lock:
            least = (self._open.weld.setup if self._open else self.setup).min_contrast
            is_dark = blank(shot.reduced, min_contrast=least) in (ARC_OFF, BLACK)
            if self._open:
                self._pass_shot(self._open, shot, shot.arrived_s)
            else:
                self._keep(shot)
            self._saw_dark |= is_dark
            self._vote("camera", False if is_dark else None if shot.frozen else True, shot.time_s)

    def _keep(self, shot: Shot) -> None:
        shots = self._shots
        shots.append(shot)
        while shots[0].time_s < shot.time_s - _LEAD_S:
            shots.popleft()
        for place in reversed(range(len(shots))):
            if shots[place].time_s < shot.time_s - _FILMED_LEAD_S:
                if shots[place].image is None:
                    break
                shots[place] = shots[place]._replace(image=None)

    def _vote(self, sensor: SensorName, lit: bool | None, time_s: float) -> None:
        """Take a sensor's word on whether the arc burns; None where it cannot tell."""
        self._now_s, now = max(self._now_s, time_s), self._open
        model = (now.weld.setup if now else self.setup).model
        wanted = model.sensors if model else ["arc", "camera"]
        has_signal = "arc" in wanted and time_s - self._signal_s < _SIGNAL_BEHIND_S
        # A pool glows on after the arc, so the camera speaks only where the current is silent.
        is_glow = has_signal and (now.has_current if now else not self._saw_dark)
        if sensor in wanted and not (sensor == "camera" and is_glow):
            if lit and now is None and not self._stopped:
                now = self._start(None if self._saw_idle else "its start was not recorded")
            if lit and now:
                now.lit_s, now.has_current = time_s, now.has_current or sensor == "arc"
                now.ignition_s = time_s if now.ignition_s is None else now.ignition_s
            if sensor == "arc" or not has_signal:
                self._saw_idle = lit is False or (lit is True and self._saw_idle)
        is_over = now and self._now_s - now.lit_s >= now.weld.setup.rig.cell.weld_gap_s
        if is_over and now and not now.weld.by_handshake:
            self.close(None)

    def _start(self, damage: str | None, *, by_handshake: bool = False) -> _Open:
        self.last_id += 1
        weld = LiveWeld(self.last_id, self.setup, self.rate_hz, self.has_frames, by_handshake)
        origin_s, self._lead_s = self._origin_s(), _LEAD_S
        self._open, self.latest = _Open(weld, origin_s, damage), weld
        self._send(Opened(weld))
        for block in self._blocks:
            self._pass_block(self._open, block, None)
        for shot in self._shots:
            if shot.time_s >= origin_s or not origin_s:
                self._pass_shot(self._open, shot, None)
        self._blocks.clear()
        self._shots.clear()
        return self._open

    def _origin_s(self) -> float:
        """Where a new weld's recording starts: on a step of the signal, so that none is missing."""
        if self._now_s - self._signal_s < _SIGNAL_BEHIND_S:
            return (
                self._blocks[0].first / self._blocks[0].rate_hz if self._blocks else self._signal_s
            )
        first_s = self._shots[0].time_s if self._shots else self._now_s
        return (
            math.floor(first_s * STEPS_PER_S) / STEPS_PER_S if self._now_s > self._lead_s else 0.0
        )

    def _pass_block(self, now: _Open, block: Block, arrived_s: float | None) -> None:
        values = block.values[:, max(now.next_sample - block.first, 0) :]
        if not values.size or now.weld.rate_hz is None:
            return
        if block.first > now.next_sample:
            lost = missing(len(values), block.first - now.next_sample)
            self._send(Samples(now.weld, lost, arrived_s))
        now.next_sample = block.first + block.values.shape[1]
        self._send(Samples(now.weld, values, arrived_s))

    def _pass_shot(self, now: _Open, shot: Shot, arrived_s: float | None) -> None:
        time_s = shot.time_s - now.origin_s
        self._send(Picture(now.weld, shot.image, shot.reduced, time_s, arrived_s, shot.frozen))

    def _is_burning(self) -> bool:
        return self._open is not None and self._now_s - self._open.lit_s < _OUT_S

    def close(self, damage: str | None, *, interrupted: bool = False) -> None:
        with self._lock:
            if now := self._open:
                self._saw_idle &= not self._is_burning()
                self._open, self._saw_dark = None, False
                causes = "; ".join(filter(None, (now.damage, damage)))
                self._send(
                    Closed(now.weld, causes or None, now.ignition_s is not None, interrupted)
                )

    def lose_input(self) -> None:
        """All sources have been silent for longer than a pause in a weld."""
        with self._lock:
            now = self._open
            if now and now.weld.by_handshake:
                now.damage = now.damage or "the input was lost during the seam"
            elif self._is_burning():
                self.close("the input was lost while the arc burned")
            else:
                self.close("the input was lost" if self._from_hardware else None)

    def miss(self, sensor: SensorName) -> None:
        """While a source is lost, an arc may start unseen, or a seam end without it."""
        with self._lock:
            now = self._open
            model = (now.weld.setup if now else self.setup).model
            if model and sensor == model.sensors[0]:
                self._saw_idle = False
            if now and now.weld.by_handshake and model and sensor in model.sensors:
                now.damage = now.damage or f"the {sensor}'s source was lost during the seam"

    def stop(self) -> None:
        """For good."""
        with self._lock:
            now, self._stopped = self._open, True
            is_cut = self._is_burning() or bool(
                now and now.weld.by_handshake and not now.released_s
            )
            self.close("the monitor was stopped" if is_cut else None, interrupted=is_cut)

    def start_seam(self, setup: Setup) -> None:
        """Everything until `end_seam` is one weld."""
        with self._lock:
            now, damage = self._open, None
            if now and now.ignition_s is not None and self._is_burning():
                is_late = self._now_s - now.ignition_s > _PLC_LAG_S or now.damage
                damage = "the arc was burning before seam_active rose" if is_late else None
                self.close("seam_active rose while it burned")
            self.close(None)
            if not self._stopped:
                between, self.setup = self.setup, setup
                self._start(damage, by_handshake=True)
                self.setup = between

    def end_seam(self) -> None:
        with self._lock:
            if self._open and self._open.weld.by_handshake:
                self._open.released_s = time.monotonic()

    def tick(self) -> None:
        """After seam_active has fallen, wait for the samples on their way, and for the crater."""
        with self._lock:
            if (now := self._open) and now.released_s is not None:
                waited_s = time.monotonic() - now.released_s
                if waited_s >= _PLC_LAG_S and not self._is_burning():
                    self.close(None)
                elif waited_s >= now.weld.setup.rig.cell.weld_gap_s:
                    self.close("seam_active fell while the arc burned on")
