"""Scores in a shop's terms: whole defects, alarms and welds, in place of steps."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv

from backbead.core.arrays import equal_runs, true_runs
from backbead.core.results import Outcome
from backbead.core.states import COMPLETE
from backbead.scoring.predictions import RULES, Predictions, Rule
from backbead.scoring.shares import ratio

_LENGTHS = {"mm": (0, 1, 2, 5, 10, 20, 50, None), "s": (0, 0.25, 0.5, 1, 2, 5, 10, None)}
_CLEAR_BEFORE_S = 1.0
"""An onset is timed only after this much good weld, or the last alarm might still be on."""
_LATEST_S = 2.0
_RESULTS = ("ok", "not_ok", "undecided")


@dataclass(frozen=True)
class DefectSpans:
    total: int
    missed: int
    """With no indication anywhere on them."""
    passed: int
    """Of those missed: called complete from end to end."""


@dataclass(frozen=True)
class FalseAlarms:
    """Indications on good weld that touch no defect."""

    total: int
    per_weld: float
    per_m: float | None
    """Of seam that is labelled complete."""


@dataclass(frozen=True)
class Delay:
    """From a defect's onset to the live alarm, without the time that computing takes."""

    defects: int
    median_ms: float
    worst_ms: float
    median_mm: float | None
    worst_mm: float | None


@dataclass(frozen=True)
class LengthScores:
    shortest: float
    longest: float | None
    unit: str
    defects: int
    found: float


@dataclass(frozen=True)
class WeldResults:
    """How many welds came out ok, not_ok and undecided. A bad weld has any defect."""

    good: dict[str, int]
    bad: dict[str, int]
    bad_in_unjudged_zones: dict[str, int]
    """Those of the bad welds whose defects all lie where nothing is scored."""
    bad_passed_at_most: float | None
    """With 95% confidence, no larger share of bad welds comes out ok."""


@dataclass(frozen=True)
class Errors:
    """Good welds that did not come out ok, and bad welds that did."""

    false_rejects: int
    good: int
    escapes: int
    bad: int


@dataclass(frozen=True)
class RuleScores:
    """With one key under [judging] at another value."""

    key: str
    value: float
    as_recorded: Errors
    with_drift: Errors | None
    """Over all changes together, so each weld counts several times."""


@dataclass(frozen=True)
class WeldScores:
    weld: str
    result: Outcome | None
    why: list[str]
    bad: bool
    steps: int
    accuracy: float | None
    undecided: float | None
    defect_steps: int
    defect_steps_passed: int
    defect_spans: int
    defect_spans_missed: int
    false_alarms: int


class Defect(NamedTuple):
    length_s: float
    length_mm: float
    found: bool
    passed: bool
    delay_s: float
    delay_mm: float


def defects_of(weld: Predictions) -> list[Defect]:
    """Each run of one true defect state. What isn't known is NaN. Every still stands alone."""
    edges_s, edges_mm = weld.edges_s, weld.edges_mm
    scored, indicated, passed = np.flatnonzero(weld.scored), weld.indicated, weld.passed
    runs = equal_runs(scored if np.isnan(edges_s).any() else weld.truth[scored])
    defects = []
    for steps in (scored[first:after] for first, after in runs):
        if weld.truth[steps[0]] == COMPLETE:
            continue
        length_s, length_mm = (np.abs(np.diff(e[steps])).sum() for e in (edges_s, edges_mm))
        found, onset_s = bool(indicated[steps].any()), edges_s[steps[0], 0]
        before = (edges_s[:, 1] > onset_s - _CLEAR_BEFORE_S) & (edges_s[:, 0] < onset_s)
        watched = (edges_s[:, 0] >= onset_s) & (edges_s[:, 0] < edges_s[steps[-1], 1] + _LATEST_S)
        alarms_s = edges_s[watched & weld.predicted.alarmed, 1]
        is_timed = found and before.any() and (weld.truth[before] == COMPLETE).all()
        delay_s = alarms_s[0] - onset_s if is_timed and len(alarms_s) else np.nan
        delay_mm = delay_s * length_mm / length_s
        defects.append(
            Defect(length_s, length_mm, found, bool(passed[steps].all()), delay_s, delay_mm)
        )
    return defects


def false_alarms_of(weld: Predictions) -> int:
    indicated, is_good, is_defect = weld.indicated, weld.truth == COMPLETE, weld.is_defect
    if np.isnan(weld.edges_s).any():
        return int((indicated & is_good).sum())
    return sum(
        bool(is_good[a:b].any() and not is_defect[a:b].any()) for a, b in true_runs(indicated)
    )


