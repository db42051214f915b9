"""One weld as each sensor's labelled steps and inputs."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from backbead.campaign.checks import Survey
from backbead.campaign.truth import has_defect, scan_heights_mm, true_states
from backbead.campaign.weld import Weld
from backbead.core.arrays import Array
from backbead.core.cache import ArrayCache, CachedArray
from backbead.core.errors import InputError, about
from backbead.core.rig import BlindZones, Rig
from backbead.core.sensor import Doubts, Step
from backbead.core.states import COMPLETE, IGNORE
from backbead.sensors.kind import Batch, Extractor, Perturbation
from backbead.sensors.windows import WindowCutter, joined, run_through
from backbead.training.recordings import Recorded


@dataclass(frozen=True, eq=False)
class Track:
    """One sensor's steps through a weld, and their inputs."""

    preprocessing: Any
    provisional: list[Step]
    steps: list[Step]
    doubts: Doubts
    inputs: CachedArray | list[Any]
    features: dict[str, CachedArray]
    truth: Array
    """Each step's state; 'ignore' where it is unlabelled or not settled."""
    heights_mm: Array
    """By the scan, and else NaN."""

    @property
    def learnable(self) -> Array:
        """The labelled steps with an input, under no guard."""
        is_usable = [step.reason is None and step.row is not None for step in self.steps]
        return np.asarray((self.truth != IGNORE) & is_usable)

    @property
    def learnable_rows(self) -> list[int]:
        return [self.steps[place].row or 0 for place in np.flatnonzero(self.learnable).tolist()]

    @property
    def mean_height_mm(self) -> float | None:
        """Over its complete stretches."""
        own = self.heights_mm[(self.truth == COMPLETE) & np.isfinite(self.heights_mm)]
        return round(float(own.mean()), 3) if len(own) else None

    def learnable_inputs(self) -> list[Any]:
        """Handles, where the inputs are arrays."""
        inputs, rows = self.inputs, self.learnable_rows
        return inputs.rows(rows) if isinstance(inputs, CachedArray) else [inputs[n] for n in rows]

    def batch(self) -> Batch:
        inputs = self.inputs.load() if isinstance(self.inputs, CachedArray) else self.inputs
        return Batch(inputs, {name: one.load() for name, one in self.features.items()})


@dataclass(frozen=True, eq=False)
class LabelledWeld:
    """A weld, ready to be trained on or scored."""

    recorded: Recorded
    tracks: dict[str, Track]
    """The lead sensor's comes first."""
    is_bad: bool
    """Some defect is labelled, even if only where nothing is judged."""
    cache_folder: Path
    zones: BlindZones
    """Those that it was cut with, unless its rig names its own."""
    origin: int = 0
    """Copies of one recording share a number."""

    @property
    def weld(self) -> Weld:
        return self.recorded.weld

    @property
    def rig(self) -> Rig:
        return self.weld.rig.with_blind_zones(self.zones)

    @property
    def lead(self) -> Track:
        return next(iter(self.tracks.values()))

    @property
    def survey(self) -> Survey:
        lead, levels, simulated = self.lead, self.recorded.levels, self.recorded.simulated
        counts = {name: Counter(one.truth[one.learnable]) for name, one in self.tracks.items()}
        fewest = {name: kind.fewest_complete for name, kind in self.recorded.kinds.items()}
        own = lead.steps, lead.truth, levels, simulated, counts, fewest
        return Survey(self.weld, self.origin, *own)


def extraction(
    recorded: Recorded,
    sensor: str,
    preprocessing: Any,
    rig: Rig,
    change: Perturbation | None = None,
) -> tuple[Extractor, Iterator[tuple[list[Step], Batch]]]:
    """An extractor, and its provisional steps and inputs as the recording runs through it."""
    kind = recorded.kinds[sensor]
    rate_hz, chunks = recorded.prepared(sensor, change)
    with about(path := recorded.weld.recordings[kind.column]):
        extractor = kind.extractor(preprocessing, rig, rate_hz)

    def run() -> Iterator[tuple[list[Step], Batch]]:
        with about(path):
            yield from run_through(extractor, chunks)

    return extractor, run()


