"""Lining the sensors' readings up, step by step."""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile

import numpy as np

from backbead.core.sensor import Reading, SensorName, Step
from backbead.core.states import Reason

Views = tuple[Reading, ...]
"""One step, as each sensor in use sees it. The first sensor's step gives time and position."""

ABSENT: dict[SensorName, tuple[Reason, str]] = {
    "arc": ("gap", "there is no current and voltage"),
    "camera": ("no_picture", "there are no frames"),
}
_OUTLASTS_S = 0.5
"""The picture may outlast the signal by this much."""
_APART_S, _GLOW_S = 0.2, 1.0
"""Without current, the camera may see an arc for the first, and other light for the second."""
_CONTRADICTION = "the camera sees an arc, and no current flows"


class _UnexplainedLight:
    """Follows the frames of one stretch without current."""

    def __init__(self, *, goes_dark: bool = False) -> None:
        self._goes_dark = goes_dark
        """A camera with a lamp of its own sees light all the time."""
        self._since_s: dict[float, float] = {}
        self.is_arc = False

    def push(self, frame: Reading) -> None:
        step = frame.step
        if step.reason == "no_picture":
            self._goes_dark, self._since_s = True, {}
        elif step.steady_light:
            for allowed_s, applies in ((_APART_S, frame.familiar), (_GLOW_S, self._goes_dark)):
                if applies:
                    since_s = self._since_s.setdefault(allowed_s, step.start_s)
                    self.is_arc |= step.start_s - since_s > allowed_s - 1e-6

    @property
    def is_lit(self) -> bool:
        return bool(self._since_s)

    def renewed(self) -> "_UnexplainedLight":
        return _UnexplainedLight(goes_dark=self._goes_dark)


def _absent(step: Step, sensor: SensorName) -> Reading:
    reason, detail = ABSENT[sensor]
    return Reading(replace(step, reason=reason, detail=detail), None, sensor)


class Fusion:
    """The arc's steps lead where there is a signal, and else the frames.

    A sensor that is `wanted` and not `present` is there as a guard.
    """

    def __init__(self, wanted: Sequence[SensorName], present: Sequence[SensorName]) -> None:
        self._missing = [sensor for sensor in wanted if sensor not in present]
        self._has_both = len(present) == 2
        self._arc: deque[Reading] = deque()
        self._frames: deque[Reading] = deque()
        self._last: Step | None = None
        self._light = _UnexplainedLight()

    def push(self, readings: list[Reading], *, final: bool) -> list[Views]:
        if not self._has_both:
            return [(one, *(_absent(one.step, name) for name in self._missing)) for one in readings]
        for one in readings:
            (self._arc if one.sensor == "arc" else self._frames).append(one)
        views: list[Views] = []
        while self._arc and (
            final or (self._frames and self._frames[-1].step.end_s >= self._arc[0].step.end_s)
        ):
            arc = self._arc.popleft()
            self._last = arc.step
            views.append((self._checked(arc), self._camera_during(arc.step)))
        return views + (self._after_the_signal() if final else [])

    def _checked(self, arc: Reading) -> Reading:
        """A `no_arc` that the camera contradicts is a gap. Frames before the signal count too."""
        step = arc.step
        while self._frames and self._frames[0].step.end_s <= step.start_s:
            frame = self._frames.popleft()
            if frame.step.start_s < 0:
                self._light.push(frame)
        if step.reason == "no_arc":
            for frame in takewhile(lambda frame: frame.step.start_s < step.end_s, self._frames):
                if frame.step.start_s >= step.start_s:
                    self._light.push(frame)
        if self._light.is_arc:
            self._light.is_arc = self._light.is_lit and step.reason == "no_arc"
            return replace(arc, step=replace(step, reason="gap", detail=_CONTRADICTION))
        if step.reason != "no_arc":
            self._light = self._light.renewed()
        return arc

    def _camera_during(self, step: Step) -> Reading:
        frames = []
        for frame in self._frames:
            if frame.step.start_s >= step.end_s:
                break
            frames.append(frame)
        if not frames:
            return _absent(step, "camera")
        # The arc knows better when it has settled.
        fault = next((f.step for f in frames if f.step.reason not in (None, "settling")), None)
        guarded = replace(
            step,
            settled=all(frame.step.settled for frame in frames),
            reason=fault.reason if fault else None,
            detail=fault.detail if fault else None,
        )
        seen = [(f.probabilities, f) for f in frames if f.probabilities is not None]
        if not seen:
            return Reading(guarded, None, "camera")
        evidence = sum(frame.evidence * _share_within(frame.step, step) for _, frame in seen)
        return Reading(guarded, np.mean([one for one, _ in seen], axis=0), "camera", evidence)

    def _after_the_signal(self) -> list[Views]:
        """If the signal ends while the weld goes on, the camera carries on alone."""
        last = self._last
        rest = [frame for frame in self._frames if last is None or frame.step.end_s > last.end_s]
        if last and rest:
            lit_s = sum(f.step.end_s - f.step.start_s for f in rest if f.step.settled)
            for frame in rest:
                self._light.push(frame)
            if not self._light.is_arc and (last.reason == "no_arc" or lit_s < _OUTLASTS_S):
                return []
            rest = _continuing(rest, last)
        return [(frame, _absent(frame.step, "arc")) for frame in rest]


def _share_within(frame: Step, step: Step) -> float:
    overlap_s = min(frame.end_s, step.end_s) - max(frame.start_s, step.start_s)
    return overlap_s / (frame.end_s - frame.start_s)


def _continuing(frames: list[Reading], last: Step) -> list[Reading]:
    """The frames, joined on to `last` in time and position."""
    joined = []
    for frame in frames:
        step, end_mm = frame.step, last.end_mm
        if end_mm is not None and step.start_mm is not None and step.end_mm is not None:
            end_mm = round(end_mm + step.end_mm - step.start_mm, 3)
        last = replace(step, start_s=last.end_s, start_mm=last.end_mm, end_mm=end_mm)
        joined.append(replace(frame, step=last))
    return joined
