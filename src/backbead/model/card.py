"""Everything that a model holds besides its networks."""

from dataclasses import asdict, dataclass, field
from typing import Any

from backbead.core.results import Basis
from backbead.core.rig import BlindZones, Rig
from backbead.core.states import in_one_weld
from backbead.core.words import counted
from backbead.engine.constants import DecisionConstants
from backbead.engine.foresight import sensors_key, why_no_trim
from backbead.engine.height import HeightCalibration, HeightModel

SEGMENTER = "outline"
UNPROVEN = (
    "the model has not shown that it beats guessing on welds that it has not seen. Train it on "
    "more welds, or set trust_unproven = true under [judging]"
)
NO_REFERENCE = (
    "the model's verdicts depend on the voltage level, which a new tip or torch height moves. "
    "Make a reference on a weld that is known to be good, with `backbead reference` or in the "
    "monitor's History"
)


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
    height_mm: float | None = None
    """The mean over its complete stretches, if it was scanned."""


@dataclass(frozen=True)
class Reference:
    """The zeroing of a model on welds that were known to be good."""

    welds: list[str]
    time: str
    """ISO 8601, in UTC."""
    shifts: dict[str, dict[str, float]]
    """For each sensor, what was measured against the training welds, with units in the names."""

    @property
    def measured(self) -> dict[str, float]:
        """All sensors' shifts together."""
        return {key: value for own in self.shifts.values() for key, value in own.items()}


@dataclass(frozen=True, repr=False)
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
    blind_zones: BlindZones = field(default_factory=BlindZones)
    reference: Reference | None = None
    height: HeightModel | None = None

    def __repr__(self) -> str:
        return f"<Card: {self.in_brief}>"

    @property
    def in_brief(self) -> str:
        sensors = ", ".join(f"{name} ({card.net})" for name, card in self.sensors.items())
        welds = counted(len(self.welds), "simulated weld" if self.simulated else "weld")
        return f"{sensors or 'outlines'}; {', '.join(self.classes)}; from {welds}"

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

    @property
    def is_proven(self) -> bool | None:
        """Whether some sensor has beaten guessing; None for a model of good welds alone."""
        proofs = [card.proof.beats_guessing for card in self.sensors.values() if card.proof]
        return any(proofs) if proofs else None

    @property
    def needs_reference(self) -> bool:
        """Whether its verdicts depend on a level, with no other proven sensor to check that."""
        cards = self.sensors.values()
        has_check = any(c.proof and c.proof.beats_guessing and not c.needs_reference for c in cards)
        return any(card.needs_reference for card in cards) and not has_check

    @property
    def height_calibration(self) -> HeightCalibration | None:
        """For these sensors, whether or not it is good enough to be used."""
        own = [name for name in self.sensors if self.height and self.height.gauges_of(name)]
        return self.height.calibrations.get(sensors_key(own)) if self.height else None

    def _height_summary(self) -> dict[str, object] | None:
        if not (self.height and (own := self.height_calibration)):
            return None
        return {
            "error_mm": own.error_mm,
            "settings_only_error_mm": own.baseline_error_mm,
            "is_given": own.beats_settings,
            "window_mm": list(self.height.window_mm),
            "no_trim": why_no_trim(self.height, [*self.sensors]),
            "mm_per_m_min": self.height.feed and self.height.feed.depth_mm,
        }

    def objections(self, rig: Rig) -> list[str]:
        """Why it may pass no weld."""
        is_unproven = self.is_proven is False and not rig.judging.trust_unproven
        return [UNPROVEN] * is_unproven + [NO_REFERENCE] * (
            self.needs_reference and not self.reference
        )

    def summary(self) -> dict[str, object]:
        sensors = {
            name: {
                "validation_accuracy": card.validation and card.validation.accuracy,
                "validation_left_out": card.validation and card.validation.left_out,
                "limits_left_out": card.limits_left_out,
                "learning": card.validation and asdict(card.validation),
                "guess_accuracy": card.proof and card.proof.guess_accuracy,
            }
            for name, card in self.sensors.items()
        }
        return {
            "classes": self.classes,
            "unvalidated_classes": in_one_weld((w.origin, w.labelled) for w in self.welds),
            "basis": self.basis,
            "proven": self.is_proven,
            "needs_reference": self.needs_reference,
            "reference_time": self.reference and self.reference.time,
            "smallest_shift_v": None,
            **{key: value for one in self.sensors.values() for key, value in one.facts().items()},
            **asdict(self.blind_zones),
            "simulated": self.simulated,
            "welds": len(self.welds),
            "rate_hz": self.rate_hz,
            "sensors": sensors,
            "outlines": self.outlines,
            "height": self._height_summary(),
        }