def defect_spans(defects: Sequence[Defect]) -> DefectSpans:
    missed, passed = sum(not one.found for one in defects), sum(one.passed for one in defects)
    return DefectSpans(len(defects), missed, passed)


def false_alarms(welds: Sequence[Predictions]) -> FalseAlarms:
    total = sum(map(false_alarms_of, welds))
    good_mm = sum(np.abs(np.diff(weld.edges_mm[weld.truth == COMPLETE])).sum() for weld in welds)
    return FalseAlarms(total, total / len(welds), ratio(1000 * total, good_mm))


def delay(defects: Sequence[Defect]) -> Delay | None:
    timed = [(1000 * one.delay_s, one.delay_mm) for one in defects if not np.isnan(one.delay_s)]
    if not timed:
        return None
    (median_ms, median_mm), (worst_ms, worst_mm) = np.quantile(timed, [0.5, 1], axis=0).round(2)
    in_mm = (None, None) if np.isnan(worst_mm) else (float(median_mm), float(worst_mm))
    return Delay(len(timed), float(median_ms), float(worst_ms), *in_mm)


def found_by_length(defects: Sequence[Defect]) -> list[LengthScores]:
    """In millimetres if every weld has positions, else in seconds."""
    unit = "s" if any(np.isnan(one.length_mm) for one in defects) else "mm"
    lengths = np.round([one.length_s if unit == "s" else one.length_mm for one in defects], 3)
    found, scores = np.array([one.found for one in defects]), []
    for shortest, longest in pairwise(_LENGTHS[unit]):
        within = (lengths >= shortest) & (lengths < (longest or np.inf))
        if within.any():
            share = float(found[within].mean())
            scores.append(LengthScores(shortest or 0, longest, unit, int(within.sum()), share))
    return scores


def weld_results(welds: Sequence[Predictions]) -> WeldResults | None:
    if any(weld.result is None for weld in welds):
        return None
    bad_welds = [weld for weld in welds if weld.is_bad]
    good, bad, unjudged = (
        {name: sum(weld.result == name for weld in some) for name in _RESULTS}
        for some in (
            [weld for weld in welds if not weld.is_bad],
            bad_welds,
            [weld for weld in bad_welds if not weld.is_defect.any()],
        )
    )
    escapes, stops = escapes_and_stops(welds)
    return WeldResults(good, bad, unjudged, escape_bound(escapes, stops) if bad_welds else None)


def escapes_and_stops(welds: Sequence[Predictions]) -> tuple[int, int]:
    """How many distinct bad welds came out ok, and how many did not."""
    escapes = {weld.origin for weld in welds if weld.is_bad and weld.result == "ok"}
    return len(escapes), len({weld.origin for weld in welds if weld.is_bad} - escapes)


def escape_bound(escapes: int, stops: int) -> float:
    """Clopper and Pearson's, at 95%. Resampling would claim certainty from no escapes."""
    return float(betaincinv(escapes + 1, stops, 0.95)) if stops else 1.0


def rule_scores(plain: Sequence[Predictions], drifted: Sequence[Predictions]) -> list[RuleScores]:
    def errors(welds: Sequence[Predictions], rule: Rule) -> Errors:
        passes = [(weld.is_bad, weld.under_rules.get(rule) == "ok") for weld in welds]
        bad = sum(is_bad for is_bad, _ in passes)
        return Errors(
            passes.count((False, False)), len(passes) - bad, passes.count((True, True)), bad
        )

    if any(weld.result is None for weld in plain):
        return []
    return [
        RuleScores(*rule, errors(plain, rule), errors(drifted, rule) if drifted else None)
        for rule in RULES
    ]


def worst_first(welds: Sequence[Predictions]) -> list[WeldScores]:
    """Bad welds that came out ok, then by defect steps passed, then by accuracy."""
    scores = []
    for weld in welds:
        spans, scored = defect_spans(defects_of(weld)), weld.scored
        scores.append(
            WeldScores(
                weld=weld.weld,
                result=weld.result,
                why=list(weld.why),
                bad=weld.is_bad,
                steps=int(scored.sum()),
                accuracy=ratio(weld.right[scored].sum(), scored.sum()),
                undecided=ratio(weld.undecided.sum(), scored.sum()),
                defect_steps=int(weld.is_defect.sum()),
                defect_steps_passed=int(weld.passed.sum()),
                defect_spans=spans.total,
                defect_spans_missed=spans.missed,
                false_alarms=false_alarms_of(weld),
            )
        )
    return sorted(
        scores,
        key=lambda s: (
            not (s.bad and s.result == "ok"),
            -s.defect_steps_passed,
            s.accuracy or 0.0,
        ),
    )
