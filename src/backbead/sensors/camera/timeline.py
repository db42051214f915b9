"""From frames to steps: the camera's one path for training and judging."""

import math
import statistics
from collections import deque
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from backbead.core.arrays import Array, true_runs
from backbead.core.errors import InputError
from backbead.core.rig import Rig
from backbead.core.sensor import ARC_OFF, FLICKER_S, STEP_S, Doubts, Step
from backbead.core.states import Reason
from backbead.sensors.camera.aim import moved_back
from backbead.sensors.camera.darkness import DarkEnds
from backbead.sensors.camera.health import CLOSE_S, FROZEN, FrameCheck, FrameHealth, blank
from backbead.sensors.camera.reduce import ReducedFrame
from backbead.sensors.kind import Batch, Chunk

_LONGEST_INTERVAL_S = 1.0
_FADING_S, _FADED = 0.04, 0.99
"""Light fades where it is below this share of what it was that long before."""
_MAY_BE_COVERED = (
    "to a camera alone, the dark before and after the weld could as well be a covered lens"
)


@dataclass
class _Seen:
    time_s: float
    end_s: float
    health: FrameHealth
    repeats: bool
    brightness: float
    senses_arc: bool
    row: int | None


class Timeline:
    """The camera's extractor: a step for each frame, and one for each gap."""

    def __init__(self, rig: Rig, min_contrast: float, shift: tuple[float, float] = (0, 0)) -> None:
        self._rig, self._min_contrast, self._zones = rig, min_contrast, rig.blind_zones
        self._shift = shift
        self._seen: list[_Seen] = []
        self._done = self._rows = 0
        self._trimmed = False
        self._stills: list[Step] = []
        self._newest: list[Step] = []
        self._unread: list[ReducedFrame] = []
        self._is_timed: bool | None = None
        self._intervals_s: deque[float] = deque(maxlen=15)
        self._burnt_s = 0.0
        self._lit_pictures: set[int] = set()
        self._check, self._dark_ends = FrameCheck(), DarkEnds()
        self._provisional = _ProvisionalSteps(rig)

    def push(self, chunk: Chunk) -> None:
        frame, time_s, name = chunk
        if self._is_timed == (time_s is None):
            raise InputError("give a time with every frame of a weld, or with none.")
        self._is_timed = time_s is not None
        if time_s is None:
            fault = blank(frame, min_contrast=self._min_contrast)
            reason: Reason | None = "no_picture" if fault else None
            row = self._row_of(frame, fault)
            self._stills.append(Step(0, 0, None, None, True, reason, fault, row, True, name or ""))
            return
        if not math.isfinite(time_s) or (self._seen and time_s <= self._seen[-1].time_s):
            raise InputError(f"the frames' time does not advance at {time_s:g} s.")
        if self._seen:
            last = self._seen[-1]
            interval_s = time_s - last.time_s
            usual_s = self._usual_s(interval_s if interval_s <= _LONGEST_INTERVAL_S else STEP_S)
            is_gap = interval_s > max(CLOSE_S, 2.5 * usual_s)
            last.end_s = last.time_s + usual_s if is_gap else time_s
            if interval_s <= _LONGEST_INTERVAL_S:
                self._intervals_s.append(interval_s)
        held = replace(frame, pixels=frame.picture)  # read from a cache only once
        picture, health = held.picture, self._check.push(held, time_s, self._min_contrast)
        if health.is_dark and time_s - self._provisional.lit_s > FLICKER_S:
            self._lit_pictures.clear()
        is_repeat = (not health.blank and self._was_seen(picture)) or health.repeats
        self._dark_ends.push(held, is_dark=health.is_dark)
        brightness = frame.peak * float(picture[::4, ::4].mean())
        earlier = (one for one in reversed(self._seen) if one.time_s <= time_s - _FADING_S)
        is_steady = not health.blank and all(
            brightness >= _FADED * one.brightness for one in islice(earlier, 1)
        )
        end_s, row = time_s + self._usual_s(STEP_S), self._row_of(frame, health.blank)
        self._seen.append(
            seen := _Seen(time_s, end_s, health, is_repeat, brightness, is_steady, row)
        )
        self._newest += filter(None, [self._provisional.push(seen)])

    def _row_of(self, frame: ReducedFrame, fault: str | None) -> int | None:
        if fault:
            return None
        self._unread.append(moved_back(frame, self._shift))
        self._rows += 1
        return self._rows - 1

    def provisional(self, *, final: bool) -> tuple[list[Step], Batch]:
        """A still and a short circuit have no provisional step."""
        newest, unread, self._newest, self._unread = self._newest, self._unread, [], []
        return newest, Batch(unread)

    def doubts(self) -> Doubts:
        is_proven = not self._is_timed or self._dark_ends.show_one_scene()
        return Doubts(hidden_ends=None if is_proven else _MAY_BE_COVERED)

    def _was_seen(self, picture: Array) -> bool:
        """Since the arc was struck: a stalled driver may hand over a whole buffer again."""
        count = len(self._lit_pictures)
        self._lit_pictures.add(hash(picture[::4, ::4].tobytes()))
        return len(self._lit_pictures) == count

    def _usual_s(self, otherwise_s: float) -> float:
        if self._rig.camera.fps:
            return 1 / self._rig.camera.fps
        return statistics.median(self._intervals_s) if self._intervals_s else otherwise_s

    def take(self, *, final: bool) -> list[Step]:
        steps, self._stills = self._stills, []
        if not self._seen:
            return steps
        seen, times = self._seen, self._zones
        starts_s, ends_s = np.array([(frame.time_s, frame.end_s) for frame in seen]).T
        stop = int(np.searchsorted(ends_s, starts_s[-1] - times.crater_s - 2 * CLOSE_S))
        stop = len(seen) if final else stop
        if stop <= self._done:
            return steps

        def lasting(flags: Array, least_s: float) -> Array:
            runs = true_runs(flags)
            return np.asarray(runs[ends_s[runs[:, 1] - 1] - starts_s[runs[:, 0]] >= least_s])

        off, frozen, settling, linked = np.zeros((4, len(seen)), bool)
        dark = np.array([frame.health.is_dark for frame in seen])
        at_ends = [
            (a, b) for a, b in true_runs(dark) if (a == 0 and not self._trimmed) or b == len(seen)
        ]
        for first, after in [*lasting(dark, FLICKER_S), *at_ends]:
            off[first:after] = True
            settling[:first] |= starts_s[:first] >= starts_s[first] - times.crater_s - 1e-6
            settling[after:] |= ends_s[after:] <= ends_s[after - 1] + times.settle_s + 1e-6
        for first, after in lasting(np.array([frame.repeats for frame in seen]), CLOSE_S):
            # One repeat alone is a slow camera's duplicate, however long it lasts.
            frozen[first:after] = after - first > 1
        close = np.r_[(ends_s[:-1] == starts_s[1:]) & (np.diff(starts_s) <= CLOSE_S + 1e-6), False]
        for first, after in lasting(close, CLOSE_S):
            linked[first : after + 1] = True

        for n in range(self._done, stop):
            frame, no_picture = seen[n], seen[n].health.blank
            fault: tuple[Reason | None, str | None] = (None, None)
            if off[n] or no_picture not in (None, ARC_OFF):
                fault = "no_picture", no_picture
            elif settling[n]:
                fault = "settling", None
            elif frozen[n]:
                fault = "frozen", FROZEN
            elif no_picture and not linked[n]:
                fault = "no_picture", no_picture
            settled, burning = not (off[n] or settling[n]), not off[n]
            step = self._step(frame.time_s, frame.end_s, burning, settled, fault, not linked[n])
            steps.append(replace(step, senses_arc=frame.senses_arc, row=frame.row))
            if n + 1 < len(seen) and frame.end_s < seen[n + 1].time_s:
                fault = "gap", "frames are missing"
                steps.append(self._step(frame.end_s, starts_s[n + 1], burning, False, fault, True))

        next_s = starts_s[min(stop, len(seen) - 1)]
        keep = max(int(np.searchsorted(ends_s, next_s - times.settle_s - 2 * CLOSE_S)) - 2, 0)
        self._seen, self._done = seen[keep:], stop - keep
        self._trimmed |= keep > 0
        return steps

    def _step(
        self,
        start_s: float,
        end_s: float,
        burning: bool,
        settled: bool,
        fault: tuple[Reason | None, str | None],
        isolated: bool,
    ) -> Step:
        before_s = self._burnt_s
        self._burnt_s += (end_s - start_s) * burning
        speed_mm_s = self._rig.process.speed_mm_s
        start_mm, end_mm = (
            speed_mm_s and round(s * speed_mm_s, 3) for s in (before_s, self._burnt_s)
        )
        times_s = round(float(start_s), 6), round(float(end_s), 6)
        return Step(*times_s, start_mm, end_mm, bool(settled), *fault, isolated=bool(isolated))


