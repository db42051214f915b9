"""Filtering and resampling whose result doesn't depend on how the signal was cut up."""

from fractions import Fraction

import numpy as np
from scipy.signal import firwin, upfirdn

from backbead.core.arrays import Array

HALF_TAPS = 8
"""An output sample draws on the input up to this many output samples away."""


class Resampler:
    """`band` is the share of the output's bandwidth to keep; at 1, equal rates change nothing."""

    def __init__(self, from_hz: float, to_hz: float, *, band: float) -> None:
        ratio = Fraction(from_hz / to_hz).limit_denominator(5000)
        self.down, self.up = ratio.numerator, ratio.denominator
        cutoff = min(band / max(self.up, self.down), 1 - 1e-9)
        taps = firwin(2 * HALF_TAPS * self.down + 1, cutoff, window=("kaiser", 5.0))
        # Each phase gets a gain of exactly 1, or a steady voltage would come out with a ripple.
        phase = np.arange(len(taps)) % self.up
        self._taps = taps / np.bincount(phase, taps)[phase]

    def stretch(self, samples: Array, first: int, start: int, stop: int) -> Array:
        """Output `start` to `stop`, of `samples`, shape (channels, n), from `first` on.

        Input that is missing or out of reach counts as zero.
        """
        low = max((start - HALF_TAPS) * self.down // self.up, first)
        high = (stop + HALF_TAPS) * self.down // self.up + 1
        periods, lead = divmod(low, self.down)
        piece = np.pad(samples[:, low - first : high - first], ((0, 0), (lead, 0)))
        piece[np.isnan(piece)] = 0.0
        shift = HALF_TAPS - periods * self.up
        output = upfirdn(self._taps, piece, self.up, self.down, axis=1)
        return np.asarray(output[:, start + shift : stop + shift])
