"""Current and voltage as a sensor: windows in, guarded probabilities out."""

import numpy as np

from backbead.arc.windows import WindowCutter, Windows
from backbead.core.arrays import Array
from backbead.core.rig import Rig
from backbead.core.sensor import Doubts, Reading, Step
from backbead.judge.card import ArcCard
from backbead.judge.familiarity import Familiarity
from backbead.judge.network import Network


class ArcReader:
    """Reads one weld's windows, in order. Without a network there is only the one class."""

    def __init__(self, card: ArcCard, network: Network | None) -> None:
        self._familiarity, self._network = Familiarity(card.limits), network
        self._evidence = card.evidence

    def read(self, windows: Windows) -> list[Reading]:
        readings = [Reading(step, None, "arc") for step in windows.steps]
        details = self._familiarity.what_is_off(windows.features) if len(windows.inputs) else []
        places = np.flatnonzero(windows.has_window).tolist()
        for place, inputs, detail in zip(places, windows.inputs, details, strict=True):
            probabilities = self._network.run(inputs)[0] if self._network else np.ones(1)
            step = windows.steps[place].guarded("unfamiliar", detail)
            readings[place] = Reading(step, probabilities, "arc", self._evidence)
        return readings


def made_final(reading: Reading, step: Step) -> Reading:
    """A provisional reading on its final step. In the crater it has no probabilities."""
    return reading if step.settled == reading.step.settled else Reading(step, None, "arc")


class ArcSensor:
    def __init__(self, card: ArcCard, network: Network | None, rate_hz: float, rig: Rig) -> None:
        self._reader = ArcReader(card, network)
        self._cutter = WindowCutter(rate_hz, card.preprocessing, rig)
        self._waiting: list[Reading] = []
        """Until it is known whether they lie in the crater."""
        self._taken = 0

    def push(self, samples: Array) -> None:
        self._cutter.push(samples)

    def provisional(self, *, final: bool) -> list[Reading]:
        windows = self._cutter.take(final=final)
        readings = [] if windows is None else self._reader.read(windows)
        self._waiting += readings
        return readings

    def take(self, *, final: bool) -> list[Reading]:
        count = len(self._waiting) if final else max(self._cutter.final_steps - self._taken, 0)
        ready, self._waiting = self._waiting[:count], self._waiting[count:]
        first, self._taken = self._taken, self._taken + len(ready)
        return [
            made_final(one, self._cutter.without_crater(number, one.step))
            for number, one in enumerate(ready, first)
        ]

    def doubts(self) -> Doubts:
        return self._cutter.doubts()