class _ProvisionalSteps:
    """Each frame's step as the timeline will have it, as far as the past tells."""

    def __init__(self, rig: Rig) -> None:
        self._rig, self._settle_s = rig, rig.blind_zones.settle_s
        self._time_s: float | None = None
        self.lit_s = self._ignition_s = -math.inf
        self._burnt_s = 0.0

    def push(self, frame: _Seen) -> Step | None:
        time_s, health = frame.time_s, frame.health
        since_s = STEP_S if self._time_s is None else min(time_s - self._time_s, CLOSE_S)
        self._time_s = time_s
        fault: tuple[Reason | None, str | None] = None, None
        if health.blank == ARC_OFF and time_s - self.lit_s < FLICKER_S:
            self._burnt_s += since_s
            return None
        if health.blank:
            fault, self._ignition_s = ("no_picture", health.blank), time_s
        else:
            self.lit_s, self._burnt_s = time_s, self._burnt_s + since_s
            if time_s - self._ignition_s <= self._settle_s:
                fault = "settling", None
            elif health.frozen:
                fault = "frozen", FROZEN
        speed_mm_s = self._rig.process.speed_mm_s
        position_mm = speed_mm_s and round(self._burnt_s * speed_mm_s, 3)
        step = Step(
            time_s - since_s, time_s, None, position_mm, fault[0] is None, *fault, frame.row
        )
        return replace(step, known_s=time_s, senses_arc=frame.senses_arc)
