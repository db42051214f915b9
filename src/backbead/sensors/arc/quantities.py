"""The quantities that the guard `unfamiliar` checks, and its words for each."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

Words = Callable[[float, float], str]
"""For the value found and the value expected."""

SUSTAINED_WINDOWS = 40


@dataclass(frozen=True)
class GuardedQuantity:
    feature: str
    say: Words
    slack: float
    slack_share: float = 0.0
    """Slack, absolute and as a share of the level: a change too small to mean anything."""
    too_low_matters: bool = True
    column: int | None = None


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{float(f'{value:.2g}'):g}"


def _against(name: str, unit: str, convert: Callable[[float], float] = float) -> Words:
    return lambda found, usual: (
        f"{name} {_number(convert(found))} {unit}, usually {_number(max(convert(usual), 0))} {unit}"
    )


def _offset(found_v: float, usual_v: float) -> str:
    return f"{found_v - usual_v:+.1f} V at equal current"


def _from_db(level_db: float) -> float:
    return float(10 ** (level_db / 20))


_SHORTS = _against("short circuits", "a second")
_RHYTHM = _against("current rhythm", "Hz", np.exp)
_RIPPLE = _against("strongest voltage ripple at", "Hz", np.exp)

EACH_WINDOW = {
    quantity.feature: quantity
    for quantity in (
        GuardedQuantity("current_a", _against("mean current", "A"), 1.0, 0.03),
        GuardedQuantity("voltage_v", _offset, 0.1),
        GuardedQuantity("current_swing_a", _against("current swing", "A"), 1.5, 0.1),
        GuardedQuantity("voltage_swing_v", _against("voltage swing", "V"), 0.3, 0.1),
        GuardedQuantity("current_peak_a", _against("peak current", "A"), 3.0, 0.05),
        GuardedQuantity("current_low_a", _against("lowest current", "A"), 8.0, 0.1),
        GuardedQuantity(
            "voltage_peak_v", _against("peak voltage", "V"), 6.0, too_low_matters=False
        ),
        GuardedQuantity("current_rhythm", _RHYTHM, 0.15),
        GuardedQuantity("shorts_per_s", _SHORTS, 12.0, 0.1),
        GuardedQuantity(
            "longest_short_ms", _against("longest short", "ms"), 5.0, too_low_matters=False
        ),
        # A quieter logger, or a faster one after filtering, is no reason for doubt.
        GuardedQuantity(
            "residual_db", _against("voltage noise", "V", _from_db), 3.0, too_low_matters=False
        ),
    )
}

SUSTAINED = {
    "sustained_voltage_v": GuardedQuantity("voltage_v", _offset, 0.1),
    "sustained_spikes": GuardedQuantity(
        "spike_rates", _against("voltage spikes", "a second", np.square), 0.4, column=2
    ),
    "sustained_shorts_per_s": GuardedQuantity("shorts_per_s", _SHORTS, 4.0, 0.05),
    "sustained_rhythm": GuardedQuantity("current_rhythm", _RHYTHM, 0.05),
    "sustained_slow_ripple": GuardedQuantity("residual_peaks", _RIPPLE, 0.15, column=1),
    "sustained_fast_ripple": GuardedQuantity("residual_peaks", _RIPPLE, 0.15, column=2),
}
"""Means over the last 2 s, which show what is lost in one window's noise."""
