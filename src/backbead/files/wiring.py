"""Faults of the wiring or the rig that show in a recording's levels."""

import numpy as np

from backbead.core.arrays import Array, equal_runs
from backbead.core.signal import Signal

_BLOCK_S = 0.1
_MIN_BLOCKS = 3
_MIN_REVERSALS = 10
_MIN_ARC_V, _MAX_ARC_V = 6.0, 55.0
_IN_RIG = "in rig.toml:\n  [signal]\n  "


def wiring_fault(signal: Signal, *, arc_on_a: float) -> str | None:
    """The cause and the fix, where the levels are those of no arc that can be judged."""
    size = max(round(_BLOCK_S * signal.rate_hz), 1)
    count = len(signal.current_a) // size
    if count < _MIN_BLOCKS:
        return None
    with np.errstate(all="ignore"):
        current, voltage = (
            values[: count * size].reshape(count, size)
            for values in (signal.current_a, signal.voltage_v)
        )
        sizes_a = np.abs(current, dtype=np.float32).mean(axis=1)
        mean_a, mean_v = current.mean(axis=1), voltage.mean(axis=1)
        # Loggers write huge numbers for 'out of range'.
        known = (sizes_a < 1e6) & (np.abs(mean_v) < 1e6)
        known &= (mean_a > -999) | (np.ptp(current, axis=1) > 0)  # or -9999 for 'no reading'
    if known.sum() < _MIN_BLOCKS:
        return None
    level_a = np.sort(sizes_a[known])[-_MIN_BLOCKS]
    strong = known & (sizes_a >= 0.5 * level_a)
    if level_a <= arc_on_a:
        if sizes_a[known].max() > arc_on_a:  # a tack, or a failed start
            return None
        return _too_small(current[strong], mean_a[known], mean_v[strong], arc_on_a)
    beyond_a = max(arc_on_a, 0.15 * level_a)
    if (sizes_a > 1.005 * mean_a)[strong].any() and _alternates(current[strong].ravel(), beyond_a):
        return (
            "its current alternates: this is AC welding, which backbead does not judge. Only "
            "direct current, pulsed or not, is supported."
        )
    # Swapped, the open-circuit voltage would pass for the strongest current.
    both = known & (sizes_a > arc_on_a) & (np.abs(mean_v) > _MIN_ARC_V)
    if both.sum() >= _MIN_BLOCKS:
        amps, volts = np.median(sizes_a[both]), np.median(np.abs(mean_v[both]))
        is_steady = np.ptp(np.quantile(mean_a[both], [0.1, 0.9])) < amps
        if 3 * arc_on_a > amps and volts > _MAX_ARC_V and current[both].std() < 0.1 * amps:
            is_steady = False  # a sensor's offset on open circuit
        if is_steady and amps < _MAX_ARC_V and volts > max(1.5 * amps, 35):
            return (
                f"it reads {amps:.3g} A at {volts:.3g} V, so current and voltage look swapped, or "
                f"the voltage is wrongly scaled. Give each its channel and scale {_IN_RIG}"
                "current = { channel = NUMBER }\n  voltage = { channel = NUMBER }"
            )
    return _reversed(float(np.median(mean_a[strong])), float(np.median(mean_v[strong])), arc_on_a)


def _alternates(current_a: Array, beyond_a: float) -> bool:
    negative = current_a[np.abs(current_a) > beyond_a] < 0
    return bool(0.03 < negative.mean() < 0.97 and len(equal_runs(negative)) > 2 * _MIN_REVERSALS)


def _reversed(amps: float, volts: float, arc_on_a: float) -> str | None:
    limits = {"current": (amps, arc_on_a), "voltage": (volts, _MIN_ARC_V)}
    names = [name for name, (level, limit) in limits.items() if level < -limit]
    if not names:
        return None
    lines = "\n  ".join(f"{name} = {{ scale = -1 }}" for name in names)
    return (
        f"it reads {amps:.3g} A at {volts:.3g} V: the probe for {' and the one for '.join(names)} "
        f"looks reversed, or the polarity is. Change the sign of the scale {_IN_RIG}{lines}"
    )


def _too_small(current: Array, means_a: Array, mean_v: Array, arc_on_a: float) -> str | None:
    """A current too small for an arc is a recording without one, unless it behaves like one."""
    amps, volts = abs(float(np.median(current.mean(axis=1)))), abs(float(np.median(mean_v)))
    noise_a = float(np.median(np.abs(np.diff(current)))) if current.shape[1] > 1 else 0.0
    switches = np.abs(means_a).min() < 0.3 * amps and amps > 3 * noise_a
    has_waveform = current.std() > max(3 * noise_a, 0.05 * amps) and amps > 0.5 * current.std()
    shows_arc = _MIN_ARC_V < volts < _MAX_ARC_V and amps > 3 * noise_a
    if amps < 0.02 or not (shows_arc or (0.1 < volts < _MAX_ARC_V and (switches or has_waveform))):
        return None
    return (
        f"it reads only {amps:.3g} A at {volts:.3g} V while something is going on. That looks "
        "like a sensor's raw volts, not amperes. Give the sensor's scale, or for so small an arc "
        f"an `arc_on_a` below {arc_on_a:g}, {_IN_RIG}current = {{ scale = AMPERES_PER_VOLT }}"
    )
