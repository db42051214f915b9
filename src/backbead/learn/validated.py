"""Split, fit and validate: the one way in which any sensor's network is trained."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from backbead.core.arrays import Array
from backbead.core.errors import BackbeadError, InputError, blaming
from backbead.core.options import TrainingOptions
from backbead.core.progress import Progress
from backbead.learn.architectures import Architecture, BuildContext
from backbead.learn.examples import (
    NEVER_LEFT_OUT,
    Examples,
    LeftOut,
    Validation,
    random_split,
    validation_folds,
)
from backbead.learn.fit import find_device, fit, left_out_logits, repeatable
from backbead.learn.members import Members

M = TypeVar("M", bound=Members)


class Validated(NamedTuple, Generic[M]):
    network: M
    unseen: Array
    """The rows that some member was not fitted on, in time order."""
    logits: Array
    """Of those rows, shape (kinds, rows, classes)."""
    validation: Validation
    follows_paper: bool


def fit_and_validate(
    examples: Examples,
    architecture: Architecture,
    shape: tuple[int, ...],
    complete: Callable[[Any], M],
    options: TrainingOptions,
    progress: Progress,
    *,
    unit: str = "windows",
) -> Validated[M]:
    """`complete` makes a classifier of what the architecture builds for inputs of `shape`."""
    paper = architecture.paper if options.recipe == "paper" else None
    schedule = paper.schedule if paper else architecture.schedule
    rows, test_rows = np.arange(len(examples.labels)), np.zeros(0, int)
    left_out: LeftOut = "random_windows"
    if paper:
        most = paper.most_windows or len(rows)
        rows, folds, test_rows = random_split(len(rows), paper.shares, most=most, seed=options.seed)
    else:
        folds, left_out = validation_folds(examples, seed=options.seed)
    if folds.max() == NEVER_LEFT_OUT:
        raise InputError(f"a state has too few labelled {unit} to learn. Label more of it.")

    per_epoch = math.ceil((schedule.epoch_windows or (folds[rows] != 0).sum()) / schedule.batch)
    epochs = max(schedule.epochs, math.ceil(schedule.least_steps / per_epoch))
    patience = schedule.patience and schedule.patience + epochs - schedule.epochs
    schedule = replace(schedule, epochs=options.epochs or epochs, patience=patience)
    with repeatable(options.seed):
        with blaming(f"Building the network '{architecture.name}' for inputs of shape {shape}"):
            network = complete(architecture.build(BuildContext(shape, examples, folds, options)))
        network.to(find_device(options.device))
        curves = fit(network, examples, rows, folds, schedule, progress)

    if not np.isfinite(curves["fit_loss_by_epoch"]).all():
        raise BackbeadError(f"The loss of the network '{architecture.name}' is not finite.")

    def accuracy(logits: Array, chosen: Array) -> float:
        return float(np.mean(logits.mean(axis=0).argmax(axis=1) == examples.labels[chosen]))

    unseen, tested = np.flatnonzero(np.isin(folds, network.folds)), None
    logits = left_out_logits(network, examples.inputs, unseen, folds)
    if len(test_rows):
        test_logits = left_out_logits(network, examples.inputs, test_rows, 0 * folds)
        tested = accuracy(test_logits, test_rows)
    validation = Validation(left_out, accuracy(logits, unseen), test_accuracy=tested)
    validation = replace(validation, **curves)  # type: ignore[arg-type]
    return Validated(network, unseen, logits, validation, bool(paper))
