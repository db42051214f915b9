"""A stored weld's waveforms and frames, for scrubbing through."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from backbead.campaign.log import read_campaign
from backbead.campaign.weld import Weld
from backbead.core.arrays import Array
from backbead.core.errors import about
from backbead.core.rig import SignalRig
from backbead.core.signal import Signal
from backbead.files.reading import read_recording
from backbead.files.signal import to_signal
from backbead.files.video import frame_at
from backbead.live.store.database import Store
from backbead.live.store.history import NotFoundError, StoredWeld


class Trace(BaseModel):
    """For each column. A missing value is null."""

    low: list[float | None]
    mean: list[float | None]
    high: list[float | None]


class Waveform(BaseModel):
    start_s: float
    step_s: float
    duration_s: float
    """Of the whole recording."""
    current_a: Trace
    voltage_v: Trace


def recorded_weld(store: Store, stored: StoredWeld) -> Weld:
    if stored.folder is None or not (store.folder / stored.folder / "welds.csv").exists():
        why = f": {stored.recording_note}" if stored.recording_note else ""
        raise NotFoundError(f"{stored.title} has no recording{why}.")
    weld = read_campaign(store.folder / stored.folder).welds[0]
    # Release 0.1.0 has stored the rate that was expected, beside the frames' true times.
    camera = weld.rig.camera.model_copy(update={"fps": None})
    return replace(weld, rig=weld.rig.model_copy(update={"camera": camera}))


def waveform(weld: Weld, start_s: float, end_s: float | None, columns: int) -> Waveform:
    if weld.signal is None:
        raise NotFoundError("this weld has no signal.")
    with about(weld.signal):
        signal = _signal(weld.signal, weld.signal.stat().st_size)
    first = min(round(start_s * signal.rate_hz), len(signal.current_a) - 1)
    after = max(round((end_s or signal.duration_s) * signal.rate_hz), first + 1)
    size = -(-len(signal.current_a[first:after]) // columns)

    def trace(values: Array) -> Trace:
        starts = np.arange(0, len(values), size)
        low, total, high = (
            way.reduceat(values, starts) for way in (np.minimum, np.add, np.maximum)
        )
        mean = total / np.diff(starts, append=len(values))
        return Trace(low=plain(low), mean=plain(mean), high=plain(high))

    return Waveform(
        start_s=first / signal.rate_hz,
        step_s=size / signal.rate_hz,
        duration_s=signal.duration_s,
        current_a=trace(signal.current_a[first:after]),
        voltage_v=trace(signal.voltage_v[first:after]),
    )


def plain(values: Array) -> list[float | None]:
    """For JSON."""
    return np.where(np.isfinite(values), values.round(2), None).tolist()  # type: ignore[call-overload,no-any-return]


@lru_cache(maxsize=2)
def _signal(path: Path, size: int) -> Signal:
    """The size tells a file that is still growing from what was read before."""
    # Unchecked: the waveform of a wiring fault is worth seeing.
    return to_signal(read_recording(path, SignalRig()), SignalRig())


def frame_near(weld: Weld, time_s: float) -> tuple[Array, float]:
    """The frame, and its own time in the weld."""
    if weld.camera is None:
        raise NotFoundError("this weld has no frames.")
    with about(weld.camera):
        image, found_s = frame_at(weld.camera, time_s - weld.camera_offset_s)
    return image, round(found_s + weld.camera_offset_s, 4)
