"""Fitting a linear reading of the back bead's depth, and measuring how it errs on other welds."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy import optimize, special

from backbead.core.arrays import Array
from backbead.engine.height import Gauge
from backbead.learn.channels import centred
from backbead.learn.discriminant import fit_discriminant

_BINS = 4
_LEAST_SLOPE = 0.25
"""Of a gauge on left-out welds. With less, it has mostly learnt its own welds by heart."""
_SHARED_S = 0.45
"""Readings that lie farther apart share no samples."""


class Scanned(NamedTuple):
    """A row for each reading of one sensor, each weld's in time order."""

    values: Array
    current_a: Array
    height_mm: Array
    is_complete: Array
    welds: Array
    time_s: Array


def fit_gauge(
    sensor: str, rows: Scanned, folds: Array, *, is_level: bool
) -> tuple[Gauge, Array] | None:
    """Also gives each row's reading by a fit without its weld. None if that shows nothing."""

    def fitted(chosen: Array) -> Gauge:
        height_mm = rows.height_mm[chosen]
        low_mm, width_mm = height_mm.min(), np.ptp(height_mm) + 1e-6
        share = (height_mm - low_mm) / width_mm
        own = rows.values[chosen].astype(float), np.column_stack([1 - share, share])
        bins = (_BINS * share).astype(int)
        found = fit_discriminant(*own, rows.welds[chosen], rows.current_a[chosen], 0, bins)
        weights, usual = width_mm * found.weights[:, 0], width_mm * found.curve[:, 0] - low_mm
        return Gauge(
            sensor, is_level, weights.tolist(), found.settings.tolist(), usual.tolist(), 0, 0, 0
        )

    scores_mm, good = np.zeros(len(folds)), rows.is_complete
    for own in (folds == fold for fold in np.unique(folds)):
        scores_mm[own] = fitted(good & ~own).read(rows.values[own], rows.current_a[own])
    # Within welds, so that their offsets have no say.
    middle_mm = float(rows.height_mm[good].mean())
    halves = [way(rows.height_mm - middle_mm, 0) for way in (np.minimum, np.maximum)]
    truth, seen, *halves = centred(
        np.column_stack([rows.height_mm, scores_mm, *halves])[good], rows.welds[good]
    ).T
    apart = rows.height_mm[good] - rows.height_mm[good].mean()
    slope = (truth @ seen + 0.1 * apart @ scores_mm[good]) / (truth @ truth + 0.1 * apart @ apart)
    if not slope > _LEAST_SLOPE and not is_level:
        return None
    slope = max(slope, _LEAST_SLOPE)
    bias_mm = np.mean(scores_mm[good] / slope - rows.height_mm[good])
    sides, pull = np.array(halves), 0.05 * truth @ truth + 1e-9
    slopes = 1 + np.linalg.solve(sides @ sides.T + pull * np.eye(2), sides @ (seen / slope - truth))
    below, above = (1 / slopes.clip(0.6, 1.7)).tolist()
    # The bias was that of a straight gauge.
    bias_mm -= np.mean(
        (rows.height_mm[good] - middle_mm)
        / np.where(rows.height_mm[good] < middle_mm, below, above)
    )
    whole = replace(fitted(good), bend=(middle_mm, below, above))
    scores_mm = whole.straightened(scores_mm / slope - bias_mm)
    gauge = replace(
        whole,
        weights=(np.array(whole.weights) / slope).tolist(),
        usual_mm=(np.array(whole.usual_mm) / slope + bias_mm).tolist(),
        **_errors((scores_mm - rows.height_mm)[good], rows.welds[good], rows.time_s[good]),
    )
    return gauge, scores_mm


def _errors(misses_mm: Array, welds: Array, time_s: Array) -> dict[str, Any]:
    rest = centred(misses_mm[:, None], welds)[:, 0]
    spacing_s = float(np.median(np.diff(time_s)[np.diff(welds) == 0]))
    shared = max(round(_SHARED_S / spacing_s), 1)

    def covariance(lag: int) -> float:
        first = np.arange(len(rest) - lag)
        is_pair = (welds[first] == welds[first + lag]) & (
            time_s[first + lag] - time_s[first] < (lag + 0.5) * spacing_s
        )
        return float(rest[first][is_pair] @ rest[first + lag][is_pair] / max(is_pair.sum(), 1))

    slow = max(covariance(shared), 0.02 * covariance(0))
    fast = sum(max(covariance(abs(lag)) - slow, 0) for lag in range(1 - shared, shared))
    counts = np.minimum(np.bincount(welds) * spacing_s, 3)[welds] / np.bincount(welds)[welds]
    offset = np.average((misses_mm - rest) ** 2, weights=counts)
    return {
        "offset_mm": float(offset) ** 0.5 + 0.01,
        "wander_mm": (1.5 * slow) ** 0.5 + 0.005,  # a weld's mean has taken some of it
        "noise_mm2_s": fast * spacing_s + 1e-5,
    }


def censored_fit(design: Array, height_mm: Array, side: Array) -> tuple[Array, float]:
    """Least squares where some depths are only known to lie below (-1) or above (1) their height.

    Gives the coefficients and the spread. Without those rows, every slope would be too flat.
    """
    known = side == 0

    def loss(guess: Array) -> float:
        apart = (design @ guess[:-1] - height_mm) / np.exp(guess[-1])
        exact = -(apart[known] ** 2).sum() / 2 - known.sum() * guess[-1]
        return float(-(exact + special.log_ndtr(side[~known] * apart[~known]).sum()) / len(side))

    first = np.r_[np.linalg.lstsq(design, height_mm)[0], np.log(height_mm.std() + 0.01)]
    best = optimize.minimize(loss, first, method="L-BFGS-B").x
    return best[:-1], float(np.exp(best[-1]))
