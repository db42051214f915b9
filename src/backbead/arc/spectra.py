"""Dynamic resistance, and spectra on scales that keep absolute levels."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from backbead.core.arrays import Array

MIN_CURRENT_A = 10.0


def resistance_ohm(current_a: Array, voltage_v: Array) -> Array:
    """Voltage over current. Currents below 10 A count as 10 A, so it stays finite."""
    return np.asarray(voltage_v / np.maximum(current_a, MIN_CURRENT_A))


@cache
def _hann(length: int) -> Array:
    taper = np.hanning(length + 1)[:-1]
    return np.asarray(taper / taper.sum(), dtype=np.float32)


def power_spectrum(frames: Array, *, size: int | None = None) -> Array:
    """Hann-tapered power along the last axis: a steady level x gives x² at 0 Hz."""
    spectrum = fft.rfft(frames * _hann(frames.shape[-1]), size, axis=-1)
    return np.asarray(spectrum.real**2 + spectrum.imag**2)


def shared_stft(values: Array, frame_starts: Array, length: int) -> tuple[Array, Array]:
    """The power of each distinct frame, and for each entry of `frame_starts` its row there."""
    distinct, rows = np.unique(frame_starts, return_inverse=True)
    power = power_spectrum(sliding_window_view(values, length)[distinct])
    return power, rows.reshape(frame_starts.shape)


def band_means(power: Array, edges_hz: Array, bin_hz: float) -> Array:
    """Mean power of the bins from each edge to the next, along the last axis."""
    edges = np.minimum(np.round(edges_hz / bin_hz).astype(int), power.shape[-1] - 1)
    sums = np.add.reduceat(power[..., : edges[-1] + 1], edges, axis=-1)[..., :-1]
    return np.asarray(sums / np.maximum(np.diff(edges), 1).astype(np.float32))


def decibels(power: Array, *, floor_db: float) -> Array:
    return np.asarray(10 * np.log10(power + np.float32(10 ** (floor_db / 10))))
