"""The training options, written once for Python and the command line."""

import inspect
import textwrap
from collections.abc import Callable, Collection
from dataclasses import Field, dataclass, field, fields
from pathlib import Path
from typing import Any, Literal, TypeVar, get_args

from backbead.core.errors import UsageError

F = TypeVar("F", bound=Callable[..., Any])
Recipe = Literal["default", "paper"]
Device = Literal["auto", "cpu", "cuda"]
TUNING_OPTIONS = ("arc_net", "epochs", "seed", "device")


def _option(default: Any, text: str) -> Any:
    return field(default=default, metadata={"help": text})


@dataclass(frozen=True, kw_only=True)
class TrainingOptions:
    """The user's choices. A sensor's `fit` reads those that apply to it."""

    sensors: str | None = _option(
        None, "Use only this sensor, or these with commas between. By default, all recorded ones."
    )
    arc_net: str | None = _option(
        None,
        "The network for current and voltage: compact, stft-cnn or a registered one. By default "
        "compact, and stft-cnn under the paper's recipe.",
    )
    camera_net: str | None = _option(
        None,
        "The network for frames: compact, se-inception-resnet, inception-resnet or a registered "
        "one. By default compact, and se-inception-resnet under the paper's recipe.",
    )
    recipe: Recipe = _option("default", "paper takes the papers' own splits and schedules.")
    tuned: Path | None = _option(None, "Use the arc design in this file from `tune`.")
    fine_tune: bool = _option(False, "Train the camera's pretrained backbone too. That is slow.")
    weights: Path | None = _option(None, "The pretrained camera backbone's file, for use offline.")
    epochs: int | None = _option(
        None, "At most this many passes of training, in place of the network's own schedule."
    )
    seed: int = _option(0, "The same seed gives the same model.")
    device: Device = _option("auto", "Where torch trains. auto takes a CUDA GPU if there is one.")

    tuning: Any = None
    """The content of the file `tuned`."""
    architectures: dict[str, Any] = field(default_factory=dict)
    """Each sensor's chosen network, so that workers need not have registered it."""
    at_random: bool = False
    """The papers' protocol: what is left out for validation is drawn at random too."""

    def __post_init__(self) -> None:
        require_choice("recipe", self.recipe, get_args(Recipe))
        require_choice("device", self.device, get_args(Device))
        if self.epochs is not None and self.epochs < 1:
            raise UsageError("epochs must be at least 1.")
        if not 0 <= self.seed < 2**63:
            raise UsageError("the seed must be a whole number from 0 up.")


def require_choice(what: str, value: object, choices: Collection[str]) -> None:
    if value not in choices:
        raise UsageError(f"the {what} is one of {', '.join(choices)}; not '{value}'.")


def with_options(function: F, names: Collection[str], annotate: Callable[[Field[Any]], Any]) -> F:
    """Show the options of those names, or all, in place of a function's `**options`."""
    signature, keyword = inspect.signature(function), inspect.Parameter.KEYWORD_ONLY
    added = [
        inspect.Parameter(one.name, keyword, default=one.default, annotation=annotate(one))
        for one in _chosen(names)
    ]
    parameters = [*list(signature.parameters.values())[:-1], *added]
    function.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    return function


def takes_training_options(*names: str) -> Callable[[F], F]:
    """For a Python function. Their descriptions replace the line `**options` in its docstring."""

    def decorate(function: F) -> F:
        entries = [
            f"{one.name} : default {one.default!r}\n"
            + textwrap.indent(textwrap.fill(one.metadata["help"], 92), 4 * " ")
            for one in _chosen(names)
        ]
        function.__doc__ = (inspect.getdoc(function) or "").replace("**options", "\n".join(entries))
        return with_options(function, names, lambda one: one.type)

    return decorate


def checked_options(given: dict[str, Any], names: Collection[str] = ()) -> TrainingOptions:
    for name in given:
        require_choice("option", name, [one.name for one in _chosen(names)])
    return TrainingOptions(**given)


def _chosen(names: Collection[str]) -> list[Field[Any]]:
    return [f for f in fields(TrainingOptions) if f.metadata and (not names or f.name in names)]
