"""Cutting a stream of samples into steps and windows: the one path for training and judging."""

import math
from dataclasses import dataclass, replace
from itertools import groupby
from typing import NamedTuple

import numpy as np

from backbead.arc.activity import TICKS_PER_S, ArcTracker, burns, slice_means
from backbead.arc.features import Features, as_matrix, describe
from backbead.arc.health import REPEATS, Fault, RepeatFinder, block_faults
from backbead.arc.idle import Block, IdleCheck
from backbead.arc.picture import stft_pictures
from backbead.arc.preprocessing import ArcPreprocessing
from backbead.arc.resample import HALF_TAPS, Resampler
from backbead.arc.residual import MARGIN_S
from backbead.arc.seam import Seam
from backbead.core.arrays import Array, count_true, framed
from backbead.core.errors import InputError
from backbead.core.rig import Rig
from backbead.core.sensor import STEPS_PER_S, Doubts, Step
from backbead.core.signal import RATE_TOLERANCE, Signal
from backbead.core.states import Reason

_TICKS = TICKS_PER_S // STEPS_PER_S
_BATCH_STEPS = 48
"""Few enough windows to stay in the processor's cache."""
_MAX_READING = 1e6
"""Loggers write huge numbers such as 9.9e37 for 'out of range'."""
_GAP: Fault = ("gap", "samples are missing")


@dataclass(frozen=True, eq=False)
class Windows:
    """Consecutive steps, and a window's data for those that have one."""

    steps: list[Step]
    """Provisional: the crater still counts as settled, and has its windows."""
    has_window: Array
    features: Features
    inputs: Array
    """What the network takes, a row a window."""


class Cut(NamedTuple):
    """A whole recording's windows, and what only the whole shows."""

    windows: Windows
    steps: list[Step]
    """With the crater ruled out."""
    doubts: Doubts


def reach_steps(how: ArcPreprocessing, rig: Rig) -> int:
    """A window draws on this many steps either side of its own."""
    how = replace(how, weave_hz=rig.process.weave_hz or how.weave_hz)
    margin = math.ceil(MARGIN_S * how.working_rate_hz) + HALF_TAPS + 2
    return math.ceil((how.window_samples / 2 + margin) / how.step_samples - 0.5)


