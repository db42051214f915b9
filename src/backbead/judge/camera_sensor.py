"""The pool camera as a sensor: frames in, guarded probabilities out."""

from typing import NamedTuple

import numpy as np

from backbead.core.arrays import Array
from backbead.core.rig import Rig
from backbead.core.sensor import STEP_S, Doubts, Reading, Step
from backbead.judge.card import CameraCard
from backbead.judge.network import Network
from backbead.pool.health import Blank, blank
from backbead.pool.reduce import Reduced, network_input, thumbnail
from backbead.pool.timeline import Timeline

_WHAT_IS_OFF = (
    "the picture's detail is {:.1f} times as far from the training frames as is normal: "
    "another rig, or a fouled lens?",
    "the picture's layout is {:.1f} times as far from the training frames as is normal: "
    "has the camera moved?",
)


class Look(NamedTuple):
    probabilities: Array
    unfamiliar: str | None


class Seen(NamedTuple):
    frame: Reduced
    fault: Blank | None
    look: Look | None


def embed(backbone: Network, picture: Array) -> Array:
    """A frame as numbers: the network's features, and then its thumbnail."""
    return np.concatenate([backbone.run(network_input(picture))[0], thumbnail(picture)])


class CameraReader:
    def __init__(self, card: CameraCard, head: Network, complete: int) -> None:
        self._card, self._head, self._complete = card, head, complete

    def look(self, embedding: Array, aspect_ratio: float) -> Look:
        probabilities, distances = self._head.run(embedding)
        if misshapen := self._card.misshapen(aspect_ratio):
            return Look(probabilities, misshapen)
        # To pass, a frame has to be like the complete frames, not merely like any.
        own = slice(2, 4) if probabilities.argmax() == self._complete else slice(0, 2)
        excess = (distances / self._card.limits)[own]
        worst = int(excess.argmax())
        return Look(
            probabilities, None if excess[worst] <= 1 else _WHAT_IS_OFF[worst].format(excess[worst])
        )

    def reading(self, step: Step, look: Look | None) -> Reading:
        if look is None:
            return Reading(step, None, "camera")
        share = min((step.end_s - step.start_s) / STEP_S, 2.0)
        evidence = 1.0 if step.isolated else self._card.evidence * share
        guarded = step.guarded("unfamiliar", look.unfamiliar)
        return Reading(guarded, look.probabilities, "camera", evidence, not look.unfamiliar)


class CameraSensor:
    def __init__(self, card: CameraCard, backbone: Network, reader: CameraReader, rig: Rig) -> None:
        self._min_contrast = card.preprocessing.min_contrast
        self._backbone, self._reader = backbone, reader
        self._timeline = Timeline[Look | None](rig)
        self._newest: list[Reading] = []

    def see(self, frame: Reduced) -> Seen:
        if fault := blank(frame, min_contrast=self._min_contrast):
            return Seen(frame, fault, None)
        look = self._reader.look(embed(self._backbone, frame.picture), frame.aspect_ratio)
        return Seen(frame, None, look)

    def push(self, seen: Seen, time_s: float | None, name: str | None = None) -> None:
        if step := self._timeline.push(seen.frame, time_s, seen.fault, name, seen.look):
            self._newest.append(self._reader.reading(step, seen.look))

    def provisional(self, *, final: bool) -> list[Reading]:
        newest, self._newest = self._newest, []
        return newest

    def take(self, *, final: bool) -> list[Reading]:
        return [self._reader.reading(step, look) for step, look in self._timeline.take(final=final)]

    def doubts(self) -> Doubts:
        return self._timeline.doubts()
