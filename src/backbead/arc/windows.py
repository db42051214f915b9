"""Cutting a stream of samples into steps and windows: the one path for training and judging."""

import math
from dataclasses import dataclass, replace
from itertools import groupby
from typing import NamedTuple

import numpy as np

from backbead.arc.activity import TICKS_PER_S, ArcTracker, slice_means
from backbead.arc.features import Features, as_matrix, describe
from backbead.arc.health import LOOP_LOOKBACK_S, Fault, block_faults
from backbead.arc.picture import stft_pictures
from backbead.arc.preprocessing import ArcPreprocessing
from backbead.arc.resample import HALF_TAPS, Resampler
from backbead.arc.residual import MARGIN_S
from backbead.arc.seam import Seam
from backbead.core.arrays import Array
from backbead.core.errors import InputError
from backbead.core.rig import Rig
from backbead.core.sensor import STEPS_PER_S, Step
from backbead.core.signal import RATE_TOLERANCE, Signal
from backbead.core.states import Reason

_TICKS = TICKS_PER_S // STEPS_PER_S
_BATCH_STEPS = 48
"""Few enough windows to stay in the processor's cache."""
_MAX_READING = 1e6
"""Loggers write huge numbers such as 9.9e37 for 'out of range'."""
_GAP: Fault = ("gap", "samples are missing")
_NO_CURRENT: Fault = ("gap", "the current reads nothing while the voltage still shows an arc")


@dataclass(frozen=True, eq=False)
class Windows:
    """Consecutive steps, and a window's data for those that have one."""

    steps: list[Step]
    has_window: Array
    features: Features
    inputs: Array
    """What the network takes, a row a window."""


Described = dict[int, tuple[Features, Array]]
"""Single windows, by the step that each is centred on."""


class _Block(NamedTuple):
    """One step's samples as recorded."""

    fault: Fault | None
    mean_v: float
    swing_v: float


def reach_steps(how: ArcPreprocessing, rig: Rig) -> int:
    """A window draws on this many steps either side of its own."""
    how = replace(how, weave_hz=rig.process.weave_hz or how.weave_hz)
    margin = math.ceil(MARGIN_S * how.working_rate_hz) + HALF_TAPS + 2
    return math.ceil((how.window_samples / 2 + margin) / how.step_samples - 0.5)


