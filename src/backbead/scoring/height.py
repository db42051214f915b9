"""Scores of the back bead's height, and of the warnings that follow from it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from backbead.core.arrays import Array, equal_runs
from backbead.core.states import BURN_THROUGH, COMPLETE, INCOMPLETE
from backbead.scoring.predictions import Predictions
from backbead.scoring.shares import ratio

LEAST_LEAD_S = 0.5
_CLEAR_BEFORE_S = 2.0
"""An onset counts after this much good weld."""
_DUE_S = 2.0
"""A warning is false if its defect has not come by this long after it has ended."""
_LAPSE_S = 0.5


@dataclass(frozen=True)
class WarningScores:
    onsets: int
    warned: float | None
    """The share of them with a warning at least 0.5 s ahead."""
    median_lead_ms: float | None
    median_lead_mm: float | None
    """Of those that had any."""
    false_warnings: int
    false_per_m: float | None
    """Of seam that is labelled complete."""


@dataclass(frozen=True)
class HeightScores:
    """Over the complete stretches of scanned welds."""

    given: float
    """The share of those steps that have a height."""
    error_mm: float | None
    coverage: float | None
    """The share of true heights within the 90% interval."""
    interval_mm: float | None
    """Its mean width."""
    settings_only_error_mm: float
    settings_only_coverage: float
    warnings: WarningScores | None


def height_scores(welds: Sequence[Predictions]) -> HeightScores | None:
    rows = [
        np.column_stack(
            [one.scan_mm, one.heights_mm, np.tile(one.by_settings_mm, (len(one.scan_mm), 1))]
        )[(weld.truth == COMPLETE) & np.isfinite(one.scan_mm)]
        for weld in welds
        if (one := weld.bead)
    ]
    if not sum(map(len, rows)):
        return None
    true_mm, height_mm, low_mm, high_mm, guess_mm, reach_mm = np.vstack(rows).T
    given, guess_misses_mm = np.isfinite(height_mm), np.abs(guess_mm - true_mm)

    def mean(values: Array) -> float | None:
        return ratio(values[given].sum(), given.sum())

    return HeightScores(
        given=float(given.mean()),
        error_mm=mean(np.abs(height_mm - true_mm)),
        coverage=mean((low_mm <= true_mm) & (true_mm <= high_mm)),
        interval_mm=mean(high_mm - low_mm),
        settings_only_error_mm=float(guess_misses_mm.mean()),
        settings_only_coverage=float(np.mean(guess_misses_mm <= reach_mm)),
        warnings=_warning_scores(welds) if given.any() else None,
    )


def _warning_scores(welds: Sequence[Predictions]) -> WarningScores:
    leads, false, good_mm = list[tuple[float, float]](), 0, 0.0
    for weld in welds:
        if not weld.bead:
            continue
        (start_s, end_s), truth, warning = weld.edges_s.T, weld.truth, weld.bead.warning
        known_s = np.maximum([step.known_s for step in weld.steps], end_s)
        lengths_mm = np.abs(np.diff(weld.edges_mm))[:, 0]
        runs = [(a, b - 1) for a, b in equal_runs(warning) if warning[a]]
        good_mm += lengths_mm[truth == COMPLETE].sum()
        for first, last in runs:
            is_due = (end_s > start_s[first]) & (start_s < known_s[last] + _DUE_S)
            false += truth[first] == COMPLETE and warning[first] not in truth[is_due]
        for first, onset in equal_runs(truth)[:-1]:
            is_clear = (
                truth[first] == COMPLETE and start_s[onset] - start_s[first] >= _CLEAR_BEFORE_S
            )
            if is_clear and truth[onset] in (INCOMPLETE, BURN_THROUGH):
                own_s = (
                    known_s[a]
                    for a, b in runs
                    if warning[a] == truth[onset] and known_s[b] + _LAPSE_S >= start_s[onset]
                )
                lead_s = max(start_s[onset] - min(own_s, default=np.inf), 0.0)
                leads.append((lead_s, lead_s * lengths_mm[onset] / (end_s[onset] - start_s[onset])))
    warned = [lead for lead in leads if lead[0]]
    median_s, median_mm = np.median(warned, axis=0).round(3).tolist() if warned else (None, None)
    return WarningScores(
        onsets=len(leads),
        warned=ratio(sum(lead_s >= LEAST_LEAD_S - 1e-6 for lead_s, _ in leads), len(leads)),
        median_lead_ms=median_s and 1000 * median_s,
        median_lead_mm=median_mm,
        false_warnings=int(false),
        false_per_m=ratio(1000 * false, good_mm),
    )
