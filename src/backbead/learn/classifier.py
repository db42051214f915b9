"""A network from a window's input to probabilities: trained, calibrated and exported."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, replace

import numpy as np
import torch

from backbead.core.arrays import Array
from backbead.core.options import TrainingOptions
from backbead.core.progress import Progress
from backbead.learn.architectures import Architecture
from backbead.learn.calibrate import calibrate
from backbead.learn.examples import Examples, Validation
from backbead.learn.export import to_onnx
from backbead.learn.fit import one_thread, run
from backbead.learn.members import Members, Single, Vote
from backbead.learn.splits import random_groups
from backbead.learn.validated import fit_and_validate

_PAPER_EVIDENCE = 0.25
"""Scattered windows cannot be smoothed, so the paper's recipe has nothing to fit this on."""
_SCALED_BY_WINDOWS = 1000


@dataclass(frozen=True)
class Classifier:
    onnx: bytes
    evidence: float
    validation: Validation
    in_torch: Callable[[Array], Array]
    """The same network before export, to check the export against."""
    logits: Array
    """Of each example; where it was left out, by the members that were not fitted on it."""
    left_out: Array
    """The class of each example that was left out, after smoothing, and else -1."""


def train_classifier(
    examples: Examples, architecture: Architecture, options: TrainingOptions, progress: Progress
) -> Classifier:
    if options.at_random:
        examples = replace(examples, welds=random_groups(examples.welds, seed=options.seed))
    first, count = examples.inputs[0], len(examples.labels)

    def complete(built: torch.nn.Module) -> Members:
        if isinstance(built, Members):
            return built
        some = examples.inputs[np.arange(0, count, count // _SCALED_BY_WINDOWS + 1)]
        return Single(built, torch.from_numpy(some), examples.classes)

    with one_thread() if architecture.input == "features" else nullcontext():
        network, unseen, logits, validation, follows_paper = fit_and_validate(
            examples, architecture, first.shape, complete, options, progress
        )
        weights, evidence = np.ones(1), _PAPER_EVIDENCE
        left_out = np.full(count, -1)
        if not follows_paper:
            labels, steps = examples.labels[unseen], examples.steps[unseen]
            weights, evidence, left_out[unseen], _ = calibrate(logits, labels, steps)
            validation = replace(validation, accuracy=float(np.mean(left_out[unseen] == labels)))
        shares = weights[network.kinds] / network.kinds.count(0)
        vote = Vote(network.cpu(), torch.tensor(shares, dtype=torch.float32))
        onnx = to_onnx(vote, first)

    def in_torch(inputs: Array) -> Array:
        return torch.cat(list(run(vote, inputs, np.arange(len(inputs))))).numpy()

    every = np.zeros((count, examples.classes))
    every[unseen] = np.tensordot(weights, logits, 1)
    if architecture.input == "features" and len(rest := np.setdiff1d(np.arange(count), unseen)):
        every[rest] = np.log(in_torch(examples.inputs[rest]) + 1e-30)
    return Classifier(onnx, evidence, validation, in_torch, every, left_out)
