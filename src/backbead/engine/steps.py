"""From verdicts to a table of steps."""

from collections.abc import Sequence

import numpy as np

from backbead.core.arrays import Array
from backbead.core.sensor import Step
from backbead.core.states import BURN_THROUGH
from backbead.core.steps import StepTable
from backbead.engine.foresight import Bead, Foresight
from backbead.engine.verdicts import Verdict


def middles(steps: Sequence[Step]) -> tuple[Array, Array]:
    """In seconds and in millimetres. Rounded, since users join steps and windows on them."""
    edges = [
        (s.start_s, s.end_s, s.start_mm, s.end_mm) if s.still is None else 4 * (None,)
        for s in steps
    ]
    time_s, position_mm = np.array(edges, float).reshape(-1, 2, 2).mean(axis=2).T
    return time_s.round(6), position_mm.round(4)


def step_table(
    verdicts: Sequence[Verdict], classes: Sequence[str], foresight: Foresight | None = None
) -> StepTable:
    """A step under a guard has no probabilities: they would only be its neighbours'."""
    rows = np.full((len(verdicts), len(classes)), np.nan, np.float32)
    for row, verdict in zip(rows, verdicts, strict=True):
        if verdict.step.reason in (None, "unsure"):
            row[:] = verdict.probabilities
    beads = [Bead()] * len(verdicts)
    if foresight:
        starts_s, found = np.array([*foresight.by_step, np.inf]), [*foresight.by_step.values()]
        for n, verdict in enumerate(verdicts):
            step = verdict.step
            place = int(np.searchsorted(starts_s, step.start_s - 1e-6))
            if starts_s[place] < step.end_s - 1e-6:
                has_height = step.reason in (None, "unsure") and verdict.state != BURN_THROUGH
                beads[n] = found[place] if has_height else Bead(warning=found[place].warning)
    return StepTable(
        *middles([verdict.step for verdict in verdicts]),
        state=np.array([verdict.state for verdict in verdicts], object),
        reason=np.array([verdict.step.reason for verdict in verdicts], object),
        probabilities=dict(zip(classes, rows.T, strict=True)),
        heights_mm=np.array([bead[:3] for bead in beads], float).reshape(-1, 3),
        warning=np.array([bead.warning for bead in beads], object),
    )
