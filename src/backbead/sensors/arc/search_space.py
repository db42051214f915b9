"""What `tune` may choose from."""

from dataclasses import replace
from typing import Any, get_args

from backbead.sensors.arc.design import DESIGNS, ArcDesign, Colours
from backbead.sensors.arc.preprocessing import Stft

Choices = dict[str, Any]
"""Numbers, and the name of the colours."""

_WINDOWS_S = (0.2, 0.3, 0.4, 0.6, 0.8)
SPACES: dict[str, dict[str, tuple[float | int | str, ...]]] = {
    "compact": {
        "window_s": _WINDOWS_S,
        "width": (12, 24, 48, 96),
        "depth": (1, 2, 3),
    },
    "stft-cnn": {
        "window_s": _WINDOWS_S,
        "stft_frame_s": (0.0065, 0.013, 0.026, 0.052),
        "stft_threshold_db": (-80.0, -70.0, -66.0, -60.0, -55.0, -40.0, -30.0),
        "stft_range_db": (16.0, 25.0, 50.0, 55.0, 70.0),
        "floor_share": (0.0, 0.4, 0.6, 0.8),
        "colours": get_args(Colours),
        "convolutions": (2, 3, 4),
        "first_filters": (8, 16, 32),
        "kernel": (3, 5),
        "width": (32, 64, 128),
        "depth": (1, 2),
        "dropout": (0.0, 0.3, 0.5),
    },
}


def default_choices(net: str) -> Choices:
    design = DESIGNS[net]
    stft, layers = design.stft, design.layers
    every = {
        "window_s": design.window_s,
        "stft_frame_s": stft.frame_s,
        "stft_threshold_db": stft.threshold_db,
        "stft_range_db": stft.range_db,
        "floor_share": stft.floor_share,
        "colours": layers.colours,
        "convolutions": len(layers.filters),
        "first_filters": next(iter(layers.filters), 0),
        "kernel": layers.kernel,
        "width": layers.width,
        "depth": layers.depth,
        "dropout": layers.dropout,
    }
    return {name: every[name] for name in SPACES[net]}


def design_of(net: str, choices: Choices) -> ArcDesign:
    design = DESIGNS[net]
    stft = design.stft
    layers = replace(design.layers, width=int(choices["width"]), depth=int(choices["depth"]))
    if net == "stft-cnn":
        keys = "stft_frame_s", "stft_threshold_db", "stft_range_db", "floor_share"
        frame_s, threshold_db, range_db, floor_share = (choices[key] for key in keys)
        stft = Stft(frame_s, threshold_db, range_db, floor_share, is_padded=bool(floor_share))
        layers = replace(layers, colours=choices["colours"])
        first, count = int(choices["first_filters"]), int(choices["convolutions"])
        filters = tuple(first * 2**n for n in range(count))
        kernel, dropout = int(choices["kernel"]), choices["dropout"]
        layers = replace(layers, filters=filters, kernel=kernel, dropout=dropout)
    return ArcDesign(design.net, layers, stft, choices["window_s"])
