"""Assigning welds to folds."""

from collections.abc import Hashable, Sequence

import numpy as np

from backbead.core.arrays import Array


def numbered(keys: Sequence[Hashable]) -> Array:
    """The same number for equal keys, counted in order of first appearance."""
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], int)


def assign_folds(groups: Array, labels: Array, folds: int, *, seed: int) -> Array:
    """Each row's fold. A group stays whole, and each class is spread over the folds.

    `groups` and `labels` are whole numbers, one a row.
    """
    names, group_rows = np.unique(groups, return_inverse=True)
    counts = np.zeros((len(names), labels.max() + 1))
    np.add.at(counts, (group_rows, labels), 1)
    # A group goes by the class that it holds the largest share of, which favours rare classes.
    kind = (counts / np.maximum(counts.sum(axis=0), 1)).argmax(axis=1)
    order = np.lexsort([np.random.default_rng(seed).random(len(names)), kind])
    return np.asarray((np.argsort(order) % folds)[group_rows])


def time_blocks(groups: Array, blocks: int) -> Array:
    """Cut each group's rows, in order, into `blocks` groups."""
    cut = np.empty_like(groups)
    for name in np.unique(groups):
        rows = np.flatnonzero(groups == name)
        cut[rows] = name * blocks + np.arange(len(rows)) * blocks // len(rows)
    return cut


def random_groups(groups: Array, *, seed: int) -> Array:
    """As many groups, with the rows spread among them at random, as if they were independent."""
    return np.random.default_rng(seed).permutation(groups)
