"""The choices in an arc network that `tune` searches."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

from backbead.sensors.arc.preprocessing import WINDOW_S, Stft

TunableNet = Literal["compact", "stft-cnn"]
Colours = Literal["viridis", "rows", "contrasts"]
_Units = Annotated[int, Field(ge=1, le=512)]


@dataclass(frozen=True)
class Layers:
    width: _Units
    depth: Annotated[int, Field(ge=1, le=8)]
    """This many dense layers, of `width` units each."""
    filters: Annotated[tuple[_Units, ...], Field(max_length=4)] = ()
    """Of each convolution before them."""
    kernel: Annotated[int, Field(ge=1, le=7)] = 3
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.0
    colours: Colours = "viridis"
    """How a picture's levels become three channels."""
    is_tied_in_time: bool = False
    """Whether the first dense layer has the same weights at every time."""


@dataclass(frozen=True)
class ArcDesign:
    net: TunableNet
    layers: Layers
    stft: Stft
    window_s: Annotated[float, Field(ge=0.2, le=2)] = WINDOW_S


DESIGNS: dict[str, ArcDesign] = {
    "compact": ArcDesign("compact", Layers(24, 2), Stft()),
    "stft-cnn": ArcDesign(
        "stft-cnn",
        Layers(128, 1, (32, 64, 128), colours="contrasts", is_tied_in_time=True),
        Stft(0.0065, -60.0, 55.0, floor_share=0.6, is_padded=True),
    ),
}
PAPER_LAYERS = Layers(128, 1, (32, 64, 128), dropout=0.3, colours="rows")
