"""What the compact network sees of a window, and the quantities that the guard checks.

Nothing here is scaled to its own window: absolute levels are a cue.
"""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.fft import next_fast_len

from backbead.arc.preprocessing import ArcPreprocessing
from backbead.arc.residual import arcing, residual_v
from backbead.arc.spectra import band_means, decibels, power_spectrum, resistance_ohm, shared_stft
from backbead.core.arrays import Array

Features = dict[str, Array]
"""By name, each of shape (windows,) or (windows, n)."""

_QUANTILES = np.array([0.02, 0.1, 0.25, 0.5, 0.75, 0.9, 0.98])
_TAILS = np.array([0.0, 0.002, 0.01, 0.05, 0.95, 0.99, 0.998, 1.0])
_SPIKES_V = (0.5, 1.0, 2.0, 4.0, 8.0)
_PEAK_RANGES_HZ = ((4, 25), (12, 48), (62, 160), (20, 200), (100, 390))
_PARTS = 8


def describe(current_a: Array, voltage_v: Array, starts: Array, how: ArcPreprocessing) -> Features:
    """Features of the windows that begin at `starts` in float32 samples at the working rate."""
    length, rate_hz = how.window_samples, how.working_rate_hz
    is_arc = arcing(voltage_v, short_v=how.short_v, rate_hz=rate_hz)
    residual = residual_v(current_a, voltage_v, is_arc, starts, length=length, rate_hz=rate_hz)
    current, voltage, arc = (
        sliding_window_view(values, length)[starts] for values in (current_a, voltage_v, is_arc)
    )
    features = _levels(current, voltage, arc)
    ripple = current - features["current_a"][:, None]
    features |= _spikes(residual, in_base=(ripple < 0) & arc, rate_hz=rate_hz)
    features |= _shorts(voltage < how.short_v, rate_hz)
    # Spikes are counted above. Left in, they would bury a pool's faint ripple.
    bound_v = 1.5 * 10 ** (features["noise_db"][:, None] / 20)
    features |= _spectrum("residual", residual.clip(-bound_v, bound_v), rate_hz)
    features |= _spectrum("current", ripple, rate_hz)
    return features | _resistance_stft(resistance_ohm(current_a, voltage_v), starts, how)


def as_matrix(features: Features) -> Array:
    """The compact network's input. Its first column is the mean current."""
    return np.column_stack(list(features.values())).astype(np.float32)


def current_slopes(current_a: Array, values: Array, labels: Array) -> Array:
    """How each column of `values` follows the mean current within a class, per ampere."""
    class_a = np.bincount(labels, current_a) / np.maximum(np.bincount(labels), 1)
    spread_a = current_a - class_a[labels]
    # Over less than about 2 A, a slope is only noise.
    return np.asarray(spread_a @ values / (spread_a @ spread_a + 4.0 * len(values)))


def _dot(first: Array, second: Array) -> Array:
    return np.asarray(np.einsum("wn,wn->w", first, second))


def _ranked(ordered: Array, shares: Array) -> Array:
    return np.asarray(ordered[:, np.round(shares * (ordered.shape[1] - 1)).astype(int)])


def _levels(current: Array, voltage: Array, arc: Array) -> Features:
    length = current.shape[1]
    features: Features = {}
    for name, unit, values in (("current", "a", current), ("voltage", "v", voltage)):
        mean, ordered = values.mean(axis=1), np.sort(values, axis=1)
        ripple = values - mean[:, None]
        features |= {
            f"{name}_{unit}": mean,
            f"{name}_swing_{unit}": np.sqrt(_dot(ripple, ripple) / length),
            f"{name}_peak_{unit}": ordered[:, -1],
            f"{name}_quantiles_{unit}": _ranked(ordered, _QUANTILES),
        }
    features["power_w"] = _dot(current, voltage) / length
    high = current > features["current_a"][:, None]
    for name, chosen in (("arc", arc), ("base", arc & ~high), ("top", arc & high)):
        weight = chosen.astype(np.float32)
        count = weight.sum(axis=1)
        features[f"{name}_share"] = count / length
        for unit, values, mean in (("a", current, "current_a"), ("v", voltage, "voltage_v")):
            # One sample at the window's mean keeps this defined where none is chosen.
            features[f"{name}_{unit}"] = (_dot(values, weight) + features[mean]) / (count + 1)
    rise_v, rise_a = (features[f"top_{unit}"] - features[f"base_{unit}"] for unit in "va")
    return features | {
        "current_low_a": features["current_quantiles_a"][:, 0],
        "slope_ohm": rise_v / (np.abs(rise_a) + 10),
    }


def _onsets(flags: Array) -> Array:
    return np.asarray(np.count_nonzero(flags[:, 1:] > flags[:, :-1], axis=1))


