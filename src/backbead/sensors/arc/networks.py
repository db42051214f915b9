"""The arc's own networks by name. Each loads torch only when it is built."""

from dataclasses import replace
from typing import Any

import numpy as np

from backbead.core.options import TrainingOptions
from backbead.learn.architectures import Architecture, BuildContext, PaperRecipe, Schedule
from backbead.sensors.arc.design import DESIGNS, PAPER_LAYERS, ArcDesign


def chosen_design(options: TrainingOptions) -> ArcDesign:
    """A registered network gets the window and the STFT of ours with the same input."""
    if options.tuning:
        design: ArcDesign = options.tuning.design
        return design
    if options.architectures["arc"].input == "features":
        return DESIGNS["compact"]
    own = DESIGNS["stft-cnn"]
    return replace(own, layers=PAPER_LAYERS) if options.recipe == "paper" else own


def _compact(context: BuildContext) -> Any:
    from backbead.sensors.arc.compact import Compact

    return Compact(context.examples, context.folds, chosen_design(context.options).layers)


def _stft_cnn(context: BuildContext) -> Any:
    from backbead.sensors.arc.stft_cnn import StftCnn

    examples, layers = context.examples, chosen_design(context.options).layers
    rows, most = np.arange(len(examples.labels)), 500
    if layers.colours == "contrasts":  # these use the labels, and so must not see left-out ones
        rows, most = rows[context.folds != 0], 1500
    rows = rows[:: len(rows) // most + 1]
    return StftCnn(examples.classes, layers, examples.inputs[rows], examples.labels[rows])


NETWORKS = [
    Architecture(
        "compact",
        "arc",
        "features",
        _compact,
        Schedule(14, 256, 1e-2, epoch_windows=10_240, decay=0.8, patience=5, label_smoothing=0.01),
    ),
    Architecture(
        "stft-cnn",
        "arc",
        "picture",
        _stft_cnn,
        # Larger batches need arrays that the system maps anew at every step.
        Schedule(12, 8, 1e-3, epoch_windows=600, decay=0.75, validation_windows=200),
        PaperRecipe(Schedule(50, 32, 1e-3), shares=(60, 20, 20), most_windows=2000),
    ),
]
