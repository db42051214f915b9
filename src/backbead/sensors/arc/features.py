"""What the compact network sees of a window, and the quantities that the guard checks.

Nothing here is scaled to its own window: sizes are a cue.
"""

from collections.abc import Mapping
from functools import cache

import numpy as np

from backbead.core.arrays import Array, equal_runs, framed
from backbead.sensors.arc.preprocessing import ArcPreprocessing
from backbead.sensors.arc.residual import arcing, residual_v
from backbead.sensors.arc.spectra import decibels, resistance_ohm
from backbead.sensors.arc.spectral_features import resistance_stft, spectra

Features = dict[str, Array]
"""By name, each of shape (windows,) or (windows, n)."""

_QUANTILES = np.array([0.02, 0.1, 0.25, 0.5, 0.75, 0.9, 0.98])
_NOISE_AND_TAILS = np.array([0.16, 0.84, 0.0, 0.002, 0.01, 0.05, 0.95, 0.99, 0.998, 1.0])
_RESOLUTION_A, _RESOLUTION_V = 2**-4, 2**-10
"""Of quantiles. They reach 2,048 A, and 32 V of residual."""
_SPIKES_V, _DIPS_V = (0.5, 1.0, 2.0, 4.0, 8.0), (1.0, 3.0)
_PARTS = 8
_LEVELS = ("voltage", "power_w", "arc_v", "base_v", "top_v", "slope", "level")


def describe(
    current_a: Array, voltage_v: Array, starts: range, preprocessing: ArcPreprocessing
) -> Features:
    """Features of the windows that begin at `starts` in float32 samples at the working rate."""
    length, rate_hz = preprocessing.window_samples, preprocessing.working_rate_hz
    is_arc = arcing(voltage_v, short_v=preprocessing.short_v, rate_hz=rate_hz)
    residual = residual_v(current_a, voltage_v, is_arc, starts, length=length, rate_hz=rate_hz)
    windows = framed(np.array([current_a, voltage_v, is_arc], np.float32), starts, length)
    features, ripple_a, in_base = _levels(windows, is_exact=preprocessing.with_levels)
    features |= _spikes(residual, in_base, rate_hz, is_exact=preprocessing.with_levels)
    features |= _shorts(voltage_v < preprocessing.short_v, starts, length, rate_hz)
    # Spikes are counted above. Left in, they would bury a pool's faint ripple.
    bound_v = 1.5 * 10 ** (features["noise_db"][:, None] / 20)
    np.minimum(np.maximum(residual, -bound_v, out=residual), bound_v, out=residual)
    features |= spectra({"residual": residual, "current": ripple_a}, rate_hz)
    if preprocessing.with_levels:
        features |= resistance_stft(resistance_ohm(current_a, voltage_v), starts, preprocessing)
    return features


def network_features(features: Features, preprocessing: ArcPreprocessing) -> Features:
    """Those that no offset and no resistance in the circuit can move."""
    if preprocessing.with_levels or preprocessing.input == "picture":
        return features
    return without_levels(features)


def without_levels(features: Mapping[str, Array]) -> Features:
    return {name: values for name, values in features.items() if not name.startswith(_LEVELS)}


def column_names(features: Mapping[str, Array]) -> list[str]:
    return [
        name if values.ndim == 1 else f"{name}[{n}]"
        for name, values in features.items()
        for n in range(values[0].size)
    ]


def as_matrix(features: Mapping[str, Array]) -> Array:
    """The compact network's input. Its first column is the mean current."""
    columns = [values if values.ndim > 1 else values[:, None] for values in features.values()]
    return np.concatenate(columns, axis=1, dtype=np.float32)


def current_slopes(current_a: Array, values: Array, labels: Array) -> Array:
    """How each column of `values` follows the mean current within a class, per ampere."""
    class_a = np.bincount(labels, current_a) / np.maximum(np.bincount(labels), 1)
    spread_a = current_a - class_a[labels]
    # Over less than about 2 A, a slope is only noise.
    return np.asarray(spread_a @ values / (spread_a @ spread_a + 4.0 * len(values)))


def _quantiles(values: Array, shares: Array, resolution: float | None) -> Array:
    """Along the last axis. Rounded to 16 bits, values sort up to four times as fast."""
    places = np.rint(shares * (values.shape[-1] - 1)).astype(int)
    if resolution is None:
        return np.asarray(np.sort(values).take(places, -1))
    scaled = values * np.float32(1 / resolution)
    counts = np.rint(scaled.clip(-32_767, 32_767, out=scaled), out=scaled).astype(np.int16)
    counts.sort(kind="stable")
    return np.asarray(counts.take(places, -1) * np.float32(resolution))


@cache
def _ones(length: int) -> Array:
    return np.ones(length, np.float32)


def _sums(values: Array) -> Array:
    """Along the last axis, several times quicker than `sum`."""
    return np.asarray(np.vecdot(values, _ones(values.shape[-1])))


