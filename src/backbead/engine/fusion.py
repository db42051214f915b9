"""Lining any number of sensors' readings up, step by step."""

import math
from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import groupby, takewhile

import numpy as np

from backbead.core.sensor import STEPS_PER_S, Guard, Reading, Step, Wording
from backbead.core.states import Reason

Views = tuple[Reading, ...]
"""One step, as each sensor in use sees it. The first sensor's step gives time and position."""

_OUTLASTS_S = 0.5
"""Another sensor's recording may outlast the lead's by this much."""
_APART_S, _GLOW_S = 0.2, 1.0
"""Where the lead has no arc, another may sense one for the first, and a glow for the second."""


def veto(views: Sequence[Reading], sensors: Mapping[str, Wording]) -> Guard | None:
    """One sensor may find a defect, but it takes all of them to pass a step."""
    for reading in views:
        step, lead = reading.step, views[0]
        if step.senses_nothing and reading is not lead:
            own = step.detail or sensors[reading.sensor].arc_off
            reason: Reason = "gap" if step.reason == "no_arc" else "no_picture"
            is_absent = (reason, own) == sensors[reading.sensor].absent
            return reason, own if is_absent else f"{own}, though {sensors[lead.sensor].arc_on}"
        if step.reason:
            return step.reason, step.detail
    return None


class _UnexplainedArc:
    """Follows another sensor through one stretch in which the lead has no arc."""

    def __init__(self) -> None:
        self._goes_idle = False
        """A camera with a lamp of its own sees light all the time."""
        self._since_s: dict[float, float] = {}
        self.is_certain = False

    def push(self, reading: Reading) -> None:
        step = reading.step
        if step.senses_nothing:
            self._goes_idle, self._since_s = True, {}
        elif step.senses_arc:
            for allowed_s, applies in ((_APART_S, reading.familiar), (_GLOW_S, self._goes_idle)):
                if applies:
                    since_s = self._since_s.setdefault(allowed_s, step.start_s)
                    self.is_certain |= step.start_s - since_s > allowed_s - 1e-6

    def contradicts(self, lead: Step) -> bool:
        """Once for each of the lead's steps, after the readings within it."""
        was_certain = self.is_certain
        self.is_certain &= bool(self._since_s) and lead.senses_nothing
        if not was_certain and not lead.senses_nothing:
            self._since_s = {}
        return was_certain


