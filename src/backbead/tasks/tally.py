"""Collecting what models say of welds that they have not seen, and scoring it."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from backbead.core.results import Basis
from backbead.judge.decision import Decision
from backbead.judge.model import Model
from backbead.scoring.advice import advised
from backbead.scoring.metrics import Change, Scores, Tested, score, score_drift
from backbead.scoring.predictions import Predictions, Said
from backbead.scoring.settings_only import Counts, Settings, guess_from_settings
from backbead.tasks.fit_camera import Embeddings
from backbead.tasks.labelled import LabelledWeld
from backbead.tasks.scored import AS_RECORDED, Judged, View, judge_labelled, track_of

OnModel = Callable[[Model, list[LabelledWeld]], None]
"""Gets each model while it is there, with the welds as far as it is scored on them."""
Heard = dict[tuple[Change, View], Predictions]
"""Of one weld."""
_NO_MODEL = Decision("undecided", ["No model could judge it."])


def hear(
    model: Model | None,
    embeddings: Embeddings | None,
    weld: LabelledWeld,
    known: Sequence[tuple[Settings, Counts]],
    changes: list[Change],
) -> Heard:
    """Without a model, the weld counts as undecided. `known` are the model's training welds."""
    judged = judge_labelled(model, weld, embeddings, changes) if model else {}
    has_settings = any(settings for settings, _ in known)
    guess = guess_from_settings(weld.weld.settings, known) if has_settings else None
    views: list[View] = ["fused", *weld.tracks]
    heard: Heard = {}
    for change in (AS_RECORDED, *changes):
        for view in views:
            one = track_of(weld, view)
            nothing = Judged(Said.nothing(len(one.steps)), _NO_MODEL)
            said, (result, why) = judged.get(change, {}).get(view, nothing)
            guesses = None if guess is None else np.full(len(one.steps), guess, object)
            heard[change, view] = Predictions(
                weld.weld.name,
                weld.origin,
                one.steps,
                one.truth,
                said,
                result,
                guesses,
                why=tuple(why),
                has_defect_label=weld.is_bad,
            )
    return heard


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

    def add(self, model: Model | None, tested: dict[int, LabelledWeld], heard: list[Heard]) -> None:
        self._simulated |= bool(model and model.simulated)
        for (number, weld), parts in zip(tested.items(), heard, strict=True):
            self._simulated |= weld.recorded.simulated
            for key, part in parts.items():
                found = self._found[key]
                found[number] = _joined(found.get(number, part), part, self.split)
        if model and self.on_model:
            self.on_model(model, list(tested.values()))

    def scores(self, basis: Basis) -> Scores:
        def scored(change: Change, view: View) -> list[Predictions]:
            welds = [weld for _, weld in sorted(self._found[change, view].items())]
            has_scores = any(weld.scored.any() for weld in welds)
            return [weld for weld in welds if weld.scored.any() or (weld.is_bad and has_scores)]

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
        why=(),
        by_settings=guesses,
    )
