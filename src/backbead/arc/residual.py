"""The voltage that is left over once what merely follows the current is taken out."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import maximum_filter1d

from backbead.core.arrays import Array

MARGIN_S = 0.005
"""Windows need this much signal on either side."""
_LAGS_S = (0.0001, 0.0003, 0.001)
_RIDGE = 2.5e-5
"""In (100 A)²: a swing below about 0.5 A is noise, and explains nothing."""


def arcing(voltage_v: Array, *, short_v: float, rate_hz: float) -> Array:
    """True clear of short circuits and their edges."""
    reach = max(round(0.0005 * rate_hz), 1)
    return ~maximum_filter1d(voltage_v < short_v, 2 * reach + 1)


def residual_v(
    current_a: Array, voltage_v: Array, is_arc: Array, starts: Array, *, length: int, rate_hz: float
) -> Array:
    """Each window's voltage less its own least-squares fit to the current, shape (windows, length).

    The fit covers a curved characteristic, inductance and the arc's lag. Shorts come out as 0.
    """
    level = np.maximum(current_a, 0) / np.float32(100)
    lags = [max(round(lag_s * rate_hz), n) for n, lag_s in enumerate(_LAGS_S, 1)]
    # Less their straight parts, or the ridge would hold these two back.
    curves = 4 * np.sqrt(level) - 1.4 * level, level * (level - 5) / 3
    terms = [level, *curves, *(level - np.roll(level, n) for n in (-1, *lags))]
    rows = np.array([*terms, voltage_v])

    # A thousand samples are plenty for seven coefficients.
    thinned = slice(None, None, max(length // 1200, 1))
    view = sliding_window_view(rows, length, axis=1).transpose(1, 0, 2)
    weights = sliding_window_view(is_arc, length)[starts].astype(np.float32)
    weight = weights[:, None, thinned]
    sample = np.ascontiguousarray(view[..., thinned][starts])
    count = np.maximum(weight.sum(axis=2, keepdims=True), 1)
    mean = (sample * weight).sum(axis=2, keepdims=True) / count
    sample -= mean
    sample *= weight
    moments = (sample @ sample.transpose(0, 2, 1) / count).astype(float)
    ridge = _RIDGE * np.eye(len(terms))
    slopes = np.linalg.solve(moments[:, :-1, :-1] + ridge, moments[:, :-1, -1:])[..., 0]

    mix = np.column_stack([-slopes, np.ones(len(starts))]).astype(np.float32)
    residual = np.array([row @ view[start] for row, start in zip(mix, starts, strict=True)])
    residual -= (mix * mean[..., 0]).sum(axis=1, keepdims=True)
    residual *= weights
    return residual
