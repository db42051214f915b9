"""A recording's figures: means, short circuits and the pulse quantities of the paper's Table 2."""

from dataclasses import dataclass

import numpy as np

from backbead.core.arrays import Array, true_runs

_SHORT_V = 12.0
_LEVEL_BAND = 0.1
"""A sample is at peak or base while within this share of the swing from it."""
_MIN_PULSES = 5


@dataclass(frozen=True)
class Shorts:
    per_s: float
    mean_ms: float | None


@dataclass(frozen=True)
class Pulse:
    period_ms: float
    peak_a: float
    base_a: float
    peak_a_ms: float
    base_a_ms: float
    peak_v: float
    base_v: float
    peak_v_ms: float
    base_v_ms: float


def short_threshold_v(voltage_v: Array) -> float:
    """12 V, or less for an arc that itself burns near that, as in TIG."""
    return round(min(_SHORT_V, 0.6 * float(np.quantile(voltage_v, 0.75))), 1)


def measure_shorts(voltage_v: Array, rate_hz: float, *, short_v: float) -> Shorts:
    """Every dip below `short_v` counts, however brief, as in a logger."""
    lengths = np.diff(true_runs(voltage_v < short_v))
    mean_ms = float(lengths.mean()) * 1000 / rate_hz if len(lengths) else None
    return Shorts(len(lengths) * rate_hz / len(voltage_v), mean_ms)


def measure_pulse(
    current_a: Array, voltage_v: Array, rate_hz: float, *, short_v: float
) -> Pulse | None:
    """Medians over all cycles; None unless the current is pulsed, regularly and by the source."""
    low_a, high_a = np.quantile(current_a, [0.03, 0.97])
    swing_a = high_a - low_a
    if swing_a < 0.3 * high_a:
        return None
    rises = _rises(current_a, low_a + 0.35 * swing_a, low_a + 0.65 * swing_a)
    periods = np.diff(rises)
    if len(periods) < _MIN_PULSES:
        return None
    regular = np.abs(periods / np.median(periods) - 1) <= 0.25 + 1 / np.median(periods)
    # In short-circuit welding the current climbs during the short, and that is no pulse.
    if regular.mean() < 0.8 or np.mean(voltage_v[rises] < short_v) > 0.5:
        return None

    cycle = np.repeat(np.arange(len(periods)), periods)
    kept = regular[cycle]
    cycles = slice(rises[0], rises[-1])
    current_a, voltage_v = current_a[cycles], voltage_v[cycles]
    peak_a = _median_extreme(current_a, rises, np.maximum)
    base_a = _median_extreme(current_a, rises, np.minimum)
    # Against noise, each level is the median of the samples very near it.
    on_level = _at_levels(current_a, peak_a, base_a, _LEVEL_BAND / 3)
    peak_a, base_a, peak_v, base_v = (
        float(np.median(values[flags])) for values in (current_a, voltage_v) for flags in on_level
    )
    period_ms = float(periods[regular].mean()) * 1000 / rate_hz
    peak_a_ms, base_a_ms, peak_v_ms, base_v_ms = (
        period_ms * float(flags[kept].mean())
        for levels in ((current_a, peak_a, base_a), (voltage_v, peak_v, base_v))
        for flags in _at_levels(*levels, _LEVEL_BAND)
    )
    return Pulse(
        period_ms, peak_a, base_a, peak_a_ms, base_a_ms, peak_v, base_v, peak_v_ms, base_v_ms
    )


def _rises(values: Array, low: float, high: float) -> Array:
    """Where the values pass `high` after having been below `low`."""
    decided = np.flatnonzero((values > high) | (values < low))
    is_high = values[decided] > high
    return np.asarray(decided[1:][is_high[1:] & ~is_high[:-1]])


def _median_extreme(values: Array, rises: Array, extreme: np.ufunc) -> float:
    return float(np.median(extreme.reduceat(values, rises[:-1] - rises[0])))


def _at_levels(values: Array, peak: float, base: float, share: float) -> tuple[Array, Array]:
    band = share * (peak - base)
    return values >= peak - band, values <= base + band
