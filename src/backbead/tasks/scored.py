"""What a model says of a labelled weld, through the same engine as `predict`."""

from typing import Literal, NamedTuple

import numpy as np

from backbead.arc.windows import reach_steps
from backbead.core.arrays import Array
from backbead.core.results import Outcome
from backbead.core.sensor import STEP_S, Reading, SensorName
from backbead.core.states import COMPLETE, UNDECIDED
from backbead.judge.alarm import Alarm
from backbead.judge.arc_sensor import ArcReader
from backbead.judge.fusion import Fusion, Views
from backbead.judge.model import Model
from backbead.judge.smoothing import STEPS_AHEAD, weighted
from backbead.judge.spans import SpanBuilder
from backbead.judge.verdicts import Verdicts, smoothed
from backbead.scoring.metrics import Change
from backbead.scoring.predictions import Said
from backbead.tasks.fit_camera import Embeddings
from backbead.tasks.labelled import LabelledWeld, Track, preprocessing_of, recut
from backbead.tasks.shelf import Shelf

View = Literal["arc", "camera", "fused"]
AS_RECORDED = Change()
_Readings = dict[SensorName, list[Reading]]


class Judged(NamedTuple):
    said: Said
    result: Outcome | None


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
    return {"arc": ArcReader(model.card.arc, model.networks.get("arc")).read(weld.windows)}


def _camera_readings(model: Model, weld: LabelledWeld, embeddings: Embeddings | None) -> _Readings:
    if not (model.card.camera and embeddings and weld.frames):
        return {}
    reader = model.camera_reader()
    looks = [reader.look(embeddings.of(f), f.aspect_ratio) if f else None for f in weld.frames]
    return {"camera": list(map(reader.reading, weld.tracks["camera"].steps, looks))}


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
    given = [one for some in readings.values() for one in some]
    rows = Fusion(wanted, list(readings)).push(given, final=True)
    verdicts = Verdicts(classes, hold_s=rig.judging.hold_s).push(rows, final=True)
    spans = SpanBuilder(rig)
    spans.push(verdicts)

    def named(probabilities: Array) -> Array:
        heard = [any(r.probabilities is not None or not r.step.reason for r in row) for row in rows]
        return np.where(heard, np.array(classes, object)[probabilities.argmax(axis=1)], UNDECIDED)

    state = np.array([verdict.state for verdict in verdicts], object)[:count]
    said = Said(
        state=state,
        confidence=np.array([verdict.confidence for verdict in verdicts], float)[:count],
        before_guards=named(smoothed(rows, len(classes), guarded=False)[0])[:count],
        unsmoothed=named(np.array([_alone(row, len(classes)) for row in rows]))[:count],
        alarmed=_alarmed(model, weld, given, track, (state != COMPLETE) & (state != UNDECIDED)),
    )
    return Judged(said, spans.finish("; ".join(weld.recorded.damage))[0])


def _alone(views: Views, classes: int) -> Array:
    together = np.ones(classes)
    for reading in views:
        if reading.probabilities is not None:
            together *= weighted(reading.probabilities, reading.evidence)
    return together


def _alarmed(
    model: Model, weld: LabelledWeld, readings: list[Reading], track: Track, indicated: Array
) -> Array:
    """Replays the readings at the times when a live run would have them."""
    rig, arc = weld.weld.rig, model.card.arc
    window_lag_s = STEP_S * reach_steps(arc.preprocessing, rig) if arc else 0.0

    def known_s(reading: Reading) -> float:
        return (
            reading.step.end_s + window_lag_s if reading.sensor == "arc" else reading.step.start_s
        )

    alarm = Alarm(model.classes, hold_s=rig.judging.hold_s)
    alarms_s = [
        known_s(r) for r in sorted(readings, key=known_s) if alarm.push(r, known_s(r)).alarm
    ]
    # What the early look misses still raises the alarm, once its span is final.
    ends_s = np.array([step.end_s for step in track.steps])
    final_lag_s = (
        max(rig.judging.crater_s, window_lag_s) + STEPS_AHEAD * STEP_S + rig.judging.hold_s
    )
    places = np.searchsorted(ends_s, np.r_[alarms_s, ends_s[indicated] + final_lag_s] - 1e-6)
    return np.isin(np.arange(len(ends_s)), places)
