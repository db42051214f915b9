"""Dynamic resistance, and spectra on scales that keep absolute levels."""

from functools import cache

import numpy as np
from scipy import fft

from backbead.core.arrays import Array, framed

MIN_CURRENT_A = 10.0


def resistance_ohm(current_a: Array, voltage_v: Array, floor_a: float = MIN_CURRENT_A) -> Array:
    """Voltage over current. Lower currents count as `floor_a`, so it stays finite."""
    return np.asarray(voltage_v / np.maximum(current_a, floor_a))


@cache
def _hann(length: int) -> Array:
    taper = np.hanning(length + 1)[:-1]
    return np.asarray(taper / taper.sum(), dtype=np.float32)


def power_spectrum(frames: Array, *, size: int | None = None, bins: int | None = None) -> Array:
    """Hann-tapered power along the last axis: a steady level x gives x² at 0 Hz."""
    spectrum = fft.rfft(frames * _hann(frames.shape[-1]), size, axis=-1)
    squares = spectrum.view(spectrum.real.dtype)[..., : bins and 2 * bins]
    squares *= squares
    return np.asarray(squares[..., ::2] + squares[..., 1::2])


def shared_stft(
    values: Array, frame_starts: Array, length: int, size: int | None = None
) -> tuple[Array, Array]:
    """The power of each distinct frame, and for each entry of `frame_starts` its row there."""
    distinct, rows = np.unique(frame_starts, return_inverse=True)
    power = power_spectrum(
        framed(values, range(len(values) - length + 1), length)[distinct], size=size
    )
    return power, rows.reshape(frame_starts.shape)


class Bands:
    """The bins of a spectrum from each edge to the next."""

    def __init__(self, edges_hz: Array, *, size: int, rate_hz: float) -> None:
        self._edges = np.minimum(np.round(edges_hz / (rate_hz / size)).astype(int), size // 2)
        self._widths = np.maximum(np.diff(self._edges), 1).astype(np.float32)

    def means(self, power: Array) -> Array:
        sums = np.add.reduceat(power[..., : self._edges[-1] + 1], self._edges, axis=-1)
        return np.asarray(sums[..., :-1] / self._widths)


def decibels(power: Array, *, floor_db: float) -> Array:
    return np.asarray(10 * np.log10(power + np.float32(10 ** (floor_db / 10))))
