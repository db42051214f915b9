"""Reading a weld's recordings for training and scoring."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from backbead.arc.activity import arc_on_spans, burning_samples
from backbead.arc.measures import short_threshold_v
from backbead.campaign.checks import Levels
from backbead.campaign.copies import frame_mark, signal_marks
from backbead.campaign.log import Weld
from backbead.core.errors import InputError, about
from backbead.core.signal import MIN_RATE_HZ, RATE_TOLERANCE, Signal
from backbead.files.frames import Footage, read_frames
from backbead.files.signal import read_signal
from backbead.pool.augment import exposed
from backbead.pool.health import blank
from backbead.pool.reduce import reduce_frame
from backbead.tasks.shelf import Shelf, ShelvedFrame


class KeptFrame(NamedTuple):
    reduced: ShelvedFrame
    time_s: float | None
    label: str
    mark: int


@dataclass(frozen=True, eq=False)
class Recorded:
    """A weld's frames, and what is known of its signal. Samples are quick to read again."""

    weld: Weld
    simulated: bool
    rate_hz: float | None = None
    short_v: float | None = None
    frames: list[KeptFrame] = field(default_factory=list)
    marks: frozenset[int] = frozenset()
    levels: Levels = field(default_factory=Levels)
    damage: tuple[str, ...] = ()

    def signal(self, *, offset_v: float = 0.0) -> Signal:
        assert self.weld.signal
        signal = read_signal(self.weld.signal, rig=self.weld.rig)
        return replace(signal, voltage_v=signal.voltage_v + offset_v)

    def frames_at(self, exposure: float) -> list[KeptFrame]:
        assert self.weld.camera
        footage = read_frames(self.weld.camera, rig=self.weld.rig)
        shelf = Shelf(self.frames[0].reduced.shelved.shelf.folder)
        return list(_kept(self.weld, footage, exposure, shelf))


def read_weld(weld: Weld, shelf: Shelf, *, arc: bool, camera: bool) -> Recorded:
    damage = (f"Weld '{weld.name}': {weld.broke_off}",) if weld.broke_off else ()
    recorded = Recorded(weld, weld.simulated, damage=damage)
    if not (weld.signal and arc) and not (weld.camera and camera):
        raise InputError(f"weld '{weld.name}' has no recording of the model's sensor.")
    if weld.signal and arc:
        with about(weld.signal):
            recorded = _with_signal(recorded, read_signal(weld.signal, rig=weld.rig))
    if weld.camera and camera:
        with about(weld.camera):
            recorded = _with_frames(recorded, read_frames(weld.camera, rig=weld.rig), shelf)
    return recorded


def _with_signal(recorded: Recorded, signal: Signal) -> Recorded:
    if signal.rate_hz < MIN_RATE_HZ * (1 - RATE_TOLERANCE):
        raise InputError(
            f"its sample rate is {signal.rate_hz:g} Hz, which is too slow to show the arc. "
            f"Record at {MIN_RATE_HZ:,.0f} Hz or more."
        )
    weld, wiring = recorded.weld, recorded.weld.rig.signal
    burning = burning_samples(signal, arc_on_spans(signal, arc_on_a=wiring.arc_on_a))
    if not burning.any():
        raise InputError(
            f"it has no arc: the current never stays above {wiring.arc_on_a:g} A. Check the "
            "current's channel and scale in rig.toml."
        )
    current_a, voltage_v = signal.current_a[burning], signal.voltage_v[burning]
    return replace(
        recorded,
        simulated=recorded.simulated or signal.simulated,
        rate_hz=signal.rate_hz,
        short_v=wiring.short_v or short_threshold_v(voltage_v),
        marks=frozenset(signal_marks(signal, burning)),
        levels=Levels(float(current_a.mean()), float(voltage_v.mean())),
        damage=recorded.damage + ((f"{weld.signal}: {signal.damage}",) if signal.damage else ()),
    )


def _with_frames(recorded: Recorded, footage: Footage, shelf: Shelf) -> Recorded:
    frames = list(_kept(recorded.weld, footage, 1.0, shelf))
    if recorded.rate_hz and frames[0].time_s is None:
        raise InputError(
            "its frames have no times, so they cannot be lined up with the signal. Give "
            "`fps` under [camera] in rig.toml."
        )
    lit = [frame for frame in frames if not blank(frame.reduced)]
    brightness = float(np.median([frame.reduced.peak for frame in lit])) if lit else None
    return replace(
        recorded,
        simulated=recorded.simulated or footage.simulated,
        frames=frames,
        marks=recorded.marks | {frame.mark for frame in lit},
        levels=recorded.levels._replace(brightness=brightness),
        damage=recorded.damage + ((f"{footage.path}: {footage.damage}",) if footage.damage else ()),
    )


def _kept(weld: Weld, footage: Footage, exposure: float, shelf: Shelf) -> Iterator[KeptFrame]:
    camera = weld.rig.camera
    for frame in footage:
        image = frame.image if exposure == 1 else exposed(frame.image, exposure, camera)
        reduced = ShelvedFrame(reduce_frame(image, camera), shelf)
        yield KeptFrame(reduced, weld.signal_time_s(frame), frame.label, frame_mark(image))
