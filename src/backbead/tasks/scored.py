"""What a model says of a labelled weld, through the same engine as `predict`."""

from typing import Literal, NamedTuple

import numpy as np

from backbead.core.arrays import Array
from backbead.core.rig import Rig
from backbead.core.sensor import STEP_S, Doubts, Reading, SensorName
from backbead.core.states import COMPLETE, UNDECIDED
from backbead.judge.arc_sensor import ArcReader, made_final
from backbead.judge.decision import Decision
from backbead.judge.fusion import Views
from backbead.judge.model import Model
from backbead.judge.pipeline import Pipeline
from backbead.judge.smoothing import STEPS_AHEAD, weighted
from backbead.judge.verdicts import smoothed
from backbead.scoring.metrics import Change
from backbead.scoring.predictions import Said
from backbead.tasks.fit_camera import Embeddings
from backbead.tasks.labelled import LabelledWeld, Track, preprocessing_of, recut
from backbead.tasks.shelf import Shelf

View = Literal["arc", "camera", "fused"]
AS_RECORDED = Change()


class _Sensed(NamedTuple):
    provisional: list[Reading]
    final: list[Reading]
    doubts: Doubts


_Readings = dict[SensorName, _Sensed]


class Judged(NamedTuple):
    said: Said
    decision: Decision


def track_of(weld: LabelledWeld, view: View) -> Track:
    """The steps on which a view is scored."""
    return weld.lead if view == "fused" else weld.tracks[view]


def judge_labelled(
    model: Model, weld: LabelledWeld, embeddings: Embeddings | None, changes: list[Change]
) -> dict[Change, dict[View, Judged]]:
    """By each sensor alone and by all together: as recorded, and under each of `changes`."""
    how = preprocessing_of(model.card)
    weld = recut(weld, how, shelf := Shelf(weld.cache))
    readings = _arc_readings(model, weld) | _camera_readings(model, weld, embeddings)
    judged = {AS_RECORDED: _views(model, weld, readings, {})}
    for change in changes:
        changed = recut(weld, how, shelf, offset_v=change.offset_v, exposure=change.exposure)
        # Changed frames are seen once, so they stay out of the shared cache.
        fresh = Embeddings(embeddings.network, weld.cache) if embeddings else None
        anew = (
            _arc_readings(model, changed)
            if change.offset_v
            else _camera_readings(model, changed, fresh)
        )
        same = {name: judged[AS_RECORDED][name] for name in readings if name not in anew}
        judged[change] = _views(model, weld, readings | anew, same)
    return judged


def _arc_readings(model: Model, weld: LabelledWeld) -> _Readings:
    if not (model.card.arc and weld.windows):
        return {}
    track = weld.tracks["arc"]
    readings = ArcReader(model.card.arc, model.networks.get("arc")).read(weld.windows)
    return {"arc": _Sensed(readings, list(map(made_final, readings, track.steps)), track.doubts)}


def _camera_readings(model: Model, weld: LabelledWeld, embeddings: Embeddings | None) -> _Readings:
    if not (model.card.camera and embeddings and weld.frames):
        return {}
    reader, track = model.camera_reader(), weld.tracks["camera"]
    looks = {f: reader.look(embeddings.of(f), f.aspect_ratio) for f in weld.frames if f}
    provisional, final = (
        [reader.reading(step, looks[frame] if frame else None) for step, frame in pairs]
        for pairs in (weld.provisional_frames, zip(track.steps, weld.frames, strict=True))
    )
    return {"camera": _Sensed(provisional, final, track.doubts)}


def _views(
    model: Model, weld: LabelledWeld, readings: _Readings, known: dict[SensorName, Judged]
) -> dict[View, Judged]:
    views: dict[View, Judged] = {
        name: known.get(name) or _judge(model, weld, {name: some}, [name], weld.tracks[name])
        for name, some in readings.items()
    }
    if (lead := next(iter(weld.tracks))) in readings:
        is_alone = len(model.sensors) == 1
        views["fused"] = (
            views[lead] if is_alone else _judge(model, weld, readings, model.sensors, weld.lead)
        )
    return views


def _judge(
    model: Model, weld: LabelledWeld, readings: _Readings, wanted: list[SensorName], track: Track
) -> Judged:
    classes, rig, count = model.classes, weld.weld.rig, len(track.steps)
    pipeline = Pipeline(classes, rig, wanted, list(readings))
    pipeline.alarm.push([one for own in readings.values() for one in own.provisional], final=True)
    given = [one for own in readings.values() for one in own.final]
    rows, verdicts, _ = pipeline.push(given, final=True)

    def named(probabilities: Array) -> Array:
        heard = [any(r.probabilities is not None or not r.step.reason for r in row) for row in rows]
        return np.where(heard, np.array(classes, object)[probabilities.argmax(axis=1)], UNDECIDED)

    state = np.array([verdict.state for verdict in verdicts], object)[:count]
    indicated = (state != COMPLETE) & (state != UNDECIDED)
    said = Said(
        state=state,
        confidence=np.array([verdict.confidence for verdict in verdicts], float)[:count],
        before_guards=named(smoothed(rows, len(classes), guarded=False)[0])[:count],
        unsmoothed=named(np.array([_alone(row, len(classes)) for row in rows]))[:count],
        alarmed=_alarm_steps(pipeline.alarm.on_s, track, indicated, rig),
    )
    doubts = [own.doubts for own in readings.values()]
    return Judged(said, pipeline.finish(doubts, "; ".join(weld.recorded.damage)))


def _alone(views: Views, classes: int) -> Array:
    together = np.ones(classes)
    for reading in views:
        if reading.probabilities is not None:
            together *= weighted(reading.probabilities, reading.evidence)
    return together


def _alarm_steps(on_s: list[float], track: Track, indicated: Array, rig: Rig) -> Array:
    """The steps in which the alarm is on. An indication raises it too, once it is final."""
    ends_s, known_s = np.array([(step.end_s, step.known_s) for step in track.steps]).T
    final_s = np.maximum(known_s, ends_s + rig.judging.crater_s)
    final_s += STEPS_AHEAD * STEP_S + rig.judging.hold_s
    places = np.searchsorted(ends_s, np.r_[on_s, final_s[indicated]] - 1e-6)
    return np.isin(np.arange(len(ends_s)), places)
