"""Campaigns as labelled windows and frames, for training and scoring."""

import logging
from collections import Counter
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from backbead.arc.preprocessing import MAX_RATE_HZ, ArcPreprocessing
from backbead.arc.windows import Windows, cut_windows
from backbead.campaign.inputs import Inputs, as_paths
from backbead.campaign.log import Weld, read_campaign
from backbead.campaign.truth import true_states
from backbead.core.arrays import Array
from backbead.core.errors import InputError, OnError, about, each
from backbead.core.progress import Progress, track
from backbead.core.rig import RigLike
from backbead.core.sensor import SensorName, Step
from backbead.core.states import IGNORE
from backbead.judge.card import CameraPreprocessing, Card
from backbead.pool.health import MIN_CONTRAST, blank
from backbead.pool.reduce import Reduced
from backbead.pool.timeline import Timeline
from backbead.tasks.options import Options
from backbead.tasks.recordings import Recorded, read_weld

_ARC_OFF_SHARE = 0.2
"""Of the usual contrast. A lit shop is far dimmer than an arc."""

log = logging.getLogger("backbead")


class Preprocessing(NamedTuple):
    arc: ArcPreprocessing | None
    camera: CameraPreprocessing | None


@dataclass(frozen=True, eq=False)
class Track:
    """One sensor's steps through a weld."""

    steps: list[Step]
    has_data: Array
    truth: Array
    """Each step's state; 'ignore' where it is unlabelled or not settled."""

    @property
    def learnable(self) -> Array:
        """The labelled steps under no guard."""
        unguarded = [step.reason is None for step in self.steps]
        return np.asarray((self.truth != IGNORE) & unguarded & self.has_data)


@dataclass(frozen=True, eq=False)
class LabelledWeld:
    weld: Weld
    tracks: dict[SensorName, Track]
    """The arc's comes first."""
    windows: Windows | None
    frames: list[Reduced | None]
    """One for each of the camera's steps."""
    fingerprints: list[str]
    simulated: bool

    @property
    def lead(self) -> Track:
        return next(iter(self.tracks.values()))

    @property
    def fingerprint(self) -> str:
        return self.fingerprints[0]


def load_dataset(
    campaigns: Inputs,
    purpose: Card | Options,
    *,
    rig: RigLike,
    on_error: OnError,
    progress: Progress,
) -> tuple[list[LabelledWeld], Preprocessing]:
    """For a trained model's card, its own preprocessing. For options, what suits the recordings."""
    paths = as_paths(campaigns)
    welds = [weld for path in paths for weld in read_campaign(path, rig=rig).welds]
    has_truth = [weld for weld in welds if weld.state or weld.labels or weld.scan]
    if not has_truth:
        raise InputError(
            f"{', '.join(map(str, paths))}: no weld has a label. Fill in `state`, `labels` or "
            "`scan` in the trial log; `complete` for every weld is enough to start."
        )
    if len(has_truth) < len(welds):
        log.warning(f"{len(welds) - len(has_truth)} of the welds have no label, and are left out.")
    arc, camera = (name in purpose.sensors for name in ("arc", "camera"))
    reading = track(has_truth, "Reading welds", progress)
    recorded = list(each(lambda weld: read_weld(weld, arc=arc, camera=camera), reading, on_error))

    if isinstance(purpose, Card):
        how = Preprocessing(
            purpose.arc.preprocessing if purpose.arc else None,
            purpose.camera.preprocessing if purpose.camera else None,
        )
    else:
        how = Preprocessing(_suit_arc(purpose, recorded), _suit_camera(purpose, recorded))
    cutting = track(recorded, "Cutting windows", progress)
    labelled = list(each(lambda one: _label(one, how), cutting, on_error))
    if not labelled:
        raise InputError(f"{', '.join(map(str, paths))}: none of the welds could be used.")
    return labelled, how


def _suit_arc(options: Options, recorded: list[Recorded]) -> ArcPreprocessing | None:
    rates_hz = [one.signal.rate_hz for one in recorded if one.signal]
    if not rates_hz:
        return None
    weaves_hz = [one.weld.rig.process.weave_hz for one in recorded if one.signal]
    return ArcPreprocessing(
        net=options.chosen_arc_net,
        rate_hz=min(MAX_RATE_HZ, *rates_hz),
        short_v=float(np.median([one.short_v for one in recorded if one.short_v is not None])),
        weave_hz=Counter(weaves_hz).most_common(1)[0][0],
    )


def _suit_camera(options: Options, recorded: list[Recorded]) -> CameraPreprocessing | None:
    contrasts = [frame.reduced.contrast for one in recorded for frame in one.frames]
    if not contrasts:
        return None
    usual = float(np.median([one for one in contrasts if one >= MIN_CONTRAST] or [0.0]))
    return CameraPreprocessing(options.chosen_camera_net, max(_ARC_OFF_SHARE * usual, MIN_CONTRAST))


def _label(recorded: Recorded, how: Preprocessing) -> LabelledWeld:
    weld, windows, frames = recorded.weld, None, []
    tracks: dict[SensorName, Track] = {}
    if recorded.signal and how.arc:
        with about(weld.signal):
            windows = cut_windows(recorded.signal, how.arc, weld.rig)
        tracks["arc"] = Track(windows.steps, windows.has_window, _truth(weld, windows.steps))
    if recorded.frames and how.camera:
        timeline = Timeline[Reduced](weld.rig)
        with about(weld.camera):
            for reduced, time_s, label in recorded.frames:
                fault = blank(reduced, min_contrast=how.camera.min_contrast)
                timeline.push(reduced.picture, time_s, fault, label, reduced)
        taken = timeline.take(final=True)
        steps, frames = [step for step, _ in taken], [frame for _, frame in taken]
        placed = _placed_by(windows.steps, steps) if windows else steps
        has_frame = np.array([frame is not None for frame in frames])
        tracks["camera"] = Track(steps, has_frame, _truth(weld, placed))
    for sensor, one in tracks.items():
        _note_losses(f"Weld '{weld.name}', {sensor}", one, ignored=weld.state == IGNORE)
    return LabelledWeld(weld, tracks, windows, frames, recorded.fingerprints, recorded.simulated)


def _truth(weld: Weld, steps: list[Step]) -> Array:
    truth = true_states(weld, steps)
    truth[[not step.settled for step in steps]] = IGNORE
    return truth


def _placed_by(arc: list[Step], frames: list[Step]) -> list[Step]:
    """The frames' steps, with the arc's word on where they lie and whether it has settled."""
    starts_s, placed = [step.start_s for step in arc], []
    for frame in frames:
        step = arc[max(int(np.searchsorted(starts_s, (frame.start_s + frame.end_s) / 2)) - 1, 0)]
        settled = frame.settled and step.settled
        placed.append(replace(frame, start_mm=step.start_mm, end_mm=step.end_mm, settled=settled))
    return placed


def _note_losses(subject: str, one: Track, *, ignored: bool) -> None:
    settled = [step for step in one.steps if step.settled]
    if not settled:
        log.warning(f"{subject}: nothing of it is settled, so it is left out.")
    elif (one.truth == IGNORE).all() and not ignored:
        log.warning(f"{subject}: no label lies within its settled arc, so it is left out.")
    elif faults := [step for step in settled if step.reason]:
        share = len(faults) / len(settled)
        log.warning(f"{subject}: {share:.1%} cannot be judged or learnt from: {faults[0].detail}.")
