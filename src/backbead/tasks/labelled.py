"""One weld as labelled windows and frames."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from backbead.arc.preprocessing import MAX_RATE_HZ, ArcPreprocessing
from backbead.arc.windows import cut_windows
from backbead.campaign.checks import Survey
from backbead.campaign.log import Weld
from backbead.campaign.truth import has_defect, true_states
from backbead.core.arrays import Array
from backbead.core.errors import about
from backbead.core.sensor import Doubts, SensorName, Step
from backbead.core.states import IGNORE
from backbead.judge.card import CameraPreprocessing, Card
from backbead.pool.health import MIN_CONTRAST, blank
from backbead.pool.timeline import Timeline
from backbead.tasks.options import Options
from backbead.tasks.recordings import Recorded
from backbead.tasks.shelf import Shelf, ShelvedFrame, ShelvedWindows

_ARC_OFF_SHARE = 0.2
"""Of the usual contrast. A lit shop is far dimmer than an arc."""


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
    doubts: Doubts

    @property
    def learnable(self) -> Array:
        """The labelled steps under no guard."""
        unguarded = [step.reason is None for step in self.steps]
        return np.asarray((self.truth != IGNORE) & unguarded & self.has_data)


@dataclass(frozen=True, eq=False)
class LabelledWeld:
    recorded: Recorded
    how: Preprocessing
    tracks: dict[SensorName, Track]
    """The arc's comes first."""
    windows: ShelvedWindows | None
    frames: list[ShelvedFrame | None]
    """One for each of the camera's steps."""
    provisional_frames: list[tuple[Step, ShelvedFrame | None]]
    is_bad: bool
    """Some defect is labelled, even if only where nothing is judged."""
    cache: Path
    """The folder of its shelf."""
    origin: int = 0
    """Copies of one recording share a number."""

    @property
    def weld(self) -> Weld:
        return self.recorded.weld

    @property
    def lead(self) -> Track:
        return next(iter(self.tracks.values()))

    @property
    def survey(self) -> Survey:
        lead, levels, simulated = self.lead, self.recorded.levels, self.recorded.simulated
        return Survey(self.weld, self.origin, lead.steps, lead.truth, levels, simulated)


def preprocessing_of(card: Card) -> Preprocessing:
    return Preprocessing(
        card.arc.preprocessing if card.arc else None,
        card.camera.preprocessing if card.camera else None,
    )


def suited(options: Options, recorded: Sequence[Recorded]) -> Preprocessing:
    """The preprocessing that suits these recordings."""
    arc, camera = None, None
    if signals := [one for one in recorded if one.rate_hz]:
        design = options.arc_design
        arc = ArcPreprocessing(
            net=design.net,
            rate_hz=min(MAX_RATE_HZ, *(one.rate_hz or 0.0 for one in signals)),
            short_v=float(np.median([one.short_v or 0.0 for one in signals])),
            weave_hz=Counter(one.weld.rig.process.weave_hz for one in signals).most_common()[0][0],
            window_s=design.window_s,
            stft=design.stft,
        )
    if contrasts := [frame.reduced.contrast for one in recorded for frame in one.frames]:
        usual = float(np.median([one for one in contrasts if one >= MIN_CONTRAST] or [0.0]))
        least = max(_ARC_OFF_SHARE * usual, MIN_CONTRAST)
        camera = CameraPreprocessing(options.chosen_camera_net, least)
    return Preprocessing(arc, camera)


class _Filmed(NamedTuple):
    steps: list[Step]
    frames: list[ShelvedFrame | None]
    provisional: list[tuple[Step, ShelvedFrame | None]]
    doubts: Doubts

    def track(self, truth: Array) -> Track:
        has_frame = np.array([frame is not None for frame in self.frames])
        return Track(self.steps, has_frame, truth, self.doubts)


