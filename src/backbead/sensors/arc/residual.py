"""The voltage that is left over once what merely follows the current is taken out."""

import numpy as np

from backbead.core.arrays import Array, framed

_LAGS_S = (0.0001, 0.0003, 0.001)
_RIDGE = 2.5e-5
"""In (100 A)²: a swing below about 0.5 A is noise, and explains nothing."""


def arcing(voltage_v: Array, *, short_v: float, rate_hz: float) -> Array:
    """True clear of short circuits and their edges."""
    reach = max(round(0.0005 * rate_hz), 1)
    clear = np.ones(len(voltage_v) + 2 * reach, bool)
    np.greater_equal(voltage_v, short_v, out=clear[reach:-reach])
    return np.asarray(framed(clear, range(2 * reach + 1), len(voltage_v)).all(axis=0))


def residual_v(
    current_a: Array, voltage_v: Array, is_arc: Array, starts: range, *, length: int, rate_hz: float
) -> Array:
    """Each window's voltage less its own least-squares fit to the current, shape (windows, length).

    The fit covers a curved characteristic, inductance and the arc's lag. Shorts come out as 0.
    """
    level = np.maximum(current_a, 0) / np.float32(100)
    own = slice(starts[0], starts[-1] + length)
    lags = [max(round(lag_s * rate_hz), n) for n, lag_s in enumerate(_LAGS_S, 1)]
    earlier = [level[own.start - lag : own.stop - lag] for lag in (-1, *lags)]
    level = level[own]
    # Less their straight parts, or the ridge would hold these two back.
    curves = 4 * np.sqrt(level) - 1.4 * level, level * (level - 5) / 3
    terms = [level, *curves, *(level - one for one in earlier)]
    rows = np.array([*terms, voltage_v[own], is_arc[own]], np.float32)
    rows[:-1] *= rows[-1]

    starts = range(0, len(starts) * starts.step, starts.step)
    sums = _summed_products(rows.astype(float), starts, length)
    count = np.maximum(sums[:, -1:, -1:], 1)
    mean = sums[:, -1:, :-1] / count
    moments = sums[:, :-1, :-1] / count - mean * mean.mT
    ridge = _RIDGE * np.eye(len(terms))
    mix = np.ones((len(starts), 1, len(rows)), np.float32)
    mix[..., :-2] = -np.linalg.solve(moments[:, :-1, :-1] + ridge, moments[:, :-1, -1:]).mT
    mix[..., -1] = -np.vecdot(mix[..., :-1], mean)
    return np.asarray((mix @ framed(rows, starts, length).swapaxes(0, 1))[:, 0])


def _summed_products(rows: Array, starts: range, length: int) -> Array:
    """Of each pair of rows over each window. Windows overlap, so each step is summed once."""
    whole, rest = divmod(length, step := starts.step)

    def products(first: int, count: int, size: int) -> Array:
        blocks = framed(rows, range(first, first + count * step, step), size).swapaxes(0, 1)
        return np.asarray(blocks @ blocks.mT)

    by_step = products(0, len(starts) + whole - 1, step)
    sums = products(whole * step, len(starts), rest)
    for offset in range(whole):
        sums += by_step[offset : offset + len(starts)]
    return sums
