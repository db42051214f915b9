"""What a model says of a labelled weld, through the same pipeline as `predict`."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np

from backbead.core.arrays import Array
from backbead.core.results import Outcome
from backbead.core.sensor import STEP_S, Doubts, Reading
from backbead.core.states import UNDECIDED
from backbead.core.steps import StepTable
from backbead.engine.decision import Decision
from backbead.engine.posteriors import smoothed
from backbead.engine.seam_decision import CheckedPass, decide_seam
from backbead.engine.smoothing import weighted
from backbead.engine.steps import middles, step_table
from backbead.learn.guessing import Counts, Settings, guess_from_settings, height_from_settings
from backbead.model.model import Model
from backbead.model.procedure import check_procedure, signal_of
from backbead.scoring.predictions import RULES, BeadPredictions, Predictions, Rule, StepPredictions
from backbead.sensors.kind import Perturbation
from backbead.sensors.registry import SIGNAL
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
    under_rules: dict[Rule, Outcome]
    table: StepTable


def predict_weld(
    model: Model | None,
    weld: LabelledWeld,
    known: Sequence[tuple[Settings, Counts]],
    changes: Changes,
) -> WeldPredictions:
    """Without a model, the weld counts as undecided. `known` are the model's training welds."""
    if model:
        weld = replace(weld, recorded=weld.recorded.holding()) if changes else weld
        own = {name: card.preprocessing for name, card in model.card.sensors.items()}
        (weld,) = recut([weld], own, model.card.blind_zones)
    judged = _under_changes(model, weld, changes) if model else {}
    has_settings = any(settings for settings, _ in known)
    guess = guess_from_settings(weld.weld.settings, known) if has_settings else None
    found: WeldPredictions = {}
    by_settings_mm = None
    if model and model.card.height and weld.weld.scan:
        heights = [(w.settings, w.height_mm) for w in model.card.welds if w.height_mm is not None]
        guess_mm = height_from_settings(weld.weld.settings, heights)
        by_settings_mm = guess_mm, model.card.height.settings_reach_mm
    for change in (None, *changes):
        for view, track in {FUSED: weld.lead, **weld.tracks}.items():
            own_view = judged.get(change, {}).get(view) or _without_a_model(track)
            predicted, (result, why), under_rules, table = own_view
            found[change, view] = Predictions(
                weld.weld.name,
                weld.origin,
                track.steps,
                track.truth,
                predicted,
                result,
                None if guess is None else np.full(len(track.steps), guess, object),
                why=tuple(why),
                settings=weld.weld.settings,
                has_defect_label=weld.is_bad,
                under_rules=under_rules,
                bead=_bead(track, table, by_settings_mm),
                table=table if (change, view) == (None, FUSED) else None,
            )
    return found


def _bead(
    track: Track, table: StepTable, by_settings_mm: tuple[float, float] | None
) -> BeadPredictions | None:
    if by_settings_mm is None or table.heights_mm is None:
        return None
    return BeadPredictions(track.heights_mm, table.heights_mm, table.warning, by_settings_mm)


def _without_a_model(track: Track) -> _Judged:
    nothing = StepPredictions.nothing(len(track.steps))
    blank = StepTable(*middles(track.steps), nothing.state, np.full(len(track.steps), None), {})
    return _Judged(nothing, Decision("undecided", ["No model could judge it."]), {}, blank)


