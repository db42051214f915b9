"""Training an arc network under a recipe."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import torch

from backbead.core.arrays import Array
from backbead.core.errors import InputError
from backbead.core.progress import Progress
from backbead.judge.card import LeftOut, Validation
from backbead.judge.design import ArcDesign
from backbead.learn.calibrate import calibrate
from backbead.learn.compact import Compact
from backbead.learn.examples import NEVER_LEFT_OUT, Examples, random_split, validation_folds
from backbead.learn.export import to_onnx
from backbead.learn.fit import Schedule, find_device, fit, left_out_logits, repeatable, run
from backbead.learn.members import Members, Vote
from backbead.learn.stft_cnn import StftCnn

_PAPER_WINDOWS = 2000
_PAPER_EVIDENCE = 0.25
"""Scattered windows cannot be smoothed, so the paper's recipe has nothing to fit this on."""
_PAPER = Schedule(epochs=50, batch=32, learning_rate=1e-3)
_SCHEDULES = {
    "compact": Schedule(
        epochs=14,
        batch=256,
        learning_rate=1e-2,
        epoch_windows=10_240,
        decay=0.8,
        patience=5,
        label_smoothing=0.01,
    ),
    "stft-cnn": Schedule(
        epochs=50,
        batch=32,
        learning_rate=3e-4,
        epoch_windows=1200,
        decay=0.95,
        patience=8,
        validation_windows=400,
    ),
}


@dataclass(frozen=True)
class TrainedNetwork:
    onnx: bytes
    evidence: float
    validation: Validation
    in_torch: Callable[[Array], Array]
    """The same network before export, to check the export against."""


def train_arc_network(
    examples: Examples,
    *,
    design: ArcDesign,
    paper_recipe: bool,
    epochs: int | None,
    seed: int,
    device: str,
    progress: Progress,
) -> TrainedNetwork:
    schedule = _PAPER if paper_recipe else _SCHEDULES[design.net]
    schedule = replace(schedule, epochs=epochs or schedule.epochs)
    rows = np.arange(len(examples.labels))
    left_out: LeftOut = "random_windows"
    if paper_recipe:
        rows, folds, test_rows = random_split(
            len(rows), (60, 20, 20), most=_PAPER_WINDOWS, seed=seed
        )
    else:
        folds, left_out = validation_folds(examples, seed=seed)
    if folds.max() == NEVER_LEFT_OUT:
        raise InputError("a state has too few labelled windows to learn. Label more of it.")

    with repeatable(seed):
        network: Members = (
            Compact(examples, folds, design.layers)
            if design.net == "compact"
            else StftCnn(examples.classes, design.layers)
        )
        network.to(find_device(device))
        fit_losses, losses = fit(network, examples, rows, folds, schedule, progress)

    unseen = rows[np.isin(folds[rows], network.folds)]
    labels = examples.labels[unseen]
    logits = left_out_logits(network, examples.inputs, unseen, folds)
    if paper_recipe:
        weights, evidence = np.ones(1), _PAPER_EVIDENCE
        accuracy = float(np.mean(logits[0].argmax(axis=1) == labels))
    else:
        weights, evidence, accuracy, _ = calibrate(logits, labels, examples.steps[unseen])
    shares = weights[network.kinds] / network.kinds.count(0)
    vote = Vote(network.cpu(), torch.tensor(shares, dtype=torch.float32))

    def in_torch(inputs: Array) -> Array:
        return torch.cat(list(run(vote, inputs, np.arange(len(inputs))))).numpy()

    test_accuracy = None
    if paper_recipe:
        said = in_torch(examples.inputs[test_rows]).argmax(axis=1)
        test_accuracy = float(np.mean(said == examples.labels[test_rows]))
    validation = Validation(left_out, accuracy, losses, fit_losses, test_accuracy)
    return TrainedNetwork(to_onnx(vote, examples.inputs[0]), evidence, validation, in_torch)
