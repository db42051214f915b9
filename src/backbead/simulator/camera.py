"""What a camera behind the torch sees of a simulated aluminium pool. The torch heads right."""

import cv2
import numpy as np

from backbead.core.arrays import Array
from backbead.simulator.aluminium_cmt import AluminiumPool, in_burst
from backbead.simulator.pool import POOL_RATE_HZ

TILT_DEG = 30.0
FIELD_MM = 40.0
"""The picture's width, before the tilt shortens the seam."""
_ANGLES = np.linspace(0, 2 * np.pi, 96, endpoint=False)


def _cloud(rng: np.random.Generator, cells: tuple[int, int], shape: tuple[int, ...]) -> Array:
    """Smooth noise whose left and right edges meet, so that it can scroll."""
    coarse, (height, width) = np.tile(rng.standard_normal(cells, np.float32), 3), shape
    wide = cv2.resize(coarse, (3 * width, height), interpolation=cv2.INTER_CUBIC)
    return wide[:, width : 2 * width].copy()


class Camera:
    """One weld's set-up: exposure, aim, glare and surfaces differ from weld to weld."""

    def __init__(
        self, rng: np.random.Generator, pool: AluminiumPool, *, width_px: int, speed_mm_s: float
    ) -> None:
        self._rng, self._pool, self._speed_mm_s = rng, pool, speed_mm_s
        self.shape = (width_px * 4 // 5, width_px)
        self._px_per_mm = np.array([np.cos(np.radians(TILT_DEG)), 1]) * width_px / FIELD_MM
        self._torch_px = np.array([0.6, 0.5]) * self.shape[::-1] + rng.normal(0, 0.02 * width_px, 2)
        x, y = np.meshgrid(np.arange(self.shape[1]), np.arange(self.shape[0]))
        self._x_mm, self._y_mm = (
            ((grid - self._torch_px[n]) / self._px_per_mm[n]).astype(np.float32)
            for n, grid in enumerate((x, y))
        )
        self._exposure, self._glare = rng.lognormal(0, 0.22), rng.lognormal(0, 0.25)
        self._pool_level, self._ripple = rng.uniform(0.36, 0.48), rng.lognormal(0, 0.3)
        self._plate = rng.uniform(0.07, 0.13) * (1 + 0.1 * _cloud(rng, (70, 25), self.shape))
        self._skin = _cloud(rng, (22, 26), self.shape)
        self._smoke = _cloud(rng, (4, 6), self.shape).clip(0) * rng.uniform(0.03, 0.2)
        squared_mm2 = self._x_mm**2 + self._y_mm**2
        self._arc = np.exp(-squared_mm2 / 7) + 0.2 / (1 + squared_mm2 / 45)
        self._noise = rng.standard_normal((2 * self.shape[0], self.shape[1]), np.float32)
        self._wobble = rng.uniform(0, 2 * np.pi, 2)

    def outline_px(self, time_s: float) -> Array:
        """The true outline, by the time since ignition."""
        width_mm, length_mm = self.size_mm(time_s)
        radius = 1 + sum(
            0.025 * np.sin(n * _ANGLES + 3 * time_s + p)
            for n, p in zip((3, 4), self._wobble, strict=True)
        )
        x, y = radius * np.cos(_ANGLES), radius * np.sin(_ANGLES) * (1 + 0.12 * np.cos(_ANGLES))
        shape_mm = np.column_stack([(x - x.max()) / np.ptp(x) + 0.4, y / np.ptp(y)]) * [
            length_mm,
            width_mm,
        ]
        return np.asarray(self._torch_px + shape_mm * self._px_per_mm)

    def size_mm(self, time_s: float) -> tuple[float, float]:
        at = self._at(time_s)
        return float(self._pool.width_mm[at]), float(self._pool.length_mm[at])

    def _at(self, time_s: float) -> int:
        return min(int(time_s * POOL_RATE_HZ), len(self._pool.level) - 1)

    def frame(self, time_s: float) -> Array:
        """Eight-bit grey, by the time since ignition. Before and after the arc it is dark."""
        rng, burning = self._rng, 0 <= time_s < len(self._pool.level) / POOL_RATE_HZ
        light = self._lit(time_s) if burning else 0.1 * self._plate
        noise = self._noise[rng.integers(self.shape[0]) :][: self.shape[0]]
        return np.asarray(((self._exposure * light + 0.008 * noise) * 255).clip(0, 255), np.uint8)

    def _lit(self, time_s: float) -> Array:
        rng, at, x_mm, y_mm = self._rng, self._at(time_s), self._x_mm, self._y_mm
        sag, hole = float(self._pool.open_share[at]), float(self._pool.hole_share[at])
        width_mm, length_mm = self.size_mm(time_s)
        moved_mm = self._speed_mm_s * time_s
        moved_px = round(moved_mm * self._px_per_mm[0])

        # As in the paper: the bead's ripples are clear only at complete penetration, and behind
        # a hole the seam is dark.
        behind = ((0.47 * width_mm - np.abs(y_mm)) * 1.5).clip(0, 1) * (x_mm < -0.1 * length_mm)
        ripples = np.sin((x_mm + moved_mm - 0.05 * y_mm**2) * 4.2)
        bead = 0.17 * (1 + (0.05 + 0.11 * (sag - hole)) * self._ripple * ripples)
        bead *= 1 - 0.6 * hole * np.exp(-((y_mm / (0.25 * width_mm)) ** 2))
        light = np.roll(self._plate, -moved_px, axis=1)
        light += behind * (bead - light)

        mask = np.zeros(self.shape, np.uint8)
        cv2.fillPoly(mask, [np.round(self.outline_px(time_s) * 16).astype(np.int32)], 255, shift=4)
        # Filling takes in every pixel that the edge touches. This gives that half pixel back.
        inside = (
            (cv2.GaussianBlur(mask.astype(np.float32) / 255, (0, 0), 1.2) - 0.25) / 0.75
        ).clip(0, 1)
        hollow = np.exp(
            -(((x_mm + 0.3 * length_mm) / (0.2 * length_mm)) ** 2) - (y_mm / (0.2 * width_mm)) ** 2
        )
        skin = np.roll(self._skin, round(3 * moved_px), axis=1)
        metal = self._pool_level * (1 + 0.05 * skin) * (1 - (0.12 * sag + 0.25 * hole) * hollow)
        light += inside * (metal - light)

        glare = (1.0 if in_burst(np.array(time_s)) else 0.35) * self._glare * rng.lognormal(0, 0.2)
        light += np.float32(glare) * self._arc
        tip, end = (np.array([[0, 0], [30, -9]]) * self._px_per_mm + self._torch_px).astype(int)
        cv2.line(light, tip.tolist(), end.tolist(), 0.06, round(1.2 * self._px_per_mm[1]))
        smoke = np.roll(self._smoke, round(-12 * moved_px), axis=1)
        light += smoke * (0.3 - light)
        for _ in range(rng.poisson(0.7)):
            way = rng.normal(0, 0.15 * self.shape[1], 2)
            ends = (self._torch_px + np.outer([1, 1.3], way)).round().astype(int).tolist()
            cv2.line(light, ends[0], ends[1], rng.uniform(0.5, 1.2))
        return np.asarray(light)
