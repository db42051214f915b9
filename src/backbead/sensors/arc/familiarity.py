"""The guard `unfamiliar`: is this window like the welds that the model was trained on?

Each quantity is checked on its own, at equal current, so that the guard can say what is off.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest

import numpy as np

from backbead.core.arrays import Array, framed
from backbead.learn.examples import MIN_WELDS
from backbead.learn.splits import time_blocks
from backbead.sensors.arc.features import current_slopes
from backbead.sensors.arc.quantities import (
    EACH_WINDOW,
    SUSTAINED,
    SUSTAINED_WINDOWS,
    GuardedQuantity,
)

GUARDED_FEATURES = {"current_a", *(q.feature for q in (*EACH_WINDOW.values(), *SUSTAINED.values()))}
_VOLTAGE = {"voltage_v": EACH_WINDOW["voltage_v"]}
_TAIL = 0.001
"""This share of training windows may be freaks, and doesn't widen a limit."""
_TAIL_MARGIN = 0.4


@dataclass(frozen=True)
class Limit:
    """Expected at `base` + `slope` × current, and familiar from `low` to `high` off that."""

    quantity: str
    base: float
    slope: float
    low: float | None
    high: float


def fit_limits(
    features: Mapping[str, Array], groups: Array, labels: Array, *, by_weld: bool
) -> list[Limit]:
    """Limits from how far each group lies off a fit to the others.

    `groups` numbers each window's weld, or its block of time, and `labels` its class.
    """
    table = _table(features, EACH_WINDOW)
    # With one class this guard is the only judge, so it is stricter, and looks at more.
    if labels.any():
        return _fit(table, EACH_WINDOW, groups, labels, caution=3.5)
    limits = _fit(table, EACH_WINDOW, groups, labels, caution=2.0)
    table = _table(features, SUSTAINED)
    means = [_trailing_means(table[groups == name]) for name in np.unique(groups)]
    if by_weld and sum(len(weld) > SUSTAINED_WINDOWS for weld in means) >= MIN_WELDS:
        groups = np.repeat(np.arange(len(means)), [len(weld) for weld in means])
        limits += _fit(np.vstack(means), SUSTAINED, groups, 0 * groups, caution=2.0)
    return limits


def fit_complete_limits(
    features: Mapping[str, Array], groups: Array, *, is_strict: bool
) -> list[Limit]:
    """Of the complete windows. Strict ones also have to keep out a state that was never seen."""
    table = _table(features, SUSTAINED)
    means = [
        m for name in np.unique(groups) if len(m := _trailing_means(table[groups == name])) > 1
    ]
    limits = []
    if is_strict:
        own = groups if len(np.unique(groups)) >= MIN_WELDS else time_blocks(groups, 4)
        limits += _fit(_table(features, _VOLTAGE), _VOLTAGE, own, 0 * own, caution=2.0)
    if len(means) >= MIN_WELDS:
        groups = np.repeat(np.arange(len(means)), [len(weld) for weld in means])
        limits += _fit(np.vstack(means), SUSTAINED, groups, 0 * groups, 2.0 if is_strict else 5.0)
    return limits


def widened(limits: list[Limit], features: Mapping[str, Array], shift_v: float) -> list[Limit]:
    """To let in an offset or a resistance that moves the mean voltage by that much."""
    share = {
        f"voltage{part}_v": float(np.max(features[f"current{part}_a"] / features["current_a"]))
        for part in ("", "_swing", "_peak")
    }

    def wider(limit: Limit) -> Limit:
        more = shift_v * share.get((EACH_WINDOW | SUSTAINED)[limit.quantity].feature, 0.0)
        return replace(limit, low=limit.low and limit.low - more, high=limit.high + more)

    return [wider(limit) for limit in limits]


def _table(features: Mapping[str, Array], quantities: Mapping[str, GuardedQuantity]) -> Array:
    """A row a window: its current, and then each quantity."""
    columns = [
        features[one.feature] if one.column is None else features[one.feature][:, one.column]
        for one in quantities.values()
    ]
    return np.array([features["current_a"], *columns], float).T


def _trailing_means(table: Array) -> Array:
    if len(table) < SUSTAINED_WINDOWS:
        return table[:0]
    recent = framed(table.T, range(len(table) - SUSTAINED_WINDOWS + 1), SUSTAINED_WINDOWS)
    return np.asarray(np.ascontiguousarray(recent).sum(axis=2).T / SUSTAINED_WINDOWS)


