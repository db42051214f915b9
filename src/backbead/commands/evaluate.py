"""Score a campaign: by cross-validation, or with a trained model."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from backbead.campaign.copies import Fingerprints
from backbead.campaign.inputs import Inputs
from backbead.core.errors import InputError, OnError, UsageError
from backbead.core.options import takes_training_options
from backbead.core.progress import Progress, silent, track
from backbead.core.rig_file import RigLike
from backbead.core.words import counted
from backbead.model.model import Model, as_model
from backbead.parallel.workers import Parallelism, Workers
from backbead.report.folder import report_folder
from backbead.report.steps_file import steps_path, write_steps
from backbead.scoring.metrics import Scores, Split
from backbead.sensors.registry import sensor_kinds
from backbead.training.accumulator import ScoreAccumulator
from backbead.training.dataset import load_dataset, scorable, seen_before
from backbead.training.folds import NEVER_SCORED, assign_steps, cross_validate, whole
from backbead.training.labelled import LabelledWeld
from backbead.training.options import training_options
from backbead.training.predictions import Changes, WeldPredictions, predict_weld

log = logging.getLogger("backbead")


@takes_training_options()
def evaluate(
    campaign: Inputs,
    *,
    model: Model | str | Path | None = None,
    split: Split = "weld",
    folds: int | Literal["all"] = 5,
    drift: bool = True,
    report: str | Path | None = None,
    steps: str | Path | None = None,
    rig: RigLike = None,
    jobs: int | None = None,
    cluster: str | None = None,
    cache: str | Path | None = None,
    on_error: OnError = None,
    progress: Progress = silent,
    **given: Any,
) -> Scores:
    """Cross-validate the options of `train` on a campaign, or score a model on welds new to it.

    Parameters
    ----------
    campaign : str, Path, Campaign or a list of them
        Folders with a trial log.
    model : Model, str or Path, optional
        Score this as it is. Welds that it was trained on are left out.
    split : str, default 'weld'
        What a fold keeps out of training whole: a `weld`, a `setting`, or all welds with one value
        in any column of the trial log, such as the day. `random` is the papers' way, and flatters.
    folds : int or 'all', default 5
        `all` leaves out one weld or setting at a time.
    drift : bool, default True
        Judge every weld again with each sensor's recording changed, as production changes it.
    report : str or Path, optional
        A folder for the model's report and the campaign's checks.
    steps : str or Path, optional
        A CSV or Parquet file for the scores' `steps`.
    rig : Rig, str or Path, optional
        By default, the rig.toml beside each input.
    jobs : int, optional
        The number of processes; by default, as many as the work repays. The result is the same.
    cluster : str, optional
        The address of a Dask scheduler, in place of `jobs`.
    cache : str or Path, optional
        A folder for the prepared data, which is removed at the end. By default the temporary one.
    on_error : callable, optional
        Gets the `InputError` of each input that cannot be used, and the rest is still done. By
        default, the first one is raised.
    progress : callable, optional
        Gets a stage's name, the parts done and the parts in all.
    **options

    Returns
    -------
    Scores
        Shares of the labelled, settled steps, from 0 to 1, with `advice` in sentences.
    """
    options = training_options(given)
    parallelism = Parallelism(jobs, cluster)
    path = steps_path(steps)
    if not (folds == "all" and split != "random") and not (isinstance(folds, int) and folds >= 2):
        raise UsageError("folds is a number from 2 up, or 'all' unless the split is random.")
    if model is not None:
        harmless = {name: getattr(options, name) for name in ("sensors", "seed", "device")}
        if split != "weld" or options != training_options(harmless):
            raise UsageError("a trained model is scored as it is: leave out the split and recipe.")
        model = as_model(model, options.sensors)
    options = replace(options, at_random=split == "random")
    folder, purpose = report_folder(report), model.card if model else options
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
            cache=parallelism.new_cache(cache),
        )
    )

    changes = {
        (name, change.label): change
        for name, kind in sensor_kinds().items()
        for change in kind.perturbations()
        if drift and split != "random" and any(name in weld.tracks for weld in welds)
    }
    accumulator = ScoreAccumulator("held_out" if model else split, changes)
    if folder:
        from backbead.training.model_report import ModelReport

        page = ModelReport(welds, model)
        accumulator.on_model = page.look_into
    if model:
        scores = _score_model(model, welds, accumulator, progress, parallelism)
    else:
        assigned = assign_steps(welds, split, folds, options.seed)
        if options.tuning:
            unseen = _unseen(welds, options.tuning.searched, "chose this tuning")
            assigned = [
                own if number in unseen else whole(weld, NEVER_SCORED)
                for number, (weld, own) in enumerate(zip(welds, assigned, strict=True))
            ]
        scores = cross_validate(welds, assigned, options, accumulator, progress, parallelism)
    if unusable:
        left_out = f"These figures leave out {counted(len(unusable), 'weld')} that cannot be used."
        scores = replace(scores, advice=[*scores.advice, left_out])
    if path:
        write_steps(path, [scores.steps])
    if folder:
        page.write(folder, scores)
        log.info(f"The report is {folder.page('model')}")
    return scores


def _score_model(
    model: Model,
    welds: list[LabelledWeld],
    accumulator: ScoreAccumulator,
    progress: Progress,
    parallelism: Parallelism,
) -> Scores:
    card = model.card
    unseen = _unseen(
        welds, [*(one.fingerprints for one in card.welds), *card.searched], "made this model"
    )
    with Workers(parallelism, (model, accumulator.changes, unseen)) as workers:
        outcomes = workers.map(_predict, [*unseen], lambda n: f"weld '{unseen[n].weld.name}'")
        found = [next(outcomes) for _ in track([*unseen], "Judging welds", progress)]
    accumulator.add(model, unseen, found)
    return accumulator.scores(model.basis)


def _predict(
    shared: tuple[Model, Changes, dict[int, LabelledWeld]], number: int
) -> WeldPredictions:
    model, changes, welds = shared
    known = [(one.settings, one.labelled) for one in model.card.welds if one.labelled]
    return predict_weld(model, welds[number], known, changes)


def _unseen(
    welds: list[LabelledWeld], seen: Sequence[Fingerprints], did: str
) -> dict[int, LabelledWeld]:
    flags = seen_before(welds, seen)
    if all(flags):
        raise InputError(
            f"all of these welds, or copies of them, {did}, so a score on them would flatter it. "
            "Give welds that it was not trained on, or cross-validate without it."
        )
    if names := [weld.weld.name for weld, flag in zip(welds, flags, strict=True) if flag]:
        log.warning(f"{len(names)} of the welds {did}, and are not scored: {', '.join(names)}.")
    return {number: weld for number, weld in enumerate(welds) if not flags[number]}
