"""Current and voltage as a sensor: windows in, guarded probabilities out."""

from dataclasses import replace

import numpy as np

from backbead.arc.windows import WindowCutter, Windows
from backbead.core.arrays import Array
from backbead.core.rig import Rig
from backbead.core.sensor import Reading
from backbead.judge.card import ArcCard
from backbead.judge.familiarity import Familiarity
from backbead.judge.network import Network

_NAME = ("arc",)


class ArcSensor:
    def __init__(self, card: ArcCard, network: Network | None, rate_hz: float, rig: Rig) -> None:
        self._familiarity, self._network = Familiarity(card.limits), network
        self._cutter = WindowCutter(rate_hz, card.preprocessing, rig)

    def push(self, samples: Array) -> None:
        self._cutter.push(samples)

    def take(self, *, final: bool) -> list[Reading]:
        windows = self._cutter.take(final=final)
        return [] if windows is None else read_windows(windows, self._familiarity, self._network)


def read_windows(
    windows: Windows, familiarity: Familiarity, network: Network | None
) -> list[Reading]:
    """Without a network, every familiar window has the one class that the model knows."""
    readings = [Reading(step, None, _NAME) for step in windows.steps]
    if not len(windows.inputs):
        return readings
    ones = np.ones((len(windows.inputs), 1))
    probabilities = network.probabilities(windows.inputs) if network else ones
    details = familiarity.what_is_off(windows.features)
    for row, place in enumerate(np.flatnonzero(windows.has_window)):
        step = windows.steps[place]
        if step.reason is None and details[row]:
            step = replace(step, reason="unfamiliar", detail=details[row])
        readings[place] = Reading(step, probabilities[row], _NAME)
    return readings
