"""Campaigns as labelled windows, for training and scoring."""

import hashlib
import logging
from collections import Counter
from dataclasses import dataclass

import numpy as np

from backbead.arc.activity import arc_on_spans, burning_samples
from backbead.arc.measures import short_threshold_v
from backbead.arc.preprocessing import MAX_RATE_HZ, ArcNet, ArcPreprocessing
from backbead.arc.windows import Windows, cut_windows
from backbead.campaign.inputs import Inputs, as_paths, signal_path
from backbead.campaign.log import Weld, read_campaign
from backbead.campaign.truth import true_states
from backbead.core.arrays import Array
from backbead.core.errors import InputError, OnError, about, each
from backbead.core.progress import Progress, track
from backbead.core.rig import RigLike
from backbead.core.sensor import STEP_S
from backbead.core.signal import MIN_RATE_HZ, RATE_TOLERANCE, Signal
from backbead.core.states import IGNORE
from backbead.files.signal import read_signal

log = logging.getLogger("backbead")


@dataclass(frozen=True, eq=False)
class LabelledWeld:
    weld: Weld
    windows: Windows
    truth: Array
    """Each step's state; 'ignore' where it is unlabelled or not settled."""
    fingerprint: str
    simulated: bool

    @property
    def learnable(self) -> Array:
        """The labelled steps under no guard."""
        return np.asarray((self.truth != IGNORE) & [s.reason is None for s in self.windows.steps])


@dataclass(frozen=True, eq=False)
class _Recorded:
    weld: Weld
    signal: Signal
    short_v: float


def load_dataset(
    campaigns: Inputs,
    preprocessing: ArcPreprocessing | ArcNet,
    *,
    rig: RigLike,
    on_error: OnError,
    progress: Progress,
) -> tuple[list[LabelledWeld], ArcPreprocessing]:
    """Given only a network's name, the preprocessing is chosen to suit the recordings."""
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
    recorded = list(each(_read, track(has_truth, "Reading welds", progress), on_error))

    labelled = []
    if recorded:
        how = _suit(preprocessing, recorded) if isinstance(preprocessing, str) else preprocessing
        cutting = track(recorded, "Cutting windows", progress)
        labelled = list(each(lambda one: _label(one, how), cutting, on_error))
    if not labelled:
        raise InputError(f"{', '.join(map(str, paths))}: none of the welds could be used.")
    return labelled, how


def _read(weld: Weld) -> _Recorded:
    path = signal_path(weld)
    signal = read_signal(path, rig=weld.rig)
    with about(path):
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
    if signal.damage:
        log.warning(f"{path}: {signal.damage}. The rest is used.")
    short_v = weld.rig.signal.short_v or short_threshold_v(signal.voltage_v[burning])
    return _Recorded(weld, signal, short_v)


def _suit(net: ArcNet, recorded: list[_Recorded]) -> ArcPreprocessing:
    weaves_hz = [one.weld.rig.process.weave_hz for one in recorded]
    return ArcPreprocessing(
        net=net,
        rate_hz=min(MAX_RATE_HZ, *(one.signal.rate_hz for one in recorded)),
        short_v=float(np.median([one.short_v for one in recorded])),
        weave_hz=Counter(weaves_hz).most_common(1)[0][0],
    )


def _label(recorded: _Recorded, how: ArcPreprocessing) -> LabelledWeld:
    weld, signal = recorded.weld, recorded.signal
    with about(weld.signal):
        windows = cut_windows(signal, how, weld.rig)
    truth = true_states(weld, windows.steps)
    truth[[not step.settled for step in windows.steps]] = IGNORE
    digest = hashlib.sha256(np.array([signal.current_a, signal.voltage_v], np.float32).tobytes())
    labelled = LabelledWeld(
        weld, windows, truth, digest.hexdigest()[:32], weld.simulated or signal.simulated
    )
    if not any(step.settled for step in windows.steps):
        log.warning(f"Weld '{weld.name}' is too short to settle, and is left out.")
    elif (truth == IGNORE).all() and weld.state != IGNORE:
        log.warning(f"Weld '{weld.name}' has no label within its settled arc, and is left out.")
    elif faults := [s for s in windows.steps if s.settled and s.reason]:
        log.warning(
            f"Weld '{weld.name}': {len(faults) * STEP_S:.2f} s cannot be judged or learnt from: "
            f"{faults[0].detail}."
        )
    return labelled
