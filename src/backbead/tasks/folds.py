"""Cross-validation: dealing welds into folds, and scoring each fold by a model of the others."""

import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from backbead.campaign.copies import merged
from backbead.core.arrays import Array
from backbead.core.errors import InputError
from backbead.core.progress import Progress, silent, track
from backbead.core.results import Basis
from backbead.core.sensor import SensorName
from backbead.core.states import COMPLETE, IGNORE
from backbead.judge.model import Model
from backbead.scoring.advice import advised
from backbead.scoring.metrics import Change, Scores, Split, Tested, score, score_drift
from backbead.scoring.predictions import Predictions, Said
from backbead.scoring.settings_only import Counts, Settings, guess_from_settings
from backbead.scoring.splits import deal_folds, numbered
from backbead.tasks.fit_camera import Embeddings
from backbead.tasks.fitting import Fitter
from backbead.tasks.labelled import LabelledWeld
from backbead.tasks.scored import AS_RECORDED, Judged, View, judge_labelled, track_of

NEVER_SCORED = -1
Folds = dict[SensorName, Array]
"""For each sensor of a weld, the fold in which each of its steps is scored."""
OnModel = Callable[[Model, list[LabelledWeld]], None]
"""Gets each model while it is there, with the welds as far as it is scored on them."""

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


@dataclass
class Tally:
    """Collects what models say of the welds that they have not seen."""

    split: Tested
    changes: list[Change] = field(default_factory=list)
    on_model: OnModel | None = None
    _found: dict[tuple[Change, View], dict[int, Predictions]] = field(
        default_factory=lambda: defaultdict(dict)
    )
    _simulated: bool = False

    def add(
        self,
        model: Model | None,
        embeddings: Embeddings | None,
        tested: dict[int, LabelledWeld],
        known: Sequence[tuple[Settings, Counts]],
        progress: Progress = silent,
    ) -> None:
        """Without a model, the welds count as undecided. `known` are its training welds."""
        self._simulated |= bool(model and model.simulated)
        has_settings = any(settings for settings, _ in known)
        for number, weld in track(list(tested.items()), "Judging welds", progress):
            self._simulated |= weld.recorded.simulated
            judged = judge_labelled(model, weld, embeddings, self.changes) if model else {}
            guess = guess_from_settings(weld.weld.settings, known) if has_settings else None
            views: list[View] = ["fused", *weld.tracks]
            for change in (AS_RECORDED, *self.changes):
                for view in views:
                    one = track_of(weld, view)
                    said, result = judged.get(change, {}).get(
                        view, Judged(Said.nothing(len(one.steps)), "undecided")
                    )
                    guesses = None if guess is None else np.full(len(one.steps), guess, object)
                    part = Predictions(
                        weld.weld.name, weld.origin, one.steps, one.truth, said, result, guesses
                    )
                    found = self._found[change, view]
                    found[number] = _joined(found.get(number, part), part, self.split)
        if model and self.on_model:
            self.on_model(model, list(tested.values()))

    def scores(self, basis: Basis) -> Scores:
        def scored(change: Change, view: View) -> list[Predictions]:
            return [p for _, p in sorted(self._found[change, view].items()) if p.scored.any()]

        def of(view: View) -> Scores:
            own = [c for c in self.changes if view != ("camera" if c.offset_v else "arc")]
            plain = score(
                scored(AS_RECORDED, view), split=self.split, simulated=self._simulated, basis=basis
            )
            return advised(replace(plain, drift=[score_drift(scored(c, view), c) for c in own]))

        names: list[View] = ["arc", "camera"]
        sensors = [name for name in names if scored(AS_RECORDED, name)]
        return replace(of("fused"), sensors={s: of(s) for s in sensors if len(sensors) > 1})


def _joined(earlier: Predictions, part: Predictions, split: Tested) -> Predictions:
    """Split at random, each fold scores its own steps of every weld."""
    if split != "random":
        return part
    own = part.scored
    guesses = part.by_settings
    if guesses is not None and earlier.by_settings is not None:
        guesses = np.where(own, guesses, earlier.by_settings)
    return replace(
        part,
        truth=np.where(own, part.truth, earlier.truth),
        said=Said(*(np.where(own, *pair) for pair in zip(part.said, earlier.said, strict=True))),
        result=None,
        by_settings=guesses,
    )


def cross_validate(
    welds: list[LabelledWeld], dealt: list[Folds], fitter: Fitter, tally: Tally, progress: Progress
) -> Scores:
    folds = np.unique(np.concatenate([steps for one in dealt for steps in one.values()]))
    numbers, failures = [fold for fold in folds.tolist() if fold != NEVER_SCORED], []
    for fold in track(numbers, "Cross-validating", progress):
        pairs = list(zip(welds, dealt, strict=True))
        training = [_masked(weld, own, fold, keep=False) for weld, own in pairs]
        tested = {
            number: _masked(weld, own, fold, keep=True)
            for number, (weld, own) in enumerate(pairs)
            if any((steps == fold).any() for steps in own.values())
        }
        known = [(w.weld.settings, Counter(w.lead.truth[w.lead.truth != IGNORE])) for w in training]
        model = None
        try:
            model = fitter.fit(training)
        except InputError as error:
            failures.append(error)
        tally.add(model, fitter.camera.embeddings, tested, [one for one in known if one[1]])
    if len(failures) == len(numbers):
        raise failures[0]
    for failure in failures:
        log.warning(f"One fold counts as undecided: without its welds, {failure}")
    has_defects = any(set(weld.lead.truth) - {COMPLETE, IGNORE} for weld in welds)
    return tally.scores("labels" if has_defects else "similarity")
