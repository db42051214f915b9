"""What the live page draws: the newest picture with its outline, and the scrolling traces."""

import base64
import threading
import time
from collections import deque
from dataclasses import dataclass

import numpy as np

from backbead.live.events import Block, Shot
from backbead.live.intake import Intake
from backbead.live.store.playback import plain
from backbead.report.overlay import screen_jpeg
from backbead.sensors.arc.spectra import decibels, power_spectrum, resistance_ohm
from backbead.sensors.camera.geometry import size_on_plate
from backbead.sensors.camera.health import MIN_CONTRAST, blank
from backbead.sensors.camera.outliner import outline_px
from backbead.sensors.registry import FRAMES

EVERY_S = 0.1
_COLUMNS, _BANDS = 240, 40
_LOW_DB, _HIGH_DB = -75.0, -20.0
_WIDTH_PX = 640


@dataclass(frozen=True)
class TraceColumn:
    number: int
    levels: list[float | None]
    """The lowest, mean and highest current, and the same of the voltage."""
    spectrum: list[int]
    """Of the resistance: 0 to 255, in bands spaced evenly on a log scale up to `top_hz`."""
    top_hz: float


@dataclass(frozen=True)
class PoolView:
    jpeg: str
    frame_px: tuple[int, int]
    outline: list[list[float]] | None = None
    size: tuple[float, float, float] | None = None
    """Width, length and area."""
    unit: str = "px"


class Preview:
    """Works only while a page asks, and once for all pages."""

    def __init__(self, intake: Intake) -> None:
        self._intake, self._lock = intake, threading.Lock()
        self._columns: deque[TraceColumn] = deque(maxlen=_COLUMNS)
        self._block: Block | None = None
        self._shot: Shot | None = None
        self._pool: PoolView | None = None
        self._made_s = 0.0

    def since(self, number: int) -> tuple[list[TraceColumn], PoolView | None]:
        """The columns after that number. Without a live camera there is no picture."""
        with self._lock:
            if time.monotonic() - self._made_s >= 0.8 * EVERY_S:
                self._made_s = time.monotonic()
                self._add_columns()
                self._look()
            return [column for column in self._columns if column.number > number], self._pool

    def _add_columns(self) -> None:
        blocks = list(self._intake.blocks.copy())
        seen = next((n for n, block in enumerate(blocks) if block is self._block), -1)
        for self._block in blocks[seen + 1 :]:
            self._columns.append(
                _column(self._columns[-1].number + 1 if self._columns else 1, self._block)
            )

    def _look(self) -> None:
        shot, flow = self._intake.shots.get(FRAMES), self._intake.flows.get(FRAMES)
        if shot is None or shot.image is None or not flow or flow.health().condition != "live":
            self._pool = None
        elif shot is not self._shot or self._pool is None:
            setup = self._intake.segmenter.setup
            camera, model = setup.rig.camera, setup.model
            jpeg = base64.b64encode(screen_jpeg(shot.image, camera, _WIDTH_PX)).decode()
            self._shot, self._pool = (
                shot,
                PoolView(jpeg, (shot.image.shape[1], shot.image.shape[0])),
            )
            own = setup.preprocessing(FRAMES)
            if blank(shot.prepared, min_contrast=own.min_contrast if own else MIN_CONTRAST):
                return
            outline = outline_px(shot.prepared, model.segmenter if model else None)
            if outline is not None:
                size, unit = size_on_plate(outline, camera), "mm" if camera.is_calibrated else "px"
                self._pool = PoolView(
                    jpeg, self._pool.frame_px, outline.round(1).tolist(), size, unit
                )


def _column(number: int, block: Block) -> TraceColumn:
    values = block.values[:2].clip(-1e6, 1e6)
    levels = np.column_stack([values.min(axis=1), values.mean(axis=1), values.max(axis=1)]).ravel()
    spectrum = np.zeros(_BANDS)
    if values.shape[1] >= 8 and levels[1] > 10 and np.isfinite(levels).all():
        power = power_spectrum(resistance_ohm(*values))
        edges = np.geomspace(2, len(power) - 1, _BANDS).astype(int)
        level_db = decibels(np.maximum.reduceat(power, edges), floor_db=-120)
        spectrum = np.interp(level_db, [_LOW_DB, _HIGH_DB], [0, 255])
    return TraceColumn(number, plain(levels), spectrum.astype(int).tolist(), block.rate_hz / 2)
