"""Search the arc network's layers, its window and its STFT."""

import hashlib
import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from backbead.campaign.inputs import Inputs
from backbead.core.errors import InputError, OnError, UsageError, require_training_extra
from backbead.core.options import (
    TUNING_OPTIONS,
    TrainingOptions,
    require_choice,
    takes_training_options,
)
from backbead.core.progress import Progress, silent
from backbead.core.rig_file import RigLike
from backbead.core.states import COMPLETE, IGNORE
from backbead.parallel.workers import Parallelism
from backbead.scoring.metrics import Scores
from backbead.sensors.arc.networks import chosen_design
from backbead.sensors.arc.search_space import SPACES, Choices, default_choices, design_of
from backbead.sensors.registry import SIGNAL
from backbead.training.dataset import load_dataset, scorable
from backbead.training.folds import assign_steps, only_first
from backbead.training.labelled import LabelledWeld
from backbead.training.options import training_options
from backbead.training.search import best_trial, design_scores, search
from backbead.training.tuning_file import Tuning, read_tuning

_MIN_WELDS = 8
_TEST_FOLDS = 4


@dataclass(frozen=True)
class Tuned:
    output: str
    trials: int
    choices: Choices
    default_choices: Choices
    searched_welds: list[str]
    scores: Scores
    """Of the chosen design, on the welds that the search never saw."""
    default_scores: Scores
    """Of the untuned design, on the same welds."""


@takes_training_options(*TUNING_OPTIONS)
def tune(
    campaign: Inputs,
    output: str | Path = "tuning.json",
    *,
    minutes: float = 10.0,
    trials: int | None = None,
    rig: RigLike = None,
    jobs: int | None = None,
    cluster: str | None = None,
    cache: str | Path | None = None,
    on_error: OnError = None,
    progress: Progress = silent,
    **given: Any,
) -> Tuned:
    """Search for a better arc network, for `train(tuned=...)`.

    A quarter of the welds is set aside first, and gives the final score.

    Parameters
    ----------
    campaign : str, Path or a list of them
        Folders with a trial log.
    output : str or Path, default "tuning.json"
        It is written after each trial. If it exists, the search goes on from it.
    minutes : float, default 10
        How long to search in this call.
    trials : int, optional
        Stop once the file holds this many.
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
    Tuned
        The best `choices`, with their `scores` and the `default_scores`.
    """
    if not 0 < minutes < math.inf or (trials is not None and trials < 1):
        raise UsageError("minutes must be above 0, and trials at least 1.")
    options = replace(training_options(given, TUNING_OPTIONS), sensors=SIGNAL)
    require_choice("network to tune", options.architectures[SIGNAL].name, SPACES)
    require_training_extra()
    path, design = Path(output), chosen_design(options)
    net, seed = design.net, options.seed
    earlier = read_tuning(path) if path.exists() else None
    arrays = (parallelism := Parallelism(jobs, cluster)).new_cache(cache)
    welds = scorable(
        load_dataset(campaign, options, rig=rig, on_error=on_error, progress=progress, cache=arrays)
    )
    _require_enough(welds)
    test = only_first(assign_steps(welds, "weld", _TEST_FOLDS, seed))
    searched = [weld for weld, folds in zip(welds, test, strict=True) if folds[SIGNAL][0] != 0]
    seen = [sorted(weld.recorded.fingerprints) for weld in searched]
    tuning = earlier or Tuning(design, [], _digest(welds, options), seen)
    if tuning.search != _digest(welds, options):
        raise InputError(
            f"{path}: it holds a search on other welds, labels or options. Name a new file."
        )

    tuning = search(tuning, searched, options, path, minutes, trials, parallelism, progress)
    best, default = best_trial(tuning.trials).choices, default_choices(net)
    scores = design_scores(welds, test, options, design_of(net, best), progress)
    untuned = scores if best == default else design_scores(welds, test, options, design, progress)
    names = [weld.weld.name for weld in searched]
    return Tuned(str(path), len(tuning.trials), best, default, names, scores, untuned)


def _require_enough(welds: list[LabelledWeld]) -> None:
    if (count := len({weld.origin for weld in welds})) < _MIN_WELDS:
        raise InputError(
            f"tuning needs {_MIN_WELDS} different welds, some to search on and some to score on. "
            f"There are {count}."
        )
    if not any(set(weld.lead.truth) - {COMPLETE, IGNORE} for weld in welds):
        raise InputError("a model of good welds alone has no network to tune. Add bad welds.")


def _digest(welds: list[LabelledWeld], options: TrainingOptions) -> str:
    held = [(sorted(weld.recorded.fingerprints), weld.lead.truth.tolist()) for weld in welds]
    described = held, chosen_design(options).net, options.epochs, options.seed
    return hashlib.sha256(repr(described).encode()).hexdigest()[:16]
