"""A laser scanner's cross profiles, reduced to the bead's height above the plate."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from backbead.core.arrays import Array
from backbead.core.errors import InputError

_MIN_POINTS = 8
_PLATE_SHARE = 0.25
"""Of the profile's width, at each end."""
_SPIKE_MM = 0.3
"""Anything narrower is spatter or a reflection."""
_UNSEEN_MM = 1.0
"""A wider stretch without readings, between the plates, may hide a hole."""
_NEIGHBOURS = 10


def bead_heights(
    position_mm: Array, across_mm: Array, height_mm: Array, *, hole_mm: float
) -> tuple[Array, Array]:
    """Each profile's position, and the height of its bead or the depth of its groove or hole."""
    order = np.lexsort((across_mm, position_mm))
    order = order[~np.isnan(across_mm[order])]
    positions_mm, starts = np.unique(position_mm[order], return_index=True)
    parts = np.split(order, starts[1:])
    if len(order) < _MIN_POINTS * max(len(positions_mm), 1):
        raise InputError(
            f"its cross profiles have fewer than {_MIN_POINTS} points each. Give all the points of "
            "a profile the same position, and take in the plate on both sides of the bead."
        )
    profiles = [(across_mm[part], height_mm[part]) for part in parts]
    plates = np.array([_plates(*profile) for profile in profiles])
    # One profile gives each plate's height well, and its slope only roughly.
    plates[..., 2] = np.column_stack([_steadied(plates[:, side, 2]) for side in (0, 1)])
    heights_mm = [
        _height_mm(*profile, plate, hole_mm)
        for profile, plate in zip(profiles, plates, strict=True)
    ]
    return positions_mm, np.array(heights_mm)


def _plates(across_mm: Array, height_mm: Array) -> Array:
    """For each side, a point of the plate and its slope, shape (2, 3)."""
    reach_mm = _PLATE_SHARE * (across_mm[-1] - across_mm[0])
    sides = across_mm <= across_mm[0] + reach_mm, across_mm >= across_mm[-1] - reach_mm
    plates = np.full((2, 3), np.nan)
    for plate, side in zip(plates, sides, strict=True):
        known = side & ~np.isnan(height_mm)
        x, z, half = across_mm[known], height_mm[known], int(known.sum()) // 2
        if half and (x[-half:] > x[:half]).all():
            slope = np.median((z[-half:] - z[:half]) / (x[-half:] - x[:half]))
            plate[:] = x.mean(), np.median(z - slope * (x - x.mean())), slope
    return plates


def _steadied(slopes: Array) -> Array:
    known = ~np.isnan(slopes)
    if known.any():
        slopes[known] = _running_median(slopes[known], _NEIGHBOURS)
    return slopes


def _running_median(values: Array, reach: int) -> Array:
    padded = np.pad(values, reach, mode="reflect")
    return np.asarray(np.median(sliding_window_view(padded, 2 * reach + 1), axis=1))


def _height_mm(across_mm: Array, height_mm: Array, plates: Array, hole_mm: float) -> float:
    inner = (plates[0, 0] < across_mm) & (across_mm < plates[1, 0])
    known = inner & ~np.isnan(height_mm)
    if not known.any() or (step_mm := float(np.median(np.diff(across_mm)))) <= 0:
        return np.nan
    x = across_mm[known]
    lines = plates[:, 1:2] + plates[:, 2:] * (x - plates[:, :1])
    reach = min(round(_SPIKE_MM / step_mm), len(x) // 4)
    # Measured from the higher plate, a step between misaligned plates is never taken for a bead.
    top_mm = _running_median(height_mm[known] - lines.max(axis=0), reach).max()
    bottom_mm = _running_median(height_mm[known] - lines.min(axis=0), reach).min()
    if bottom_mm < hole_mm:
        return float(bottom_mm)
    widest_mm = np.diff(np.r_[plates[0, 0], x, plates[1, 0]]).max() - step_mm
    if widest_mm >= max(_UNSEEN_MM, 1.5 * step_mm):
        return np.nan
    return float(top_mm if top_mm >= -bottom_mm else bottom_mm)
