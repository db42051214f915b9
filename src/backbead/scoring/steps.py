"""Scores of single steps: the papers' tables, confidence, and changes of state."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from backbead.core.arrays import Array
from backbead.core.states import UNDECIDED, in_order
from backbead.scoring.predictions import Predictions
from backbead.scoring.shares import Count, Interval, interval, ratio, share

NEAR_CHANGE_S = 0.4
_CONFIDENCES = (0.0, 0.7, 0.8, 0.9, 0.95, 0.99, 2.0)


@dataclass(frozen=True)
class ClassScores:
    precision: float | None
    recall: float | None
    f1: float
    support: int
    recall_interval: Interval | None


@dataclass(frozen=True)
class PartScores:
    steps: int
    accuracy: float | None
    defects_passed: float | None
    undecided: float | None


@dataclass(frozen=True)
class ConfidenceBin:
    """Of the decided steps with about this confidence, the share that were right."""

    confidence: float
    accuracy: float
    steps: int


def _scored(welds: Sequence[Predictions], values: Count) -> Array:
    return np.concatenate([values(weld)[weld.scored] for weld in welds])


def confusion(welds: Sequence[Predictions]) -> dict[str, dict[str, int]]:
    truth, predicted = (
        _scored(welds, lambda w: w.truth),
        _scored(welds, lambda w: w.predicted.state),
    )
    counts = Counter(zip(truth, predicted, strict=True))
    names = [*in_order({*truth, *predicted} - {UNDECIDED}), UNDECIDED]
    return {true: {name: counts[true, name] for name in names} for true in in_order(truth)}


def class_scores(
    welds: Sequence[Predictions], counts: dict[str, dict[str, int]]
) -> dict[str, ClassScores]:
    def scores(name: str) -> ClassScores:
        row = counts.get(name, {})
        hits, true, predicted = (
            row.get(name, 0),
            sum(row.values()),
            sum(r[name] for r in counts.values()),
        )
        recalls = interval(welds, lambda w: w.right, lambda w: np.asarray(w.truth == name))
        f1 = 2 * hits / (true + predicted)
        return ClassScores(ratio(hits, predicted), ratio(hits, true), f1, true, recalls)

    return {name: scores(name) for name in next(iter(counts.values())) if name != UNDECIDED}


def part_scores(welds: Sequence[Predictions], *, near_changes: bool) -> PartScores:
    parts = {weld: weld.scored & (_near_a_change(weld) == near_changes) for weld in welds}
    return PartScores(
        steps=int(sum(part.sum() for part in parts.values())),
        accuracy=share(welds, lambda w: w.right, parts.__getitem__),
        defects_passed=share(welds, lambda w: w.passed, lambda w: parts[w] & w.is_defect),
        undecided=share(welds, lambda w: w.undecided, parts.__getitem__),
    )


def _near_a_change(weld: Predictions) -> Array:
    edges_s, scored = weld.edges_s, np.flatnonzero(weld.scored)
    changes = np.flatnonzero(weld.truth[scored[1:]] != weld.truth[scored[:-1]])
    changes_s = (edges_s[scored[changes], 1] + edges_s[scored[changes + 1], 0]) / 2
    apart_s = np.abs(edges_s.mean(axis=1)[:, None] - changes_s)
    return np.asarray((apart_s < NEAR_CHANGE_S).any(axis=1))


def calibration(welds: Sequence[Predictions]) -> list[ConfidenceBin]:
    confidence = _scored(welds, lambda weld: weld.predicted.confidence)
    right, bins = _scored(welds, lambda weld: weld.right), []
    for low, high in pairwise(_CONFIDENCES):
        if (within := (confidence >= low) & (confidence < high)).any():
            means = (float(values[within].mean()) for values in (confidence, right))
            bins.append(ConfidenceBin(next(means), next(means), int(within.sum())))
    return bins


def calibration_error(bins: Sequence[ConfidenceBin]) -> float | None:
    """The mean distance of confidence from accuracy."""
    apart = sum(one.steps * abs(one.confidence - one.accuracy) for one in bins)
    return ratio(apart, sum(one.steps for one in bins))
