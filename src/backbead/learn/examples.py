"""Training windows, and which of them each member of a network must not see."""

from dataclasses import dataclass, field
from typing import Literal, Protocol

import numpy as np

from backbead.core.arrays import Array
from backbead.learn.splits import assign_folds, time_blocks

FOLDS = 5
NEVER_LEFT_OUT = -1
MIN_WELDS = 3
"""With fewer, blocks of time are left out in place of welds."""
_EDGE_STEPS = 4

LeftOut = Literal["welds", "time_blocks", "random_windows"]


@dataclass(frozen=True)
class Validation:
    """How a network did on what was left out of fitting. This also chose when to stop."""

    left_out: LeftOut
    accuracy: float
    loss_by_epoch: list[float] = field(default_factory=list)
    fit_loss_by_epoch: list[float] = field(default_factory=list)
    accuracy_by_epoch: list[float] = field(default_factory=list)
    fit_accuracy_by_epoch: list[float] = field(default_factory=list)
    """Of single windows or frames."""
    test_accuracy: float | None = None
    """On the paper's recipe's third share of random windows."""
    accuracy_by_welds: list[tuple[int, float]] = field(default_factory=list)
    """For a fit without epochs: from this many welds, the accuracy on the others."""


class Rows(Protocol):
    """An array, or whatever gives its rows by their numbers."""

    def __getitem__(self, chosen: int | Array, /) -> Array: ...


@dataclass(frozen=True, eq=False)
class Examples:
    """A row a labelled window or frame, each weld's in time order."""

    inputs: Rows
    labels: Array
    welds: Array
    """Copies of one recording share a number."""
    steps: Array
    """Each window's place on one time line of all welds."""
    classes: int


def guard_groups(welds: Array) -> tuple[Array, LeftOut]:
    """The groups that are left out in turn to set a guard's limits."""
    if welds.max() + 1 >= MIN_WELDS:
        return welds, "welds"
    return time_blocks(welds, 4), "time_blocks"


def validation_folds(examples: Examples, *, seed: int) -> tuple[Array, LeftOut]:
    """Each row's fold, by whole welds; by blocks of time where those cannot be spared."""
    labels, welds = examples.labels, examples.welds
    folds = _spared(assign_folds(welds, labels, FOLDS, seed=seed), labels)
    if len(np.unique(labels[folds != NEVER_LEFT_OUT])) >= 2:
        return folds, "welds"
    blocks = time_blocks(welds * examples.classes + labels, FOLDS)
    return _spared(blocks % FOLDS, labels), "time_blocks"


def random_split(
    rows: int, shares: tuple[int, int, int], *, most: int, seed: int
) -> tuple[Array, Array, Array]:
    """The papers' way. Gives the rows to fit and validate on, the folds, and the rows to test."""
    drawn = np.random.default_rng(seed).permutation(rows)[:most]
    _, validating, testing = np.split(drawn, len(drawn) * np.cumsum(shares[:2]) // sum(shares))
    folds = np.full(rows, NEVER_LEFT_OUT)
    folds[validating] = 0
    return drawn[: len(drawn) - len(testing)], folds, testing


def _spared(folds: Array, labels: Array) -> Array:
    """Never leave out a fold that holds nearly all of a class. The others are renumbered."""
    totals = np.bincount(labels)
    spared = np.full_like(folds, NEVER_LEFT_OUT)
    for fold in np.unique(folds):
        if (np.bincount(labels[folds == fold], minlength=len(totals)) <= 0.9 * totals).all():
            spared[folds == fold] = spared.max() + 1
    return spared


def class_weights(labels: Array) -> Array:
    """A weight a row, so that every class counts the same."""
    return np.asarray(1 / np.bincount(labels)[labels])


def edge_weights(examples: Examples) -> Array:
    """Windows across a change of state are rare, and alone teach where a span ends."""
    steps, labels = examples.steps, examples.labels
    before_change = steps[:-1][(np.diff(labels) != 0) & (np.diff(steps) == 1)]
    near = np.isin(steps, before_change[:, None] + np.arange(1 - _EDGE_STEPS, 1 + _EDGE_STEPS))
    return np.where(near, np.clip(0.25 * len(near) / max(near.sum(), 1), 1, 10), 1.0)