class Fusion:
    """The first sensor that is `present` leads. One that is missing is there as a guard."""

    def __init__(self, sensors: Mapping[str, Wording], present: Sequence[str]) -> None:
        self._sensors, self._lead = sensors, next(iter(present), "")
        self._queues = {name: deque[Reading]() for name in present[1:]}
        self._unexplained = {name: _UnexplainedArc() for name in self._queues}
        self._unmerged: list[Reading] = []
        self._leading = deque[Reading]()
        self._last: Step | None = None

    def push(self, readings: list[Reading], *, final: bool) -> list[Views]:
        for one in readings:
            self._queues.get(one.sensor, self._unmerged).append(one)
        self._merge(final=final)
        reached_s = [own[-1].step.end_s if own else -math.inf for own in self._queues.values()]
        until_s = math.inf if final else min(reached_s, default=math.inf)
        views = []
        while self._leading and self._leading[0].step.end_s <= until_s:
            lead = self._leading.popleft()
            self._last = step = lead.step
            lead = self._checked(lead)
            views.append(self._views(lead, {n: self._during(n, step) for n in self._queues}))
        return views + (self._after_the_lead() if final else [])

    def _merge(self, *, final: bool) -> None:
        """Steps within one 50 ms become one, so that smoothing goes by time and not by frames."""
        groups = [list(group) for _, group in groupby(self._unmerged, _slot)]
        is_open = groups and not final and not _fills_its_slot(groups[-1][-1].step)
        self._unmerged = groups.pop() if is_open else []
        for group in groups:
            if len(group) > 1:
                first, last = group[0].step, group[-1].step
                step = replace(first, end_s=last.end_s, end_mm=last.end_mm)
                group[0] = _combined(group, step, first.reason == "settling")
            self._leading.append(group[0])

    def _views(self, lead: Reading, others: Mapping[str, Reading | None]) -> Views:
        def absent(name: str) -> Reading:
            reason, detail = self._sensors[name].absent
            return Reading(replace(lead.step, reason=reason, detail=detail), None, name)

        return lead, *(others.get(n) or absent(n) for n in self._sensors if n != lead.sensor)

    def _checked(self, lead: Reading) -> Reading:
        """A `no_arc` that another sensor contradicts is a gap. What came before counts too."""
        step = lead.step
        for name, queue in self._queues.items():
            unexplained = self._unexplained[name]
            while queue and queue[0].step.end_s <= step.start_s:
                if (earlier := queue.popleft()).step.start_s < 0:
                    unexplained.push(earlier)
            for one in _before(queue, step.end_s) if step.senses_nothing else ():
                if one.step.start_s >= step.start_s:
                    unexplained.push(one)
            if unexplained.contradicts(step):
                detail = f"{self._sensors[name].arc_on}, and {self._sensors[self._lead].arc_off}"
                lead = replace(lead, step=replace(step, reason="gap", detail=detail))
        return lead

    def _during(self, name: str, step: Step) -> Reading | None:
        within = _before(self._queues[name], step.end_s)
        return _combined(within, step, False) if within else None

    def _after_the_lead(self) -> list[Views]:
        """If the lead's recording ends while the weld goes on, another sensor carries on alone."""
        last = self._last
        for name, queue in self._queues.items():
            rest = [one for one in queue if last is None or one.step.end_s > last.end_s]
            if last and rest:
                settled_s = sum(r.step.end_s - r.step.start_s for r in rest if r.step.settled)
                for one in rest:
                    self._unexplained[name].push(one)
                goes_on = not last.senses_nothing and settled_s >= _OUTLASTS_S
                rest = _joined(rest, last) if goes_on or self._unexplained[name].is_certain else []
            if rest:
                return Fusion(self._sensors, [name]).push(rest, final=True)
        return []


def _slot(reading: Reading) -> object:
    """Equal for the steps that may be merged."""
    step = reading.step
    if step.isolated:
        return reading
    guard = None if step.reason == "unfamiliar" else step.reason
    return math.floor(step.start_s * STEPS_PER_S + 1e-3), step.settled, guard


def _fills_its_slot(step: Step) -> bool:
    first, after = (math.floor(s * STEPS_PER_S + 1e-3) for s in (step.start_s, step.end_s))
    return step.isolated or after > first


def _before(readings: Iterable[Reading], end_s: float) -> list[Reading]:
    return list(takewhile(lambda one: one.step.start_s < end_s, readings))


def _combined(readings: Sequence[Reading], step: Step, is_settling: bool) -> Reading:
    """One sensor's readings during `step`, as one. Only the lead says when the arc has settled."""
    own = (one.step for one in readings if one.step.reason not in (None, "settling"))
    fault = step if is_settling else next(own, None)
    guarded = replace(
        step,
        settled=all(one.step.settled for one in readings),
        reason=fault.reason if fault else None,
        detail=fault.detail if fault else None,
    )
    seen = [(one.probabilities, one) for one in readings if one.probabilities is not None]
    if not seen:
        return Reading(guarded, None, readings[0].sensor)
    evidence = sum(one.evidence * _share_within(one.step, step) for _, one in seen)
    mean = np.mean([probabilities for probabilities, _ in seen], axis=0)
    return replace(seen[-1][1], step=guarded, probabilities=mean, evidence=evidence)


def _share_within(own: Step, step: Step) -> float:
    overlap_s = min(own.end_s, step.end_s) - max(own.start_s, step.start_s)
    return overlap_s / (own.end_s - own.start_s or 1.0)


def _joined(readings: list[Reading], last: Step) -> list[Reading]:
    """The readings, joined on to `last` in time and position."""
    joined = []
    for reading in readings:
        step, end_mm = reading.step, last.end_mm
        if end_mm is not None and step.start_mm is not None and step.end_mm is not None:
            end_mm = round(end_mm + step.end_mm - step.start_mm, 3)
        last = replace(step, start_s=last.end_s, start_mm=last.end_mm, end_mm=end_mm)
        joined.append(replace(reading, step=last))
    return joined
