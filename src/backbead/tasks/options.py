"""The choices that `train`, `evaluate` and `tune` share."""

from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Literal, get_args

from backbead.arc.preprocessing import ArcNet
from backbead.core.errors import BackbeadError, UsageError, missing_extra
from backbead.core.sensor import SensorName
from backbead.judge.card import CameraNet
from backbead.judge.design import DESIGNS, ArcDesign
from backbead.tasks.tuning_file import Tuning

Recipe = Literal["default", "paper"]
Device = Literal["auto", "cpu", "cuda"]


@dataclass(frozen=True, kw_only=True)
class Options:
    arc_net: ArcNet | None = None
    camera_net: CameraNet | None = None
    """Each is compact by default, and the paper's under the paper's recipe."""
    recipe: Recipe = "default"
    fine_tune: bool = False
    weights: str | Path | None = None
    only: SensorName | None = None
    epochs: int | None = None
    seed: int = 0
    device: Device = "auto"
    tuning: Tuning | None = None
    at_random: bool = False
    """The papers' protocol: what is left out for validation is drawn at random too."""

    def __post_init__(self) -> None:
        for value, kind, name in (
            (self.chosen_arc_net, ArcNet, "arc network"),
            (self.chosen_camera_net, CameraNet, "camera network"),
            (self.recipe, Recipe, "recipe"),
            (self.only or "arc", SensorName, "sensor"),
            (self.device, Device, "device"),
        ):
            if value not in get_args(kind):
                raise UsageError(
                    f"the {name} is one of {', '.join(get_args(kind))}; not '{value}'."
                )
        for wrong, message in (
            (
                self.recipe == "paper" and self.arc_net == self.camera_net == "compact",
                "the paper's recipe is for the papers' networks, such as stft-cnn.",
            ),
            (
                self.tuning and self.arc_net not in (None, self.tuning.design.net),
                f"the tuning is for another network than {self.arc_net}. Leave one of them out.",
            ),
            (self.fine_tune and self.chosen_camera_net != "compact", "only compact is fine-tuned."),
            (self.epochs is not None and self.epochs < 1, "epochs must be at least 1."),
            (not 0 <= self.seed < 2**63, "the seed must be a whole number from 0 up."),
        ):
            if wrong:
                raise UsageError(message)

    @property
    def chosen_arc_net(self) -> ArcNet:
        return self.arc_net or ("stft-cnn" if self.recipe == "paper" else "compact")

    @property
    def arc_design(self) -> ArcDesign:
        return self.tuning.design if self.tuning else DESIGNS[self.chosen_arc_net]

    @property
    def chosen_camera_net(self) -> CameraNet:
        return self.camera_net or ("se-inception-resnet" if self.recipe == "paper" else "compact")

    @property
    def sensors(self) -> list[SensorName]:
        return [self.only] if self.only else ["arc", "camera"]

    def follows_paper(self, net: ArcNet | CameraNet) -> bool:
        return self.recipe == "paper" and net != "compact"


def require_training_extra() -> None:
    needed = "torch", "onnx", "onnxscript", "safetensors", "huggingface_hub", "optuna"
    if not all(map(find_spec, needed)):
        raise BackbeadError(missing_extra("Training a network", "train"))
