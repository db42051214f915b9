"""Collecting what models say of welds that they have not seen, and scoring it."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from backbead.core.results import Basis
from backbead.core.steps import HEIGHT_COLUMNS
from backbead.core.words import distinct
from backbead.learn.examples import Validation
from backbead.model.model import Model
from backbead.scoring.advice import advised
from backbead.scoring.metrics import Scores, Split, score, score_drift
from backbead.scoring.predictions import Predictions, StepPredictions
from backbead.scoring.shop import rule_scores
from backbead.sensors.registry import sensor_kinds
from backbead.training.labelled import LabelledWeld
from backbead.training.predictions import FUSED, Changes, WeldPredictions

OnModel = Callable[[Model, list[LabelledWeld]], None]
"""Gets each model while it is there, with the welds as far as it is scored on them."""


@dataclass
class ScoreAccumulator:
    """Collects what models say of the welds that they have not seen."""

    split: Split
    changes: Changes = field(default_factory=dict)
    on_model: OnModel | None = None
    _found: dict[tuple[object, str], dict[int, Predictions]] = field(
        default_factory=lambda: defaultdict(dict)
    )
    _simulated: bool = False
    _frames: list[tuple[int, pd.DataFrame]] = field(default_factory=list)
    _learning: dict[str, list[Validation]] = field(default_factory=lambda: defaultdict(list))

    def add(
        self,
        model: Model | None,
        tested: dict[int, LabelledWeld],
        found: list[WeldPredictions],
        fold: int | None = None,
    ) -> None:
        self._simulated |= bool(model and model.simulated)
        for (number, weld), parts in zip(tested.items(), found, strict=True):
            self._simulated |= weld.recorded.simulated
            if (own := parts[None, FUSED]).table:
                frame = own.table.to_frame(own.weld).assign(fold=fold, truth=own.truth.astype(str))
                frame["scan_height_mm"] = weld.lead.heights_mm.round(3)
                self._frames.append((number, frame[own.scored]))
            for key, part in parts.items():
                welds = self._found[key]
                welds[number] = _joined(welds.get(number, part), part, self.split)
        for name, card in model.card.sensors.items() if model else ():
            self._learning[name] += filter(None, [card.validation])
        if model and self.on_model:
            self.on_model(model, list(tested.values()))

    def scores(self, basis: Basis) -> Scores:
        def scored(change: object, view: str) -> list[Predictions]:
            welds = [weld for _, weld in sorted(self._found[change, view].items())]
            has_scores = any(weld.scored.any() for weld in welds)
            return [weld for weld in welds if weld.scored.any() or (weld.is_bad and has_scores)]

        def of(view: str) -> Scores:
            plain = score(
                scored(None, view), split=self.split, simulated=self._simulated, basis=basis
            )
            own = {key: one for key, one in self.changes.items() if view in (FUSED, key[0])}
            drift = [score_drift(scored(key, view), key[0], one) for key, one in own.items()]
            rules = rule_scores(scored(None, view), [w for key in own for w in scored(key, view)])
            advice = [one.advice for one in own.values()]
            return advised(replace(plain, drift=drift, rules=rules), advice)

        sensors = [name for name in sensor_kinds() if scored(None, name)]
        alone = {name: of(name) for name in sensors if len(sensors) > 1}
        return replace(
            of(FUSED), sensors=alone, learning=dict(self._learning), step_frame=self._steps()
        )

    def _steps(self) -> pd.DataFrame:
        table = pd.concat([frame.assign(number=number) for number, frame in self._frames])
        first = table.groupby("number")["weld"].first()
        table["weld"] = table["number"].map(dict(zip(first.index, distinct([*first]), strict=True)))
        table = table.sort_values(["number", "time_s"], kind="stable", ignore_index=True)
        last = [*HEIGHT_COLUMNS, "fold", "truth", "scan_height_mm"]
        columns = [name for name in table if name not in ("number", *last)]
        return table[[*columns, *last]].astype({"fold": "Int64"})


def _joined(earlier: Predictions, part: Predictions, split: Split) -> Predictions:
    """Split at random, each fold scores its own steps of every weld."""
    if split != "random":
        return part
    own = part.scored
    guesses = part.by_settings
    if guesses is not None and earlier.by_settings is not None:
        guesses = np.where(own, guesses, earlier.by_settings)
    pairs = zip(part.predicted, earlier.predicted, strict=True)
    return replace(
        part,
        truth=np.where(own, part.truth, earlier.truth),
        predicted=StepPredictions(*(np.where(own, *pair) for pair in pairs)),
        result=None,
        why=(),
        by_settings=guesses,
    )
