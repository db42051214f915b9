"""The guard `unfamiliar`: is this window like the welds that the model was trained on?

Each quantity is checked on its own, at equal current, so that the guard can say what is off.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from backbead.arc.features import Features
from backbead.core.arrays import Array

_TAIL = 0.001
"""This share of training windows may be freaks, and doesn't widen a limit."""
_TAIL_MARGIN = 0.4

_Say = Callable[[float, float], str]
"""Words for the value found and the value expected."""


@dataclass(frozen=True)
class Limit:
    """A quantity is expected at `base` + `slope` × current, and familiar from `low` to `high` off."""

    quantity: str
    base: float
    slope: float
    low: float | None
    high: float


@dataclass(frozen=True)
class _Quantity:
    say: _Say
    slack: float
    slack_share: float = 0.0
    """Slack, absolute and as a share of the level: a change too small to mean anything."""
    too_low_matters: bool = True


def _against(name: str, unit: str, convert: Callable[[float], float] = float) -> _Say:
    return lambda found, usual: (
        f"{name} {convert(found):,.{_digits(convert(found))}f} {unit}, usually "
        f"{max(convert(usual), 0):,.{_digits(convert(usual))}f} {unit}"
    )


def _digits(value: float) -> int:
    return 0 if abs(value) >= 50 else 1 if abs(value) >= 1 else 2


_QUANTITIES = {
    "current_a": _Quantity(_against("mean current", "A"), 1.0, 0.03),
    "voltage_v": _Quantity(lambda found, usual: f"{found - usual:+.1f} V at equal current", 0.1),
    "current_swing_a": _Quantity(_against("current swing", "A"), 1.5, 0.1),
    "voltage_swing_v": _Quantity(_against("voltage swing", "V"), 0.3, 0.1),
    "current_peak_a": _Quantity(_against("peak current", "A"), 3.0, 0.05),
    "current_low_a": _Quantity(_against("lowest current", "A"), 8.0, 0.1),
    "voltage_peak_v": _Quantity(_against("peak voltage", "V"), 6.0, too_low_matters=False),
    "current_rhythm": _Quantity(_against("current rhythm", "Hz", np.exp), 0.15),
    "shorts_per_s": _Quantity(_against("short circuits at", "a second"), 12.0, 0.1),
    "longest_short_ms": _Quantity(_against("longest short", "ms"), 5.0, too_low_matters=False),
    # A quieter logger, or a faster one after filtering, is no reason for doubt.
    "residual_db": _Quantity(
        _against("voltage noise", "V", lambda db: 10 ** (db / 20)), 3.0, too_low_matters=False
    ),
}


def fit_limits(features: Features, groups: Array, states: Array) -> list[Limit]:
    """Limits from how far each group lies off a fit to the others.

    `groups` numbers each window's weld, or its block of time. `states` numbers its class.
    """
    current_a = features["current_a"].astype(float)
    values = np.column_stack([features[name] for name in _QUANTITIES]).astype(float)
    names = np.unique(groups)
    left_out = np.empty_like(values)
    for name in names:
        own = groups == name
        base, slope = _lines(current_a[~own], values[~own], states[~own])
        left_out[own] = values[own] - base - slope * current_a[own, None]

    low, high = np.quantile(left_out, [_TAIL, 1 - _TAIL], axis=0)
    # The next weld may lie beyond all so far: the fewer there are, the farther.
    offsets = np.empty_like(values)
    spread = np.zeros(len(_QUANTITIES))
    for state in np.unique(states):
        cells = [cell for name in names if (cell := (groups == name) & (states == state)).any()]
        medians = np.array([np.median(left_out[cell], axis=0) for cell in cells])
        for cell, median in zip(cells, medians, strict=True):
            offsets[cell] = median
        spread = np.maximum(spread, np.ptp(medians, axis=0))
    between = spread * 2 / len(names) ** 0.8
    below, above = _TAIL_MARGIN * np.quantile(left_out - offsets, [_TAIL, 1 - _TAIL], axis=0)

    base, slope = _lines(current_a, values, states)
    limits = []
    for n, (name, quantity) in enumerate(_QUANTITIES.items()):
        slack = quantity.slack + quantity.slack_share * abs(values[:, n].mean())
        down, up = (np.linalg.norm([between[n], tail[n], slack]) for tail in (below, above))
        lowest = float(low[n] - down) if quantity.too_low_matters else None
        limits.append(Limit(name, float(base[n]), float(slope[n]), lowest, float(high[n] + up)))
    return limits


def _lines(current_a: Array, values: Array, states: Array) -> tuple[Array, Array]:
    """Each quantity's line over the current, with its slope taken within the classes."""
    spread_a = current_a.copy()
    for state in np.unique(states):
        spread_a[states == state] -= current_a[states == state].mean()
    # Over less than about 2 A, a slope is only noise.
    slope = spread_a @ values / (spread_a @ spread_a + 4.0 * len(values))
    slope[0] = 0.0  # the current itself
    return values.mean(axis=0) - slope * current_a.mean(), slope


def what_is_off(features: Features, limits: Sequence[Limit]) -> list[str | None]:
    """For each window, None if it is familiar, else the quantities farthest out, in words."""
    current_a = features["current_a"].astype(float)
    found = np.array([features[limit.quantity] for limit in limits], float)
    usual = np.array([limit.base + limit.slope * current_a for limit in limits])
    low = np.array([[-np.inf if limit.low is None else limit.low] for limit in limits])
    high = np.array([[limit.high] for limit in limits])
    excess = np.nan_to_num(np.maximum((found - usual) / high, (found - usual) / low), nan=np.inf)

    details: list[str | None] = [None] * len(current_a)
    for window in np.flatnonzero(excess.max(axis=0) > 1):
        worst = [n for n in np.argsort(-excess[:, window])[:2] if excess[n, window] > 1]
        if excess[0, window] > 1:
            worst = [0]  # at a strange current, nothing is known of the others
        details[window] = "; ".join(
            _QUANTITIES[limits[n].quantity].say(found[n, window], usual[n, window]) for n in worst
        )
    return details
