"""All scores of a set of welds. Attribute names are the JSON keys."""

from collections.abc import Sequence
from dataclasses import InitVar, dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from backbead.core.arrays import Array
from backbead.core.results import Basis
from backbead.core.states import in_one_weld
from backbead.core.views import Viewable
from backbead.core.words import percent, tested_on
from backbead.learn.examples import Validation
from backbead.scoring import shop
from backbead.scoring import steps as by_step
from backbead.scoring.height import HeightScores, height_scores
from backbead.scoring.next_welds import NextWelds, next_welds
from backbead.scoring.predictions import Predictions
from backbead.scoring.shares import Count, Interval, interval, share
from backbead.sensors.kind import Perturbation

if TYPE_CHECKING:
    from pandas import DataFrame

Split = str
"""weld, setting, random, or a column of the trial log; in scores also held_out."""


@dataclass(frozen=True, kw_only=True)
class DriftScores:
    """With one sensor's recordings changed, as production would change them."""

    change: str
    sensor: str
    offset_v: float = 0.0
    exposure: float = 1.0
    accuracy: float
    defects_passed: float | None
    undecided: float
    weld_results: shop.WeldResults | None
    height_error_mm: float | None


@dataclass(frozen=True, repr=False)
class Scores(Viewable):
    """Shares of labelled, settled steps, from 0 to 1. `undecided` counts as wrong.

    Intervals are 95%, from resampling whole welds.
    """

    split: Split
    welds: int
    accuracy: float
    accuracy_before_guards: float
    accuracy_unsmoothed: float
    """Of each window or frame alone, as the papers count."""
    accuracy_interval: Interval | None
    settings_only_accuracy: float | None
    chance_accuracy: float
    """What always naming the commonest state scores."""
    lead_interval: Interval | None
    """Of the accuracy over the better of those two."""
    defects_passed: float | None
    defects_passed_interval: Interval | None
    undecided: float
    classes: dict[str, by_step.ClassScores]
    confusion: dict[str, dict[str, int]]
    weld_results: shop.WeldResults | None
    defect_spans: shop.DefectSpans
    false_alarms: shop.FalseAlarms
    delay: shop.Delay | None
    found_by_length: list[shop.LengthScores]
    near_changes: by_step.PartScores
    steady: by_step.PartScores
    calibration: list[by_step.ConfidenceBin]
    calibration_error: float | None
    worst_welds: list[shop.WeldScores]
    """All welds, the worst first."""
    simulated: bool
    basis: Basis
    unvalidated_classes: list[str]
    """Those in a single weld. Left out, that weld's state is one that the model never saw."""
    optimistic: bool
    drift: list[DriftScores] = field(default_factory=list)
    rules: list[shop.RuleScores] = field(default_factory=list)
    usable: bool | None = None
    """Whether it clearly beats guessing without a sensor; None where these scores cannot say."""
    advice: list[str] = field(default_factory=list)
    height: HeightScores | None = None
    """None without scans."""
    next_welds: list[NextWelds] = field(default_factory=list)
    """The trial welds that would teach the most."""
    sensors: dict[str, "Scores"] = field(default_factory=dict)
    """With several sensors, each alone. The other figures are then those of all together."""
    learning: dict[str, list[Validation]] = field(default_factory=dict)
    """For each sensor, the curves of each model that was scored."""
    step_frame: InitVar["DataFrame | None"] = None

    def __post_init__(self, step_frame: "DataFrame | None") -> None:
        object.__setattr__(self, "step_frame", step_frame)  # no field, so it is not in the JSON

    @property
    def steps(self) -> "DataFrame":
        """A row for each scored step, with its probabilities, its `fold` and its `truth`."""
        frame: DataFrame = self.__dict__["step_frame"]
        return frame

    def __repr__(self) -> str:
        passed, data = (
            percent(self.defects_passed),
            tested_on(self.welds, self.simulated, self.split),
        )
        return f"<Scores: accuracy {self.accuracy:.1%}, defects passed {passed}; {data}>"


def score(welds: Sequence[Predictions], *, split: Split, simulated: bool, basis: Basis) -> Scores:
    """Some weld needs a scored step."""
    counts = by_step.confusion(welds)
    commonest = max(counts, key=lambda state: sum(counts[state].values()))
    guesses: list[Count] = [lambda weld: np.asarray(weld.truth == commonest)]
    if all(weld.by_settings is not None for weld in welds):
        guesses.append(lambda weld: np.asarray(weld.truth == weld.by_settings))
    chance, *by_settings = (_of_all(welds, guess) for guess in guesses)
    best_guess = max(guesses, key=lambda guess: _of_all(welds, guess))
    defects = [defect for weld in welds for defect in shop.defects_of(weld)]
    bins = by_step.calibration(welds)
    scores = Scores(
        split=split,
        welds=len(welds),
        accuracy=_of_all(welds, _right),
        accuracy_before_guards=_of_all(welds, lambda w: w.predicted.before_guards == w.truth),
        accuracy_unsmoothed=_of_all(welds, lambda w: w.predicted.unsmoothed == w.truth),
        accuracy_interval=interval(welds, _right, _scored),
        settings_only_accuracy=next(iter(by_settings), None),
        chance_accuracy=chance,
        lead_interval=interval(welds, lambda w: w.right.astype(int) - best_guess(w), _scored),
        defects_passed=share(welds, _passed, _is_defect),
        defects_passed_interval=interval(welds, _passed, _is_defect),
        undecided=_of_all(welds, lambda weld: weld.undecided),
        classes=by_step.class_scores(welds, counts),
        confusion=counts,
        weld_results=shop.weld_results(welds),
        defect_spans=shop.defect_spans(defects),
        false_alarms=shop.false_alarms(welds),
        delay=shop.delay(defects),
        found_by_length=shop.found_by_length(defects),
        near_changes=by_step.part_scores(welds, near_changes=True),
        steady=by_step.part_scores(welds, near_changes=False),
        calibration=bins,
        calibration_error=by_step.calibration_error(bins),
        worst_welds=shop.worst_first(welds),
        simulated=simulated,
        basis=basis,
        unvalidated_classes=in_one_weld((w.origin, w.truth[w.scored]) for w in welds),
        optimistic=split == "random",
        next_welds=next_welds(welds),
        height=height_scores(welds) if split != "random" else None,
    )
    # A trained model did not need these welds to learn from.
    return replace(scores, unvalidated_classes=[]) if split == "held_out" else scores


def score_drift(welds: Sequence[Predictions], sensor: str, change: Perturbation) -> DriftScores:
    return DriftScores(
        change=change.label,
        sensor=sensor,
        **change.keys,
        accuracy=_of_all(welds, _right),
        defects_passed=share(welds, _passed, _is_defect),
        undecided=_of_all(welds, lambda weld: weld.undecided),
        height_error_mm=height.error_mm if (height := height_scores(welds)) else None,
        weld_results=shop.weld_results(welds),
    )


def _of_all(welds: Sequence[Predictions], part: Count) -> float:
    return share(welds, part, _scored) or 0.0


def _scored(weld: Predictions) -> Array:
    return weld.scored


def _right(weld: Predictions) -> Array:
    return weld.right


def _passed(weld: Predictions) -> Array:
    return weld.passed


def _is_defect(weld: Predictions) -> Array:
    return weld.is_defect
