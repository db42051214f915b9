"""Search the arc network's layers, its window and its STFT."""

import hashlib
import math
import time
from dataclasses import dataclass, replace
from pathlib import Path

from backbead.arc.preprocessing import ArcNet
from backbead.campaign.inputs import Inputs
from backbead.core.errors import InputError, OnError, UsageError
from backbead.core.progress import Progress, silent
from backbead.core.rig import RigLike
from backbead.core.states import COMPLETE, IGNORE
from backbead.judge.design import ArcDesign
from backbead.scoring.metrics import Scores
from backbead.tasks.dataset import load_dataset, scorable
from backbead.tasks.fitting import Fitter
from backbead.tasks.folds import Folds, Tally, cross_validate, deal_steps, only_first
from backbead.tasks.labelled import LabelledWeld, recut, suited
from backbead.tasks.options import Device, Options, require_training_extra
from backbead.tasks.search_space import SPACES, Choices, default_choices, design_of
from backbead.tasks.tuning_file import Trial, Tuning, read_tuning, write_tuning

_MIN_WELDS = 8
_TEST_FOLDS, _SEARCH_FOLDS = 4, 3
_RANDOM_TRIALS = 6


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


class _OutOfTime(Exception):
    pass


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
    on_error: OnError = None,
    progress: Progress = silent,
) -> Tuned:
    """Search for `minutes`, or until `output` holds `trials`. Called again, it goes on.

    A quarter of the welds is set aside first, and gives the final score.
    """
    if not 0 < minutes < math.inf or (trials is not None and trials < 1):
        raise UsageError("minutes must be above 0, and trials at least 1.")
    options = Options(arc_net=arc_net, only="arc", epochs=epochs, seed=seed, device=device)
    require_training_extra()
    path, net = Path(output), options.chosen_arc_net
    earlier = read_tuning(path) if path.exists() else None
    welds = scorable(load_dataset(campaign, options, rig=rig, on_error=on_error, progress=progress))
    _require_enough(welds)
    test = only_first(deal_steps(welds, "weld", _TEST_FOLDS, seed))
    searched = [weld for weld, folds in zip(welds, test, strict=True) if folds["arc"][0] != 0]
    marks = [sorted(weld.recorded.marks) for weld in searched]
    tuning = earlier or Tuning(options.arc_design, [], _digest(welds, options), marks)
    if tuning.search != _digest(welds, options):
        raise InputError(
            f"{path}: it holds a search on other welds, labels or options. Name a new file."
        )

    tuning = _search(tuning, searched, options, path, minutes, trials, progress)
    best, default = _best(tuning.trials).choices, default_choices(net)
    scores = _scores(welds, test, options, design_of(net, best), progress)
    untuned = (
        scores if best == default else _scores(welds, test, options, options.arc_design, progress)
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


def _best(trials: list[Trial]) -> Trial:
    """In a tie the earlier wins, and the first is the default."""
    return max(trials, key=lambda trial: trial.score)


def _search(
    tuning: Tuning,
    welds: list[LabelledWeld],
    options: Options,
    path: Path,
    minutes: float,
    trials: int | None,
    progress: Progress,
) -> Tuning:
    net, start_s = options.chosen_arc_net, time.monotonic()
    dealt = deal_steps(welds, "weld", _SEARCH_FOLDS, options.seed)
    if net == "stft-cnn":  # one fit takes minutes
        dealt = only_first(dealt)
    most = min(trials or math.inf, math.prod(map(len, SPACES[net].values())))

    def watch(stage: str, done: int, total: int) -> None:
        spent_s, budget_s = time.monotonic() - start_s, 60 * minutes
        progress("Searching, in seconds", int(min(spent_s, budget_s)), math.ceil(budget_s))
        if spent_s > budget_s and tuning.trials:
            raise _OutOfTime

    try:
        while len(tuning.trials) < most:
            watch("", 0, 0)
            choices = _next_choices(net, tuning.trials, options.seed)
            scores = _scores(welds, dealt, options, design_of(net, choices), watch)
            done = [*tuning.trials, Trial(choices, scores.accuracy - (scores.defects_passed or 0))]
            tuning = replace(tuning, design=design_of(net, _best(done).choices), trials=done)
            write_tuning(path, tuning)
    except _OutOfTime:
        pass
    progress("Searching, in seconds", 1, 1)
    return tuning


def _next_choices(net: ArcNet, trials: list[Trial], seed: int) -> Choices:
    """From the trials so far alone, so that an interrupted search goes on as it would have."""
    import optuna

    if not trials:
        return default_choices(net)
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    space: dict[str, optuna.distributions.BaseDistribution] = {
        name: optuna.distributions.CategoricalDistribution(values)
        for name, values in SPACES[net].items()
    }
    own_seed = (seed + len(trials)) % 2**32
    sampler = optuna.samplers.TPESampler(n_startup_trials=_RANDOM_TRIALS, seed=own_seed)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    for trial in trials:
        study.add_trial(
            optuna.trial.create_trial(params=trial.choices, distributions=space, value=trial.score)
        )
    # The same choices would only give the same score again.
    while (choices := study.ask(space).params) in [trial.choices for trial in trials]:
        if len(study.trials) == len(trials) + _RANDOM_TRIALS:
            study.sampler = optuna.samplers.RandomSampler(own_seed)
    return choices


def _scores(
    welds: list[LabelledWeld],
    dealt: list[Folds],
    options: Options,
    design: ArcDesign,
    progress: Progress,
) -> Scores:
    options = replace(options, tuning=Tuning(design, [], "", []))
    how = suited(options, [weld.recorded for weld in welds])
    welds = [recut(weld, how) for weld in welds]
    return cross_validate(welds, dealt, Fitter(options, progress), Tally("weld"), progress)
