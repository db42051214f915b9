"""The arc's part of a model, from labelled welds."""

from contextlib import nullcontext
from typing import TYPE_CHECKING

import numpy as np

from backbead.arc.preprocessing import ArcPreprocessing
from backbead.core.arrays import Array
from backbead.core.progress import Progress
from backbead.judge.arc_sensor import ArcSensor
from backbead.judge.card import ArcCard, LeftOut
from backbead.judge.familiarity import GUARDED_FEATURES, MIN_WELDS, fit_limits
from backbead.judge.network import Network
from backbead.learn.examples import Examples
from backbead.scoring.splits import numbered, random_groups, time_blocks
from backbead.tasks.labelled import LabelledWeld
from backbead.tasks.options import Options, require_training_extra
from backbead.tasks.shelf import ShelvedRows

if TYPE_CHECKING:
    from backbead.learn.arc import TrainedNetwork

_CHECKED_WINDOWS = 20


def fit_arc(
    welds: list[LabelledWeld],
    classes: list[str],
    how: ArcPreprocessing,
    options: Options,
    progress: Progress,
) -> tuple[ArcCard, dict[str, Network]]:
    tracks = [weld.tracks["arc"] for weld in welds]
    windows = [weld.windows for weld in welds if weld.windows]
    rows = [one.learnable[one.has_data] for one in tracks]
    labels = np.array([classes.index(s) for one in tracks for s in one.truth[one.learnable]])
    groups = np.repeat(numbered([w.origin for w in welds]), [kept.sum() for kept in rows])

    kept = list(zip(windows, rows, strict=True))
    features = {
        name: np.concatenate([one.shelved_features[name].load()[own] for one, own in kept])
        for name in GUARDED_FEATURES
    }
    by_weld = groups.max() + 1 >= MIN_WELDS
    limits = fit_limits(
        features, groups if by_weld else time_blocks(groups, 4), labels, by_weld=by_weld
    )
    left_out: LeftOut = "welds" if by_weld else "time_blocks"
    if len(classes) == 1:
        return ArcCard(how, limits, left_out), {}

    require_training_extra()
    from backbead.learn.arc import train_arc_network
    from backbead.learn.fit import one_thread

    steps = np.flatnonzero(np.concatenate([one.learnable for one in tracks]))
    if options.at_random:
        groups = random_groups(groups, seed=options.seed)
    design = options.arc_design
    inputs = ShelvedRows([row for one, own in kept for row in one.shelved_inputs.rows(own)])
    with one_thread() if how.net == "compact" else nullcontext():
        trained = train_arc_network(
            Examples(inputs, labels, groups, steps, len(classes)),
            design=design,
            paper_recipe=options.follows_paper(how.net),
            epochs=options.epochs,
            seed=options.seed,
            device=options.device,
            progress=progress,
        )
    card, network = (
        ArcCard(how, limits, left_out, trained.evidence, trained.validation, design.layers),
        Network(trained.onnx),
    )
    _check_from_raw_samples(card, network, trained, welds[0])
    return card, {"arc": network}


def _check_from_raw_samples(
    card: ArcCard, network: Network, trained: "TrainedNetwork", weld: LabelledWeld
) -> None:
    """Streamed through the stored network, they must give what torch gave in training."""
    from backbead.learn.export import require_parity

    assert weld.windows
    signal = weld.recorded.signal()
    sensor = ArcSensor(card, network, signal.rate_hz, weld.weld.rig)
    samples = np.array([signal.current_a, signal.voltage_v])
    chunks = np.array_split(samples, int(signal.duration_s) + 1, axis=1)
    found: list[Array] = []
    for chunk in chunks:
        sensor.push(chunk)
        readings = sensor.provisional(final=chunk is chunks[-1])
        found += [one.probabilities for one in readings if one.probabilities is not None]
        if len(found) >= _CHECKED_WINDOWS:
            break
    require_parity(np.array(found), trained.in_torch(weld.windows.inputs[: len(found)]))
