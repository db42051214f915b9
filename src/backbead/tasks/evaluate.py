"""Score a campaign: by cross-validation, or with a trained model."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal, get_args

from backbead.arc.preprocessing import ArcNet
from backbead.campaign.copies import Marks
from backbead.campaign.inputs import Inputs
from backbead.core.errors import InputError, OnError, UsageError
from backbead.core.progress import Progress, silent, track
from backbead.core.rig import RigLike
from backbead.core.sensor import SensorName
from backbead.core.words import counted
from backbead.judge.card import CameraNet
from backbead.judge.model import Model, load_model
from backbead.report.folder import report_folder
from backbead.scoring.metrics import Change, Scores, Split
from backbead.tasks.dataset import load_dataset, scorable, seen_before
from backbead.tasks.fit_camera import Embeddings
from backbead.tasks.folds import NEVER_SCORED, cross_validate, deal_steps, whole
from backbead.tasks.labelled import LabelledWeld
from backbead.tasks.options import Device, Options, Recipe
from backbead.tasks.shelf import Shelf
from backbead.tasks.tally import Heard, Tally, hear
from backbead.tasks.tuning_file import read_tuning
from backbead.tasks.workers import Spread, Workers, named

_CHANGES: dict[SensorName, list[Change]] = {
    "arc": [Change(offset_v=offset_v) for offset_v in (-1.0, -0.5, 0.5, 1.0)],
    "camera": [Change(exposure=factor) for factor in (0.5, 2.0)],
}

log = logging.getLogger("backbead")


def evaluate(
    campaign: Inputs,
    *,
    model: Model | str | Path | None = None,
    split: Split = "weld",
    folds: int | Literal["all"] = 5,
    drift: bool = True,
    report: str | Path | None = None,
    rig: RigLike = None,
    sensors: SensorName | None = None,
    arc_net: ArcNet | None = None,
    camera_net: CameraNet | None = None,
    recipe: Recipe = "default",
    tuned: str | Path | None = None,
    fine_tune: bool = False,
    weights: str | Path | None = None,
    epochs: int | None = None,
    seed: int = 0,
    device: Device = "auto",
    jobs: int = 1,
    cluster: str | None = None,
    cache: str | Path | None = None,
    on_error: OnError = None,
    progress: Progress = silent,
) -> Scores:
    """Cross-validate the options of `train` on a campaign, or score `model` on welds new to it.

    `split` keeps whole welds, or whole settings, out of each fold's training. `random` is the
    papers' way, and flatters. `folds="all"` leaves out one weld or setting at a time. `drift`
    judges every weld again with its voltage or exposure changed. `report` is a folder.
    The folds run in `jobs` processes, or on a Dask `cluster`.
    """
    options = Options(
        arc_net=arc_net,
        camera_net=camera_net,
        recipe=recipe,
        tuning=None if tuned is None else read_tuning(Path(tuned)),
        fine_tune=fine_tune,
        weights=weights,
        only=sensors,
        epochs=epochs,
        seed=seed,
        device=device,
        at_random=split == "random",
    )
    spread = Spread(jobs, cluster)
    if split not in get_args(Split):
        raise UsageError(f"the split is weld, setting or random, not '{split}'.")
    if not (folds == "all" and split != "random") and not (isinstance(folds, int) and folds >= 2):
        raise UsageError("folds is a number from 2 up, or 'all' for a split by weld or setting.")
    if model is not None:
        if split != "weld" or options != Options(only=sensors, seed=seed, device=device):
            raise UsageError("a trained model is scored as it is: leave out the split and recipe.")
        model = (model if isinstance(model, Model) else load_model(model)).only(sensors)
    folder, purpose = report_folder(report), model.card if model else options
    shelf = Shelf.for_run(cache, spread)
    unusable: list[InputError] = []

    def leave_out(error: InputError) -> None:
        assert on_error
        unusable.append(error)
        on_error(error)

    welds = scorable(
        load_dataset(
            campaign,
            purpose,
            rig=rig,
            on_error=on_error and leave_out,
            progress=progress,
            report=folder,
            shelf=shelf,
        )
    )

    present = [name for name in _CHANGES if any(name in weld.tracks for weld in welds)]
    changes = [one for name in present for one in _CHANGES[name] if drift and split != "random"]
    tally = Tally("held_out" if model else split, changes)
    if folder:
        from backbead.tasks.model_report import ModelReport

        page = ModelReport(welds, model)
        tally.on_model = page.look_into
    if model:
        scores = _score_model(model, welds, tally, progress, spread)
    else:
        dealt = deal_steps(welds, split, folds, seed)
        if options.tuning:
            unseen = _unseen(welds, options.tuning.searched, "chose this tuning")
            dealt = [
                own if number in unseen else whole(weld, NEVER_SCORED)
                for number, (weld, own) in enumerate(zip(welds, dealt, strict=True))
            ]
        scores = cross_validate(welds, dealt, options, tally, progress, spread)
    if unusable:
        left_out = f"These figures leave out {counted(len(unusable), 'weld')} that cannot be used."
        scores = replace(scores, advice=[*scores.advice, left_out])
    if folder:
        page.write(folder, scores)
        log.info(f"The report is {folder.page('model')}")
    return scores


def _score_model(
    model: Model, welds: list[LabelledWeld], tally: Tally, progress: Progress, spread: Spread
) -> Scores:
    card = model.card
    unseen = _unseen(welds, [*(one.marks for one in card.welds), *card.searched], "made this model")
    with Workers(spread, (model, tally.changes)) as workers:
        tested, heard = list(unseen.values()), []
        outcomes = workers.map(_hear, tested)
        for weld, outcome in zip(track(tested, "Judging welds", progress), outcomes, strict=True):
            if isinstance(outcome, InputError):
                raise named(outcome, f"weld '{weld.weld.name}'")
            heard.append(outcome)
    tally.add(model, unseen, heard)
    return tally.scores(model.basis)


def _hear(shared: tuple[Model, list[Change]], weld: LabelledWeld) -> Heard:
    model, changes = shared
    embeddings = Embeddings(model.networks["camera"], weld.cache) if model.card.camera else None
    known = [(one.settings, one.labelled) for one in model.card.welds if one.labelled]
    return hear(model, embeddings, weld, known, changes)


def _unseen(welds: list[LabelledWeld], seen: Sequence[Marks], did: str) -> dict[int, LabelledWeld]:
    flags = seen_before(welds, seen)
    if all(flags):
        raise InputError(
            f"all of these welds, or copies of them, {did}, so a score on them would flatter it. "
            "Give welds that it was not trained on, or cross-validate without it."
        )
    if names := [weld.weld.name for weld, flag in zip(welds, flags, strict=True) if flag]:
        log.warning(f"{len(names)} of the welds {did}, and are not scored: {', '.join(names)}.")
    return {number: weld for number, weld in enumerate(welds) if not flags[number]}
