"""Score a campaign: by cross-validation, or with a trained model."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np

from backbead.arc.preprocessing import ArcNet
from backbead.campaign.inputs import Inputs
from backbead.core.arrays import Array
from backbead.core.errors import InputError, OnError, UsageError
from backbead.core.progress import Progress, silent, track
from backbead.core.results import Basis
from backbead.core.rig import RigLike
from backbead.core.sensor import SensorName
from backbead.core.states import COMPLETE, IGNORE, UNDECIDED
from backbead.judge.card import CameraNet
from backbead.judge.model import Model, load_model
from backbead.scoring.metrics import Predictions, Scores, score
from backbead.scoring.settings_only import guess_from_settings
from backbead.scoring.splits import deal_folds, numbered
from backbead.tasks.dataset import LabelledWeld, load_dataset
from backbead.tasks.fit_camera import Embeddings
from backbead.tasks.fitting import Fitter
from backbead.tasks.options import Device, Options, Recipe
from backbead.tasks.scored import View, said, track_of

Split = Literal["weld", "setting", "random"]
Folds = dict[SensorName, Array]
"""For each sensor of a weld, the fold in which each of its steps is scored."""
_Said = dict[View, Array]
"""For each view of a weld, shape (3, steps): with guards, without, and from the settings alone."""

log = logging.getLogger("backbead")


def evaluate(
    campaign: Inputs,
    *,
    model: Model | str | Path | None = None,
    split: Split = "weld",
    folds: int | Literal["all"] = 5,
    rig: RigLike = None,
    sensors: SensorName | None = None,
    arc_net: ArcNet | None = None,
    camera_net: CameraNet | None = None,
    recipe: Recipe = "default",
    fine_tune: bool = False,
    weights: str | Path | None = None,
    epochs: int | None = None,
    seed: int = 0,
    device: Device = "auto",
    on_error: OnError = None,
    progress: Progress = silent,
) -> Scores:
    """Cross-validate the options of `train` on a campaign, or score `model` on welds new to it.

    `split` keeps whole welds, or whole settings, out of each fold's training. `random` is the
    papers' way, and flatters. `folds="all"` leaves out one weld or setting at a time.
    """
    options = Options(
        arc_net=arc_net,
        camera_net=camera_net,
        recipe=recipe,
        fine_tune=fine_tune,
        weights=weights,
        only=sensors,
        epochs=epochs,
        seed=seed,
        device=device,
    )
    if split not in ("weld", "setting", "random"):
        raise UsageError(f"the split is weld, setting or random, not '{split}'.")
    if not (folds == "all" and split != "random") and not (isinstance(folds, int) and folds >= 2):
        raise UsageError("folds is a number from 2 up, or 'all' for a split by weld or setting.")
    if model is not None:
        model = (model if isinstance(model, Model) else load_model(model)).only(sensors)
    purpose = model.card if model else options
    welds, how = load_dataset(campaign, purpose, rig=rig, on_error=on_error, progress=progress)
    welds = [weld for weld in welds if (weld.lead.truth != IGNORE).any()]
    if not welds:
        raise InputError("no weld has a label within its settled arc time, so nothing is scored.")
    if model:
        return _score_model(model, welds, progress)

    dealt = deal_steps(welds, split, folds, seed)
    states = _cross_validate(welds, dealt, Fitter(how, options, progress), progress)
    has_defects = any(set(weld.lead.truth) - {COMPLETE, IGNORE} for weld in welds)
    return _scores(welds, states, split, "labels" if has_defects else "similarity", simulated=False)


def _score_model(model: Model, welds: list[LabelledWeld], progress: Progress) -> Scores:
    trained_on = {one for weld in model.card.welds for one in weld.fingerprints}
    unseen = [weld for weld in welds if trained_on.isdisjoint(weld.fingerprints)]
    if not unseen:
        raise InputError(
            "the model was trained on all of these welds, and a score on them would flatter it. "
            "Give it new welds, or leave the model out to cross-validate."
        )
    if len(unseen) < len(welds):
        log.warning(
            f"{len(welds) - len(unseen)} of the welds trained this model, and are left out."
        )
    embeddings = Embeddings(model.networks["camera"]) if model.card.camera else None
    states = [said(model, weld, embeddings) for weld in track(unseen, "Judging welds", progress)]
    return _scores(unseen, states, "held_out", model.basis, simulated=model.simulated)


def _scores(
    welds: list[LabelledWeld], states: list[_Said], split: str, basis: Basis, *, simulated: bool
) -> Scores:
    rows = 3 if any(weld.weld.settings for weld in welds) else 2
    simulated = simulated or any(weld.simulated for weld in welds)
    by_view: dict[str, list[Predictions]] = {}
    for weld, views in zip(welds, states, strict=True):
        for view, table in views.items():
            one = track_of(weld, view)
            if one and (scored := one.truth != IGNORE).any():
                by_view.setdefault(view, []).append(
                    Predictions(one.truth[scored], *table[:rows, scored])
                )
    scores = {
        v: score(some, split=split, simulated=simulated, basis=basis) for v, some in by_view.items()
    }
    if split == "held_out":  # these were not needed for training
        scores = {view: replace(one, unvalidated_classes=[]) for view, one in scores.items()}
    fused = scores.pop("fused")
    return replace(fused, sensors=dict(sorted(scores.items())) if len(scores) > 1 else {})


def deal_steps(
    welds: list[LabelledWeld], split: Split, folds: int | Literal["all"], seed: int
) -> list[Folds]:
    if split == "random":
        rng = np.random.default_rng(seed)
        return [
            {
                name: rng.permutation(len(one.steps)) % int(folds)
                for name, one in weld.tracks.items()
            }
            for weld in welds
        ]
    first_copy = {weld.fingerprint: weld for weld in reversed(welds)}
    groups = numbered(
        [
            frozenset(first_copy[weld.fingerprint].weld.settings.items())
            if split == "setting"
            else weld.fingerprint
            for weld in welds
        ]
    )
    count = groups.max() + 1
    if count < 2:
        raise InputError(f"a split by {split} needs two different {split}s, and there is one.")
    truths = [weld.lead.truth[weld.lead.truth != IGNORE] for weld in welds]
    lengths = [len(truth) for truth in truths]
    labels, wanted = (
        numbered(list(np.concatenate(truths))),
        count if folds == "all" else min(folds, count),
    )
    dealt = deal_folds(np.repeat(groups, lengths), labels, wanted, seed=seed)[
        np.cumsum(lengths) - 1
    ]
    return [
        {name: np.full(len(one.steps), fold) for name, one in weld.tracks.items()}
        for weld, fold in zip(welds, dealt, strict=True)
    ]


def _without(weld: LabelledWeld, folds: Folds, fold: int) -> LabelledWeld:
    tracks = {
        name: replace(one, truth=np.where(folds[name] == fold, IGNORE, one.truth))
        for name, one in weld.tracks.items()
    }
    return replace(weld, tracks=tracks)


def _cross_validate(
    welds: list[LabelledWeld], dealt: list[Folds], fitter: Fitter, progress: Progress
) -> list[_Said]:
    view_folds: list[dict[View, Array]] = [
        dict([*one.items(), ("fused", next(iter(one.values())))]) for one in dealt
    ]
    states: list[_Said] = [
        {view: np.full((3, len(folds)), UNDECIDED, object) for view, folds in one.items()}
        for one in view_folds
    ]
    count = max(one["fused"].max() for one in view_folds) + 1
    failures = []
    for fold in track(range(count), "Cross-validating", progress):
        training = [_without(weld, folds, fold) for weld, folds in zip(welds, dealt, strict=True)]
        known = [(w.weld.settings, w.lead.truth[w.lead.truth != IGNORE]) for w in training]
        known = [(settings, truth) for settings, truth in known if len(truth)]
        model = None
        try:
            model = fitter.fit(training)
        except InputError as error:
            failures.append(error)
        embeddings = fitter.camera.embeddings if fitter.camera else None
        for weld, folds, tables in zip(welds, view_folds, states, strict=True):
            tested = {view: one == fold for view, one in folds.items()}
            if not known or not any(steps.any() for steps in tested.values()):
                continue
            guess = guess_from_settings(weld.weld.settings, known)
            found = said(model, weld, embeddings) if model else {}
            for view, steps in tested.items():
                tables[view][2, steps] = guess
                if view in found:
                    tables[view][:2, steps] = found[view][:, steps]
    if len(failures) == count:
        raise failures[0]
    for failure in failures:
        log.warning(f"One fold counts as undecided: without its welds, {failure}")
    return states
