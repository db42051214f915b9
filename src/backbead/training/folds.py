"""Cross-validation: assigning welds to folds, and scoring each fold by a model of the others."""

import logging
from collections import Counter
from dataclasses import replace
from typing import Literal, NamedTuple, TypeVar

import numpy as np

from backbead.campaign.copies import merged
from backbead.campaign.weld import Weld
from backbead.core.arrays import Array
from backbead.core.errors import InputError, UsageError
from backbead.core.options import TrainingOptions
from backbead.core.progress import Progress, silent, track
from backbead.core.states import COMPLETE, IGNORE
from backbead.learn.splits import assign_folds, numbered
from backbead.model.model import Model
from backbead.parallel.workers import SERIAL, Parallelism, Workers
from backbead.scoring.metrics import Scores, Split
from backbead.training.accumulator import ScoreAccumulator
from backbead.training.fitting import fit_model
from backbead.training.labelled import LabelledWeld
from backbead.training.predictions import Changes, WeldPredictions, predict_weld

Plan = TypeVar("Plan")
NEVER_SCORED = -1
_FITTING_GB, _GB_A_PROCESS, _GB_A_STEP = 6.0, 0.8, 13e-6
Folds = dict[str, Array]
"""For each sensor of a weld, the fold in which each of its steps is scored."""

log = logging.getLogger("backbead")


def assign_steps(
    welds: list[LabelledWeld], split: Split, folds: int | Literal["all"], seed: int
) -> list[Folds]:
    if split == "random":
        rng, count = np.random.default_rng(seed), int(folds)
        return [
            {
                name: (rng.permutation(len(one.steps)) + rng.integers(count)) % count
                for name, one in weld.tracks.items()
            }
            for weld in welds
        ]
    groups = numbered([weld.origin for weld in welds])
    if split == "setting":
        groups = merged(groups.tolist(), [frozenset(w.weld.settings.items()) for w in welds])
    elif split != "weld":
        groups = merged(groups.tolist(), [_value(one.weld, split) for one in welds])
    count = groups.max() + 1
    if count < 2:
        hint = " Give wire_feed_m_min, root_gap_mm or set_* in the trial log."
        raise InputError(
            f"a split by {split} needs two different {split}s, and there is one."
            + (hint if split == "setting" else "")
        )
    truths = [weld.lead.truth[weld.lead.truth != IGNORE] for weld in welds]
    lengths, labels = [len(truth) for truth in truths], numbered(list(np.concatenate(truths)))
    wanted = count if folds == "all" else min(folds, count)
    by_step = assign_folds(np.repeat(groups, lengths), labels, wanted, seed=seed)
    return [whole(w, fold) for w, fold in zip(welds, by_step[np.cumsum(lengths) - 1], strict=True)]


def _value(weld: Weld, column: str) -> float | str:
    if (value := weld.value_of(column)) is None:
        raise UsageError(
            f"the split is weld, setting, random or a column of the trial log, and weld "
            f"'{weld.name}' has nothing under '{column}'. It has: "
            f"{', '.join([*weld.settings, *weld.notes]) or 'no further columns'}."
        )
    return value.casefold() if isinstance(value, str) else value


def whole(weld: LabelledWeld, fold: int) -> Folds:
    return {name: np.full(len(one.steps), fold) for name, one in weld.tracks.items()}


def only_first(folds: list[Folds]) -> list[Folds]:
    """A single test share, as the papers have."""
    return [{name: np.where(f == 0, 0, NEVER_SCORED) for name, f in one.items()} for one in folds]


def _masked(weld: LabelledWeld, folds: Folds, fold: int, *, keep: bool) -> LabelledWeld:
    tracks = {
        name: replace(one, truth=np.where((folds[name] == fold) == keep, one.truth, IGNORE))
        for name, one in weld.tracks.items()
    }
    return replace(weld, tracks=tracks)


def _tested(welds: list[LabelledWeld], folds: list[Folds], fold: int) -> dict[int, LabelledWeld]:
    return {
        number: _masked(weld, own, fold, keep=True)
        for number, (weld, own) in enumerate(zip(welds, folds, strict=True))
        if any((steps == fold).any() for steps in own.values())
    }


class _CrossValidation(NamedTuple):
    welds: list[LabelledWeld]
    folds: list[Folds]
    tested: dict[int, dict[int, LabelledWeld]]
    options: TrainingOptions
    progress: Progress
    changes: Changes


def _run_fold(
    plan: _CrossValidation, fold: int
) -> tuple[Model | InputError, list[WeldPredictions]]:
    pairs = zip(plan.welds, plan.folds, strict=True)
    training = [_masked(weld, own, fold, keep=False) for weld, own in pairs]
    counts = ((w.weld.settings, Counter(w.lead.truth[w.lead.truth != IGNORE])) for w in training)
    known, tested = [one for one in counts if one[1]], plan.tested[fold].values()
    try:
        model = fit_model(training, plan.options, plan.progress)
    except InputError as error:
        return error, [predict_weld(None, weld, known, plan.changes) for weld in tested]
    return model, [predict_weld(model, weld, known, plan.changes) for weld in tested]


def for_fitting(
    parallelism: Parallelism, welds: list[LabelledWeld], options: TrainingOptions
) -> Parallelism:
    """Networks on pictures and frames already use every core, or the GPU."""
    networks = [options.architectures.get(name) for weld in welds for name in weld.tracks]
    is_small = all(one is None or one.input == "features" for one in networks)
    return SERIAL if parallelism.is_automatic and not is_small else parallelism


def fitting_workers(
    parallelism: Parallelism, plan: Plan, welds: list[LabelledWeld], *, fits: int = 1
) -> Workers[Plan]:
    """For items of that many fits each. By default, as many as an ordinary PC's memory holds."""
    steps = sum(len(weld.lead.steps) for weld in welds)
    most = max(int(_FITTING_GB / (_GB_A_PROCESS + _GB_A_STEP * steps)), 1)
    # About how long a fit takes on a fast PC, less a new process's import of torch.
    fit_s = steps / 2000 - 1
    return Workers(parallelism, plan, most=most, least_item_s=fits * fit_s)


def cross_validate(
    welds: list[LabelledWeld],
    folds: list[Folds],
    options: TrainingOptions,
    accumulator: ScoreAccumulator,
    progress: Progress,
    parallelism: Parallelism = SERIAL,
) -> Scores:
    every = np.unique(np.concatenate([steps for one in folds for steps in one.values()])).tolist()
    tested = {fold: _tested(welds, folds, fold) for fold in every if fold != NEVER_SCORED}
    parallelism = for_fitting(parallelism, welds, options)
    inner, numbers, failures = progress if parallelism.is_serial else silent, list(tested), []
    plan = _CrossValidation(welds, folds, tested, options, inner, accumulator.changes)
    with fitting_workers(parallelism, plan, welds) as workers:
        outcomes = workers.map(_run_fold, numbers, lambda fold: f"fold {fold + 1}")
        tracked = track(numbers, "Cross-validating", progress)
        for fold, (fitted, found) in zip(tracked, outcomes, strict=True):
            failures += [fitted] if isinstance(fitted, InputError) else []
            accumulator.add(
                fitted if isinstance(fitted, Model) else None, tested[fold], found, fold + 1
            )
    if len(failures) == len(numbers):
        raise failures[0]
    for failure in failures:
        log.warning(f"One fold counts as undecided: without its welds, {failure}")
    has_defects = any(set(weld.lead.truth) - {COMPLETE, IGNORE} for weld in welds)
    return accumulator.scores("labels" if has_defects else "similarity")
