"""The trials of a search: which design comes next, and how well it does."""

import math
import time
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from backbead.core.options import TrainingOptions
from backbead.core.progress import Progress
from backbead.parallel.workers import Parallelism
from backbead.scoring.metrics import Scores
from backbead.sensors.arc.design import ArcDesign
from backbead.sensors.arc.networks import chosen_design
from backbead.sensors.arc.search_space import SPACES, Choices, default_choices, design_of
from backbead.training.accumulator import ScoreAccumulator
from backbead.training.folds import (
    Folds,
    assign_steps,
    cross_validate,
    fitting_workers,
    for_fitting,
    only_first,
)
from backbead.training.labelled import LabelledWeld, recut
from backbead.training.recordings import suited
from backbead.training.tuning_file import SearchTrial, Tuning, write_tuning

_FOLDS = 3
_ROUND = 8
"""Trials are chosen this many at a time, so that any number of workers makes the same search."""
_REDRAWS = 6
_STAGE = "Searching, in seconds"


class _OutOfTime(Exception):
    pass


class _Search(NamedTuple):
    welds: list[LabelledWeld]
    folds: list[Folds]
    options: TrainingOptions


def best_trial(trials: list[SearchTrial]) -> SearchTrial:
    """In a tie the earlier wins, and the first is the default."""
    return max(trials, key=lambda trial: trial.score)


def search(
    tuning: Tuning,
    welds: list[LabelledWeld],
    options: TrainingOptions,
    path: Path,
    minutes: float,
    trials: int | None,
    parallelism: Parallelism,
    progress: Progress,
) -> Tuning:
    """Go on from `tuning`, and write it to `path` after each trial."""
    net, budget_s = tuning.design.net, 60 * minutes
    deadline_s = time.time() + budget_s
    folds = assign_steps(welds, "weld", _FOLDS, options.seed)
    if net == "stft-cnn":  # one fit takes minutes
        folds = only_first(folds)
    most = min(trials or math.inf, math.prod(map(len, SPACES[net].values())))

    progress(_STAGE, 0, math.ceil(budget_s))
    plan, parallelism = _Search(welds, folds, options), for_fitting(parallelism, welds, options)
    with fitting_workers(parallelism, plan, welds, fits=_FOLDS) as workers:
        while len(tuning.trials) < most and (not tuning.trials or time.time() < deadline_s):
            count = int(min(_ROUND - len(tuning.trials) % _ROUND, most - len(tuning.trials)))
            planned = next_choices(net, tuning.trials, count, options.seed)
            # The default is always tried, however little time there is.
            tasks = [
                (one, math.inf if one == default_choices(net) else deadline_s) for one in planned
            ]
            for trial in workers.map(_try, tasks, lambda task: f"the trial of {task[0]}"):
                if trial is None:
                    deadline_s = -math.inf
                    break
                done = [*tuning.trials, trial]
                tuning = replace(
                    tuning, design=design_of(net, best_trial(done).choices), trials=done
                )
                write_tuning(path, tuning)
                spent_s = budget_s - max(deadline_s - time.time(), 0)
                progress(_STAGE, int(spent_s), math.ceil(budget_s))
    progress(_STAGE, 1, 1)
    return tuning


def _try(plan: _Search, task: tuple[Choices, float]) -> SearchTrial | None:
    """None if the time ran out."""
    choices, deadline_s = task

    def watch(*_: object) -> None:
        if time.time() > deadline_s:
            raise _OutOfTime

    try:
        watch()
        scores = design_scores(*plan, design_of(chosen_design(plan.options).net, choices), watch)
    except _OutOfTime:
        return None
    return SearchTrial(choices, scores.accuracy - (scores.defects_passed or 0))


def next_choices(net: str, trials: list[SearchTrial], count: int, seed: int) -> list[Choices]:
    """From the finished rounds alone, so that an interrupted search goes on as it would have."""
    import optuna

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    space: dict[str, optuna.distributions.BaseDistribution] = {
        name: optuna.distributions.CategoricalDistribution(values)
        for name, values in SPACES[net].items()
    }
    taken = [trial.choices for trial in trials] or [default_choices(net)]
    while len(taken) < len(trials) + count:
        own_seed = (seed + len(taken)) % 2**32
        sampler = optuna.samplers.TPESampler(n_startup_trials=_ROUND, seed=own_seed)
        study = optuna.create_study(direction="maximize", sampler=sampler)
        study.add_trials(
            optuna.trial.create_trial(params=trial.choices, distributions=space, value=trial.score)
            for trial in trials[: len(trials) // _ROUND * _ROUND]
        )
        # The same choices would only give the same score again.
        draws = 0
        while (choices := study.ask(space).params) in taken:
            if (draws := draws + 1) == _REDRAWS:
                study.sampler = optuna.samplers.RandomSampler(own_seed)
        taken.append(choices)
    return taken[len(trials) :]


def design_scores(
    welds: list[LabelledWeld],
    folds: list[Folds],
    options: TrainingOptions,
    design: ArcDesign,
    progress: Progress,
) -> Scores:
    options = replace(options, tuning=Tuning(design, [], "", []))
    welds = recut(welds, suited(options, [weld.recorded for weld in welds]), welds[0].zones)
    return cross_validate(welds, folds, options, ScoreAccumulator("weld"), progress)
