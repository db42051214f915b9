"""The pool's outline without teaching: multi-scale morphology with several structuring elements.

It finds a pool that has a sharp edge all round. Where the edge is faint it gives nothing, since
whatever else stands out in a welding picture is the arc.
"""

from functools import cache, reduce
from itertools import pairwise

import cv2
import numpy as np

from backbead.core.arrays import Array, framed
from backbead.sensors.camera.reduce import SIZE, ReducedFrame

_ANGLES, _ROUGH_ANGLES, _RADII = 72, 24, 150
_MIN_RADIUS = 8
_BEND = 432
"""The most that the radius may change over a whole turn."""
_MIN_EDGE = 0.05
"""A step in level of about this share."""
_MIN_EDGE_SHARE = 0.8


@cache
def _lines(size: int) -> list[Array]:
    across = np.zeros((size, size), np.uint8)
    across[size // 2] = 1
    diagonal = np.eye(size, dtype=np.uint8)
    return [across, across.T.copy(), diagonal, diagonal[::-1].copy()]


@cache
def _disc(size: int) -> Array:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (size, size))


def edge_map(picture: Array) -> Array:
    """Sharp steps in the picture's log level. The glare's smooth slope is taken out."""
    level = cv2.log(picture + np.float32(0.05))
    for size in (3, 5):  # spatter, noise and fine ripples
        level = cv2.morphologyEx(level, cv2.MORPH_OPEN, _disc(size))
        level = cv2.morphologyEx(level, cv2.MORPH_CLOSE, _disc(size))
    level = cv2.morphologyEx(level, cv2.MORPH_CLOSE, np.ones((9, 9), np.uint8))  # the wire
    gradients = [
        cv2.morphologyEx(level, cv2.MORPH_GRADIENT, line)
        for size in (3, 5)
        for line in _lines(size)
    ]
    gradient = reduce(cv2.add, gradients) / len(gradients)
    return cv2.morphologyEx(gradient, cv2.MORPH_TOPHAT, np.ones((9, 9), np.uint8))


def find_outline(frame: ReducedFrame) -> Array | None:
    """Points in the reduced picture, or None where there is no believable pool."""
    edges = edge_map(frame.picture)
    # The arc burns on the pool, so the search starts there.
    moments = cv2.moments(np.square(np.square(np.square(frame.picture.clip(0, 1)))))
    if not moments["m00"]:
        return None
    centre = np.array([moments["m10"], moments["m01"]]) / moments["m00"]
    first, _ = _closed_edge(edges, centre, _ROUGH_ANGLES)
    outline, strength = _closed_edge(edges, (first.min(axis=0) + first.max(axis=0)) / 2, _ANGLES)
    mask = cv2.fillPoly(np.zeros((SIZE, SIZE), np.uint8), [outline.round().astype(np.int32)], 1)
    inside = frame.picture[mask > 0] * frame.peak
    is_glare = not len(inside) or np.mean(inside > 0.93) > 0.6
    least = max(_MIN_EDGE, 3 * float(np.median(edges[::4, ::4])))
    return None if is_glare or np.mean(strength > least) < _MIN_EDGE_SHARE else outline


@cache
def _rays(count: int) -> tuple[Array, Array]:
    """Their directions, and x and y of the points along them, shape (2, count, radii)."""
    angles = np.arange(count) * 2 * np.pi / count
    rays = np.column_stack([np.cos(angles), np.sin(angles)])
    return rays, (rays.T[..., None] * (_MIN_RADIUS + np.arange(_RADII))).astype(np.float32)


def _closed_edge(edges: Array, centre: Array, angles: int) -> tuple[Array, Array]:
    """Close the edge: the strongest path once round `centre`, and the edge's strength along it."""
    (rays, points), bend = _rays(angles), _BEND // angles
    x, y = points + centre.astype(np.float32)[:, None, None]
    polar = cv2.remap(edges, x, y, cv2.INTER_LINEAR)
    # Edges that run along a ray, such as the bead's sides, are not the pool's.
    gain = np.sqrt(
        np.maximum(polar - (np.roll(polar, 4, axis=1) + np.roll(polar, -4, axis=1)) / 2, 0)
    )

    # A start and an end of half a turn each make the path meet itself.
    totals = gain[np.arange(-angles // 2, angles * 3 // 2) % angles]
    reach = np.ones((1, 2 * bend + 1), np.uint8)
    for before, total in pairwise(totals[:, None]):
        total += cv2.dilate(before, reach)
    path = [int(totals[-1].argmax())]
    for total in totals[-2 : angles // 2 - 1 : -1]:
        low = max(path[-1] - bend, 0)
        path.append(low + int(total[low : path[-1] + bend + 1].argmax()))
    chosen = np.array(path[::-1][:angles])

    near = np.clip(chosen[:, None] + np.arange(-2, 3), 0, _RADII - 1)
    weights = np.take_along_axis(polar, near, axis=1) + 1e-9
    radius = _MIN_RADIUS + np.vecdot(near, weights) / weights.sum(axis=1)
    usual = np.sort(framed(radius[np.arange(-3, angles + 3) % angles], range(angles), 7))[:, 3]
    radius = np.where(weights[:, 2] < 0.3 * np.median(weights[:, 2]), usual, radius)
    return centre + rays * radius[:, None], weights[:, 2]
