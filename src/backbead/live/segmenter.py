"""The life cycle of a weld: wait for an arc, open, and close once it has stayed out."""

import math
import threading
from collections import defaultdict, deque
from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import replace

from backbead.core.sensor import STEP_S, STEPS_PER_S
from backbead.live.events import (
    Block,
    Closed,
    Event,
    LiveWeld,
    Opened,
    Picture,
    Samples,
    Setup,
    Shot,
    missing,
)
from backbead.live.flow import Clock
from backbead.live.open_weld import OpenWeld
from backbead.live.seams import PLC_LAG_S, Backlog, Memory, Precedent

_LEAD_S, _FILMED_LEAD_S = 2.0, 0.25
"""A weld's recording starts this long before its arc. Whole frames are too large for as long."""
_OUT_S = 0.15
"""An arc is out once it has been for this long."""
_SIGNAL_BEHIND_S = 0.5
_NAMED_LATE = (
    "the job or an id changed just after the weld had opened. Write them before seam_active "
    "rises, and before the arc"
)
_BLIND = (
    "a source was lost after this part's ids were written, so an earlier arc may have burned "
    "unseen. Acknowledge the result to weld it again"
)
_UNTIED = "nothing ties its passes to one seam. Use seam_active, or name the part and the seam"


class WeldSegmenter:
    """Runs on the sources' threads, so it only sorts data into welds and passes it on."""

    def __init__(
        self,
        setup: Setup,
        send: Callable[[Event], None],
        *,
        past: Memory,
        from_hardware: bool,
        clock: Clock,
    ) -> None:
        self._send, self._from_hardware, self.clock = send, from_hardware, clock
        self._lock = threading.RLock()
        self._open: OpenWeld | None = None
        self.past, self.backlog, self._stopped = past, Backlog(), False
        self.latest: LiveWeld | None = None
        """The weld that was opened last."""
        self._recent_until_s = self._named_s = -math.inf
        self.blind_after: LiveWeld | None = None
        """A source was lost after this weld had opened."""
        self._was_blind = False
        """A source was lost between welds, since the ids were written."""
        self.can_miss_welds = from_hardware or setup.rig.has_outputs
        """Whether a cell may have gone on while the monitor was off."""
        self._before_restart = past.named if past.named.part and self.can_miss_welds else None
        self.begin(setup, {}, None)

    def begin(
        self,
        setup: Setup,
        rates_hz: Mapping[str, float | None],
        lead: str | None,
        *,
        is_file: bool = False,
    ) -> None:
        """`lead` is the sampled sensor that sets the clock, if there is one.

        A file is one weld, and starts with the file, so that its times are the file's.
        """
        with self._lock:
            self.setup, self.rates_hz, self.lead = setup, dict(rates_hz), lead
            self._forget()
            self._now_s = self._signal_s = self._struck_s = self._lit_s = -math.inf
            self.is_file = is_file
            self._lead_s = math.inf if is_file else _LEAD_S
            self._saw_idle, self._glowing = is_file, set[str]()

    def configure(self, setup: Setup) -> None:
        """How to judge an arc that starts from now on."""
        with self._lock:
            if setup.ids != self.setup.ids:
                self._named_s, self._was_blind = self.clock(), setup.ids == self._before_restart
                self.past.named = setup.ids if setup.ids.part else self.past.named
                now = self._open
                if now and self._now_s - (now.ignition_s or self._now_s) < 2 * PLC_LAG_S:
                    self.object_to_open(_NAMED_LATE)
                else:
                    self.stop_waiting()
            self.setup = setup

    def stop_waiting(self) -> None:
        """The next arc is no further pass of the open weld."""
        with self._lock:
            if (now := self._open) and now.weld.awaits_pass and not now.weld.by_handshake:
                self.close("it was named anew while its arc burned" if self._is_burning() else None)

    def set_rate(self, sensor: str, rate_hz: float) -> None:
        """A module's true rate, once it is known. A seam that is open has no samples of it yet."""
        with self._lock:
            if self.rates_hz[sensor] != rate_hz and self._open:
                self._open.weld.rates_hz[sensor] = rate_hz
            self.rates_hz[sensor] = rate_hz

    def _forget(self) -> None:
        self._blocks, self._shots = defaultdict[str, deque[Block]](deque), deque[Shot]()

    @property
    def is_open(self) -> bool:
        return self._open is not None

    @property
    def situation(self) -> object:
        """It changes whenever samples come to belong to another weld or part."""
        return self.latest, self.is_open, self.setup.ids

    @property
    def memory(self) -> Memory:
        with self._lock:
            past = deepcopy(self.past)
            if self._open and self._open.weld.own:
                past.precedent = replace(self._open.weld.own)
            return past

    @property
    def setup_in_force(self) -> Setup:
        now = self._open
        return now.weld.setup if now else self.setup

    def push_block(self, block: Block, burning: bool | None) -> None:
        with self._lock:
            blocks = self._blocks[block.sensor]
            if block.sensor == self.lead:
                self._signal_s = block.end_s
            if self._open:
                self._pass_block(self._open, block, block.arrived_s)
            if self._from_hardware and burning is None:
                blocks.clear()  # a gap before the arc is no fault of the weld
            else:
                blocks.append(block)
                while blocks[0].end_s < block.end_s - self._lead_s:
                    blocks.popleft()
            self._vote(block.sensor, burning, block.end_s)

    def push_shot(self, shot: Shot, burning: bool | None) -> None:
        with self._lock:
            if self._open:
                self._pass_shot(self._open, shot, shot.arrived_s)
            self._keep(shot)
            self._vote(shot.sensor, burning, shot.time_s)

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

    def _vote(self, sensor: str, lit: bool | None, time_s: float) -> None:
        """Take a sensor's word on whether the arc burns; None where it cannot tell."""
        self._now_s, now, is_lead = max(self._now_s, time_s), self._open, sensor == self.lead
        if lit is False:
            self._glowing.discard(sensor)
        wanted = (judged_by := self.setup_in_force.sensors) or self.rates_hz
        has_signal = self.lead in wanted and time_s - self._signal_s < _SIGNAL_BEHIND_S
        # A pool glows on after the arc, so another sensor speaks only where the lead is silent.
        is_glow = has_signal and (now.lead_was_lit if now else sensor in self._glowing)
        if (sensor in wanted or not judged_by) and (is_lead or not is_glow):
            if lit and time_s - self._lit_s > _OUT_S + STEP_S:
                self._struck_s = time_s
            self._lit_s = time_s if lit else self._lit_s
            # The PLC may lag the arc. Then it is the seam's own, and needs no weld to itself.
            waits = self.past.has_handshake and self._saw_idle and not self.is_file
            is_early = waits and time_s - self._struck_s < PLC_LAG_S
            if lit and now is None and not (self._stopped or is_early):
                now = self._start(None if self._saw_idle else "its start was not recorded")
            if lit and now:
                now.lit_s, now.lead_was_lit = time_s, now.lead_was_lit or is_lead
                now.damage = now.damage or now.unseen
                if now.ignition_s is None:
                    now.ignition_s, now.struck_s = self._struck_s, self.clock()
            if is_lead or not has_signal:
                self._saw_idle = lit is False or (lit is True and self._saw_idle)
        is_over = now and self._now_s - now.lit_s >= now.weld.longest_pause_s
        if is_over and now and not now.weld.by_handshake and not self.is_file:
            self.close(None)

    def _start(self, damage: str | None, *, by_handshake: bool = False) -> OpenWeld:
        self.past.last_id += 1
        weld = LiveWeld(self.past.last_id, self.setup, dict(self.rates_hz), by_handshake)
        weld.own = Precedent(weld.id, self.setup.ids, by_handshake)
        weld.awaits_pass = len(self.setup.rig.pass_rigs) > 1
        if not self.is_file:
            self._look_back(weld)
        origin_s, self._lead_s = self._origin_s(), _LEAD_S
        self._open, self.latest = OpenWeld(weld, origin_s, damage, self.clock()), weld
        self._send(Opened(weld))
        for block in (block for own in self._blocks.values() for block in own):
            self._pass_block(self._open, block, None)
        for shot in self._shots:
            if shot.time_s >= origin_s or not origin_s:
                self._pass_shot(self._open, shot, None)
        return self._open

    def _look_back(self, weld: LiveWeld) -> None:
        """Note what the past holds against a new weld."""
        now_s, setup = self.clock(), weld.setup
        earlier = self.past.carried_on_by(
            setup.ids, by_handshake=weld.by_handshake, is_recent=now_s < self._recent_until_s
        )
        weld.carries_on = replace(earlier) if earlier and earlier.is_open else earlier
        if not weld.by_handshake:
            owed = self.backlog.objection_to_arc(now_s - self._named_s, setup.rig.cell.weld_gap_s)
            weld.objections += filter(None, [owed, _BLIND if self._was_blind else None])
            weld.objections += [_UNTIED] * (weld.awaits_pass and not (setup.part and setup.seam))

    def _origin_s(self) -> float:
        """Where a new weld's recording starts: on a step of the signal, so that none is missing."""
        if self.lead and self._now_s - self._signal_s < _SIGNAL_BEHIND_S:
            blocks = self._blocks[self.lead]
            return blocks[0].first / blocks[0].rate_hz if blocks else self._signal_s
        first_s = self._shots[0].time_s if self._shots else self._now_s
        return (
            math.floor(first_s * STEPS_PER_S) / STEPS_PER_S if self._now_s > self._lead_s else 0.0
        )

    def _pass_block(self, now: OpenWeld, block: Block, arrived_s: float | None) -> None:
        sensor = block.sensor
        due = now.next_sample.get(sensor, round(now.origin_s * block.rate_hz))
        values = block.values[:, max(due - block.first, 0) :]
        if not values.size or not now.weld.rates_hz.get(sensor):
            return
        if block.first > due:
            self._send(
                Samples(now.weld, sensor, missing(len(values), block.first - due), arrived_s)
            )
        now.next_sample[sensor] = block.first + block.values.shape[1]
        self._send(Samples(now.weld, sensor, values, arrived_s))

    def _pass_shot(self, now: OpenWeld, shot: Shot, arrived_s: float | None) -> None:
        time_s = shot.time_s - now.origin_s
        self._send(Picture(now.weld, shot.sensor, shot.image, shot.prepared, time_s, arrived_s))

    def _is_burning(self) -> bool:
        return self._open is not None and self._now_s - self._open.lit_s < _OUT_S

    def close(self, damage: str | None, *, interrupted: bool = False) -> None:
        with self._lock:
            if not (now := self._open):
                return
            weld, is_burning, had_arc = now.weld, self._is_burning(), now.ignition_s is not None
            causes = "; ".join(filter(None, (now.damage or now.stalled, damage))) or None
            if weld.by_handshake:
                is_whole = not (is_burning or now.is_late)
                released_s = now.released_s or self.clock()
                if owed := self.backlog.objection(
                    now.opened_s, now.struck_s, released_s, is_whole=is_whole
                ):
                    weld.objections.append(owed)
                self._recent_until_s = released_s + weld.setup.rig.cell.weld_gap_s
            if weld.own and (had_arc or causes) and not self.is_file:
                weld.own.is_open = interrupted
                self.past.add(weld.own)
            self._saw_idle &= not is_burning
            self._open, self._glowing = None, set(self.rates_hz)
            self._forget()
            self._send(Closed(weld, causes, had_arc, interrupted))

    def lose_input(self) -> None:
        """All sources have been silent for longer than a pause in a weld."""
        with self._lock:
            now = self._open
            if now and now.weld.by_handshake:
                now.damage = now.damage or "the input was lost during the seam"
            elif now and self._is_burning():
                self.close(None if now.damage else "the input was lost while the arc burned")
            elif now:
                self.close("the input was lost" if self._from_hardware and not now.damage else None)

    def miss(self, sensor: str, how: str = "was lost", *, is_certain: bool = True) -> None:
        """While a source is lost, an arc may start unseen, or a weld go on without it.

        A caller's loop may simply pause once the arc is out, so its silence is not certain.
        """
        with self._lock:
            now, sensors = self._open, self.setup_in_force.sensors
            if sensor in sensors[:1]:
                self._saw_idle = False
            if now and sensor in sensors:
                now.unseen = now.unseen or f"the {sensor}'s source {how} during the weld"
                if is_certain or now.weld.by_handshake or self._is_burning():
                    now.damage = now.damage or now.unseen

    def stall(self, sensor: str | None) -> None:
        """That sensor owes samples to the open weld; with None, they have come."""
        with self._lock:
            if (now := self._open) and sensor in (None, *now.weld.setup.sensors):
                now.stalled = sensor and f"the {sensor}'s source was lost during the weld"

    def lose_sight(self, sensor: str) -> None:
        """A source that has delivered is gone, so a whole arc of this part may burn unseen."""
        with self._lock:
            if sensor in self.setup.sensors:
                self._was_blind |= bool(self.setup.ids.part)
                self.blind_after = self.latest

    def object_to_open(self, objection: str, *, opened_after_s: float = -math.inf) -> None:
        with self._lock:
            now = self._open
            if now and now.opened_s > opened_after_s and objection not in now.weld.objections:
                now.weld.objections.append(objection)

    def stop(self) -> None:
        """For good."""
        with self._lock:
            now, self._stopped = self._open, True
            is_cut = self._is_burning() or bool(
                now and now.weld.by_handshake and not now.released_s
            )
            self.close("the monitor was stopped" if is_cut else None, interrupted=is_cut)

    def start_seam(self, setup: Setup, *, expects_ack: bool) -> None:
        """Everything until `end_seam` is one weld."""
        with self._lock:
            now, damage = self._open, None
            if now and now.weld.by_handshake and now.weld.setup == setup:
                now.released_s = None  # a bounce, before there was a result
                return
            is_burning, is_stray = self._is_burning(), now and not now.weld.by_handshake
            if now and now.ignition_s is not None and is_burning:
                is_late = self._now_s - now.ignition_s > PLC_LAG_S or now.damage or not is_stray
                damage = "the arc was burning before seam_active rose" if is_late else None
                past = self.past
                kept = past.precedent, past.unacknowledged, self._blocks, self._shots
                self.close("seam_active rose while it burned")
                if not is_late:  # it is the seam's own arc, with its start
                    past.precedent, past.unacknowledged, self._blocks, self._shots = kept
            elif now:
                self.close(None)
                self._recent_until_s = math.inf if is_stray else self._recent_until_s
            if expects_ack and self.past.precedent and self.past.precedent.by_handshake:
                self._recent_until_s = math.inf
            if not self._stopped:
                between, self.setup = self.setup, setup
                self._start(damage, by_handshake=True).is_late = bool(damage)
                self.setup, self._recent_until_s = between, -math.inf

    def end_seam(self) -> None:
        """seam_active is low, whether or not it was known to be high."""
        with self._lock:
            if self._open and self._open.weld.by_handshake:
                self._open.released_s = self._open.released_s or self.clock()
            elif self.past.precedent:
                self.past.precedent.is_open = False

    def acknowledge(self) -> int | None:
        """The cell has taken the last result. Gives that weld's id."""
        with self._lock:
            if self._open:
                return None
            self.past.acknowledge()
            self._was_blind, self._before_restart = False, None
            return self.latest.id if self.latest else None

    def tick(self, *, is_current: bool) -> None:
        """After seam_active has fallen, wait for the samples on their way, and for the crater."""
        with self._lock:
            if (now := self._open) and now.released_s is not None:
                waited_s = self.clock() - now.released_s
                if waited_s >= PLC_LAG_S and not self._is_burning() and (is_current or now.damage):
                    self.close(None)
                elif waited_s >= now.weld.setup.rig.cell.weld_gap_s:
                    late = "the samples were late" if not self._is_burning() else None
                    self.close(late or "seam_active fell while the arc burned on")
