"""Everything that a model holds besides its networks."""

from dataclasses import dataclass, field
from typing import Literal

from backbead.arc.preprocessing import ArcPreprocessing
from backbead.core.results import Basis
from backbead.judge.familiarity import Limit

LeftOut = Literal["welds", "time_blocks", "random_windows"]


@dataclass(frozen=True)
class TrainingWeld:
    name: str
    fingerprint: str
    """Of the samples, so that the weld is known again under another name."""
    labelled_s: dict[str, float]


@dataclass(frozen=True)
class Validation:
    """How the network did on what was left out of fitting. This also chose when to stop."""

    left_out: LeftOut
    accuracy: float
    loss_by_epoch: list[float]
    fit_loss_by_epoch: list[float]
    test_accuracy: float | None = None
    """On the paper's recipe's third share of random windows."""


@dataclass(frozen=True)
class ArcCard:
    preprocessing: ArcPreprocessing
    limits: list[Limit]
    limits_left_out: LeftOut
    evidence: float = 1.0
    """What one window's probabilities count for in smoothing, since windows overlap."""
    validation: Validation | None = None


@dataclass(frozen=True)
class Card:
    classes: list[str]
    basis: Basis
    simulated: bool
    arc: ArcCard
    software: str
    recipe: str
    seed: int
    welds: list[TrainingWeld] = field(default_factory=list)

    def summary(self) -> dict[str, object]:
        validation = self.arc.validation
        return {
            "classes": self.classes,
            "basis": self.basis,
            "simulated": self.simulated,
            "welds": len(self.welds),
            "rate_hz": self.arc.preprocessing.rate_hz,
            "validation_accuracy": validation and validation.accuracy,
            "validation_left_out": validation and validation.left_out,
            "limits_left_out": self.arc.limits_left_out,
        }
