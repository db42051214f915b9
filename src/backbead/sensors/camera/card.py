"""The camera's part of a model's card."""

from dataclasses import dataclass, field

from backbead.sensors.kind import FeatureSet, SensorCard

GUARDS = ("gap", "no_picture", "frozen", "covered_lens", "unfamiliar")
FEATURES = FeatureSet("camera-picture", 1, ["picture", "local_contrast", "thumbnail"])
_ASPECT_TOLERANCE = 1.1


@dataclass(frozen=True)
class CameraPreprocessing:
    """Stored in the model."""

    min_contrast: float
    """Below this share of white, the arc is off."""
    shift: tuple[float, float] = (0.0, 0.0)
    """How far the pictures have moved since training, in shares of their width and height."""


@dataclass(frozen=True, kw_only=True)
class CameraCard(SensorCard):
    """With the shapes and the distances that `unfamiliar` allows."""

    preprocessing: CameraPreprocessing
    aspect_ratios: tuple[float, float]
    limits: list[float]
    """Of the head's distances: detail and layout, from any frames and from complete ones."""
    fine_tuned: bool = False
    aims: list[list[float]] = field(default_factory=list)
    """That of each training weld. Format 1 has none."""

    def misshapen(self, aspect_ratio: float) -> str | None:
        low, high = self.aspect_ratios
        if low / _ASPECT_TOLERANCE <= aspect_ratio <= high * _ASPECT_TOLERANCE:
            return None
        return f"the picture's shape is {aspect_ratio:.2f}:1, not {high:.2f}:1"
