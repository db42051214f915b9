"""From a sensor's steps and inputs to its readings."""

from collections.abc import Sequence

import numpy as np

from backbead.core.sensor import STEP_S, BeadCues, Reading, Step
from backbead.core.states import PENETRATION_STATES
from backbead.engine.height import DepthFilter, HeightModel
from backbead.sensors.kind import Batch, Estimate, Fitted, SensorKind


class ReadingMaker:
    """For one weld. Each input is read once, for its provisional step and its final one."""

    def __init__(self, kind: SensorKind, fitted: Fitted, height: HeightModel | None = None) -> None:
        self._kind, self._fitted, self._height = kind, fitted, height
        self._gauges = height.gauges_of(kind.name) if height else []
        self._depth = (
            DepthFilter(height, [kind.name]) if height and height.judges == kind.name else None
        )
        self._known_s, self._judged_row = -1.0, -1
        self._name, self._evidence = kind.name, fitted.card.evidence
        self._read = kind.reader(fitted)
        self._estimates: list[tuple[Estimate, BeadCues | None]] = []
        self._first_row = 0

    def provisional(self, steps: Sequence[Step], batch: Batch) -> list[Reading]:
        if len(batch.inputs):
            found = self._read(batch)
            self._estimates += zip(found, self._bead_cues(batch, found), strict=True)
        for step in steps if self._depth else ():
            self._judge_by_depth(step)
        return [self._reading(step) for step in steps]

    def _judge_by_depth(self, step: Step) -> None:
        """Put the depth's probabilities in place of the network's, once for each input."""
        if step.row is None or step.row <= self._judged_row:
            return
        (estimate, bead), self._judged_row = self._estimates[step.row - self._first_row], step.row
        assert self._depth and self._height and bead and bead.means
        if step.reason or estimate.unfamiliar:
            return
        if step.known_s != self._known_s:  # at an arc's end, steps share one window
            self._depth.push(self._name, bead.scores_mm, bead.means[0], step.end_s, STEP_S)
            self._known_s = step.known_s
        chances = self._depth.chances(self._height.calibrations[self._name].edges_mm)
        own = np.array([chances[PENETRATION_STATES.index(s)] for s in self._fitted.classes]).clip(0)
        self._estimates[step.row - self._first_row] = estimate._replace(probabilities=own), bead

    def settled(self, steps: Sequence[Step]) -> list[Reading]:
        readings = [self._reading(step) for step in steps]
        row = next((step.row for step in reversed(steps) if step.row is not None), self._first_row)
        self._estimates, self._first_row = self._estimates[row - self._first_row :], row
        return readings

    def _bead_cues(self, batch: Batch, found: list[Estimate]) -> Sequence[BeadCues | None]:
        inputs = (
            self._kind.bead_inputs(self._fitted, batch, lambda: found) if self._gauges else None
        )
        if inputs is None:
            return [None] * len(found)
        scores = [
            one.read(inputs.of(is_level=one.is_level), inputs.current_a) for one in self._gauges
        ]
        means = [None] * len(found) if inputs.means is None else inputs.means.tolist()
        return [*map(BeadCues, np.transpose(scores).tolist(), means)]

    def _reading(self, step: Step) -> Reading:
        if step.row is None:
            return Reading(step, None, self._name)
        estimate, bead = self._estimates[step.row - self._first_row]
        probabilities, unfamiliar, values, channels, unlike, _, newest = estimate
        share = min((step.end_s - step.start_s) / STEP_S, 2.0)
        evidence = 1.0 if step.isolated else self._evidence * share
        evidence = 1.0 if self._depth else evidence
        guarded = step.guarded("unfamiliar", unfamiliar)
        return Reading(
            guarded,
            probabilities,
            self._name,
            evidence,
            not unfamiliar,
            values,
            channels,
            newest,
            unlike,
            bead,
            is_smoothed=bool(self._depth),
        )
