"""Score a campaign: by cross-validation, or with a trained model."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np

from backbead.arc.preprocessing import ArcNet, ArcPreprocessing
from backbead.campaign.inputs import Inputs
from backbead.core.arrays import Array
from backbead.core.errors import InputError, OnError, UsageError
from backbead.core.progress import Progress, silent, track
from backbead.core.rig import RigLike
from backbead.core.states import COMPLETE, IGNORE, UNDECIDED
from backbead.judge.arc_sensor import read_windows
from backbead.judge.familiarity import Familiarity
from backbead.judge.model import Model, load_model
from backbead.judge.smoothing import smooth
from backbead.judge.verdicts import Verdicts, stacked
from backbead.scoring.metrics import Predictions, Scores, score
from backbead.scoring.settings_only import guess_from_settings
from backbead.scoring.splits import deal_folds, numbered
from backbead.tasks.dataset import LabelledWeld, load_dataset
from backbead.tasks.fitting import Options, Recipe, fit_model

Split = Literal["weld", "setting", "random"]
_UNSCORED = -1

log = logging.getLogger("backbead")


def evaluate(
    campaign: Inputs,
    *,
    model: Model | str | Path | None = None,
    split: Split = "weld",
    folds: int | Literal["all"] = 5,
    rig: RigLike = None,
    arc_net: ArcNet | None = None,
    recipe: Recipe = "default",
    epochs: int | None = None,
    seed: int = 0,
    device: str = "auto",
    on_error: OnError = None,
    progress: Progress = silent,
) -> Scores:
    """Cross-validate the training options on a campaign, or score `model` on welds new to it.

    `split` keeps whole welds, or whole settings, out of each fold's training. `random` is the
    papers' way, and flatters. `folds="all"` leaves out one weld or setting at a time.
    """
    options = Options(arc_net, recipe, epochs, seed, device)
    if split not in ("weld", "setting", "random"):
        raise UsageError(f"the split is weld, setting or random, not '{split}'.")
    if not (folds == "all" and split != "random") and not (isinstance(folds, int) and folds >= 2):
        raise UsageError("folds is a number from 2 up, or 'all' for a split by weld or setting.")
    if isinstance(model, str | Path):
        model = load_model(model)
    preprocessing = model.card.arc.preprocessing if model else options.net
    welds, how = load_dataset(
        campaign, preprocessing, rig=rig, on_error=on_error, progress=progress
    )
    welds = [weld for weld in welds if (weld.truth != IGNORE).any()]
    if not welds:
        raise InputError("no weld has a label within its settled arc time, so nothing is scored.")
    if model:
        return _score_model(model, welds, progress)

    predictions = _cross_validate(
        welds, deal_steps(welds, split, folds, seed), how, options, progress
    )
    has_defects = any((one.truth != COMPLETE).any() for one in predictions)
    return score(
        predictions,
        split=split,
        simulated=any(weld.simulated for weld in welds),
        basis="labels" if has_defects else "similarity",
    )


def _score_model(model: Model, welds: list[LabelledWeld], progress: Progress) -> Scores:
    trained_on = {weld.fingerprint for weld in model.card.welds}
    unseen = [weld for weld in welds if weld.fingerprint not in trained_on]
    if not unseen:
        raise InputError(
            "the model was trained on all of these welds, and a score on them would flatter it. "
            "Give it new welds, or leave the model out to cross-validate."
        )
    if len(unseen) < len(welds):
        log.warning(
            f"{len(welds) - len(unseen)} of the welds trained this model, and are left out."
        )
    predictions = []
    for weld in track(unseen, "Judging welds", progress):
        scored = weld.truth != IGNORE
        predictions.append(Predictions(weld.truth[scored], *_said(model, weld)[:, scored]))
    simulated = model.simulated or any(weld.simulated for weld in unseen)
    return score(predictions, split="held_out", simulated=simulated, basis=model.basis)


def _said(model: Model, weld: LabelledWeld) -> Array:
    """Each step's state, shape (2, steps): as `predict` gives it, and before any guard."""
    card = model.card
    readings = read_windows(weld.windows, Familiarity(card.arc.limits), model.arc_network)
    verdicts = Verdicts(card, hold_s=weld.weld.rig.judging.hold_s).push(readings, final=True)
    rows = stacked(readings, len(card.classes), guarded=False)
    unguarded = np.array(card.classes)[smooth(rows, card.arc.evidence).argmax(axis=1)]
    unguarded = np.where(weld.windows.has_window, unguarded, UNDECIDED)
    return np.array([[verdict.state for verdict in verdicts], unguarded.tolist()], dtype=object)


def deal_steps(
    welds: list[LabelledWeld], split: Split, folds: int | Literal["all"], seed: int
) -> list[Array]:
    """For each weld, the fold in which each of its steps is scored."""
    truth = np.concatenate([weld.truth for weld in welds])
    lengths, scored = [len(weld.truth) for weld in welds], truth != IGNORE
    groups = np.arange(len(truth))
    if split != "random":
        first_copy = {weld.fingerprint: weld for weld in reversed(welds)}
        keys = [
            frozenset(first_copy[weld.fingerprint].weld.settings.items())
            if split == "setting"
            else weld.fingerprint
            for weld in welds
        ]
        groups = np.repeat(numbered(keys), lengths)
    count = len(np.unique(groups[scored]))
    if count < 2:
        raise InputError(f"a split by {split} needs two different {split}s, and there is one.")
    dealt = np.full(len(truth), _UNSCORED)
    wanted = count if folds == "all" else min(folds, count)
    dealt[scored] = deal_folds(groups[scored], numbered(list(truth[scored])), wanted, seed=seed)
    return np.split(dealt, np.cumsum(lengths)[:-1])


def _cross_validate(
    welds: list[LabelledWeld],
    step_folds: list[Array],
    how: ArcPreprocessing,
    options: Options,
    progress: Progress,
) -> list[Predictions]:
    said = [np.full((3, len(weld.truth)), UNDECIDED, dtype=object) for weld in welds]
    count = max(folds.max() for folds in step_folds) + 1
    failures = []
    for fold in track(range(count), "Cross-validating", progress):
        training = [
            replace(weld, truth=np.where(folds == fold, IGNORE, weld.truth))
            for weld, folds in zip(welds, step_folds, strict=True)
        ]
        known = [(w.weld.settings, w.truth[w.truth != IGNORE]) for w in training]
        known = [(settings, truth) for settings, truth in known if len(truth)]
        model = None
        try:
            model = fit_model(training, how, options, progress)
        except InputError as error:
            failures.append(error)
        for weld, folds, states in zip(welds, step_folds, said, strict=True):
            if (tested := folds == fold).any():
                states[2, tested] = guess_from_settings(weld.weld.settings, known)
                if model:
                    states[:2, tested] = _said(model, weld)[:, tested]
    if len(failures) == count:
        raise failures[0]
    for failure in failures:
        log.warning(f"One fold counts as undecided: without its welds, {failure}")

    rows = 3 if any(weld.weld.settings for weld in welds) else 2
    return [
        Predictions(weld.truth[folds != _UNSCORED], *states[:rows, folds != _UNSCORED])
        for weld, folds, states in zip(welds, step_folds, said, strict=True)
    ]
