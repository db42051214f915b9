"""The arc's own networks by name. Each loads torch only when it is built."""

from typing import Any

import numpy as np

from backbead.core.options import TrainingOptions
from backbead.learn.architectures import Architecture, BuildContext, PaperRecipe, Schedule
from backbead.sensors.arc.design import DESIGNS, ArcDesign


def chosen_design(options: TrainingOptions) -> ArcDesign:
    """A registered network gets the window and the STFT of ours with the same input."""
    if options.tuning:
        design: ArcDesign = options.tuning.design
        return design
    return DESIGNS["compact" if options.architectures["arc"].input == "features" else "stft-cnn"]


def _compact(context: BuildContext) -> Any:
    from backbead.sensors.arc.compact import Compact

    return Compact(context.examples, context.folds, chosen_design(context.options).layers)


def _stft_cnn(context: BuildContext) -> Any:
    from backbead.sensors.arc.stft_cnn import StftCnn

    examples, count = context.examples, len(context.examples.labels)
    some = examples.inputs[np.arange(0, count, count // 500 + 1)]
    return StftCnn(examples.classes, chosen_design(context.options).layers, some)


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
        Schedule(12, 32, 3e-4, epoch_windows=1200, decay=0.82, patience=6, validation_windows=300),
        PaperRecipe(Schedule(50, 32, 1e-3), shares=(60, 20, 20), most_windows=2000),
    ),
]
