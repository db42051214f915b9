"""From a live source's raw channels to amperes, volts and millimetres."""

import numpy as np

from backbead.core.arrays import Array
from backbead.core.errors import InputError
from backbead.core.rig import SignalRig


class Wiring:
    def __init__(self, rig: SignalRig) -> None:
        wanted = [rig.current, rig.voltage, *([rig.position] if rig.position else [])]
        self.channels = [one.channel or place for place, one in enumerate(wanted, 1)]
        """Names, or places counted from 1."""
        if len(set(self.channels)) < len(wanted):
            raise InputError("one channel is taken for two quantities. Give each its own.")
        self._scales = np.array([[one.scale or 1.0] for one in wanted])
        self._offsets = np.array([[one.offset] for one in wanted])

    def scaled(self, raw: Array) -> Array:
        """`raw` has a row for each of `channels`."""
        with np.errstate(all="ignore"):
            values = raw * self._scales + self._offsets
        return np.where(np.isfinite(values), values, np.nan)
