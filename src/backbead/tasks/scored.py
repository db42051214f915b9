"""What a model says of a labelled weld, through the same engine as `predict`."""

from typing import Literal

import numpy as np

from backbead.core.arrays import Array
from backbead.core.sensor import Reading, SensorName
from backbead.core.states import UNDECIDED
from backbead.judge.arc_sensor import ArcReader
from backbead.judge.fusion import Fusion
from backbead.judge.model import Model
from backbead.judge.verdicts import Verdicts, smoothed
from backbead.tasks.dataset import LabelledWeld, Track
from backbead.tasks.fit_camera import Embeddings

View = Literal["arc", "camera", "fused"]


def track_of(weld: LabelledWeld, view: View) -> Track | None:
    """The steps on which a view is scored."""
    return weld.lead if view == "fused" else weld.tracks.get(view)


def said(model: Model, weld: LabelledWeld, embeddings: Embeddings | None) -> dict[View, Array]:
    """Each step's state, shape (2, steps): as `predict` gives it, and before any guard."""
    card = model.card
    readings: dict[SensorName, list[Reading]] = {}
    if card.arc and weld.windows:
        readings["arc"] = ArcReader(card.arc, model.networks.get("arc")).read(weld.windows)
    if card.camera and embeddings and weld.frames:
        reader = model.camera_reader()
        looks = [
            reader.look(embeddings.of(frame), frame.aspect_ratio) if frame else None
            for frame in weld.frames
        ]
        readings["camera"] = list(map(reader.reading, weld.tracks["camera"].steps, looks))

    def judged(wanted: list[SensorName], steps: int) -> Array:
        present = [sensor for sensor in wanted if sensor in readings]
        given = [one for sensor in present for one in readings[sensor]]
        rows = Fusion(wanted, present).push(given, final=True)
        verdicts = Verdicts(card.classes, hold_s=weld.weld.rig.judging.hold_s).push(
            rows, final=True
        )
        likeliest = smoothed(rows, len(card.classes), guarded=False)[0].argmax(axis=1)
        unguarded = [
            card.classes[n]
            if any(one.probabilities is not None or not one.step.reason for one in views)
            else UNDECIDED
            for n, views in zip(likeliest, rows, strict=True)
        ]
        return np.array([[verdict.state for verdict in verdicts], unguarded], object)[:, :steps]

    views: dict[View, Array] = {name: judged([name], len(some)) for name, some in readings.items()}
    if (lead := next(iter(weld.tracks))) in readings:
        is_alone = len(model.sensors) == 1
        views["fused"] = views[lead] if is_alone else judged(model.sensors, len(weld.lead.steps))
    return views