class WindowCutter:
    """Each step depends on the samples alone, never on the chunks that they came in."""

    def __init__(self, rate_hz: float, how: ArcPreprocessing, rig: Rig) -> None:
        if not how.rate_hz * (1 - RATE_TOLERANCE) <= rate_hz < math.inf:
            raise InputError(
                f"its sample rate is {rate_hz:,.6g} Hz, and the model needs {how.rate_hz:,.6g} Hz "
                "or more. Record faster, or train a model on recordings at this rate."
            )
        self._how = how = replace(how, weave_hz=rig.process.weave_hz or how.weave_hz)
        self._rate_hz, self._step_samples = rate_hz, how.step_samples
        self._resampler = Resampler(rate_hz, how.working_rate_hz, band=how.band)
        self._arc_on_a = rig.signal.arc_on_a
        self._tracker = ArcTracker(self._arc_on_a)
        self._seam = Seam(rig.process.speed_mm_s)
        self._repeats, self._idle = RepeatFinder(), IdleCheck()
        self._settle = int(rig.judging.settle_s * STEPS_PER_S + 1e-9)
        self._crater = int(rig.judging.crater_s * STEPS_PER_S + 1e-9)
        self._margin = math.ceil(MARGIN_S * how.working_rate_hz)
        self._reach = reach_steps(how, rig)
        self._lookahead = max(self._reach, 2 * self._reach + 1 - self._settle)

        self._chunks: list[Array] = []
        self._first_sample = self._samples = 0
        self._blocks: dict[int, Block] = {}
        self._missing: set[int] = set()
        self._block_count = self._next_step = 0

    def push(self, samples: Array) -> None:
        """Take current, voltage and optionally position, shape (2 or 3, n), and keep the array."""
        samples[(samples > _MAX_READING) | (samples < -_MAX_READING)] = np.nan
        self._chunks.append(samples)
        self._samples += samples.shape[1]

    def take(self, *, final: bool) -> Windows | None:
        """The next steps, if there are any. Later input changes them only by `without_crater`."""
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

        oldest = self._next_step - 2 * self._reach - 2
        keep_from = max(self._edge(oldest), self._first_sample)
        self._chunks = [samples[:, keep_from - self._first_sample :].copy()]
        self._first_sample = keep_from
        self._blocks = {step: block for step, block in self._blocks.items() if step >= oldest}
        return windows

    @property
    def final_steps(self) -> int:
        """Of how many steps it is known whether they lie in a crater."""
        return self._tracker.certain_ticks // _TICKS - self._crater

    def without_crater(self, number: int, step: Step) -> Step:
        """The step of that number, as `settling` if the arc went out soon after it."""
        if not step.settled:
            return step
        number = min(number, self._block_count - 1)
        if number < math.ceil(self._arc_at(number)[1] / _TICKS) - self._crater:
            return step
        if number in self._missing:
            return replace(step, settled=False, reason=_GAP[0], detail=_GAP[1])
        return replace(step, settled=False, reason="settling", detail=None)

    def doubts(self) -> Doubts:
        return Doubts(self._idle.faults() + self._seam.faults(self._tracker.arcs))

    def _arc_at(self, step: int) -> list[int]:
        """The ticks at which the arc in this step starts and ends; empty where there is none."""
        tick = step * _TICKS
        return next((a for a in self._tracker.arcs if a[0] < tick + _TICKS and tick < a[1]), [])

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
        length = self._edge(1)
        blocks = framed(samples[:2], range(samples.shape[1] - length + 1), length)[:, edges[:-1]]
        burning = count_true(burns(means[0], means[1], self._arc_on_a).reshape(-1, _TICKS)) > 0
        repeats = self._repeats.push(samples[1], edges[:-1], blocks[1], burning)
        is_flat = (np.ptp(blocks, axis=2) == 0).all(axis=0).tolist()
        own_v = samples[1, edges[0] : edges[-1]]
        mean_v, square_v = (slice_means(one, edges - edges[0]) for one in (own_v, own_v * own_v))
        mean_v, swing_v = mean_v.tolist(), np.sqrt(np.abs(square_v - mean_v**2)).tolist()
        for n, fault in enumerate(block_faults(blocks)):
            fault = _GAP if missing[n] else REPEATS if repeats[n] else fault
            self._blocks[first + n] = Block(fault, mean_v[n], swing_v[n], is_flat[n] or repeats[n])
        self._missing.update(first + n for n, is_missing in enumerate(missing) if is_missing)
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
            # At an arc's end, steps share one window, and bring nothing new.
            known_s = (
                min(step, step if centre is None else centre) + 1 + self._reach
            ) / STEPS_PER_S
            steps.append(Step(*ends, centre is not None, reason, detail, known_s=known_s))
            centres.append(-1 if centre is None or reason == "gap" else centre)

        has_window = np.array(centres) >= 0
        groups = groupby((n for n in centres if n >= 0), lambda centre: centre // _BATCH_STEPS)
        batches = [self._describe(samples, np.array([*own])) for _, own in groups]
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
        if not (arc := self._arc_at(step)):
            return None, missing or self._idle.push_idle(step, block) or ("no_arc", None)

        self._idle.push_arc(step, block)
        start, stop = arc[0] / _TICKS, arc[1] / _TICKS
        # A long window slides inward, so that it never takes in ignition's idle lead or the tail.
        lowest, highest = math.ceil(start) + self._reach, math.floor(stop) - 1 - self._reach
        if step < math.floor(start) + self._settle or highest < lowest:
            return None, missing or ("settling", None)
        centre = min(max(step, lowest), highest)
        covered = range(centre - self._reach, centre + self._reach + 1)
        faults = [fault for n in covered if (fault := self._blocks[n].fault)]
        return centre, missing or (_GAP if _GAP in faults else next(iter(faults), None))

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


def cut_windows(signal: Signal, how: ArcPreprocessing, rig: Rig) -> Cut:
    """A whole recording, as a stream that arrives at once."""
    cutter = WindowCutter(signal.rate_hz, how, rig)
    position = [] if signal.position_mm is None else [signal.position_mm]
    cutter.push(np.array([signal.current_a, signal.voltage_v, *position], dtype=float))
    windows = cutter.take(final=True)
    if windows is None:
        raise InputError("it holds no samples.")
    steps = [cutter.without_crater(*numbered) for numbered in enumerate(windows.steps)]
    return Cut(windows, steps, cutter.doubts())
