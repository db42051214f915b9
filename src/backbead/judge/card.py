"""Everything that a model holds besides its networks."""

from dataclasses import dataclass, field
from typing import Literal

from backbead.arc.preprocessing import ArcPreprocessing
from backbead.core.results import Basis
from backbead.core.sensor import SensorName
from backbead.core.states import in_one_weld
from backbead.judge.design import Layers
from backbead.judge.familiarity import Limit

CameraNet = Literal["compact", "se-inception-resnet", "inception-resnet"]
LeftOut = Literal["welds", "time_blocks", "random_windows"]
_ASPECT_TOLERANCE = 1.1


@dataclass(frozen=True)
class Identity:
    file: str | None
    sha256: str


@dataclass(frozen=True)
class TrainingWeld:
    name: str
    origin: int
    """Copies of one recording share a number."""
    marks: list[int]
    """Of its recordings, so that the weld is known again under another name, whole or cut."""
    settings: dict[str, float | str]
    labelled: dict[str, int]
    """Steps of each state; frames, for a camera alone."""


@dataclass(frozen=True)
class Validation:
    """How the network did on what was left out of fitting. This also chose when to stop."""

    left_out: LeftOut
    accuracy: float
    loss_by_epoch: list[float] = field(default_factory=list)
    fit_loss_by_epoch: list[float] = field(default_factory=list)
    test_accuracy: float | None = None
    """On the paper's recipe's third share of random windows."""
    accuracy_by_welds: list[tuple[int, float]] = field(default_factory=list)
    """For a fit without epochs: from this many welds, the accuracy on the others."""


@dataclass(frozen=True)
class ArcCard:
    preprocessing: ArcPreprocessing
    limits: list[Limit]
    limits_left_out: LeftOut
    evidence: float = 1.0
    """What one window's probabilities count for in smoothing, since windows overlap."""
    validation: Validation | None = None
    layers: Layers | None = None


@dataclass(frozen=True)
class CameraPreprocessing:
    net: CameraNet
    min_contrast: float
    """Below this share of white, the arc is off."""


@dataclass(frozen=True)
class CameraCard:
    preprocessing: CameraPreprocessing
    aspect_ratios: tuple[float, float]
    limits: list[float]
    """Of the head's distances: detail and layout, from any frames and from complete ones."""
    limits_left_out: LeftOut
    evidence: float
    """What the frames of 50 ms count for in smoothing."""
    fine_tuned: bool = False
    validation: Validation | None = None

    def misshapen(self, aspect_ratio: float) -> str | None:
        low, high = self.aspect_ratios
        if low / _ASPECT_TOLERANCE <= aspect_ratio <= high * _ASPECT_TOLERANCE:
            return None
        return f"the picture's shape is {aspect_ratio:.2f}:1, not {high:.2f}:1"


@dataclass(frozen=True)
class Card:
    classes: list[str]
    basis: Basis
    simulated: bool
    software: str
    recipe: str
    seed: int
    welds: list[TrainingWeld] = field(default_factory=list)
    arc: ArcCard | None = None
    camera: CameraCard | None = None
    outlines: int = 0
    """How many outlines the segmenter was taught with."""
    searched: list[list[int]] = field(default_factory=list)
    """The marks of the welds that `tune` chose the design on."""

    @property
    def sensors(self) -> dict[SensorName, ArcCard | CameraCard]:
        cards: dict[SensorName, ArcCard | CameraCard | None] = {
            "arc": self.arc,
            "camera": self.camera,
        }
        return {name: card for name, card in cards.items() if card}

    @property
    def networks(self) -> list[str]:
        """The networks that belong with this card."""
        arc = ["arc"] if self.arc and self.basis == "labels" else []
        camera = ["camera", "camera_head"] if self.camera else []
        return [*arc, *camera, *(["outline"] if self.outlines else [])]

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
            "rate_hz": self.arc and self.arc.preprocessing.rate_hz,
            "sensors": sensors,
            "outlines": self.outlines,
        }
