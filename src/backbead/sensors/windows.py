"""Cutting sampled channels into steps and windows: the one path for training and judging."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import astuple, dataclass, replace
from itertools import groupby

import numpy as np

from backbead.core.arrays import Array, framed
from backbead.core.errors import InputError
from backbead.core.rig import Rig
from backbead.core.sensor import MISSING, STEPS_PER_S, Doubts, Guard, Step
from backbead.core.signal import RATE_TOLERANCE
from backbead.sensors.activity import TICKS_PER_S, ArcTracker, slice_means
from backbead.sensors.health import (
    REPEATS,
    BlockHealth,
    Channels,
    Fault,
    RepeatFinder,
    block_faults,
)
from backbead.sensors.kind import Batch, Chunk, Extractor
from backbead.sensors.resample import HALF_TAPS, Resampler
from backbead.sensors.seam import SeamPosition

MARGIN_S = 0.005
"""A window's features may draw on this much signal on either side."""
_TICKS = TICKS_PER_S // STEPS_PER_S
_BATCH_STEPS = 48
"""Few enough windows to stay in the processor's cache."""
_MAX_READING = 1e6
"""Loggers write huge numbers such as 9.9e37 for 'out of range'."""
_GAP: Fault = ("gap", MISSING)


@dataclass(frozen=True, kw_only=True)
class Windowing:
    """The rate at which a model works, and the length of its windows."""

    rate_hz: float
    window_s: float
    overlaps_blind_zones: bool = False
    """Whether a window may reach into the ignition and the crater, as those of format 1 do."""

    @property
    def step_samples(self) -> int:
        return int(self.rate_hz / STEPS_PER_S + 0.1)

    @property
    def working_rate_hz(self) -> float:
        """The rate, lowered to whole samples a step."""
        return float(self.step_samples * STEPS_PER_S)

    @property
    def window_samples(self) -> int:
        return round(self.window_s * self.working_rate_hz)

    @property
    def band(self) -> float:
        """Loggers differ most near half their rate, so only this share of the band is kept."""
        return 0.8

    @property
    def reach_steps(self) -> int:
        """A window draws on this many steps either side of its own."""
        margin = math.ceil(MARGIN_S * self.working_rate_hz) + HALF_TAPS + 2
        return math.ceil((self.window_samples / 2 + margin) / self.step_samples - 0.5)


def require_same_channels(samples: Array, before: int) -> None:
    if before not in (0, len(samples)):
        raise InputError("give the position with every chunk, or with none.")


def run_through(
    extractor: Extractor, chunks: Iterable[Chunk]
) -> Iterator[tuple[list[Step], Batch]]:
    """The provisional steps and the inputs of each prepared chunk, and then those of the end."""
    for chunk in chunks:
        extractor.push(chunk)
        yield extractor.provisional(final=False)
    yield extractor.provisional(final=True)


def joined(batches: list[Batch]) -> Batch:
    batches = [one for one in batches if len(one.inputs)]
    if len(batches) < 2:
        return batches[0] if batches else Batch()
    if not isinstance(batches[0].inputs, np.ndarray):
        return Batch([row for one in batches for row in one.inputs])
    features = {
        n: np.concatenate([one.features[n] for one in batches]) for n in batches[0].features
    }
    return Batch(np.concatenate([one.inputs for one in batches]), features)


