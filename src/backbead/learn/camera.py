"""Training a camera backbone itself: the paper's networks, and fine-tuning the compact one."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from backbead.core.arrays import Array
from backbead.core.errors import InputError
from backbead.core.progress import Progress
from backbead.judge.card import CameraNet, LeftOut, Validation
from backbead.learn.backbones import Backbone, new_backbone
from backbead.learn.calibrate import best_sharpness
from backbead.learn.examples import NEVER_LEFT_OUT, Examples, random_split, validation_folds
from backbead.learn.export import to_onnx
from backbead.learn.fit import Schedule, find_device, fit, left_out_logits, repeatable
from backbead.learn.head import Linear
from backbead.learn.members import Members
from backbead.learn.mobilenet import find_weights
from backbead.pool.augment import another_day
from backbead.pool.reduce import SIZE, THUMBNAIL, network_input

_PAPER = Schedule(
    epochs=10,
    batch=32,
    learning_rate=1e-3,
    patience=10,
    sgd_weight_decay=0.005,
    validation_windows=1490,
)
_PAPER_SHARES = (5810, 1490, 1002)
_FROM_NOTHING = Schedule(
    epochs=30,
    batch=32,
    learning_rate=5e-4,
    epoch_windows=640,
    decay=0.92,
    patience=8,
    validation_windows=300,
)
_FINE_TUNING = Schedule(
    epochs=12,
    batch=32,
    learning_rate=2e-4,
    epoch_windows=480,
    decay=0.85,
    patience=4,
    validation_windows=300,
)


@dataclass(frozen=True)
class TrainedBackbone:
    onnx: bytes
    feature_groups: list[int]
    unseen: Array | None = None
    """Which of the examples it was not fitted on."""
    validation: Validation | None = None
    linear: Linear | None = None
    """Its own last layer, where that is the one to use."""


class _Classifier(Members):
    """Takes reduced pictures, and varies them in training unless the recipe is the paper's."""

    def __init__(self, backbone: Backbone, classes: int, rng: np.random.Generator | None) -> None:
        super().__init__()
        self.folds, self.kinds = [0], [0]
        self.backbone, self.last, self._rng = (
            backbone,
            nn.Linear(sum(backbone.groups), classes),
            rng,
        )
        self.norm = (
            nn.BatchNorm1d(sum(backbone.groups), affine=False)
            if len(backbone.groups) > 1
            else nn.Identity()
        )

    def _inputs(self, pictures: Tensor) -> Iterator[Array]:
        for picture in pictures.float().cpu().numpy():
            varied = another_day(self._rng, picture) if self._rng and self.training else picture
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
    backbone = new_backbone("compact", weights)
    return TrainedBackbone(_export(backbone), backbone.groups)


def train_backbone(
    examples: Examples,
    *,
    net: CameraNet,
    weights: str | Path | None,
    paper_recipe: bool,
    epochs: int | None,
    seed: int,
    device: str,
    progress: Progress,
) -> TrainedBackbone:
    schedule = _PAPER if paper_recipe else _FINE_TUNING if net == "compact" else _FROM_NOTHING
    schedule = replace(schedule, epochs=epochs or schedule.epochs)
    rows, test_rows = np.arange(len(examples.labels)), np.zeros(0, int)
    left_out: LeftOut = "random_windows"
    if paper_recipe:
        rows, folds, test_rows = random_split(len(rows), _PAPER_SHARES, most=len(rows), seed=seed)
    else:
        folds, left_out = validation_folds(examples, seed=seed)
    if folds.max() == NEVER_LEFT_OUT:
        raise InputError("a state has too few labelled frames to learn. Label more of it.")

    with repeatable(seed):
        rng = None if paper_recipe else np.random.default_rng(seed)
        network = _Classifier(new_backbone(net, weights), examples.classes, rng).to(
            find_device(device)
        )
        fit_losses, losses = fit(network, examples, rows, folds, schedule, progress)

    def logits_of(chosen: Array) -> Array:
        return np.asarray(left_out_logits(network, examples.inputs, chosen, 0 * folds)[0])

    unseen = np.flatnonzero(folds == 0)
    logits, labels = logits_of(unseen), examples.labels[unseen]
    test_accuracy = None
    if len(test_rows):
        test_accuracy = float(
            np.mean(logits_of(test_rows).argmax(axis=1) == examples.labels[test_rows])
        )
    accuracy = float(np.mean(logits.argmax(axis=1) == labels))
    validation = Validation(left_out, accuracy, losses, fit_losses, test_accuracy)

    linear = None
    if net != "compact":
        sharpness = 1.0 if paper_recipe else best_sharpness(logits, labels, most=2)
        slopes, bias = (
            sharpness * part.detach().cpu().numpy() for part in network.last.parameters()
        )
        linear = Linear(np.pad(slopes.T, ((0, THUMBNAIL**2), (0, 0))), bias)
    backbone = network.backbone
    return TrainedBackbone(_export(backbone), backbone.groups, folds == 0, validation, linear)


def _export(backbone: Backbone) -> bytes:
    return to_onnx(
        backbone, network_input(np.random.default_rng(0).random((SIZE, SIZE), np.float32))
    )