def label(
    recorded: Recorded,
    preprocessing: Mapping[str, Any],
    zones: BlindZones,
    cache: ArrayCache,
    *,
    with_inputs: bool = True,
) -> LabelledWeld:
    """Without the inputs, it serves only for its survey."""
    weld, tracks, rig = recorded.weld, dict[str, Track](), recorded.weld.rig.with_blind_zones(zones)
    for name in recorded.kinds:
        track = _track(recorded, name, preprocessing[name], rig, cache, with_inputs=with_inputs)
        lead = next(iter(tracks), None)
        placed = _placed_by(tracks[lead].steps, track.steps) if lead else track.steps
        truth = true_states(weld, placed)
        truth[[not step.settled for step in placed]] = IGNORE
        tracks[name] = replace(track, truth=truth, heights_mm=scan_heights_mm(weld, placed))
    is_bad = has_defect(weld, next(iter(tracks.values())).steps)
    return LabelledWeld(recorded, tracks, is_bad, cache.folder, zones)


def recut(
    welds: list[LabelledWeld], preprocessing: Mapping[str, Any], zones: BlindZones
) -> list[LabelledWeld]:
    """The same steps and truth, under other preprocessing and blind zones that are no shorter."""
    new_cache: Callable[[], ArrayCache] = cache(lambda: ArrayCache(welds[0].cache_folder))

    def again(weld: LabelledWeld) -> LabelledWeld:
        rig, tracks = weld.weld.rig.with_blind_zones(zones), dict[str, Track]()
        for name, old in weld.tracks.items():
            own, tracks[name] = preprocessing.get(name, old.preprocessing), old
            if (own, rig.blind_zones) != (old.preprocessing, weld.rig.blind_zones):
                tracks[name] = new = _track(weld.recorded, name, own, rig, new_cache())
                placed = _placed_by(next(iter(tracks.values())).steps, new.steps)
                is_settled = [step.settled for step in placed]
                tracks[name] = replace(
                    new, truth=np.where(is_settled, old.truth, IGNORE), heights_mm=old.heights_mm
                )
        return replace(weld, tracks=tracks, zones=zones)

    return [again(weld) for weld in welds]


def _track(
    recorded: Recorded,
    sensor: str,
    preprocessing: Any,
    rig: Rig,
    cache: ArrayCache,
    *,
    with_inputs: bool = True,
) -> Track:
    extractor, pieces = extraction(recorded, sensor, preprocessing, rig)
    if isinstance(extractor, WindowCutter):
        extractor.makes_inputs = with_inputs
    provisional, batches = zip(*pieces, strict=True)
    (inputs, features), steps = joined(list(batches)), extractor.take(final=True)
    if not steps:
        raise InputError(f"{recorded.weld.recording}: it holds no samples.")
    return Track(
        preprocessing,
        [step for some in provisional for step in some],
        steps,
        extractor.doubts(),
        cache.put(inputs) if isinstance(inputs, np.ndarray) else list(inputs),
        {name: cache.put(values) for name, values in features.items()},
        np.full(len(steps), IGNORE, object),
        np.full(len(steps), np.nan),
    )


def _placed_by(lead: list[Step], steps: list[Step]) -> list[Step]:
    """Another sensor's steps, with the lead's word on where they lie and whether it has settled."""
    placed = []
    for own, place in zip(steps, places_among(lead, steps).tolist(), strict=True):
        step = lead[place]
        settled = own.settled and step.settled
        placed.append(replace(own, start_mm=step.start_mm, end_mm=step.end_mm, settled=settled))
    return placed


def places_among(others: list[Step], steps: list[Step]) -> Array:
    """For each of `steps`, the place of the one among `others` that holds its middle."""
    if steps[0].still is not None:
        return np.arange(len(steps))
    middles_s = [(step.start_s + step.end_s) / 2 for step in steps]
    return np.maximum(np.searchsorted([one.start_s for one in others], middles_s) - 1, 0)
