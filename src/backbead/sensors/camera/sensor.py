"""The pool camera as a sensor."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from backbead.campaign.copies import frame_fingerprint
from backbead.core.cache import ArrayCache
from backbead.core.errors import UsageError, require_training_extra
from backbead.core.options import TrainingOptions
from backbead.core.progress import Progress
from backbead.core.rig import Rig
from backbead.core.sensor import Wording
from backbead.core.states import COMPLETE
from backbead.core.threads import in_threads
from backbead.files.frames import Footage
from backbead.files.kinds import PICTURE_SUFFIXES, VIDEO_SUFFIXES
from backbead.learn.architectures import find_network
from backbead.sensors.camera.aim import aim_of
from backbead.sensors.camera.augment import exposed
from backbead.sensors.camera.card import FEATURES, GUARDS, CameraCard, CameraPreprocessing
from backbead.sensors.camera.embedding import embed, embed_frame
from backbead.sensors.camera.health import FROZEN, MIN_CONTRAST, FrameCheck, blank
from backbead.sensors.camera.networks import NETWORKS
from backbead.sensors.camera.reduce import SIZE, ReducedFrame, reduce_frame
from backbead.sensors.camera.timeline import Timeline
from backbead.sensors.kind import (
    Activity,
    Batch,
    Chunk,
    Detector,
    Estimate,
    FeatureSet,
    Fitted,
    Measure,
    Perturbation,
    Reader,
    SensorExamples,
    SensorKind,
    Summary,
)

_FRAMES_FOR_THREADS = 8
"""Live frames come one or two at a time, and leave the other cores to the monitor."""
_ARC_OFF_SHARE = 0.2
"""Of the usual contrast. A lit shop is far dimmer than an arc."""
_WHAT_IS_OFF = (
    "the picture's detail is {:.1f} times as far from the training frames as is normal: "
    "another rig, or a fouled lens?",
    "the picture's layout is {:.1f} times as far from the training frames as is normal: "
    "has the camera moved?",
)


class FrameRecording(Footage):
    """Footage as timed chunks."""

    rate_hz = None

    def chunks(self, duration_s: float | None = None) -> Iterator[Chunk]:
        return (Chunk(frame.image, frame.time_s, frame.label) for frame in self)


class CameraSensor(SensorKind):
    """Each of its chunks is a grey or RGB picture."""

    name, column, suffixes = "camera", "camera", VIDEO_SUFFIXES + PICTURE_SUFFIXES
    is_sampled, card_type, guards = False, CameraCard, GUARDS
    prepares_in_threads = True
    wording = Wording(
        device="camera",
        data="camera frames",
        absent=("no_picture", "there are no frames"),
        arc_on="the camera sees an arc",
        arc_off="the camera sees no arc",
    )

    def open(self, path: Path, rig: Rig) -> FrameRecording:
        return FrameRecording(path, rig.camera)

    def prepare(self, data: Any, rig: Rig) -> ReducedFrame:
        return reduce_frame(data, rig.camera)

    def summarize(self, recording: FrameRecording, rig: Rig, cache: ArrayCache) -> Summary:
        chunks, fingerprints, peaks = [], set(), []
        for chunk in recording.chunks():
            frame = self.prepare(chunk.data, rig)
            chunks.append(chunk._replace(data=replace(frame, pixels=cache.put(frame.picture))))
            if not blank(frame):
                fingerprints.add(frame_fingerprint(chunk.data))
                peaks.append(frame.peak)
        levels = {"brightness": float(np.median(peaks))} if peaks else {}
        return Summary(frozenset(fingerprints), levels, chunks=chunks)

    def checked(self, options: TrainingOptions) -> TrainingOptions:
        usual = "se-inception-resnet" if options.recipe == "paper" else "compact"
        network = find_network(options.camera_net or usual, NETWORKS)
        if options.fine_tune and network.name != "compact":
            raise UsageError("only compact is fine-tuned.")
        return replace(options, architectures=options.architectures | {self.name: network})

    def preprocessing(
        self, summaries: Sequence[Summary], options: TrainingOptions
    ) -> CameraPreprocessing:
        contrasts = [chunk.data.contrast for one in summaries for chunk in one.chunks or ()]
        usual = float(np.median([one for one in contrasts if one >= MIN_CONTRAST] or [0.0]))
        return CameraPreprocessing(max(_ARC_OFF_SHARE * usual, MIN_CONTRAST))

    def feature_set(self, preprocessing: CameraPreprocessing) -> FeatureSet:
        return FEATURES

    def extractor(
        self, preprocessing: CameraPreprocessing, rig: Rig, rate_hz: float | None
    ) -> Timeline:
        return Timeline(rig, preprocessing.min_contrast, preprocessing.shift)

    def fit(self, examples: SensorExamples, options: TrainingOptions, progress: Progress) -> Fitted:
        require_training_extra()
        from backbead.sensors.camera.fitting import fit_camera

        return fit_camera(examples, options, progress)

    def reader(self, fitted: Fitted) -> Reader:
        def read(batch: Batch) -> list[Estimate]:
            spread = in_threads if len(batch.inputs) >= _FRAMES_FOR_THREADS else map
            return list(spread(partial(_estimate, fitted), batch.inputs))

        return read

    def zeroed(self, fitted: Fitted, measure: Measure) -> tuple[CameraCard, dict[str, float]]:
        card: CameraCard = fitted.card
        if not card.aims:
            return card, {}
        welds = [one.inputs for one in measure(replace(card.preprocessing, shift=(0.0, 0.0)))]
        moved = np.mean([aim_of(frames) for frames in welds], axis=0) - np.mean(card.aims, axis=0)
        # The model has learnt to live with the scatter among its training welds.
        x, y = np.where(np.abs(moved) > 2 * np.std(card.aims, axis=0), moved, 0.0).tolist()
        right_px, down_px = (moved * welds[0][0].box[2:]).tolist()
        own = replace(card, preprocessing=replace(card.preprocessing, shift=(x, y)))
        return own, {"right_px": right_px, "down_px": down_px}

    def detector(self, rate_hz: float | None) -> Detector:
        check = FrameCheck()

        def detect(chunk: Chunk, preprocessing: CameraPreprocessing | None, rig: Rig) -> Activity:
            least = preprocessing.min_contrast if preprocessing else MIN_CONTRAST
            health = check.push(chunk.data, chunk.time_s or 0.0, least)
            return Activity(None, FROZEN) if health.frozen else Activity(not health.is_dark)

        return detect

    def perturbations(self) -> list[Perturbation]:
        advice = "Keep the camera's exposure as it was in the trials."
        return [
            Perturbation(f"exposure × {f:g}", advice, partial(exposed, factor=f), {"exposure": f})
            for f in (0.5, 2.0)
        ]

    def warm_up(self, fitted: Fitted) -> None:
        """A network's first run takes as long as several frames."""
        embed(fitted.networks["backbone"], np.zeros((SIZE, SIZE), np.float32))


def _estimate(fitted: Fitted, frame: ReducedFrame) -> Estimate:
    backbone, head = fitted.networks["backbone"], fitted.networks["head"]
    probabilities, distances = head.run(cues := embed_frame(backbone, frame))
    if misshapen := fitted.card.misshapen(frame.aspect_ratio):
        return Estimate(probabilities, misshapen, cues=cues)
    # To pass, a frame has to be like the complete frames, not merely like any.
    own = slice(2, 4) if fitted.classes[probabilities.argmax()] == COMPLETE else slice(0, 2)
    excess = (distances / fitted.card.limits)[own]
    worst = int(excess.argmax())
    is_familiar = excess[worst] <= 1
    return Estimate(
        probabilities, None if is_familiar else _WHAT_IS_OFF[worst].format(excess[worst]), cues=cues
    )


CAMERA = CameraSensor()
