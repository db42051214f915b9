"""What a model says of a labelled weld, through the same pipeline as `predict`."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from backbead.core.arrays import Array
from backbead.core.sensor import STEP_S, Doubts, Reading
from backbead.core.states import UNDECIDED
from backbead.engine.decision import Decision
from backbead.engine.smoothing import weighted
from backbead.engine.verdicts import smoothed
from backbead.model.model import Model
from backbead.scoring.predictions import Predictions, StepPredictions
from backbead.scoring.settings_only import Counts, Settings, guess_from_settings
from backbead.sensors.kind import Perturbation
from backbead.sensors.readings import ReadingMaker
from backbead.training.labelled import LabelledWeld, Track, extraction, places_among, recut

FUSED = "fused"
Changes = dict[tuple[str, str], Perturbation]
"""By the sensor and the perturbation's label."""
WeldPredictions = dict[tuple[tuple[str, str] | None, str], Predictions]
"""By the change, or None for as recorded; and by the sensor that judged alone, or `FUSED`."""


class _Sensed(NamedTuple):
    provisional: list[Reading]
    settled: list[Reading]
    doubts: Doubts


class _Judged(NamedTuple):
    predicted: StepPredictions
    decision: Decision


def predict_weld(
    model: Model | None,
    weld: LabelledWeld,
    known: Sequence[tuple[Settings, Counts]],
    changes: Changes,
) -> WeldPredictions:
    """Without a model, the weld counts as undecided. `known` are the model's training welds."""
    judged = _under_changes(model, weld, changes) if model else {}
    has_settings = any(settings for settings, _ in known)
    guess = guess_from_settings(weld.weld.settings, known) if has_settings else None
    found: WeldPredictions = {}
    for change in (None, *changes):
        for view, track in {FUSED: weld.lead, **weld.tracks}.items():
            nothing = StepPredictions.nothing(len(track.steps))
            no_model = _Judged(nothing, Decision("undecided", ["No model could judge it."]))
            predicted, (result, why) = judged.get(change, {}).get(view, no_model)
            found[change, view] = Predictions(
                weld.weld.name,
                weld.origin,
                track.steps,
                track.truth,
                predicted,
                result,
                None if guess is None else np.full(len(track.steps), guess, object),
                why=tuple(why),
                has_defect_label=weld.is_bad,
            )
    return found


def _under_changes(
    model: Model, weld: LabelledWeld, changes: Changes
) -> dict[tuple[str, str] | None, dict[str, _Judged]]:
    (weld,) = recut([weld], {name: card.preprocessing for name, card in model.card.sensors.items()})
    sensed = {name: _sensed(model, weld, name, None) for name in model.kinds if name in weld.tracks}

    def views(sensed: dict[str, _Sensed], alone: dict[str, _Judged]) -> dict[str, _Judged]:
        found = {
            name: alone.get(name) or _judge(model.only(name), weld, {name: own}, weld.tracks[name])
            for name, own in sensed.items()
        }
        if (lead := next(iter(weld.tracks))) in sensed:
            is_alone = len(model.sensors) == 1
            found[FUSED] = found[lead] if is_alone else _judge(model, weld, sensed, weld.lead)
        return found

    plain = views(sensed, {})
    judged: dict[tuple[str, str] | None, dict[str, _Judged]] = {None: plain}
    for (name, label), change in changes.items():
        judged[name, label] = plain
        if name in sensed:
            others = {other: plain[other] for other in sensed if other != name}
            judged[name, label] = views(sensed | {name: _sensed(model, weld, name, change)}, others)
    return judged


def _sensed(model: Model, weld: LabelledWeld, name: str, change: Perturbation | None) -> _Sensed:
    maker, track = ReadingMaker(model.kinds[name], model.fitted(name)), weld.tracks[name]
    if change is None:
        provisional = maker.provisional(track.provisional, track.batch())
        return _Sensed(provisional, maker.settled(track.steps), track.doubts)
    extractor, pieces = extraction(weld.recorded, name, track.preprocessing, change)
    provisional = [reading for piece in pieces for reading in maker.provisional(*piece)]
    return _Sensed(provisional, maker.settled(extractor.take(final=True)), extractor.doubts())


def _judge(model: Model, weld: LabelledWeld, sensed: dict[str, _Sensed], track: Track) -> _Judged:
    classes, rig, constants = np.array(model.classes, object), weld.weld.rig, model.card.decision
    pipeline = model.pipeline(rig, list(sensed))
    provisional, settled, doubts = zip(*sensed.values(), strict=True)
    rows, verdicts, _ = pipeline.push([*chain(*provisional)], [*chain(*settled)], final=True)
    places = places_among([verdict.step for verdict in verdicts], track.steps)
    # The pipeline merges fast frames, and the papers count each alone.
    alone = [(own, *rows[n][1:]) for own, n in zip(settled[0], places.tolist(), strict=True)]
    has_data = [any(r.probabilities is not None or not r.step.reason for r in v) for v in alone]

    def named(probabilities: Array) -> Array:
        return np.where(has_data, classes[probabilities.argmax(axis=1)], UNDECIDED)

    # An indication raises the alarm too, once it is final.
    ends_s, known_s = np.array([(step.end_s, step.known_s) for step in track.steps]).T
    final_s = np.maximum(known_s, ends_s + rig.judging.crater_s)
    final_s += constants.steps_ahead * STEP_S + rig.judging.hold_s
    on_s = np.r_[pipeline.alarm.on_s, final_s[np.array([v.is_defect for v in verdicts])[places]]]
    predicted = StepPredictions(
        state=np.array([verdict.state for verdict in verdicts], object)[places],
        confidence=np.array([verdict.confidence for verdict in verdicts], float)[places],
        before_guards=named(smoothed(rows, len(classes), constants, guarded=False)[0][places]),
        unsmoothed=named(np.array([_together(views, len(classes)) for views in alone])),
        alarmed=np.isin(np.arange(len(ends_s)), np.searchsorted(ends_s, on_s - 1e-6)),
    )
    return _Judged(predicted, pipeline.finish(doubts, "; ".join(weld.recorded.damage)))


def _together(views: Sequence[Reading], classes: int) -> Array:
    together = np.ones(classes)
    for reading in views:
        if reading.probabilities is not None:
            together *= weighted(reading.probabilities, reading.evidence)
    return together
