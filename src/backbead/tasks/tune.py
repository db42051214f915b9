"""Search the arc network's layers, its window and its STFT."""

import hashlib
import math
from dataclasses import dataclass
from pathlib import Path

from backbead.arc.preprocessing import ArcNet
from backbead.campaign.inputs import Inputs
from backbead.core.errors import InputError, OnError, UsageError
from backbead.core.progress import Progress, silent
from backbead.core.rig import RigLike
from backbead.core.states import COMPLETE, IGNORE
from backbead.scoring.metrics import Scores
from backbead.tasks.dataset import load_dataset, scorable
from backbead.tasks.folds import deal_steps, only_first
from backbead.tasks.labelled import LabelledWeld
from backbead.tasks.options import Device, Options, require_training_extra
from backbead.tasks.search import best_trial, design_scores, search
from backbead.tasks.search_space import Choices, default_choices, design_of
from backbead.tasks.shelf import Shelf
from backbead.tasks.tuning_file import Tuning, read_tuning
from backbead.tasks.workers import Spread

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


def tune(
    campaign: Inputs,
    output: str | Path = "tuning.json",
    *,
    minutes: float = 10.0,
    trials: int | None = None,
    rig: RigLike = None,
    arc_net: ArcNet | None = None,
    epochs: int | None = None,
    seed: int = 0,
    device: Device = "auto",
    jobs: int = 1,
    cluster: str | None = None,
    cache: str | Path | None = None,
    on_error: OnError = None,
    progress: Progress = silent,
) -> Tuned:
    """Search for `minutes`, or until `output` holds `trials`. Called again, it goes on.

    A quarter of the welds is set aside first, and gives the final score. Trials run in `jobs`
    processes, or on a Dask `cluster`.
    """
    if not 0 < minutes < math.inf or (trials is not None and trials < 1):
        raise UsageError("minutes must be above 0, and trials at least 1.")
    options = Options(arc_net=arc_net, only="arc", epochs=epochs, seed=seed, device=device)
    require_training_extra()
    path, net = Path(output), options.chosen_arc_net
    earlier = read_tuning(path) if path.exists() else None
    shelf = Shelf.for_run(cache, spread := Spread(jobs, cluster))
    welds = scorable(
        load_dataset(campaign, options, rig=rig, on_error=on_error, progress=progress, shelf=shelf)
    )
    _require_enough(welds)
    test = only_first(deal_steps(welds, "weld", _TEST_FOLDS, seed))
    searched = [weld for weld, folds in zip(welds, test, strict=True) if folds["arc"][0] != 0]
    marks = [sorted(weld.recorded.marks) for weld in searched]
    tuning = earlier or Tuning(options.arc_design, [], _digest(welds, options), marks)
    if tuning.search != _digest(welds, options):
        raise InputError(
            f"{path}: it holds a search on other welds, labels or options. Name a new file."
        )

    tuning = search(tuning, searched, options, path, minutes, trials, spread, progress)
    best, default = best_trial(tuning.trials).choices, default_choices(net)
    scores = design_scores(welds, test, options, design_of(net, best), progress)
    untuned = (
        scores
        if best == default
        else design_scores(welds, test, options, options.arc_design, progress)
    )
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


def _digest(welds: list[LabelledWeld], options: Options) -> str:
    held = [(sorted(weld.recorded.marks), weld.lead.truth.tolist()) for weld in welds]
    described = held, options.chosen_arc_net, options.epochs, options.seed
    return hashlib.sha256(repr(described).encode()).hexdigest()[:16]