def _under_changes(
    model: Model, weld: LabelledWeld, changes: Changes
) -> dict[tuple[str, str] | None, dict[str, _Judged]]:
    sensed = {name: _sensed(model, weld, name, None) for name in model.kinds if name in weld.tracks}

    checked = _checked(weld, None)

    def views(
        sensed: dict[str, _Sensed], alone: dict[str, _Judged], checked: list[CheckedPass]
    ) -> dict[str, _Judged]:
        found = {
            name: alone.get(name)
            or _judge(model.only(name), weld, {name: own}, weld.tracks[name], checked)
            for name, own in sensed.items()
        }
        if (lead := next(iter(weld.tracks))) in sensed:
            is_alone = len(model.sensors) == 1
            found[FUSED] = (
                found[lead] if is_alone else _judge(model, weld, sensed, weld.lead, checked)
            )
        return found

    plain = views(sensed, {}, checked)
    judged: dict[tuple[str, str] | None, dict[str, _Judged]] = {None: plain}
    for (name, label), change in changes.items():
        judged[name, label] = plain
        if name in sensed:
            others = {other: plain[other] for other in sensed if other != name}
            changed = sensed | {name: _sensed(model, weld, name, change)}
            own = _checked(weld, change) if name == SIGNAL else checked
            judged[name, label] = views(changed, others, own)
    return judged


def _checked(weld: LabelledWeld, change: Perturbation | None) -> list[CheckedPass]:
    whole = weld.recorded.whole
    if not whole.rig.has_procedure:
        return []
    files = signal_of(whole)
    chunks = files.prepared(SIGNAL, change=change) if files.opened else ()
    return check_procedure(chunks, files.rates_hz.get(SIGNAL), whole.rig)


def _sensed(model: Model, weld: LabelledWeld, name: str, change: Perturbation | None) -> _Sensed:
    maker, track = model.reading_maker(name), weld.tracks[name]
    if change is None:
        provisional = maker.provisional(track.provisional, track.batch())
        return _Sensed(provisional, maker.settled(track.steps), track.doubts)
    extractor, pieces = extraction(weld.recorded, name, track.preprocessing, weld.rig, change)
    provisional = [reading for piece in pieces for reading in maker.provisional(*piece)]
    return _Sensed(provisional, maker.settled(extractor.take(final=True)), extractor.doubts())


def _judge(
    model: Model,
    weld: LabelledWeld,
    sensed: dict[str, _Sensed],
    track: Track,
    checked: list[CheckedPass],
) -> _Judged:
    classes, rig, constants = np.array(model.classes, object), weld.rig, model.card.decision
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
    final_s = np.maximum(known_s, ends_s + rig.blind_zones.crater_s)
    final_s += constants.steps_ahead * STEP_S + rig.judging.hold_s
    on_s = np.r_[pipeline.alarm.on_s, final_s[np.array([v.is_defect for v in verdicts])[places]]]
    if any(card.level_model for card in model.card.sensors.values()):
        unguarded = np.array([verdict.probabilities for verdict in verdicts])
    else:
        unguarded = smoothed(rows, len(classes), constants, guarded=False)[0]
    predicted = StepPredictions(
        state=np.array([verdict.state for verdict in verdicts], object)[places],
        confidence=np.array([verdict.confidence for verdict in verdicts], float)[places],
        before_guards=named(unguarded[places]),
        unsmoothed=named(np.array([_together(views, len(classes)) for views in alone])),
        alarmed=np.isin(np.arange(len(ends_s)), np.searchsorted(ends_s, on_s - 1e-6)),
    )
    # A campaign is its own reference, and these scores are the proof.
    evidence = pipeline.finish(doubts, "; ".join(weld.recorded.damage), weld.weld.objections)
    time_s, position_mm = middles(track.steps)
    table = step_table([verdicts[n] for n in places], model.classes, pipeline.foresight)
    table = replace(table, time_s=time_s, position_mm=position_mm)

    def decision(**rule: float) -> Decision:
        passes = [replace(one, rig=one.rig.with_judging(**rule)) for one in checked]
        whole = weld.recorded.whole.rig.with_judging(**rule)
        return Decision(*decide_seam(evidence, passes, whole, has_signal=SIGNAL in sensed)[:2])

    under_rules = {rule: decision(**dict([rule])).result for rule in RULES}
    return _Judged(predicted, decision(), under_rules, table)


def _together(views: Sequence[Reading], classes: int) -> Array:
    together = np.ones(classes)
    for reading in views:
        if reading.probabilities is not None:
            together *= weighted(reading.probabilities, reading.evidence)
    return together
