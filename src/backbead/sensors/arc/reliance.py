"""What a network relies on: its inputs by topic in a welder's words, and each topic's effect."""

from collections.abc import Callable

import numpy as np

from backbead.core.arrays import Array
from backbead.sensors.arc.extractor import example_features
from backbead.sensors.arc.features import current_slopes, network_features
from backbead.sensors.arc.picture import COLUMNS, ROWS
from backbead.sensors.arc.preprocessing import ArcPreprocessing
from backbead.sensors.arc.reader import cue_evidence
from backbead.sensors.arc.spectral_features import band_edges_hz
from backbead.sensors.kind import Fitted

LEVELS = ("arc_v", "slope_ohm")
MEAN_CURRENT = "mean current"
_SPECTRA = {"residual": "voltage ripple", "current": "current spectrum", "resistance": "resistance"}
_BANDS_HZ = (15, 60, 400)
_PICTURE_BANDS_HZ = (60, 250, 500, 1000, 2000, 3500)


def input_topics(preprocessing: ArcPreprocessing, *, with_levels: bool = False) -> Array:
    """A topic for each number of one window's input, in that input's shape."""
    if preprocessing.input == "picture":
        rows_hz = np.linspace(0, preprocessing.working_rate_hz / 2, ROWS)
        return np.tile(
            [f"resistance, {_band(hz, _PICTURE_BANDS_HZ)}" for hz in rows_hz], (COLUMNS, 1)
        )
    topics, edges_hz = [], band_edges_hz(preprocessing)
    every = example_features(preprocessing)
    for name, values in network_features(every, preprocessing).items():
        if name in edges_hz:
            spectrum = _SPECTRA[name.split("_")[0]]
            topics += [f"{spectrum}, {_band(hz, _BANDS_HZ)}" for hz in edges_hz[name]]
        else:
            topics += [_topic(name)] * values[0].size
    return np.array(topics + ["voltage level"] * len(LEVELS) * with_levels)


def window_predictor(fitted: Fitted) -> Callable[[Array], Array]:
    """Takes a network's input, followed by `LEVELS` where the model follows the level."""
    network, card = fitted.networks["network"], fitted.card
    if not card.level_model:
        return lambda window: network.run(window)[0]
    current = card.features.columns.index("arc_a")

    def predict(window: Array) -> Array:
        inputs, levels = np.split(window[None], [-len(LEVELS)], axis=1)
        features = dict(zip(LEVELS, levels.T, strict=True)) | {"arc_a": inputs[:, current]}
        evidence = cue_evidence(inputs, np.log(network.run(inputs[0])[0][None] + 1e-30))
        return np.asarray(card.level_model.alone(card.baseline.channels(features, evidence))[0])

    return predict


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


def signal_reliance(
    predict: Callable[[Array], Array],
    topics: Array,
    inputs: Array,
    labels: Array,
    donors: Array,
    slope: Array,
) -> dict[str, list[float]]:
    """For each topic and window, how far the true state's probability falls when that topic is
    taken from the window's donor. `slope` carries it over at equal current."""
    falls: dict[str, list[float]] = {topic: [] for topic in np.unique(topics).tolist()}
    for window, label, donor in zip(inputs, labels, donors, strict=True):
        before = predict(window)[label]
        by_current = slope * (float(donor.flat[0]) - float(window.flat[0]))
        for topic, some in falls.items():
            mixed = (
                window + by_current
                if topic == MEAN_CURRENT
                else np.where(topics == topic, donor - by_current, window)
            )
            some.append(float(before - predict(mixed.astype(window.dtype))[label]))
    return falls


def slopes_with_current(inputs: Array, labels: Array) -> Array:
    """Per ampere, for features. A picture has no current to go by."""
    if inputs.ndim > 2:
        return np.zeros(inputs.shape[1:])
    return current_slopes(inputs[:, 0].astype(float), inputs.astype(float), labels)
