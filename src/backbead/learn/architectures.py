"""Networks by name, each with its input and its training schedule. This needs no torch."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal, NamedTuple

from backbead.core.arrays import Array
from backbead.core.errors import UsageError
from backbead.core.options import TrainingOptions, require_choice
from backbead.core.plugins import load_plugins
from backbead.learn.examples import Examples


@dataclass(frozen=True)
class Schedule:
    """How a network is trained.

    Parameters
    ----------
    epochs : int
        The most passes of training.
    batch : int
        Windows or frames in each step of the optimiser.
    learning_rate : float
        Of the first epoch.
    epoch_windows : int, optional
        How many are drawn for an epoch, with all classes equally often. By default, each once.
    decay : float, default 1
        The learning rate's factor from one epoch to the next.
    patience : int, optional
        Stop after this many epochs without gain, and keep the best. By default, keep the last.
    label_smoothing : float, default 0
        As in torch's cross entropy.
    validation_windows : int, default 4000
        The most left-out windows on which each epoch is checked.
    sgd_weight_decay : float, optional
        With this, gradient descent with momentum takes the place of Adam.
    least_steps : int, default 0
        On a small campaign, add epochs until the optimiser has made this many steps.
    """

    epochs: int
    batch: int
    learning_rate: float
    epoch_windows: int | None = None
    decay: float = 1.0
    patience: int | None = None
    label_smoothing: float = 0.0
    validation_windows: int = 4000
    sgd_weight_decay: float | None = None
    least_steps: int = 0


class PaperRecipe(NamedTuple):
    """A paper's schedule, and its random split into shares to fit, validate and test on."""

    schedule: Schedule
    shares: tuple[int, int, int]
    most_windows: int | None = None


class BuildContext(NamedTuple):
    """What a network is built for. Most need only `shape`, that of one input."""

    shape: tuple[int, ...]
    examples: Examples
    folds: Array
    options: TrainingOptions


@dataclass(frozen=True)
class Architecture:
    """A network that `train` can choose by name.

    Parameters
    ----------
    name : str
        For `arc_net=` or `camera_net=`.
    sensor : str
        The sensor that it reads.
    input : {'features', 'picture'}
        The sensor's features of a window, or its picture. The camera has only the latter.
    build : callable
        Takes a context, whose `shape` is that of one input. Returns a torch module that maps a
        batch of inputs to features of shape (batch, n). The last layer is added to it.
    schedule : Schedule
        How it is trained.
    paper : PaperRecipe, optional
        What takes the schedule's place under `recipe="paper"`.
    """

    name: str
    sensor: str
    input: Literal["features", "picture"]
    build: Callable[[BuildContext], Any]
    schedule: Schedule
    paper: PaperRecipe | None = None


@cache
def _registered() -> dict[tuple[str, str], Architecture]:
    return {(one.sensor, one.name): one for one in load_plugins("backbead.networks")}


def register_network(architecture: Architecture) -> None:
    """Make a network known to `train` and `evaluate` in this process.

    A package does the same for every process with an entry point in `backbead.networks`. The
    trained model holds the network as ONNX, so it opens without either.

    Parameters
    ----------
    architecture : Architecture
        It replaces any registered one of the same name and sensor.
    """
    require_choice("input", architecture.input, ("features", "picture"))
    _registered()[architecture.sensor, architecture.name] = architecture


def find_network(name: str, built_in: list[Architecture]) -> Architecture:
    sensor = built_in[0].sensor
    known = {one.name: one for one in built_in}
    if (sensor, name) in _registered() and name in known:
        raise UsageError(f"'{name}' is a network of backbead's own. Register yours as another.")
    known |= {one.name: one for one in _registered().values() if one.sensor == sensor}
    require_choice(f"{sensor} network", name, known)
    return known[name]
