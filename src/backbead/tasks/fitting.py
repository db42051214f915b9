"""From labelled welds to a model: shared by `train` and by every fold of `evaluate`."""

from collections import Counter
from dataclasses import dataclass, replace
from importlib.util import find_spec
from typing import TYPE_CHECKING, Literal

import numpy as np

import backbead
from backbead.arc.preprocessing import ArcNet, ArcPreprocessing
from backbead.campaign.inputs import signal_path
from backbead.core.arrays import Array
from backbead.core.errors import BackbeadError, InputError, UsageError
from backbead.core.progress import Progress
from backbead.core.sensor import STEPS_PER_S
from backbead.core.states import COMPLETE, in_order
from backbead.files.signal import read_signal
from backbead.judge.arc_sensor import ArcSensor
from backbead.judge.card import ArcCard, Card, TrainingWeld
from backbead.judge.familiarity import MIN_WELDS, fit_limits
from backbead.judge.model import Model
from backbead.learn.examples import Examples
from backbead.scoring.splits import numbered, time_blocks
from backbead.tasks.dataset import LabelledWeld

if TYPE_CHECKING:
    from backbead.learn.arc import TrainedNetwork

Recipe = Literal["default", "paper"]
_MIN_WINDOWS = STEPS_PER_S
_CHECKED_WINDOWS = 20
_EXPORT_TOLERANCE = 1e-3


@dataclass(frozen=True)
class Options:
    arc_net: ArcNet | None
    recipe: Recipe
    epochs: int | None
    seed: int
    device: str

    def __post_init__(self) -> None:
        for wrong, message in (
            (self.net not in ("compact", "stft-cnn"), "the arc network is compact or stft-cnn."),
            (self.recipe not in ("default", "paper"), "the recipe is default or paper."),
            (
                self.recipe == "paper" and self.net != "stft-cnn",
                "the paper's recipe is for stft-cnn.",
            ),
            (self.epochs is not None and self.epochs < 1, "epochs must be at least 1."),
            (not 0 <= self.seed < 2**63, "the seed must be a whole number from 0 up."),
        ):
            if wrong:
                raise UsageError(message)

    @property
    def net(self) -> ArcNet:
        return self.arc_net or ("stft-cnn" if self.recipe == "paper" else "compact")


def require_training_extra() -> None:
    if not all(find_spec(name) for name in ("torch", "onnx", "onnxscript")):
        raise BackbeadError(
            "Training a network needs PyTorch. In backbead's folder, run: "
            'pip install -c constraints.txt ".[train]"'
        )


def fit_model(
    welds: list[LabelledWeld], how: ArcPreprocessing, options: Options, progress: Progress
) -> Model:
    welds = [weld for weld in welds if weld.learnable.any()]
    states = [state for weld in welds for state in weld.truth[weld.learnable]]
    if states.count(COMPLETE) < _MIN_WINDOWS:
        raise InputError(
            "there is less than a second of settled arc labelled complete, so a model could not "
            f"know a good weld. States found: {', '.join(in_order(states)) or 'none'}. If your "
            "word for good is among them, name it under [states] in rig.toml."
        )
    classes = in_order(states)
    rows = [weld.learnable[weld.windows.has_window] for weld in welds]
    labels = np.array([classes.index(state) for state in states])
    groups = np.repeat(numbered([w.fingerprint for w in welds]), [kept.sum() for kept in rows])

    def gathered(arrays: list[Array]) -> Array:
        return np.concatenate([array[kept] for array, kept in zip(arrays, rows, strict=True)])

    features = {
        name: gathered([weld.windows.features[name] for weld in welds])
        for name in welds[0].windows.features
    }
    by_weld = groups.max() + 1 >= MIN_WELDS
    limits = fit_limits(
        features, groups if by_weld else time_blocks(groups, 4), labels, by_weld=by_weld
    )
    card = Card(
        classes=classes,
        basis="labels" if len(classes) > 1 else "similarity",
        simulated=any(weld.simulated for weld in welds),
        arc=ArcCard(how, limits, "welds" if by_weld else "time_blocks"),
        software=backbead.__version__,
        recipe=options.recipe,
        seed=options.seed,
        welds=[_described(weld) for weld in welds],
    )
    if card.basis == "similarity":
        return Model(card, None)

    require_training_extra()
    from backbead.learn.arc import train_arc_network

    inputs = gathered([weld.windows.inputs for weld in welds])
    steps = np.flatnonzero(np.concatenate([weld.learnable for weld in welds]))
    network = train_arc_network(
        Examples(inputs, labels, groups, steps, len(classes)),
        net=how.net,
        paper_recipe=options.recipe == "paper",
        epochs=options.epochs,
        seed=options.seed,
        device=options.device,
        progress=progress,
    )
    arc = replace(card.arc, evidence=network.evidence, validation=network.validation)
    model = Model(replace(card, arc=arc), network.onnx)
    _check_export(model, network, welds[0])
    return model


def _described(weld: LabelledWeld) -> TrainingWeld:
    steps = Counter(weld.truth[weld.learnable])
    labelled_s = {state: steps[state] / STEPS_PER_S for state in in_order(steps)}
    return TrainingWeld(weld.weld.name, weld.fingerprint, labelled_s)


def _check_export(model: Model, network: "TrainedNetwork", weld: LabelledWeld) -> None:
    """Raw samples, streamed through the stored model, must give what torch gave in training."""
    signal = read_signal(signal_path(weld.weld), rig=weld.weld.rig)
    sensor = ArcSensor(model.card.arc, model.arc_network, signal.rate_hz, weld.weld.rig)
    samples = np.array([signal.current_a, signal.voltage_v])
    chunks = np.array_split(samples, int(signal.duration_s) + 1, axis=1)
    found: list[Array] = []
    for chunk in chunks:
        sensor.push(chunk)
        readings = sensor.take(final=chunk is chunks[-1])
        found += [one.probabilities for one in readings if one.probabilities is not None]
        if len(found) >= _CHECKED_WINDOWS:
            break
    apart = np.abs(np.array(found) - network.in_torch(weld.windows.inputs[: len(found)])).max()
    if not apart <= _EXPORT_TOLERANCE:
        raise BackbeadError(
            f"The exported network differs from the trained one by {apart:.2g}, so no model was "
            "written. Install the versions in constraints.txt, and train again."
        )