def label(recorded: Recorded, how: Preprocessing, shelf: Shelf) -> LabelledWeld:
    weld, windows, filmed = recorded.weld, None, _Filmed([], [], [], Doubts())
    tracks: dict[SensorName, Track] = {}
    if recorded.rate_hz and how.arc:
        windows, steps, doubts = _windows(recorded, how.arc, 0.0, shelf)
        tracks["arc"] = Track(steps, windows.has_window, _truth(weld, steps), doubts)
    if recorded.frames and how.camera:
        filmed = _frames(recorded, how.camera, 1.0)
        placed = _placed_by(tracks["arc"].steps, filmed.steps) if windows else filmed.steps
        tracks["camera"] = filmed.track(_truth(weld, placed))
    is_bad = has_defect(weld, next(iter(tracks.values())).steps)
    return LabelledWeld(
        recorded, how, tracks, windows, filmed.frames, filmed.provisional, is_bad, shelf.folder
    )


def recut(
    weld: LabelledWeld,
    how: Preprocessing,
    shelf: Shelf,
    *,
    offset_v: float = 0.0,
    exposure: float = 1.0,
) -> LabelledWeld:
    """The same steps and truth, under other preprocessing or with the recording changed."""
    tracks = dict(weld.tracks)
    if "arc" in tracks and how.arc and (how.arc != weld.how.arc or offset_v):
        windows, steps, doubts = _windows(weld.recorded, how.arc, offset_v, shelf)
        tracks["arc"] = Track(steps, windows.has_window, tracks["arc"].truth, doubts)
        weld = replace(weld, windows=windows)
    if "camera" in tracks and how.camera and (how.camera != weld.how.camera or exposure != 1):
        filmed = _frames(weld.recorded, how.camera, exposure)
        tracks["camera"] = filmed.track(tracks["camera"].truth)
        weld = replace(weld, frames=filmed.frames, provisional_frames=filmed.provisional)
    how = Preprocessing(how.arc or weld.how.arc, how.camera or weld.how.camera)
    return replace(weld, how=how, tracks=tracks)


def recut_all(welds: list[LabelledWeld], how: Preprocessing) -> list[LabelledWeld]:
    shelf = Shelf(welds[0].cache if welds else None)
    return [recut(weld, how, shelf) for weld in welds]


def _windows(
    recorded: Recorded, how: ArcPreprocessing, offset_v: float, shelf: Shelf
) -> tuple[ShelvedWindows, list[Step], Doubts]:
    with about(recorded.weld.signal):
        cut = cut_windows(recorded.signal(offset_v=offset_v), how, recorded.weld.rig)
    return ShelvedWindows(cut.windows, shelf), cut.steps, cut.doubts


def _frames(recorded: Recorded, how: CameraPreprocessing, exposure: float) -> _Filmed:
    timeline, provisional = Timeline[ShelvedFrame](recorded.weld.rig), []
    with about(recorded.weld.camera):
        for frame in recorded.frames if exposure == 1 else recorded.frames_at(exposure):
            reduced = frame.reduced
            fault = blank(reduced, min_contrast=how.min_contrast)
            if step := timeline.push(reduced, frame.time_s, fault, frame.label, reduced):
                provisional.append((step, None if fault else reduced))
    steps, frames = zip(*timeline.take(final=True), strict=True)
    return _Filmed(list(steps), list(frames), provisional, timeline.doubts())


def _truth(weld: Weld, steps: list[Step]) -> Array:
    truth = true_states(weld, steps)
    truth[[not step.settled for step in steps]] = IGNORE
    return truth


def _placed_by(arc: list[Step], frames: list[Step]) -> list[Step]:
    """The frames' steps, with the arc's word on where they lie and whether it has settled."""
    starts_s, placed = np.array([step.start_s for step in arc]), []
    for frame in frames:
        step = arc[max(int(np.searchsorted(starts_s, (frame.start_s + frame.end_s) / 2)) - 1, 0)]
        settled = frame.settled and step.settled
        placed.append(replace(frame, start_mm=step.start_mm, end_mm=step.end_mm, settled=settled))
    return placed
