"""Everything that a model holds besides its networks."""

from dataclasses import dataclass, field
from typing import Any

from backbead.core.results import Basis
from backbead.core.states import in_one_weld
from backbead.engine.constants import DecisionConstants

SEGMENTER = "outline"


@dataclass(frozen=True)
class Identity:
    """Of a model's file. Until it is saved, it has no name."""

    file: str | None
    sha256: str


@dataclass(frozen=True)
class TrainingWeld:
    """What a model remembers of a weld that it was trained on."""

    name: str
    origin: int
    """Copies of one recording share a number."""
    fingerprints: list[int]
    """Of its recordings, so that the weld is known again under another name, whole or cut."""
    settings: dict[str, float | str]
    labelled: dict[str, int]
    """The lead sensor's steps of each state."""


@dataclass(frozen=True)
class Card:
    """What a model was trained on, and all that its verdicts depend on."""

    classes: list[str]
    basis: Basis
    simulated: bool
    software: str
    recipe: str
    seed: int
    decision: DecisionConstants
    sensors: dict[str, Any]
    """Each sensor's `SensorCard` by its kind. The first leads."""
    welds: list[TrainingWeld] = field(default_factory=list)
    outlines: int = 0
    """How many outlines the segmenter was taught with."""
    searched: list[list[int]] = field(default_factory=list)
    """The fingerprints of the welds that `tune` chose the design on."""

    @property
    def networks(self) -> list[str]:
        """The names of the networks that belong with this card."""
        own = [f"{name}/{graph}" for name, card in self.sensors.items() for graph in card.graphs]
        return own + [SEGMENTER] * bool(self.outlines)

    @property
    def rate_hz(self) -> float | None:
        """Of the first sampled sensor."""
        rates_hz = (getattr(card.preprocessing, "rate_hz", None) for card in self.sensors.values())
        return next(filter(None, rates_hz), None)

    def summary(self) -> dict[str, object]:
        sensors = {
            name: {
                "validation_accuracy": card.validation and card.validation.accuracy,
                "validation_left_out": card.validation and card.validation.left_out,
                "limits_left_out": card.limits_left_out,
            }
            for name, card in self.sensors.items()
        }
        return {
            "classes": self.classes,
            "unvalidated_classes": in_one_weld((w.origin, w.labelled) for w in self.welds),
            "basis": self.basis,
            "simulated": self.simulated,
            "welds": len(self.welds),
            "rate_hz": self.rate_hz,
            "sensors": sensors,
            "outlines": self.outlines,
        }
