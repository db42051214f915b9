"""Measuring how channels follow the state: their lag, their noise and their wander."""

from itertools import product
from typing import NamedTuple

import numpy as np

from backbead.core.arrays import Array
from backbead.learn.effects import Effects, fit_effects

WANDER_STEPS = 60.0
_LAG_STEPS = (2.0, 0.01, 1.0, 3.5, 5.0)
_DELAYS = (0, -1, 1, -2, 2)
_TAIL_STEPS = 14
_MOST_CHANGING_WELDS = 30


class ChannelFit(NamedTuple):
    effects: Effects
    response: Array
    sudden: Array
    """The response without the pool's lag."""
    noise: Array
    """Of one window."""
    wander: Array


def fit_channels(
    values: Array,
    labels: Array,
    welds: Array,
    steps: Array,
    setting: Array,
    *,
    reach_steps: int,
    is_newest: bool = False,
) -> ChannelFit:
    """`values` has a row for each window, in time order, and a column for each channel.

    With `is_newest`, they are measured over the window's last step alone.
    """
    length, classes = 2 * reach_steps + _TAIL_STEPS, labels.max() + 1
    # Beyond a labelled stretch, its nearest label goes on.
    wanted = steps[:, None] + reach_steps - np.arange(length)
    places = np.rint(np.interp(wanted, steps, np.arange(len(steps)))).astype(int)
    pasts = np.eye(classes, dtype=np.float32)[
        np.where(welds[places] == welds[:, None], labels[places], labels[:, None])
    ]
    centre, halves, delays = (
        (0.5, [0.5], (0, 1))
        if is_newest
        else (reach_steps, [reach_steps, reach_steps / 2], _DELAYS)
    )
    responses = [
        _response(length, centre + delay, half, lag)
        for half, lag, delay in product(halves, _LAG_STEPS, delays)
    ]
    sudden = np.tile(
        _response(length, centre, halves[0], min(_LAG_STEPS))[:, None], values.shape[1]
    )
    changing = np.isin(
        welds,
        np.unique(welds[:-1][(np.diff(labels) != 0) & (np.diff(welds) == 0)])[
            :_MOST_CHANGING_WELDS
        ],
    )
    best = np.zeros(values.shape[1], int)
    if changing.any():
        own, theirs = centred(values[changing], welds[changing]), pasts[changing]
        designs = (centred(one @ theirs, welds[changing])[:, 1:] for one in responses)
        best = np.argmin([((own - x @ np.linalg.lstsq(x, own)[0]) ** 2).sum(0) for x in designs], 0)
    fits, residuals = [], []
    for column, choice in zip(values.T, best, strict=True):
        shares = (responses[choice] @ pasts).astype(float)
        fits.append(fit := fit_effects(column[:, None], shares, welds, setting))
        residuals.append(column - fit.usual(setting)[:, 0] - shares @ fit.means[:, 0])
    means, variance, _, curve, offsets, _ = (np.hstack(part) for part in zip(*fits, strict=True))
    rest, apart = centred(np.array(residuals).T, welds), 2 * reach_steps + 1
    # Windows that share no samples have only the wander in common.
    pairs = np.flatnonzero(
        (steps[apart:] - steps[:-apart] == apart) & (welds[apart:] == welds[:-apart])
    )
    total = rest.T @ rest / len(rest) + 1e-6 * np.eye(len(best))
    common = rest[pairs].T @ rest[pairs + apart] / max(len(pairs), 1)
    root = np.linalg.cholesky(total)
    relative = np.linalg.solve(root, np.linalg.solve(root, common + common.T).T) / 2
    slow, axes = np.linalg.eigh(relative)
    wander = root @ axes @ np.diag(slow.clip(0.02, 0.9)) @ axes.T @ root.T
    effects = Effects(means, variance, fits[0].settings, curve, offsets, fits[0].weights)
    return ChannelFit(effects, np.array(responses)[best].T, sudden, total - wander, wander)


def _response(length: int, centre: float, half: float, lag_steps: float) -> Array:
    """A window of twice `half` steps, on a pool that follows with that lag."""
    window = np.clip(half + 0.5 - np.abs(np.arange(length) - centre), 0, 1)
    response = np.convolve(window, np.exp(-np.arange(length) / lag_steps))[:length]
    return np.asarray(response / response.sum(), np.float32)


def centred(values: Array, welds: Array) -> Array:
    """Less each weld's own mean."""
    counts = np.maximum(np.bincount(welds), 1)
    means = np.array([np.bincount(welds, column) / counts for column in values.T])
    return np.asarray(values - means.T[welds])