def _levels(windows: Array, *, is_exact: bool) -> tuple[Features, Array, Array]:
    """Of current, voltage and 1 for arcing. Also the current's ripple, and 1 for its base."""
    length, both, arc = windows.shape[-1], windows[:2], windows[2]
    means = _sums(both) / length
    ripple, peaks = both - means[..., None], both.max(axis=-1)
    swings = np.sqrt(np.vecdot(ripple, ripple) / length)
    features: Features = {}
    for n, (name, unit) in enumerate((("current", "a"), ("voltage", "v"))):
        features |= {
            f"{name}_{unit}": means[n],
            f"{name}_swing_{unit}": swings[n],
            f"{name}_peak_{unit}": peaks[n],
        }
        if is_exact or not n:  # only format 1 has those of the voltage
            resolution = None if is_exact else _RESOLUTION_A
            features[f"{name}_quantiles_{unit}"] = _quantiles(both[n], _QUANTILES, resolution)
    features["power_w"] = np.vecdot(both[0], both[1]) / length
    in_base = arc * (ripple[0] <= 0)
    arc_sums, base_sums = np.vecdot(windows, arc), np.vecdot(windows, in_base)
    for name, sums in (("arc", arc_sums), ("base", base_sums), ("top", arc_sums - base_sums)):
        # One sample at the window's mean keeps this defined where none is chosen.
        mean_a, mean_v = (sums[:2] + means) / (sums[2] + 1)
        features |= {f"{name}_share": sums[2] / length, f"{name}_a": mean_a, f"{name}_v": mean_v}
    rise_v, rise_a = (features[f"top_{unit}"] - features[f"base_{unit}"] for unit in "va")
    features["current_low_a"] = features["current_quantiles_a"][:, 0]
    features["slope_ohm"] = rise_v / (np.abs(rise_a) + 10)
    return features, ripple[0], in_base


def _onsets(bits: Array) -> Array:
    """How often packed flags turn true along the last axis."""
    before = bits // np.uint8(2)  # shifts of single bytes are slower
    before[..., 1:] |= bits[..., :-1] * np.uint8(128)
    before[..., 0] |= 128
    return np.asarray(np.bitwise_count(bits & ~before).sum(axis=-1, dtype=np.uint32))


def _spikes(residual: Array, in_base: Array, rate_hz: float, *, is_exact: bool) -> Features:
    windows, length = residual.shape
    ranked_v = _quantiles(residual, _NOISE_AND_TAILS, None if is_exact else _RESOLUTION_V)
    noise_v, tails_v = (ranked_v[:, 1] - ranked_v[:, 0]) / 2 + 0.01, ranked_v[:, 2:]
    squared = residual * residual
    total, in_base_total = _sums(squared), np.vecdot(squared, in_base)
    base_count = _sums(in_base) + 1

    far_v = 5 * noise_v[:, None]
    tests: list[tuple[np.ufunc, float | Array]] = [
        (np.greater, level_v) for level_v in (*_SPIKES_V, far_v)
    ]
    tests += [(np.less, -level_v) for level_v in (*_DIPS_V, far_v)]
    beyond = np.array([np.packbits(passes(residual, level_v), -1) for passes, level_v in tests])
    # The course within the window tells on which side of its centre a change lies.
    part = length // _PARTS
    level_course, power_course = (
        _sums(values[:, : part * _PARTS].reshape(windows, _PARTS, part)) / part
        for values in (residual, squared)
    )
    top_power = np.abs(total - in_base_total) / (length + 2 - base_count)
    powers = np.array([total / length, in_base_total / base_count, top_power])
    power_db, base_db, top_db = decibels(powers, floor_db=-40)
    return {
        "residual_db": power_db,
        "noise_db": 20 * np.log10(noise_v),
        "base_residual_db": base_db,
        "top_residual_db": top_db,
        "residual_tails": np.arcsinh(tails_v),
        "residual_tails_over_noise": np.arcsinh(tails_v / noise_v[:, None]),
        "residual_skew": np.arcsinh(np.vecdot(squared, residual) / length / noise_v**3),
        "spike_rates": np.sqrt(_onsets(beyond).T * (rate_hz / length)),
        "level_course_v": level_course,
        "power_course_db": decibels(power_course, floor_db=-40) - power_db[:, None],
    }


def _shorts(shorted: Array, starts: range, length: int, rate_hz: float) -> Features:
    begins, ends = equal_runs(shorted).T
    first = np.array(starts)[:, None]
    runs = np.maximum(np.minimum(ends, first + length) - np.maximum(begins, first), 0)
    shorts, sample_ms = runs * shorted[begins], 1000 / rate_hz
    count = ((shorts > 0) & (begins > first)).sum(axis=1)
    return {
        "shorts_per_s": count * (rate_hz / length),
        "short_mean_ms": shorts.sum(axis=1) * sample_ms / np.maximum(count, 1),
        "longest_short_ms": shorts.max(axis=1) * sample_ms,
        "longest_arc": np.log((runs - shorts).max(axis=1) * sample_ms + 1),
    }
