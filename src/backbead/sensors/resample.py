"""Filtering and resampling whose result doesn't depend on how the signal was cut up."""

from fractions import Fraction

import numpy as np

from backbead.core.arrays import Array, framed

HALF_TAPS = 8
"""An output sample draws on the input up to this many output samples away."""


class Resampler:
    """`band` is the share of the output's bandwidth to keep; at 1, equal rates change nothing."""

    def __init__(self, from_hz: float, to_hz: float, *, band: float) -> None:
        ratio = Fraction(from_hz / to_hz).limit_denominator(5000)
        self.down, self.up = ratio.numerator, ratio.denominator
        cutoff = min(band / max(self.up, self.down), 1 - 1e-9)
        reach = HALF_TAPS * self.down
        taps = np.sinc(cutoff * np.arange(-reach, reach + 1)) * np.kaiser(2 * reach + 1, 5.0)
        # Each phase gets a gain of exactly 1, or a steady voltage would come out with a ripple.
        phase = np.arange(len(taps)) % self.up
        self._taps = taps / np.bincount(phase, taps)[phase]

    def stretch(self, samples: Array, first: int, start: int, stop: int) -> Array:
        """Output `start` to `stop`, of `samples`, shape (channels, n), from `first` on.

        Input that is missing or out of reach counts as zero.
        """
        # From a whole period of the two rates, so that each output meets the same taps every time.
        periods = (start - HALF_TAPS) // self.up
        low, high = periods * self.down, (stop + HALF_TAPS) * self.down // self.up + 1
        piece = np.zeros((len(samples), high - low))
        known = samples[:, max(low - first, 0) : high - first]
        piece[:, max(first - low, 0) :][:, : known.shape[1]] = known
        np.copyto(piece, 0.0, where=np.isnan(piece))
        if self.up == 1:  # the usual case, which spares the slow import below
            starts = range(0, (stop - start) * self.down, self.down)
            return np.asarray(np.vecdot(framed(piece, starts, len(self._taps)), self._taps))
        from scipy.signal import upfirdn

        shift = HALF_TAPS - periods * self.up
        output = upfirdn(self._taps, piece, self.up, self.down, axis=1)
        return np.asarray(output[:, start + shift : stop + shift])
