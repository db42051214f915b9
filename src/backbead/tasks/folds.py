"""Cross-validation: dealing welds into folds, and scoring each fold by a model of the others."""

import logging
from collections import Counter
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from backbead.campaign.copies import merged
from backbead.core.arrays import Array
from backbead.core.errors import InputError
from backbead.core.progress import Progress, silent, track
from backbead.core.sensor import SensorName
from backbead.core.states import COMPLETE, IGNORE
from backbead.judge.model import Model
from backbead.scoring.metrics import Change, Scores, Split
from backbead.scoring.splits import deal_folds, numbered
from backbead.tasks.fitting import Fitter
from backbead.tasks.labelled import LabelledWeld
from backbead.tasks.options import Options
from backbead.tasks.parcels import attempt
from backbead.tasks.tally import Heard, Tally, hear
from backbead.tasks.workers import SERIAL, Spread, Workers, named

NEVER_SCORED = -1
Folds = dict[SensorName, Array]
"""For each sensor of a weld, the fold in which each of its steps is scored."""

log = logging.getLogger("backbead")


def deal_steps(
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
    dealt = deal_folds(np.repeat(groups, lengths), labels, wanted, seed=seed)
    return [whole(w, fold) for w, fold in zip(welds, dealt[np.cumsum(lengths) - 1], strict=True)]


def whole(weld: LabelledWeld, fold: int) -> Folds:
    return {name: np.full(len(one.steps), fold) for name, one in weld.tracks.items()}


def only_first(dealt: list[Folds]) -> list[Folds]:
    """A single test share, as the papers have."""
    return [{name: np.where(f == 0, 0, NEVER_SCORED) for name, f in one.items()} for one in dealt]


def _masked(weld: LabelledWeld, folds: Folds, fold: int, *, keep: bool) -> LabelledWeld:
    tracks = {
        name: replace(one, truth=np.where((folds[name] == fold) == keep, one.truth, IGNORE))
        for name, one in weld.tracks.items()
    }
    return replace(weld, tracks=tracks)


def _tested(welds: list[LabelledWeld], dealt: list[Folds], fold: int) -> dict[int, LabelledWeld]:
    return {
        number: _masked(weld, own, fold, keep=True)
        for number, (weld, own) in enumerate(zip(welds, dealt, strict=True))
        if any((steps == fold).any() for steps in own.values())
    }


class _Plan(NamedTuple):
    welds: list[LabelledWeld]
    dealt: list[Folds]
    fitter: Fitter
    changes: list[Change]


def _run_fold(plan: _Plan, fold: int) -> tuple[Model | InputError, list[Heard]]:
    pairs = zip(plan.welds, plan.dealt, strict=True)
    training = [_masked(weld, own, fold, keep=False) for weld, own in pairs]
    counts = ((w.weld.settings, Counter(w.lead.truth[w.lead.truth != IGNORE])) for w in training)
    known = [one for one in counts if one[1]]
    fitted = attempt(Fitter.fit, plan.fitter, training)
    model, embeddings = fitted if isinstance(fitted, Model) else None, plan.fitter.camera.embeddings
    tested = _tested(plan.welds, plan.dealt, fold).values()
    return fitted, [hear(model, embeddings, weld, known, plan.changes) for weld in tested]


def cross_validate(
    welds: list[LabelledWeld],
    dealt: list[Folds],
    options: Options,
    tally: Tally,
    progress: Progress,
    spread: Spread = SERIAL,
) -> Scores:
    folds = np.unique(np.concatenate([steps for one in dealt for steps in one.values()]))
    numbers, failures = [fold for fold in folds.tolist() if fold != NEVER_SCORED], []
    fitter = Fitter(options, progress if spread.is_serial else silent)
    with Workers(spread, _Plan(welds, dealt, fitter, tally.changes)) as workers:
        outcomes = workers.map(_run_fold, numbers)
        for fold, outcome in zip(
            track(numbers, "Cross-validating", progress), outcomes, strict=True
        ):
            if isinstance(outcome, InputError):
                raise named(outcome, f"fold {fold + 1}")
            fitted, heard = outcome
            failures += [fitted] if isinstance(fitted, InputError) else []
            model = fitted if isinstance(fitted, Model) else None
            tally.add(model, _tested(welds, dealt, fold), heard)
    if len(failures) == len(numbers):
        raise failures[0]
    for failure in failures:
        log.warning(f"One fold counts as undecided: without its welds, {failure}")
    has_defects = any(set(weld.lead.truth) - {COMPLETE, IGNORE} for weld in welds)
    return tally.scores("labels" if has_defects else "similarity")
