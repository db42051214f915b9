"""The features of a window that are spectra."""

from functools import cache

import numpy as np
from scipy.fft import next_fast_len

from backbead.core.arrays import Array
from backbead.sensors.arc.preprocessing import ArcPreprocessing
from backbead.sensors.arc.spectra import Bands, decibels, power_spectrum, shared_stft

_PEAK_RANGES_HZ = ((4, 25), (12, 48), (62, 160), (20, 200), (100, 390))


def _fine_edges_hz(top_hz: float) -> Array:
    """Bands of 2.5 Hz, widening to 6% up to 400 Hz, where pools oscillate, and 25% above."""
    edges_hz = [2.5]
    while edges_hz[-1] < top_hz:
        edges_hz.append(
            max(edges_hz[-1] + 2.5, edges_hz[-1] * (1.06 if edges_hz[-1] < 400 else 1.25))
        )
    return np.array([*edges_hz[:-1], top_hz])


def _half_octaves_hz(low_hz: float, top_hz: float) -> Array:
    return np.asarray(low_hz * 2 ** np.arange(0, np.log2(top_hz / low_hz) + 1e-9, 0.5))


def _stft_edges_hz(top_hz: float) -> Array:
    return np.asarray(np.r_[0.0, 20.0, _half_octaves_hz(40.0, top_hz)])


def band_edges_hz(preprocessing: ArcPreprocessing) -> dict[str, Array]:
    """For the features that are spectra, the lower edge of each column's band."""
    top_hz = 0.4 * preprocessing.working_rate_hz
    peaks_hz = np.array(_PEAK_RANGES_HZ)[:, 0] + 5
    parts = {
        "fine_db": _fine_edges_hz(top_hz)[:-1],
        "broad_db": _half_octaves_hz(5.0, top_hz)[:-1],
        "peaks": peaks_hz,
        "prominences_db": peaks_hz,
    }
    edges_hz = {
        f"{name}_{part}": hz for name in ("residual", "current") for part, hz in parts.items()
    }
    stft_hz = _stft_edges_hz(top_hz)[:-1]
    return edges_hz | {"resistance_db": stft_hz, "resistance_flicker_db": stft_hz}


class _Bins:
    """Where each feature lies in the spectrum of a window."""

    def __init__(self, length: int, rate_hz: float) -> None:
        self.size = size = next_fast_len(length, real=True)
        bin_hz, top_hz = rate_hz / size, 0.4 * rate_hz
        self.used = round(top_hz / bin_hz) + 1
        self.fine = Bands(_fine_edges_hz(top_hz), size=size, rate_hz=rate_hz)
        self.broad = Bands(_half_octaves_hz(5.0, top_hz), size=size, rate_hz=rate_hz)
        self.slow = slice(max(round(2.5 / bin_hz), 1), round(400 / bin_hz))
        self.log_hz = np.log(np.arange(self.slow.stop).clip(1e-9) * bin_hz).astype(np.float32)
        firsts, stops = np.rint(np.array(_PEAK_RANGES_HZ) / bin_hz).astype(int).T[..., None]
        # Each range is filled up to the widest with its own last bin, which then has no weight.
        places = firsts + np.arange((stops - firsts).max())
        self.peaks = np.minimum(places, stops - 1)
        self.peak_weights = ((places < stops) / (stops - firsts)).astype(np.float32)
        self.peak_firsts = firsts[:, 0]


_bins = cache(_Bins)


def spectra(signals: dict[str, Array], rate_hz: float) -> dict[str, Array]:
    """For each named signal's windows, shape (windows, length), its bands and its peaks."""
    bins = _bins(next(iter(signals.values())).shape[1], rate_hz)
    power = np.array(
        [power_spectrum(one, size=bins.size, bins=bins.used) for one in signals.values()]
    )
    ranges = power.take(bins.peaks, axis=-1)
    highest, usual = ranges.max(axis=-1), np.vecdot(ranges, bins.peak_weights)
    slow = power[..., bins.slow] + np.float32(1e-12)
    parts = {
        "rhythm": np.vecdot(slow, bins.log_hz[bins.slow]) / slow.sum(axis=-1),
        "fine_db": decibels(bins.fine.means(power), floor_db=-80),
        "broad_db": decibels(bins.broad.means(power), floor_db=-80),
        "peaks": bins.log_hz[bins.peak_firsts + ranges.argmax(axis=-1)],
        "prominences_db": decibels(highest, floor_db=-80) - decibels(usual, floor_db=-80),
    }
    return {f"{name}_{part}": parts[part][n] for n, name in enumerate(signals) for part in parts}


@cache
def _stft_layout(preprocessing: ArcPreprocessing) -> tuple[Array, Bands]:
    frame, rate_hz = preprocessing.frame_samples, preprocessing.working_rate_hz
    offsets = np.arange(0, preprocessing.window_samples - frame + 1, frame / 2).astype(int)
    return offsets, Bands(_stft_edges_hz(0.4 * rate_hz), size=frame, rate_hz=rate_hz)


def resistance_stft(
    resistance: Array, starts: range, preprocessing: ArcPreprocessing
) -> dict[str, Array]:
    """The paper's STFT: each band's mean and its flicker over the window."""
    offsets, bands = _stft_layout(preprocessing)
    power, rows = shared_stft(
        resistance, np.array(starts)[:, None] + offsets, preprocessing.frame_samples
    )
    level_db = decibels(bands.means(power), floor_db=-120)[rows]
    return {"resistance_db": level_db.mean(axis=1), "resistance_flicker_db": level_db.std(axis=1)}
