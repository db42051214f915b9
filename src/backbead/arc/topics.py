"""What each of a network's inputs is about, in a welder's words."""

import numpy as np

from backbead.arc.features import Features
from backbead.arc.picture import COLUMNS, ROWS
from backbead.arc.preprocessing import ArcPreprocessing
from backbead.arc.spectral_features import band_edges_hz
from backbead.core.arrays import Array

MEAN_CURRENT = "mean current"
_SPECTRA = {"residual": "voltage ripple", "current": "current spectrum", "resistance": "resistance"}
_BANDS_HZ = (15, 60, 400)
_PICTURE_BANDS_HZ = (60, 250, 500, 1000, 2000, 3500)


def input_topics(features: Features, how: ArcPreprocessing) -> Array:
    """A topic for each number of one window's input, in that input's shape."""
    if how.net == "stft-cnn":
        rows_hz = np.linspace(0, how.working_rate_hz / 2, ROWS)
        return np.tile(
            [f"resistance, {_band(hz, _PICTURE_BANDS_HZ)}" for hz in rows_hz], (COLUMNS, 1)
        )
    topics, edges_hz = [], band_edges_hz(how)
    for name, values in features.items():
        if name in edges_hz:
            spectrum = _SPECTRA[name.split("_")[0]]
            topics += [f"{spectrum}, {_band(hz, _BANDS_HZ)}" for hz in edges_hz[name]]
        else:
            topics += [_topic(name)] * values[0].size
    return np.array(topics)


def _band(hz: float, edges_hz: tuple[int, ...]) -> str:
    place = int(np.searchsorted(edges_hz, hz, side="right"))
    if place == len(edges_hz):
        return f"above {edges_hz[-1]:,} Hz"
    return (
        f"{edges_hz[place - 1]:,} to {edges_hz[place]:,} Hz" if place else f"below {edges_hz[0]} Hz"
    )


def _topic(name: str) -> str:
    if name == "current_a":
        return MEAN_CURRENT
    if "short" in name or name in ("longest_arc", "arc_share"):
        return "short circuits"
    if name.endswith("_rhythm"):
        return "frequency of the " + ("current's rhythm" if "current" in name else "voltage ripple")
    if name.endswith(("_a", "_share")):
        return "shape of the current"
    if name in ("voltage_swing_v", "slope_ohm"):
        return "voltage swing"
    if name == "level_course_v":
        return "voltage trend within the window"
    return "voltage level" if name.endswith(("_v", "_w")) else "voltage spikes and noise"