def _spikes(residual: Array, *, in_base: Array, rate_hz: float) -> Features:
    windows, length = residual.shape
    ordered = np.sort(residual, axis=1)
    low, high = _ranked(ordered, np.array([0.16, 0.84])).T
    noise_v = (high - low) / 2 + 0.01
    squared = residual**2
    base = in_base.astype(np.float32)
    total, in_base_total = squared.sum(axis=1), _dot(squared, base)
    base_count = base.sum(axis=1) + 1

    counts = [_onsets(residual > level_v) for level_v in (*_SPIKES_V, 5 * noise_v[:, None])]
    counts += [_onsets(residual < -level_v) for level_v in (1.0, 3.0, 5 * noise_v[:, None])]
    # The course within the window tells on which side of its centre a change lies.
    part = length // _PARTS
    level_course, power_course = (
        values[:, : part * _PARTS].reshape(windows, _PARTS, part).mean(axis=2)
        for values in (residual, squared)
    )
    power_db = decibels(total / length, floor_db=-40)
    return {
        "residual_db": power_db,
        "noise_db": 20 * np.log10(noise_v),
        "base_residual_db": decibels(in_base_total / base_count, floor_db=-40),
        "top_residual_db": decibels(
            np.abs(total - in_base_total) / (length + 2 - base_count), floor_db=-40
        ),
        "residual_tails": np.arcsinh(_ranked(ordered, _TAILS)),
        "residual_tails_over_noise": np.arcsinh(_ranked(ordered, _TAILS) / noise_v[:, None]),
        "residual_skew": np.arcsinh(_dot(squared, residual) / length / noise_v**3),
        "spike_rates": np.sqrt(np.column_stack(counts) * (rate_hz / length)),
        "level_course_v": level_course,
        "power_course_db": decibels(power_course, floor_db=-40) - power_db[:, None],
    }


def _shorts(shorted: Array, rate_hz: float) -> Features:
    windows, length = shorted.shape
    begins = np.ones_like(shorted)
    begins[:, 1:] = shorted[:, 1:] != shorted[:, :-1]
    starts = np.flatnonzero(begins)
    run_ms = np.diff(starts, append=shorted.size) * (1000 / rate_hz)
    longest_ms = np.zeros((2, windows))
    np.maximum.at(longest_ms, (shorted.ravel()[starts].astype(int), starts // length), run_ms)
    count = _onsets(shorted)
    total_ms = np.count_nonzero(shorted, axis=1) * (1000 / rate_hz)
    return {
        "shorts_per_s": count * (rate_hz / length),
        "short_mean_ms": total_ms / np.maximum(count, 1),
        "longest_short_ms": longest_ms[1],
        "longest_arc": np.log(longest_ms[0] + 1),
    }


@cache
def _fine_edges_hz(top_hz: float) -> Array:
    """Bands of 2.5 Hz, widening to 6% up to 400 Hz, where pools oscillate, and 25% above."""
    edges_hz = [2.5]
    while edges_hz[-1] < top_hz:
        edges_hz.append(
            max(edges_hz[-1] + 2.5, edges_hz[-1] * (1.06 if edges_hz[-1] < 400 else 1.25))
        )
    return np.array([*edges_hz[:-1], top_hz])


@cache
def _half_octaves_hz(low_hz: float, top_hz: float) -> Array:
    return np.asarray(low_hz * 2 ** np.arange(0, np.log2(top_hz / low_hz) + 1e-9, 0.5))


def _stft_edges_hz(top_hz: float) -> Array:
    return np.asarray(np.r_[0.0, 20.0, _half_octaves_hz(40.0, top_hz)])


def band_edges_hz(how: ArcPreprocessing) -> dict[str, Array]:
    """For the features that are spectra, the lower edge of each column's band."""
    top_hz = 0.4 * how.working_rate_hz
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


def _spectrum(name: str, values: Array, rate_hz: float) -> Features:
    size = next_fast_len(values.shape[1], real=True)
    power, bin_hz, top_hz = power_spectrum(values, size=size), rate_hz / size, 0.4 * rate_hz
    peaks_hz, prominences_db = [], []
    for low_hz, high_hz in _PEAK_RANGES_HZ:
        first = round(low_hz / bin_hz)
        band = power[:, first : round(high_hz / bin_hz)]
        peaks_hz.append((first + band.argmax(axis=1)) * bin_hz)
        prominences_db.append(
            decibels(band.max(axis=1), floor_db=-80) - decibels(band.mean(axis=1), floor_db=-80)
        )
    fine, broad = (
        decibels(band_means(power, edges_hz, bin_hz), floor_db=-80)
        for edges_hz in (_fine_edges_hz(top_hz), _half_octaves_hz(5.0, top_hz))
    )
    lowest = max(round(2.5 / bin_hz), 1)
    slow = power[:, lowest : round(400 / bin_hz)] + np.float32(1e-12)
    log_hz = np.log((lowest + np.arange(slow.shape[1], dtype=np.float32)) * bin_hz)
    return {
        f"{name}_rhythm": (slow * log_hz).sum(axis=1) / slow.sum(axis=1),
        f"{name}_fine_db": fine,
        f"{name}_broad_db": broad,
        f"{name}_peaks": np.log(np.column_stack(peaks_hz)),
        f"{name}_prominences_db": np.column_stack(prominences_db),
    }


def _resistance_stft(resistance: Array, starts: Array, how: ArcPreprocessing) -> Features:
    """The paper's STFT: each band's mean and its flicker over the window."""
    frame, rate_hz = how.frame_samples, how.working_rate_hz
    offsets = np.arange(0, how.window_samples - frame + 1, frame / 2).astype(int)
    power, rows = shared_stft(resistance, starts[:, None] + offsets, frame)
    edges_hz = _stft_edges_hz(0.4 * rate_hz)
    level_db = decibels(band_means(power, edges_hz, rate_hz / frame), floor_db=-120)[rows]
    return {"resistance_db": level_db.mean(axis=1), "resistance_flicker_db": level_db.std(axis=1)}