class WindowCutter:
    """Each step depends on the samples alone, never on the chunks that they came in."""

    def __init__(
        self, rate_hz: float, how: ArcPreprocessing, rig: Rig, shared: Described | None = None
    ) -> None:
        """Two cutters of one signal describe each window once, if the quicker fills `shared`."""
        if not how.rate_hz * (1 - RATE_TOLERANCE) <= rate_hz < math.inf:
            raise InputError(
                f"its sample rate is {rate_hz:,.6g} Hz, and the model needs {how.rate_hz:,.6g} Hz "
                "or more. Record faster, or train a model on recordings at this rate."
            )
        self._how = how = replace(how, weave_hz=rig.process.weave_hz or how.weave_hz)
        self._rate_hz, self._shared, self._step_samples = rate_hz, shared, how.step_samples
        self._resampler = Resampler(rate_hz, how.working_rate_hz, band=how.band)
        self._tracker = ArcTracker(rig.signal.arc_on_a)
        self._seam = Seam(rig.process.speed_mm_s)
        self._settle = int(rig.judging.settle_s * STEPS_PER_S + 1e-9)
        self._crater = int(rig.judging.crater_s * STEPS_PER_S + 1e-9)
        self._margin = math.ceil(MARGIN_S * how.working_rate_hz)
        self._reach = reach_steps(how, rig)
        self._lookahead = max(self._crater, self._reach, 2 * self._reach + 1 - self._settle)

        self._chunks: list[Array] = []
        self._first_sample = self._samples = 0
        self._blocks: dict[int, _Block] = {}
        self._block_count = self._next_step = 0
        self._last_settled: _Block | None = None

    def push(self, samples: Array) -> None:
        """Take current, voltage and optionally position, shape (2 or 3, n), and keep the array."""
        samples[(samples > _MAX_READING) | (samples < -_MAX_READING)] = np.nan
        self._chunks.append(samples)
        self._samples += samples.shape[1]

    def take(self, *, final: bool) -> Windows | None:
        """The steps that no later input can change, if there are any."""
        if not self._samples or (not final and self._samples < self._edge(self._block_count + 1)):
            return None
        samples = self._chunks[0] if len(self._chunks) == 1 else np.hstack(self._chunks)
        self._measure_blocks(samples)
        stop = self._tracker.certain_ticks // _TICKS - self._lookahead
        if final:
            self._tracker.finish()
            stop = self._block_count + int(self._samples > self._edge(self._block_count))
        windows = (
            self._cut(samples, range(self._next_step, stop)) if stop > self._next_step else None
        )
        self._next_step = max(stop, self._next_step)

        oldest = self._next_step - 2 * self._reach - round(LOOP_LOOKBACK_S * STEPS_PER_S) - 2
        keep_from = max(self._edge(oldest), self._first_sample)
        self._chunks = [samples[:, keep_from - self._first_sample :].copy()]
        self._first_sample = keep_from
        self._blocks = {step: block for step, block in self._blocks.items() if step >= oldest}
        return windows

    def _edge(self, step: int) -> int:
        """The first recorded sample of a step."""
        return step * self._step_samples * self._resampler.down // self._resampler.up

    def _measure_blocks(self, samples: Array) -> None:
        first = stop = self._block_count
        while self._edge(stop + 1) <= self._samples:
            stop += 1
        if stop == first:
            return
        ticks = np.arange(first * _TICKS, stop * _TICKS + 1) * self._step_samples
        ticks = ticks * self._resampler.down // (_TICKS * self._resampler.up) - self._first_sample
        means = slice_means(samples[:2], ticks)
        self._tracker.push(means[0], means[1])
        if len(samples) > 2:
            self._seam.push(samples[2, ticks[:-1]])

        edges = ticks[::_TICKS]
        missing = np.isnan(means.reshape(2, -1, _TICKS).sum(axis=(0, 2))).tolist()
        faults = block_faults(samples[:2], edges, length=self._edge(1), rate_hz=self._rate_hz)
        own_v = samples[1, edges[0] : edges[-1]]
        mean_v, square_v = (slice_means(one, edges - edges[0]) for one in (own_v, own_v * own_v))
        mean_v, swing_v = mean_v.tolist(), np.sqrt(np.abs(square_v - mean_v**2)).tolist()
        for n, fault in enumerate(faults):
            self._blocks[first + n] = _Block(_GAP if missing[n] else fault, mean_v[n], swing_v[n])
        self._block_count = stop

    def _cut(self, samples: Array, span: range) -> Windows:
        edges = np.arange(span.start, span.stop + 1)
        edges_s = np.minimum(edges / STEPS_PER_S, self._samples / self._rate_hz).tolist()
        edges_mm = self._seam.position_mm(edges * _TICKS, self._tracker.arcs)
        if span.stop > self._block_count:
            edges_s[-1] = max(self._samples / self._rate_hz, edges_s[-2])
        steps, centres = [], []
        for n, step in enumerate(span):
            centre, fault = self._place(step)
            reason, detail = fault or (None, None)
            ends = edges_s[n], edges_s[n + 1], edges_mm[n], edges_mm[n + 1]
            steps.append(Step(*ends, centre is not None, reason, detail))
            centres.append(-1 if centre is None or reason == "gap" else centre)

        has_window = np.array(centres) >= 0
        groups = groupby((n for n in centres if n >= 0), lambda centre: centre // _BATCH_STEPS)
        batches = [one for _, own in groups for one in self._windows(samples, np.array([*own]))]
        if len(batches) < 2:
            return Windows(steps, has_window, *(batches[0] if batches else ({}, np.zeros((0, 0)))))
        features = {name: np.concatenate([f[name] for f, _ in batches]) for name in batches[0][0]}
        return Windows(steps, has_window, features, np.concatenate([x for _, x in batches]))

    def _place(self, step: int) -> tuple[int | None, tuple[Reason, str | None] | None]:
        """The step that this one's window is centred on, if it is settled, and its guard."""
        # The last, partial step has no block of its own, and goes with the one before.
        step = min(step, self._block_count - 1)
        block = self._blocks.get(step)
        if block is None:
            return None, ("no_arc", None)
        missing = _GAP if block.fault is _GAP else None
        tick = step * _TICKS
        arcs = [arc for arc in self._tracker.arcs if arc[0] < tick + _TICKS and tick < arc[1]]
        if not arcs:
            return None, missing or (_NO_CURRENT if self._voltage_burns(step) else ("no_arc", None))

        start, stop = arcs[0][0] / _TICKS, arcs[0][1] / _TICKS
        # A long window slides inward, so that it never takes in ignition's idle lead or the tail.
        lowest, highest = math.ceil(start) + self._reach, math.floor(stop) - 1 - self._reach
        settled = math.floor(start) + self._settle <= step < math.ceil(stop) - self._crater
        if not settled or highest < lowest:
            return None, missing or ("settling", None)
        self._last_settled = block
        centre = min(max(step, lowest), highest)
        covered = range(centre - self._reach, centre + self._reach + 1)
        faults = [fault for n in covered if (fault := self._blocks[n].fault)]
        return centre, missing or (_GAP if _GAP in faults else next(iter(faults), None))

    def _voltage_burns(self, step: int) -> bool:
        """Whether the voltage carries on as in the arc: then the current probe has failed."""
        arc = self._last_settled
        if arc is None:
            return False
        recent = [self._blocks[n] for n in range(step - 2, step + 1)]
        means_v = [block.mean_v for block in recent]
        return (
            all(abs(mean_v - arc.mean_v) < 0.25 * arc.mean_v for mean_v in means_v)
            and max(means_v) - min(means_v) < 0.15 * arc.mean_v
            and all(block.swing_v > 0.3 * arc.swing_v for block in recent)
        )

    def _windows(self, samples: Array, centres: Array) -> list[tuple[Features, Array]]:
        shared = self._shared
        if shared is not None and all(centre in shared for centre in centres):
            return [shared[centre] for centre in centres]
        features, inputs = self._describe(samples, centres)
        if shared is not None:
            for n, centre in enumerate(centres.tolist()):
                own = {name: values[n : n + 1] for name, values in features.items()}
                shared[centre] = own, inputs[n : n + 1]
            for centre in list(shared)[:-_BATCH_STEPS]:
                del shared[centre]
        return [(features, inputs)]

    def _describe(self, samples: Array, centres: Array) -> tuple[Features, Array]:
        how = self._how
        length, step = how.window_samples, how.step_samples
        first, stop = int(centres[0]), int(centres[-1]) + 1
        low = first * step + (step - length) // 2 - self._margin
        starts = range(self._margin, self._margin + (stop - first) * step, step)
        high = low + starts[-1] + length + self._margin
        stretch = self._resampler.stretch(samples[:2], self._first_sample, low, high)
        current_a, voltage_v = stretch.astype(np.float32)
        features = describe(current_a, voltage_v, starts, how)
        inputs = (
            as_matrix(features)
            if how.net == "compact"
            else stft_pictures(current_a, voltage_v, starts, how)
        )
        if len(centres) == 1 or (np.diff(centres) == 1).all():
            return features, inputs
        rows = centres - first
        return {name: values[rows] for name, values in features.items()}, inputs[rows]


def cut_windows(signal: Signal, how: ArcPreprocessing, rig: Rig) -> Windows:
    """A whole recording, as a stream that arrives at once."""
    cutter = WindowCutter(signal.rate_hz, how, rig)
    position = [] if signal.position_mm is None else [signal.position_mm]
    cutter.push(np.array([signal.current_a, signal.voltage_v, *position], dtype=float))
    windows = cutter.take(final=True)
    if windows is None:
        raise InputError("it holds no samples.")
    return windows
