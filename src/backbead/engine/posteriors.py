"""Each step's probabilities once enough of its neighbours have come, for any number of sensors."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from backbead.core.arrays import Array
from backbead.core.sensor import Reading
from backbead.engine.constants import DecisionConstants
from backbead.engine.fusion import Views
from backbead.engine.smoothing import smooth, weighted
from backbead.engine.tracking import LevelModel, Tracker

_DECIDED = 0.999
_BLOCK_STEPS = 4
_PAUSE_STEPS = 60
_LONGEST_WAIT_STEPS = 1200


class Posterior(NamedTuple):
    views: Views
    together: Array
    alone: dict[str, Array]
    """By each sensor, if there are several."""


def counts(reading: Reading, views: Views) -> bool:
    lead = views[0].step
    # With no current there may still be a weld, if the probe has failed.
    is_welded = lead.settled or (lead.reason != "settling" and reading.step.settled)
    return is_welded and reading.step.reason is None


def smoothed(
    rows: list[Views], classes: int, constants: DecisionConstants, *, guarded: bool
) -> tuple[Array, dict[str, Array]]:
    """Probabilities, shape (steps, classes), from all sensors together and from each alone."""
    weights: dict[str, Array] = {}
    for sensor in sorted({reading.sensor for views in rows for reading in views}):
        table, evidence = np.full((len(rows), classes), np.nan), np.ones((len(rows), 1))
        for n, views in enumerate(rows):
            for reading in views:
                is_used = reading.sensor == sensor and (not guarded or counts(reading, views))
                if is_used and reading.probabilities is not None:
                    table[n], evidence[n] = reading.probabilities, reading.evidence
        weights[sensor] = weighted(table, evidence)
    isolated = np.array([views[0].step.isolated for views in rows])
    done = {reading.sensor for views in rows for reading in views if reading.is_smoothed}

    def of(sensors: Collection[str]) -> Array:
        found = np.ones((len(rows), classes))
        if raw := [weights[name] for name in sensors if name not in done]:
            found = smooth(np.prod(raw, axis=0), constants, isolated)
        for name in done.intersection(sensors):
            found = found * weights[name]
            found /= found.sum(axis=1, keepdims=True)
        return found

    return of(weights), {name: of([name]) for name in weights if len(weights) > 1}


class ChainSmoother:
    """By the hidden Markov chain, over a fixed stretch either side."""

    def __init__(self, classes: int, constants: DecisionConstants) -> None:
        self._classes, self._constants = classes, constants
        self._rows: list[Views] = []
        self._done = 0
        """How many of the kept rows are only there as the past."""

    def push(self, rows: list[Views], *, final: bool) -> list[Posterior]:
        self._rows += rows
        is_still, constants = bool(rows) and rows[-1][0].step.still is not None, self._constants
        stop = len(self._rows) - (0 if final or is_still else constants.steps_ahead)
        if stop <= self._done:
            return []
        together, alone = smoothed(self._rows, self._classes, constants, guarded=True)
        found = [
            Posterior(self._rows[n], together[n], {name: one[n] for name, one in alone.items()})
            for n in range(self._done, stop)
        ]
        self._rows = self._rows[max(stop - constants.steps_behind, 0) :]
        self._done = min(stop, constants.steps_behind)
        return found


class TrackedSmoother:
    """With one sensor's offset hidden. Steps wait for as long as a shift could explain them."""

    def __init__(
        self, sensor: str, model: LevelModel, constants: DecisionConstants, *, is_alone: bool
    ) -> None:
        self._sensor, self._ahead, classes = sensor, constants.steps_ahead, len(model.means)
        self._chain = None if is_alone else ChainSmoother(classes, constants)
        self._trackers = [Tracker(model, constants.change_per_step) for _ in range(2 - is_alone)]
        """With the other sensors, and then without them."""
        self._waiting: list[tuple[Posterior, int]] = []
        """Each with its time in the trackers."""
        self._nothing, self._unseen = np.full(classes, 1 / classes), _PAUSE_STEPS
        self._row, self._time = -1, 0

    def push(self, rows: list[Views], *, final: bool) -> list[Posterior]:
        plain = (Posterior(views, self._nothing, {}) for views in rows)
        found = []
        for one in self._chain.push(rows, final=final) if self._chain else plain:
            if counted := [reading for reading in one.views if counts(reading, one.views)]:
                self._follow(counted)
            self._unseen = 0 if counted else self._unseen + 1
            if self._unseen > _PAUSE_STEPS:
                found += [*self._release(len(self._waiting)), one]
                continue
            self._waiting.append((one, self._time))
            ready = len(self._waiting) - self._ahead
            if ready > 0 and ready % _BLOCK_STEPS == 0:
                found += self._release(ready) if self._is_decided(ready) else []
        return found + (self._release(len(self._waiting)) if final else [])

    def _follow(self, counted: list[Reading]) -> None:
        channels, others = None, list[Array]()
        for reading in counted:
            if reading.sensor != self._sensor and reading.probabilities is not None:
                others.append(weighted(reading.probabilities, reading.evidence))
            elif reading.sensor == self._sensor and reading.step.row != self._row:
                # At an arc's ends, steps share one window.
                channels, self._row = reading.channels, reading.step.row or 0
        for tracker, evidence in zip(self._trackers, (others, ()), strict=False):
            self._time = tracker.push(channels, evidence, resumes=self._unseen > 0)

    def _is_decided(self, ready: int) -> bool:
        since = self._waiting[ready - 1][1]
        return ready >= _LONGEST_WAIT_STEPS or all(
            tracker.smoothed(since)[0].max() >= _DECIDED for tracker in self._trackers
        )

    def _release(self, count: int) -> list[Posterior]:
        if not count:
            return []
        ready, self._waiting = self._waiting[:count], self._waiting[count:]
        since, found = ready[0][1], []
        together, *alone = (tracker.smoothed(since) for tracker in self._trackers)
        for tracker in self._trackers:
            tracker.forget(ready[-1][1])
        for one, time in ready:
            own = {self._sensor: alone[0][time - since]} if alone else {}
            found.append(Posterior(one.views, together[time - since], one.alone | own))
        return found