class WindowCutter(ABC):
    """An extractor whose steps depend on the samples alone, never on the chunks.

    A row beyond the `channels` is the torch's position.
    """

    reads_ends = False
    """Whether ignition and crater get windows too, for another sensor's lead to decide on."""
    makes_inputs = True

    def __init__(self, rate_hz: float, windowing: Windowing, channels: Channels, rig: Rig) -> None:
        if not windowing.rate_hz * (1 - RATE_TOLERANCE) <= rate_hz < math.inf:
            raise InputError(
                f"its sample rate is {rate_hz:,.6g} Hz, and the model needs "
                f"{windowing.rate_hz:,.6g} Hz or more. Record faster, or train a model on "
                "recordings at this rate."
            )
        self._rate_hz, self._channels = rate_hz, channels
        self._step_samples, self._length = windowing.step_samples, windowing.window_samples
        self._resampler = Resampler(rate_hz, windowing.working_rate_hz, band=windowing.band)
        self._tracker, self._repeats = ArcTracker(), RepeatFinder()
        self._seam = SeamPosition(rig.process.speed_mm_s)
        self._settle, self._crater = (int(s * STEPS_PER_S + 1e-9) for s in astuple(rig.blind_zones))
        self._margin = math.ceil(MARGIN_S * windowing.working_rate_hz)
        self._reach = windowing.reach_steps
        self._inset = 0 if self.reads_ends or windowing.overlaps_blind_zones else self._reach
        """The steps beside a blind zone share the nearest window that is clear of it."""
        self._last_row: int | None = None

        self._chunks: list[Array] = []
        self._first_sample = self._samples = 0
        self._blocks: dict[int, BlockHealth] = {}
        self._missing: set[int] = set()
        self._block_count = self._next_step = self._rows = 0
        self._waiting: list[Step] = []
        """Until it is known whether they lie in the crater."""

    @abstractmethod
    def _burns(self, samples: Array, edges: Array) -> Array:
        """For each tick, 1 if the arc burns, 0 if not, and NaN where that is not known."""

    @abstractmethod
    def _describe(self, stretch: Array, starts: range) -> Batch:
        """Of the windows that begin at `starts`, in float32 samples at the working rate."""

    def _check_idle(self, step: int, block: BlockHealth, *, has_arc: bool) -> Fault | None:
        """Sees each step once, and may find a dead sensor where there seems to be no arc."""
        return None

    def push(self, chunk: Chunk) -> None:
        """Keeps the array."""
        samples = chunk.data
        require_same_channels(samples, len(self._chunks[0]) if self._chunks else 0)
        samples[(samples > _MAX_READING) | (samples < -_MAX_READING)] = np.nan
        self._chunks.append(samples)
        self._samples += samples.shape[1]

    def provisional(self, *, final: bool) -> tuple[list[Step], Batch]:
        if not self._samples or (not final and self._samples < self._edge(self._block_count + 1)):
            return [], Batch()
        samples = self._chunks[0] if len(self._chunks) == 1 else np.hstack(self._chunks)
        self._measure_blocks(samples)
        stop = self._ready_steps()
        if final:
            self._tracker.finish()
            stop = self._block_count + int(self._samples > self._edge(self._block_count))
        span = range(self._next_step, stop)
        steps, batch = self._cut(samples, span) if span else ([], Batch())
        self._next_step += len(span)
        self._waiting += steps

        oldest = self._next_step - 2 * self._reach - 2
        keep_from = max(self._edge(oldest), self._first_sample)
        self._chunks = [samples[:, keep_from - self._first_sample :].copy()]
        self._first_sample = keep_from
        self._blocks = {step: block for step, block in self._blocks.items() if step >= oldest}
        return steps, batch

    def take(self, *, final: bool) -> list[Step]:
        first = self._next_step - len(self._waiting)
        certain = self._tracker.certain_ticks // _TICKS - self._crater - self._inset
        count = len(self._waiting) if final else max(certain - first, 0)
        ready, self._waiting = self._waiting[:count], self._waiting[count:]
        return [self._without_crater(*numbered) for numbered in enumerate(ready, first)]

    def doubts(self) -> Doubts:
        return Doubts(self._seam.faults(self._tracker.arcs))

    def _ready_steps(self) -> int:
        """How many have all of their window. At an arc's start, that lies further ahead."""
        stop = self._tracker.certain_ticks // _TICKS - self._reach
        for start, end in self._tracker.arcs[-1:]:
            if self._first_centre(start) >= stop and end >= self._tracker.certain_ticks:
                return min(stop, start // _TICKS + (0 if self.reads_ends else self._settle))
        return stop

    def _first_centre(self, start_tick: int) -> int:
        """A window slides inward, so that it never takes in the idle before an arc."""
        lowest = math.ceil(start_tick / _TICKS) + self._reach
        clear = start_tick // _TICKS + self._settle + self._inset
        return max(lowest, clear) if self._inset else lowest

    def _without_crater(self, number: int, step: Step) -> Step:
        """The step of that number, as `settling` if the arc went out soon after it."""
        number = min(number, self._block_count - 1)
        left = math.ceil(self._arc_at(number)[1] / _TICKS) - number if step.settled else math.inf
        if left > self._crater + self._inset or self._last_row is None:
            self._last_row = step.row
        if left > self._crater:
            return step if step.row is None else replace(step, row=self._last_row)
        if self.reads_ends:
            return replace(step, settled=False, reason=step.reason or "settling")
        guard: Guard = _GAP if number in self._missing else ("settling", None)
        return replace(step, settled=False, reason=guard[0], detail=guard[1], row=None)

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
        samples, position = samples[: len(self._channels)], samples[len(self._channels) :]
        self._tracker.push(burning := self._burns(samples, ticks))
        if len(position):
            self._seam.push(position[0, ticks[:-1]])

        edges, length = ticks[::_TICKS], self._edge(1)
        blocks = framed(samples, range(samples.shape[1] - length + 1), length)[:, edges[:-1]]
        has_arc = (burning == 1).reshape(-1, _TICKS).any(axis=1)
        repeats = self._repeats.push(samples[-1], edges[:-1], blocks[-1], has_arc)
        is_flat = (np.ptp(blocks, axis=2) == 0).all(axis=0).tolist()
        means, own = slice_means(samples, edges), samples[-1, edges[0] : edges[-1]]
        missing = np.isnan(means.sum(axis=0)).tolist()
        swing = np.sqrt(np.abs(slice_means(own * own, edges - edges[0]) - means[-1] ** 2))
        figures = zip(means[-1].tolist(), swing.tolist(), strict=True)
        for n, fault in enumerate(block_faults(blocks, self._channels)):
            fault = _GAP if missing[n] else REPEATS if repeats[n] else fault
            self._blocks[first + n] = BlockHealth(fault, *next(figures), is_flat[n] or repeats[n])
        self._missing.update(first + n for n, is_missing in enumerate(missing) if is_missing)
        self._block_count = stop

    def _cut(self, samples: Array, span: range) -> tuple[list[Step], Batch]:
        edges = np.arange(span.start, span.stop + 1)
        edges_s = np.minimum(edges / STEPS_PER_S, self._samples / self._rate_hz).tolist()
        edges_mm = self._seam.position_mm(edges * _TICKS, self._tracker.arcs)
        if span.stop > self._block_count:
            edges_s[-1] = max(self._samples / self._rate_hz, edges_s[-2])
        steps, centres = [], []
        for n, step in enumerate(span):
            centre, settled, guard = self._place(step)
            reason, detail = guard or (None, None)
            ends, row = (edges_s[n], edges_s[n + 1], edges_mm[n], edges_mm[n + 1]), None
            if centre is not None and reason != "gap":
                row, self._rows = self._rows, self._rows + 1
                centres.append(centre)
            # At an arc's end, steps share one window, and bring nothing new.
            last = min(step, step if centre is None else centre) + self._reach
            known_s, has_arc = (last + 1) / STEPS_PER_S, centre is not None
            steps.append(Step(*ends, settled, reason, detail, row, False, None, known_s, has_arc))
        groups = groupby(
            centres if self.makes_inputs else (), lambda centre: centre // _BATCH_STEPS
        )
        return steps, joined([self._windows(samples, np.array([*own])) for _, own in groups])

    def _place(self, step: int) -> tuple[int | None, bool, Guard | None]:
        """The step on which this one's window is centred, whether it is settled, and its guard."""
        # The last, partial step has no block of its own, and goes with the one before.
        step = min(step, self._block_count - 1)
        block = self._blocks.get(step)
        if block is None:
            return None, False, ("no_arc", None)
        missing, arc = _GAP if block.fault is _GAP else None, self._arc_at(step)
        dead = None if missing and not arc else self._check_idle(step, block, has_arc=bool(arc))
        if not arc:
            return None, False, missing or dead or ("no_arc", None)

        lowest, highest = self._first_centre(arc[0]), arc[1] // _TICKS - 1 - self._reach
        settled = step >= arc[0] // _TICKS + self._settle
        if not (settled or self.reads_ends) or highest < lowest:
            return None, False, missing or ("settling", None)
        centre = min(max(step, lowest), highest)
        covered = range(centre - self._reach, centre + self._reach + 1)
        faults = [fault for n in covered if (fault := self._blocks[n].fault)]
        fault = missing or (_GAP if _GAP in faults else next(iter(faults), None))
        return centre, settled, fault or (None if settled else ("settling", None))

    def _windows(self, samples: Array, centres: Array) -> Batch:
        length, step = self._length, self._step_samples
        first, stop = int(centres[0]), int(centres[-1]) + 1
        low = first * step + (step - length) // 2 - self._margin
        starts = range(self._margin, self._margin + (stop - first) * step, step)
        high = low + starts[-1] + length + self._margin
        own = samples[: len(self._channels)]
        stretch = self._resampler.stretch(own, self._first_sample, low, high)
        batch = self._describe(stretch.astype(np.float32), starts)
        if len(centres) == 1 or (np.diff(centres) == 1).all():
            return batch
        rows = centres - first
        return Batch(batch.inputs[rows], {name: v[rows] for name, v in batch.features.items()})
