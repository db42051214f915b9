"""Reading a weld's recordings for training and scoring."""

import hashlib
import logging
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from backbead.arc.activity import arc_on_spans, burning_samples
from backbead.arc.measures import short_threshold_v
from backbead.campaign.log import Weld
from backbead.core.errors import InputError, about
from backbead.core.signal import MIN_RATE_HZ, RATE_TOLERANCE, Signal
from backbead.files.frames import read_frames
from backbead.files.signal import read_signal
from backbead.pool.reduce import Reduced, reduce_frame

log = logging.getLogger("backbead")


class KeptFrame(NamedTuple):
    reduced: Reduced
    time_s: float | None
    label: str


@dataclass(frozen=True, eq=False)
class Recorded:
    weld: Weld
    signal: Signal | None
    short_v: float | None
    frames: list[KeptFrame]
    fingerprints: list[str]
    simulated: bool


def read_weld(weld: Weld, *, arc: bool, camera: bool) -> Recorded:
    signal, short_v, frames, simulated = None, None, [], weld.simulated
    digests = []
    if weld.signal and arc:
        signal = read_signal(weld.signal, rig=weld.rig)
        with about(weld.signal):
            short_v = _short_v(signal, weld)
        digests.append(
            hashlib.sha256(np.array([signal.current_a, signal.voltage_v], np.float32).data)
        )
        simulated |= signal.simulated
        if signal.damage:
            log.warning(f"{weld.signal}: {signal.damage}. The rest is used.")
    if weld.camera and camera:
        footage = read_frames(weld.camera, rig=weld.rig)
        digests.append(hashlib.sha256())
        with about(weld.camera):
            for frame in footage:
                digests[-1].update(frame.image[::8, ::8].tobytes())
                reduced = reduce_frame(frame.image, weld.rig.camera)
                frames.append(KeptFrame(reduced, weld.signal_time_s(frame), frame.label))
            if signal and frames[0].time_s is None:
                raise InputError(
                    "its frames have no times, so they cannot be lined up with the signal. Give "
                    "`fps` under [camera] in rig.toml."
                )
        simulated |= footage.simulated
        if footage.damage:
            log.warning(f"{weld.camera}: {footage.damage}. The rest is used.")
    if not digests:
        raise InputError(f"weld '{weld.name}' has no recording of the model's sensor.")
    return Recorded(weld, signal, short_v, frames, [d.hexdigest()[:32] for d in digests], simulated)


def _short_v(signal: Signal, weld: Weld) -> float:
    if signal.rate_hz < MIN_RATE_HZ * (1 - RATE_TOLERANCE):
        raise InputError(
            f"its sample rate is {signal.rate_hz:g} Hz, which is too slow to show the arc. "
            f"Record at {MIN_RATE_HZ:,.0f} Hz or more."
        )
    arc_on_a = weld.rig.signal.arc_on_a
    burning = burning_samples(signal, arc_on_spans(signal, arc_on_a=arc_on_a))
    if not burning.any():
        raise InputError(
            f"it has no arc: the current never stays above {arc_on_a:g} A. Check the "
            "current's channel, sign and scale in rig.toml."
        )
    return weld.rig.signal.short_v or short_threshold_v(signal.voltage_v[burning])
