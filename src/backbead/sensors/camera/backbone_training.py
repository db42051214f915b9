"""Training a camera backbone itself: the paper's networks, and fine-tuning the compact one."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from backbead.core.arrays import Array
from backbead.core.options import TrainingOptions
from backbead.core.progress import Progress
from backbead.engine.network import Network
from backbead.learn.architectures import Architecture
from backbead.learn.calibrate import best_inverse_temperature
from backbead.learn.examples import Examples, Validation
from backbead.learn.export import to_onnx
from backbead.learn.members import Members, feature_count
from backbead.learn.validated import fit_and_validate
from backbead.sensors.camera.augment import augment
from backbead.sensors.camera.backbones import CompactBackbone
from backbead.sensors.camera.head import Linear
from backbead.sensors.camera.mobilenet import find_weights
from backbead.sensors.camera.reduce import SIZE, THUMBNAIL, network_input

_SHAPE = (2, SIZE, SIZE)


@dataclass(frozen=True)
class TrainedBackbone:
    """The exported network up to its features."""

    network: Network
    feature_groups: list[int]
    left_out: Array | None = None
    """The class of each example that it was not fitted on, and else -1."""
    validation: Validation | None = None
    linear: Linear | None = None
    """Its own last layer, where that is the one to use."""


class _FrameClassifier(Members):
    """Takes reduced pictures, and augments them in training unless the recipe is the paper's."""

    def __init__(self, backbone: nn.Module, classes: int, rng: np.random.Generator | None) -> None:
        super().__init__()
        self.folds, self.kinds, self._rng = [0], [0], rng
        count = feature_count(backbone, torch.zeros(1, *_SHAPE))
        self.groups = backbone.groups if isinstance(backbone, CompactBackbone) else [count]
        self.backbone, self.last = backbone, nn.Linear(count, classes)
        self.norm = nn.BatchNorm1d(count, affine=False) if len(self.groups) > 1 else nn.Identity()

    def _inputs(self, pictures: Tensor) -> Iterator[Array]:
        for picture in pictures.float().cpu().numpy():
            varied = augment(self._rng, picture) if self._rng and self.training else picture
            yield network_input(varied)

    def forward(self, windows: Tensor) -> Tensor:
        inputs = torch.from_numpy(np.array(list(self._inputs(windows)))).to(windows.device)
        logits: Tensor = self.last(self.norm(self.backbone(inputs)))
        return logits[None]


def frozen_backbone(weights: str | Path | None) -> TrainedBackbone:
    path = find_weights(weights)
    return _frozen(path.absolute(), path.stat().st_mtime_ns if path.is_file() else 0)


@lru_cache(maxsize=1)
def _frozen(weights: Path, modified_ns: int) -> TrainedBackbone:
    """Exporting takes seconds, and gives the same graph for as long as the file is unchanged."""
    backbone = CompactBackbone(weights)
    return TrainedBackbone(_export(backbone), backbone.groups)


def train_backbone(
    examples: Examples, architecture: Architecture, options: TrainingOptions, progress: Progress
) -> TrainedBackbone:
    def complete(backbone: nn.Module) -> _FrameClassifier:
        is_plain = options.recipe == "paper" and architecture.paper
        rng = None if is_plain else np.random.default_rng(options.seed)
        return _FrameClassifier(backbone, examples.classes, rng)

    network, unseen, logits, validation, follows_paper = fit_and_validate(
        examples, architecture, _SHAPE, complete, options, progress, unit="frames"
    )
    linear, labels = None, examples.labels[unseen]
    if len(network.groups) == 1:
        factor = 1.0 if follows_paper else best_inverse_temperature(logits[0], labels, most=2)
        slopes, bias = (factor * part.detach().cpu().numpy() for part in network.last.parameters())
        linear = Linear(np.pad(slopes.T, ((0, THUMBNAIL**2), (0, 0))), bias)
    left_out = np.full(len(examples.labels), -1)
    left_out[unseen] = logits[0].argmax(axis=1)
    return TrainedBackbone(_export(network.backbone), network.groups, left_out, validation, linear)


def _export(backbone: nn.Module) -> Network:
    example = network_input(np.random.default_rng(0).random((SIZE, SIZE), np.float32))
    return Network(to_onnx(backbone, example))
