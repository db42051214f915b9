"""Scores from true and predicted states."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from backbead.core.arrays import Array
from backbead.core.results import Basis
from backbead.core.states import COMPLETE, UNDECIDED, in_one_weld, in_order

_RESAMPLES = 2000


@dataclass(frozen=True, eq=False)
class Predictions:
    """One weld's scored steps, as arrays of state names."""

    truth: Array
    said: Array
    said_before_guards: Array
    said_by_settings: Array | None = None


@dataclass(frozen=True)
class ClassScores:
    precision: float | None
    recall: float | None
    f1: float
    support: int


@dataclass(frozen=True)
class Scores:
    """Shares of labelled, settled steps, from 0 to 1. `undecided` counts as wrong."""

    split: str
    welds: int
    accuracy: float
    accuracy_before_guards: float
    accuracy_interval: tuple[float, float] | None
    """95%, from resampling whole welds."""
    settings_only_accuracy: float | None
    chance_accuracy: float
    """What always naming the commonest state scores."""
    defects_passed: float | None
    undecided: float
    classes: dict[str, ClassScores]
    confusion: dict[str, dict[str, int]]
    simulated: bool
    basis: Basis
    unvalidated_classes: list[str]
    """Those in a single weld. Left out, that weld's state is one that the model never saw."""
    sensors: dict[str, "Scores"] = field(default_factory=dict)
    """With two sensors, each alone. The other figures are then those of both together."""


def score(welds: Sequence[Predictions], *, split: str, simulated: bool, basis: Basis) -> Scores:
    truth = np.concatenate([weld.truth for weld in welds])
    said = np.concatenate([weld.said for weld in welds])
    unguarded = np.concatenate([weld.said_before_guards for weld in welds])
    by_settings = [weld.said_by_settings for weld in welds if weld.said_by_settings is not None]
    counts = Counter(zip(truth, said, strict=True))
    names = in_order({*truth, *said} - {UNDECIDED})
    is_defect = truth != COMPLETE
    return Scores(
        split=split,
        welds=len(welds),
        accuracy=float(np.mean(said == truth)),
        accuracy_before_guards=float(np.mean(unguarded == truth)),
        accuracy_interval=_interval(welds),
        settings_only_accuracy=(
            float(np.mean(np.concatenate(by_settings) == truth))
            if len(by_settings) == len(welds)
            else None
        ),
        chance_accuracy=max(Counter(truth).values()) / len(truth),
        defects_passed=float(np.mean(said[is_defect] == COMPLETE)) if is_defect.any() else None,
        undecided=float(np.mean(said == UNDECIDED)),
        classes={name: _class_scores(truth == name, said == name) for name in names},
        confusion={
            true: {name: counts[true, name] for name in (*names, UNDECIDED)}
            for true in in_order(truth)
        },
        simulated=simulated,
        basis=basis,
        unvalidated_classes=in_one_weld((str(n), weld.truth) for n, weld in enumerate(welds)),
    )


def _class_scores(is_true: Array, is_said: Array) -> ClassScores:
    hits, true, said = (int(flags.sum()) for flags in (is_true & is_said, is_true, is_said))
    return ClassScores(
        precision=hits / said if said else None,
        recall=hits / true if true else None,
        f1=2 * hits / (true + said),
        support=true,
    )


def _interval(welds: Sequence[Predictions]) -> tuple[float, float] | None:
    if len(welds) < 2:
        return None
    right, steps = np.array([((w.said == w.truth).sum(), len(w.truth)) for w in welds]).T
    drawn = np.random.default_rng(0).integers(len(welds), size=(_RESAMPLES, len(welds)))
    low, high = np.quantile(right[drawn].sum(axis=1) / steps[drawn].sum(axis=1), [0.025, 0.975])
    return float(low), float(high)
