"""Current and voltage as steps, each with its window's features or picture."""

from abc import ABC

import numpy as np

from backbead.core.arrays import Array, framed
from backbead.core.rig import Rig
from backbead.core.sensor import STEP_S, Doubts
from backbead.sensors.arc.activity import burns
from backbead.sensors.arc.features import Features, as_matrix, describe, network_features
from backbead.sensors.arc.idle import IdleCheck
from backbead.sensors.arc.picture import stft_pictures
from backbead.sensors.arc.preprocessing import ArcPreprocessing
from backbead.sensors.health import BlockHealth, Fault
from backbead.sensors.kind import Batch
from backbead.sensors.windows import WindowCutter, Windowing

CHANNELS = (("current", "A"), ("voltage", "V"))


class _ArcCutter(WindowCutter, ABC):
    """Takes current, voltage and optionally position."""

    def __init__(self, rate_hz: float, windowing: Windowing, rig: Rig) -> None:
        super().__init__(rate_hz, windowing, CHANNELS, rig)
        self._arc_on_a, self._idle = rig.signal.arc_on_a, IdleCheck()

    def doubts(self) -> Doubts:
        return Doubts(self._idle.faults() + super().doubts().faults)

    def _burns(self, samples: Array, edges: Array) -> Array:
        return burns(samples, edges, self._arc_on_a)

    def _check_idle(self, step: int, block: BlockHealth, *, has_arc: bool) -> Fault | None:
        if has_arc:
            self._idle.push_arc(step, block)
            return None
        return self._idle.push_idle(step, block)


class _WholeBand(Windowing):
    @property
    def band(self) -> float:
        return 1.0


class MeansExtractor(_ArcCutter):
    """Its input is each step's mean current, voltage and power."""

    def __init__(self, rate_hz: float, rig: Rig) -> None:
        windowing = _WholeBand(rate_hz=rate_hz, window_s=STEP_S, overlaps_blind_zones=True)
        super().__init__(rate_hz, windowing, rig)

    def _describe(self, stretch: Array, starts: range) -> Batch:
        rows = np.array([*stretch, stretch[0] * stretch[1]])
        return Batch(framed(rows, starts, starts.step).mean(axis=2, dtype=float).T)


class ArcExtractor(_ArcCutter):
    def __init__(self, rate_hz: float, preprocessing: ArcPreprocessing, rig: Rig) -> None:
        self._preprocessing = preprocessing.on_rig(rig)
        super().__init__(rate_hz, self._preprocessing, rig)

    def _describe(self, stretch: Array, starts: range) -> Batch:
        preprocessing = self._preprocessing
        current_a, voltage_v = preprocessing.correction.applied(*stretch)
        features = describe(current_a, voltage_v, starts, preprocessing)
        if preprocessing.input == "features":
            return Batch(as_matrix(network_features(features, preprocessing)), features)
        return Batch(stft_pictures(current_a, voltage_v, starts, preprocessing), features)


def example_features(preprocessing: ArcPreprocessing) -> Features:
    """Of one made-up window, for their names and shapes."""
    samples = np.full(3 * preprocessing.window_samples, 20, np.float32)
    first, step = preprocessing.window_samples, preprocessing.step_samples
    return describe(samples, samples, range(first, first + 1, step), preprocessing)
