"""From labelled welds to a model: shared by `train` and by every fold of `evaluate`."""

import logging
from collections import Counter
from dataclasses import astuple, replace

import numpy as np
from threadpoolctl import threadpool_limits

import backbead
from backbead.campaign.checks import training_fault
from backbead.core.arrays import Array
from backbead.core.cache import CachedArray, CachedRows
from backbead.core.errors import InputError
from backbead.core.options import TrainingOptions
from backbead.core.progress import Progress
from backbead.core.rig import BlindZones
from backbead.core.states import IGNORE, in_order
from backbead.engine.constants import DecisionConstants
from backbead.learn.splits import numbered
from backbead.model.card import Card, TrainingWeld
from backbead.model.model import Model
from backbead.sensors.kind import Fitted, SensorExamples
from backbead.sensors.recordings import WeldRecordings
from backbead.sensors.registry import sensor_kinds
from backbead.sensors.windows import run_through
from backbead.training.height import with_height
from backbead.training.labelled import LabelledWeld, recut
from backbead.training.proof import proof_of, supported_zones
from backbead.training.recordings import suited

_CHECKED_INPUTS = 20

log = logging.getLogger("backbead")


def fit_model(welds: list[LabelledWeld], options: TrainingOptions, progress: Progress) -> Model:
    """Welds without a label, such as those left out of a fold, have no say in anything."""
    welds = [w for w in welds if any((t.truth != IGNORE).any() for t in w.tracks.values())]
    preprocessing = suited(options, [weld.recorded for weld in welds]) if welds else {}
    zones = welds[0].zones if welds else BlindZones()
    while True:
        model, supported = _fit_within(recut(welds, preprocessing, zones), options, progress)
        wider = BlindZones(*np.maximum(astuple(zones), astuple(supported)).tolist())
        if wider == zones:
            return Model(replace(model.card, blind_zones=wider), model.networks)
        zones = wider


def _fit_within(
    welds: list[LabelledWeld], options: TrainingOptions, progress: Progress
) -> tuple[Model, BlindZones]:
    """Also gives the blind zones that validation supports."""
    kinds = sensor_kinds()
    by_sensor = {
        name: [w for w in welds if name in w.tracks and w.tracks[name].learnable.any()]
        for name in kinds
    }
    counts = {name: _count(some, name) for name, some in by_sensor.items() if some}
    classes = in_order(state for states in counts.values() for state in states)
    if fault := training_fault(counts, {name: kinds[name].fewest_complete for name in counts}):
        raise InputError(fault)
    able = [name for name, states in counts.items() if set(states) == set(classes)]
    for name in counts.keys() - set(able):
        lacking = ", ".join(state for state in classes if state not in counts[name])
        log.warning(f"The {name} is left out of the model: it has not recorded {lacking}.")

    # The model must not depend on how many cores the process that fits it has.
    with threadpool_limits(1, "blas"):
        parts = {name: _fit(by_sensor[name], name, classes, options, progress) for name in able}
        parts, height = with_height(parts, by_sensor, seed=options.seed)
    for name, part in parts.items():
        proof = proof_of(part, by_sensor[name], name)
        parts[name] = part._replace(card=replace(part.card, proof=proof))
    used = [weld for weld in welds if any(weld in by_sensor[name] for name in able)]
    card = replace(
        blank_card(options, classes, simulated=any(weld.recorded.simulated for weld in used)),
        sensors={name: part.card for name, part in parts.items()},
        height=height,
        welds=[_described(weld) for weld in used],
    )
    networks = {f"{n}/{g}": net for n in parts for g, net in parts[n].networks.items()}
    return Model(card, networks), supported_zones(parts[able[0]], by_sensor[able[0]], able[0])


def _fit(
    welds: list[LabelledWeld],
    sensor: str,
    classes: list[str],
    options: TrainingOptions,
    progress: Progress,
) -> Fitted:
    tracks = [weld.tracks[sensor] for weld in welds]
    inputs, rows = (
        [x for t in tracks for x in t.learnable_inputs()],
        [t.learnable_rows for t in tracks],
    )

    def feature(name: str) -> Array:
        pairs = zip(tracks, rows, strict=True)
        return np.concatenate([one.features[name].load()[own] for one, own in pairs])

    examples = SensorExamples(
        inputs=CachedRows(inputs) if isinstance(inputs[0], CachedArray) else inputs,
        labels=np.array([classes.index(s) for one in tracks for s in one.truth[one.learnable]]),
        welds=np.repeat(numbered([weld.origin for weld in welds]), [len(own) for own in rows]),
        steps=np.flatnonzero(np.concatenate([one.learnable for one in tracks])),
        classes=len(classes),
        class_names=classes,
        preprocessing=tracks[0].preprocessing,
        feature=feature,
    )
    fitted = sensor_kinds()[sensor].fit(examples, options, progress)
    _check_from_raw_samples(fitted, welds[0], sensor)
    return fitted


def _check_from_raw_samples(fitted: Fitted, weld: LabelledWeld, sensor: str) -> None:
    """Streamed through the stored network, they must give what torch gave in training."""
    if fitted.in_torch is None:
        return
    from backbead.learn.export import require_parity

    kind, rig = weld.recorded.kinds[sensor], weld.rig
    files = WeldRecordings(weld.weld, {sensor: kind})
    extractor = kind.extractor(fitted.card.preprocessing, rig, files.rates_hz[sensor])
    network, found = fitted.networks["network"], list[Array]()
    for _, batch in run_through(extractor, files.prepared(sensor, 1.0)):
        found += [network.run(row)[0] for row in batch.inputs]
        if len(found) >= _CHECKED_INPUTS:
            break
    trained_on = weld.tracks[sensor].batch().inputs[: len(found)]
    require_parity(np.array(found), fitted.in_torch(trained_on))


def blank_card(options: TrainingOptions, classes: list[str], *, simulated: bool) -> Card:
    return Card(
        classes=classes,
        basis="similarity" if len(classes) == 1 else "labels",
        simulated=simulated,
        software=backbead.__version__,
        recipe=options.recipe,
        seed=options.seed,
        decision=DecisionConstants(),
        sensors={},
        searched=options.tuning.searched if options.tuning else [],
    )


def _count(welds: list[LabelledWeld], sensor: str) -> Counter[str]:
    tracks = [weld.tracks[sensor] for weld in welds]
    return Counter(state for one in tracks for state in one.truth[one.learnable])


def _described(weld: LabelledWeld) -> TrainingWeld:
    steps = Counter(weld.lead.truth[weld.lead.learnable])
    labelled = {state: steps[state] for state in in_order(steps)}
    fingerprints = sorted(weld.recorded.fingerprints)
    return TrainingWeld(
        weld.weld.name,
        weld.origin,
        fingerprints,
        weld.weld.settings,
        labelled,
        weld.lead.mean_height_mm,
    )