def _fit(
    table: Array,
    quantities: Mapping[str, GuardedQuantity],
    groups: Array,
    labels: Array,
    caution: float,
) -> list[Limit]:
    current_a, values = table[:, 0], table[:, 1:]

    def lines(rows: Array) -> tuple[Array, Array]:
        slope = current_slopes(current_a[rows], values[rows], labels[rows])
        slope *= [name != "current_a" for name in quantities]
        return values[rows].mean(axis=0) - slope * current_a[rows].mean(), slope

    names, left_out = np.unique(groups), np.empty_like(values)
    for name in names:
        base, slope = lines(groups != name)
        own = groups == name
        left_out[own] = values[own] - base - slope * current_a[own, None]
    low, high = np.quantile(left_out, [_TAIL, 1 - _TAIL], axis=0)

    offsets, spread = np.empty_like(values), np.zeros(len(quantities))
    for label in np.unique(labels):
        cells = [cell for name in names if (cell := (groups == name) & (labels == label)).any()]
        medians = np.array([np.median(left_out[cell], axis=0) for cell in cells])
        for cell, median in zip(cells, medians, strict=True):
            offsets[cell] = median
        spread = np.maximum(spread, np.ptp(medians, axis=0))
    # The next weld may lie beyond all so far: the fewer there are, the farther.
    between = caution * spread / len(names) ** 0.8
    below, above = _TAIL_MARGIN * np.quantile(left_out - offsets, [_TAIL, 1 - _TAIL], axis=0)

    base, slope = lines(np.ones(len(values), bool))
    limits = []
    for n, (name, quantity) in enumerate(quantities.items()):
        slack = quantity.slack + quantity.slack_share * abs(values[:, n].mean())
        down, up = (np.linalg.norm([between[n], tail[n], slack]) for tail in (below, above))
        lowest = float(low[n] - down) if quantity.too_low_matters else None
        limits.append(Limit(name, float(base[n]), float(slope[n]), lowest, float(high[n] + up)))
    return limits


class Familiarity:
    """Checks one weld's windows, in order."""

    def __init__(self, limits: Sequence[Limit]) -> None:
        self._each, self._sustained = _Check(limits, EACH_WINDOW), _Check(limits, SUSTAINED)
        self._recent = np.zeros((0, 1 + len(self._sustained.quantities)))

    def what_is_off(
        self, features: Mapping[str, Array], known: Sequence[str | None] = ()
    ) -> list[str | None]:
        """For each window, None if it is familiar, else the quantities farthest out, in words.

        What another check has found, in `known`, stays.
        """
        details: list[str | None] = [None] * len(features["current_a"])
        if self._each.quantities:
            details = self._each.details(_table(features, self._each.quantities))
        details = [first or own for first, own in zip_longest(known, details)]
        if self._sustained.quantities:
            # A disturbance that is flagged on its own must not linger in the means.
            familiar = [window for window, detail in enumerate(details) if detail is None]
            table = _table(features, self._sustained.quantities).take(familiar, 0)
            table = np.concatenate([self._recent, table])
            self._recent = table[1 - SUSTAINED_WINDOWS :]
            sustained = self._sustained.details(_trailing_means(table))
            for window, detail in zip(familiar[::-1], sustained[::-1], strict=False):
                details[window] = detail
        return details


class _Check:
    """Those of the limits that are on the `known` quantities."""

    def __init__(self, limits: Sequence[Limit], known: Mapping[str, GuardedQuantity]) -> None:
        limits = [one for one in limits if one.quantity in known]
        self.quantities = {one.quantity: known[one.quantity] for one in limits}
        rows = [(o.base, o.slope, -np.inf if o.low is None else o.low, o.high) for o in limits]
        self._base, self._slope, self._low, self._high = np.reshape(rows, (-1, 4)).T

    def details(self, table: Array) -> list[str | None]:
        found, usual = table[:, 1:], self._base + self._slope * table[:, :1]
        excess = np.maximum((off := found - usual) / self._high, off / self._low)
        details: list[str | None] = [None] * len(table)
        if (excess <= 1).all():
            return details
        excess, names = np.nan_to_num(excess, nan=np.inf), list(self.quantities)
        for window in np.flatnonzero((excess > 1).any(axis=1)):
            worst = [n for n in np.argsort(-excess[window]) if excess[window, n] > 1]
            # At a strange current, nothing is known of the others.
            worst = [n for n in worst if names[n] == "current_a"] or worst[:2]
            details[window] = "; ".join(
                self.quantities[names[n]].say(found[window, n], usual[window, n]) for n in worst
            )
        return details
