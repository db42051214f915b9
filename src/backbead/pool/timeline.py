"""From frames to steps: the camera's one path for training and judging."""

import math
import statistics
from collections import deque
from dataclasses import dataclass, replace
from itertools import islice
from typing import Generic, TypeVar

import numpy as np

from backbead.core.arrays import Array, true_runs
from backbead.core.errors import InputError
from backbead.core.rig import Rig
from backbead.core.sensor import STEP_S, Doubts, Step
from backbead.core.states import Reason
from backbead.pool.darkness import DarkEnds
from backbead.pool.health import ARC_OFF, BLACK, FROZEN, Blank, repeats
from backbead.pool.reduce import Reduced

T = TypeVar("T")

CLOSE_S = 0.2
"""Frames farther apart are not neighbours, and a shorter burst of frames is no sequence."""
FLICKER_S = 0.11
"""A short circuit darkens the picture for less than this."""
_LONGEST_INTERVAL_S = 1.0
_FADING_S, _FADED = 0.04, 0.99
"""Light fades where it is below this share of what it was that long before."""
_MAY_BE_COVERED = (
    "to a camera alone, the dark before and after the weld could as well be a covered lens"
)


@dataclass
class _Seen(Generic[T]):
    time_s: float
    end_s: float
    blank: Blank | None
    repeats: bool
    brightness: float
    steady_light: bool
    payload: T


class Timeline(Generic[T]):
    """A step a frame, and one for each gap. A frame's `payload` comes back with its step."""

    def __init__(self, rig: Rig) -> None:
        self._rig = rig
        self._seen: list[_Seen[T]] = []
        self._done = 0
        self._trimmed = False
        self._stills: list[tuple[Step, T | None]] = []
        self._is_timed: bool | None = None
        self._intervals_s: deque[float] = deque(maxlen=15)
        self._previous: Array | None = None
        self._burnt_s = 0.0
        self._lit_pictures: set[int] = set()
        self._dark_ends, self._provisional = DarkEnds(), _ProvisionalSteps(rig)

    def push(
        self,
        frame: Reduced,
        time_s: float | None,
        blank: Blank | None,
        name: str | None,
        payload: T,
    ) -> Step | None:
        """Gives the frame's provisional step. A still and a short circuit have none."""
        if self._is_timed == (time_s is None):
            raise InputError("give a time with every frame of a weld, or with none.")
        self._is_timed = time_s is not None
        if time_s is None:
            reason: Reason | None = "no_picture" if blank else None
            step = Step(0.0, 0.0, None, None, True, reason, blank, isolated=True, still=name or "")
            self._stills.append((step, payload))
            return None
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
        picture, is_dark = frame.picture, blank in (ARC_OFF, BLACK)
        stands_still, self._previous = repeats(picture, self._previous) and not blank, picture
        if is_dark and time_s - self._provisional.lit_s > FLICKER_S:
            self._lit_pictures.clear()
        is_repeat = (not blank and self._was_seen(picture)) or stands_still
        self._dark_ends.push(frame, is_dark=is_dark)
        brightness = frame.peak * float(picture[::4, ::4].mean())
        earlier = (one for one in reversed(self._seen) if one.time_s <= time_s - _FADING_S)
        is_steady = not blank and all(
            brightness >= _FADED * one.brightness for one in islice(earlier, 1)
        )
        end_s = time_s + self._usual_s(STEP_S)
        seen = _Seen(time_s, end_s, blank, is_repeat, brightness, is_steady, payload)
        self._seen.append(seen)
        return self._provisional.push(time_s, blank, stands_still, is_steady)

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

    def take(self, *, final: bool) -> list[tuple[Step, T | None]]:
        """The steps that no later frame can change. Without a picture, the payload is None."""
        steps, self._stills = self._stills, []
        if not self._seen:
            return steps
        seen, times = self._seen, self._rig.judging
        starts_s, ends_s = np.array([(frame.time_s, frame.end_s) for frame in seen]).T
        stop = int(np.searchsorted(ends_s, starts_s[-1] - times.crater_s - 2 * CLOSE_S))
        stop = len(seen) if final else stop
        if stop <= self._done:
            return steps

        def lasting(flags: Array, least_s: float) -> Array:
            runs = true_runs(flags)
            return np.asarray(runs[ends_s[runs[:, 1] - 1] - starts_s[runs[:, 0]] >= least_s])

        off, frozen, settling, linked = np.zeros((4, len(seen)), bool)
        dark = np.array([frame.blank in (ARC_OFF, BLACK) for frame in seen])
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
            frame = seen[n]
            fault: tuple[Reason | None, str | None] = (None, None)
            if off[n] or frame.blank not in (None, ARC_OFF):
                fault = "no_picture", frame.blank
            elif settling[n]:
                fault = "settling", None
            elif frozen[n]:
                fault = "frozen", FROZEN
            elif frame.blank and not linked[n]:
                fault = "no_picture", frame.blank
            settled, burning = not (off[n] or settling[n]), not off[n]
            step = self._step(frame.time_s, frame.end_s, burning, settled, fault, not linked[n])
            step = replace(step, steady_light=frame.steady_light)
            steps.append((step, None if frame.blank else frame.payload))
            if n + 1 < len(seen) and frame.end_s < seen[n + 1].time_s:
                fault = "gap", "frames are missing"
                steps.append(
                    (self._step(frame.end_s, starts_s[n + 1], burning, False, fault, True), None)
                )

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
        self._rig = rig
        self._time_s: float | None = None
        self.lit_s = self._ignition_s = self._changed_s = -math.inf
        self._burnt_s, self._repeats = 0.0, 0

    def push(
        self, time_s: float, blank: Blank | None, stands_still: bool, steady_light: bool
    ) -> Step | None:
        since_s = STEP_S if self._time_s is None else min(time_s - self._time_s, CLOSE_S)
        self._time_s, self._repeats = time_s, (self._repeats + 1) * stands_still
        self._changed_s = self._changed_s if stands_still else time_s
        fault: tuple[Reason | None, str | None] = None, None
        if blank == ARC_OFF and time_s - self.lit_s < FLICKER_S:
            self._burnt_s += since_s
            return None
        if blank:
            fault, self._ignition_s = ("no_picture", blank), time_s
        else:
            self.lit_s, self._burnt_s = time_s, self._burnt_s + since_s
            if time_s - self._ignition_s <= self._rig.judging.settle_s:
                fault = "settling", None
            elif self._repeats > 1 and time_s - self._changed_s >= CLOSE_S:
                fault = "frozen", FROZEN
        speed_mm_s = self._rig.process.speed_mm_s
        position_mm = speed_mm_s and round(self._burnt_s * speed_mm_s, 3)
        ends = time_s - since_s, time_s, None, position_mm
        return Step(*ends, fault[0] is None, *fault, known_s=time_s, steady_light=steady_light)
