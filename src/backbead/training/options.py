"""From the options as the user gave them to those that training runs with."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

from backbead.core.errors import UsageError
from backbead.core.options import TrainingOptions, checked_options
from backbead.sensors.registry import chosen_kinds, sensor_kinds
from backbead.training.tuning_file import read_tuning


def training_options(given: dict[str, Any], names: Collection[str] = ()) -> TrainingOptions:
    """With the tuning read, and each sensor's network looked up."""
    options = checked_options(given, names)
    chosen_kinds(options.sensors)
    if options.tuned is not None:
        options = replace(options, tuning=read_tuning(Path(options.tuned)))
    for kind in sensor_kinds().values():
        options = kind.checked(options)
    if options.recipe == "paper" and not any(one.paper for one in options.architectures.values()):
        raise UsageError("the paper's recipe is for the papers' networks, such as stft-cnn.")
    return options
