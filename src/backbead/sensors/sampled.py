"""A whole sensor for one sampled channel, which needs only its features and its network."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field, PositiveFloat, StrictInt

from backbead.campaign.copies import peak_fingerprints
from backbead.core.arrays import Array, framed
from backbead.core.cache import ArrayCache
from backbead.core.errors import BackbeadError, InputError, blaming, require_training_extra
from backbead.core.options import TrainingOptions
from backbead.core.progress import Progress
from backbead.core.rig import Rig, SignalRig
from backbead.core.rig_table import RigTable
from backbead.core.sensor import STEPS_PER_S, Doubts
from backbead.engine.network import Network
from backbead.files.channels import listing
from backbead.files.clocks import timed_channels, timing
from backbead.files.reading import read_recording
from backbead.files.recording import SIMULATED_COLUMN
from backbead.learn.architectures import Architecture
from backbead.learn.examples import guard_groups
from backbead.sensors.activity import slice_means, tick_edges
from backbead.sensors.kind import (
    Activity,
    Batch,
    Chunk,
    Detector,
    Estimate,
    FeatureSet,
    Fitted,
    Reader,
    SensorCard,
    SensorExamples,
    SensorKind,
    Summary,
)
from backbead.sensors.samples import SampledRecording, activity_of, as_samples
from backbead.sensors.windows import WindowCutter, Windowing

_ARC_ON_SHARE = 0.25
"""Of the arc's usual level."""


class SampledSettings(RigTable):
    """A sampled sensor's table in the rig."""

    channel: Annotated[StrictInt, Field(ge=1)] | None = None
    """Counted from 1, in a file that has several."""
    rate_hz: PositiveFloat | None = None
    """For a file without a time base."""


@dataclass(frozen=True, kw_only=True)
class SampledPreprocessing(Windowing):
    """Stored in the model."""

    arc_on_level: float
    """The arc burns where the samples' standard deviation is above this."""


@dataclass(frozen=True, kw_only=True)
class SampledCard(SensorCard):
    """With the familiar range of each feature."""

    preprocessing: SampledPreprocessing
    limits: list[tuple[float, float]]


class SampledSensor(SensorKind):
    """A sensor of one channel that is lively while the arc burns, such as a microphone.

    It reads any signal format, cuts windows, guards against gaps, clipping, frozen samples and
    unfamiliar features, and trains `network`. A subclass gives the rest.

    Attributes
    ----------
    name, column, suffixes
        As in `SensorKind`.
    network : Architecture
        Its input is the row of features.
    window_s : float, default 0.2
        The length of a window. There is one every 50 ms.
    version : int, default 1
        Raise it whenever `features` changes. Models of any other version are refused.
    """

    network: Architecture
    window_s, version = 0.2, 1
    is_sampled, card_type = True, SampledCard
    settings: type[SampledSettings] = SampledSettings
    guards = ("gap", "clipped", "frozen", "unfamiliar")
    fewest_complete = STEPS_PER_S

    @abstractmethod
    def features(self, windows: Array, rate_hz: float) -> dict[str, Array]:
        """Describe windows of samples.

        Parameters
        ----------
        windows : ndarray, shape (windows, samples)
            In the file's own unit, in float32.
        rate_hz : float
            The rate of those samples: that of the slowest training recording.

        Returns
        -------
        dict of ndarray, each of shape (windows,)
            By name, with the unit in the name. A window's features must not depend on the others.
        """

    def checked_features(self, windows: Array, rate_hz: float) -> dict[str, Array]:
        with blaming(f"`features` of the sensor '{self.name}'"):
            found = self.features(windows, rate_hz)
            if not isinstance(found, dict) or not found:
                raise TypeError("it must return a dict of arrays")
            for name, values in found.items():
                if np.shape(values) != (len(windows),):
                    raise ValueError(f"'{name}' has the shape {np.shape(values)}, not (windows,)")
        return found

    def open(self, path: Path, rig: Rig) -> SampledRecording:
        table = rig.table(self.name, self.settings)
        wiring = SignalRig(rate_hz=table.rate_hz, encoding=rig.signal.encoding)
        stored = read_recording(path, wiring)
        channels = [c for c in timed_channels(stored, wiring) if c.name != SIMULATED_COLUMN]
        picked = channels[table.channel - 1 : table.channel] if table.channel else channels
        if len(picked) != 1:
            raise InputError(
                f"which channel is the {self.name}? {listing(channels)} Give its number in "
                f"rig.toml:\n  [{self.name}]\n  channel = 1"
            )
        found = timing(picked[0], wiring)
        values = found.on_grid(picked[0].values)
        return SampledRecording([values], found.rate_hz, stored.simulated, stored.damage)

    def prepare(self, data: object, rig: Rig) -> Array:
        return as_samples(data, [1])

    def summarize(self, recording: SampledRecording, rig: Rig, cache: ArrayCache) -> Summary:
        (values,), rate_hz = recording.rows, recording.rate_hz
        levels = np.nan_to_num(_levels(values, tick_edges(len(values), rate_hz)))
        loud = levels[levels > _ARC_ON_SHARE * np.quantile(levels, 0.9)]
        if not len(loud):
            raise InputError(f"its samples never change. Check the {self.name}.")
        fingerprints = peak_fingerprints(np.nan_to_num(values), rate_hz)
        return Summary(frozenset(fingerprints), {"level": float(np.median(loud))}, rate_hz)

    def preprocessing(
        self, summaries: Sequence[Summary], options: TrainingOptions
    ) -> SampledPreprocessing:
        level = _ARC_ON_SHARE * float(np.median([one.levels["level"] for one in summaries]))
        rate_hz = min(one.rate_hz or 0.0 for one in summaries)
        return SampledPreprocessing(rate_hz=rate_hz, window_s=self.window_s, arc_on_level=level)

    def feature_set(self, preprocessing: SampledPreprocessing) -> FeatureSet:
        window = np.random.default_rng(0).random((1, preprocessing.window_samples), np.float32)
        columns = list(self.checked_features(window, preprocessing.working_rate_hz))
        return FeatureSet(self.name, self.version, columns)

    def extractor(
        self, preprocessing: SampledPreprocessing, rig: Rig, rate_hz: float | None
    ) -> WindowCutter:
        return _SampledCutter(self, rate_hz or 0.0, preprocessing, rig)

    def fit(self, examples: SensorExamples, options: TrainingOptions, progress: Progress) -> Fitted:
        features = self.feature_set(examples.preprocessing)
        for name in features.columns:
            if not np.isfinite(examples.feature(name)).all():
                raise BackbeadError(
                    f"The feature '{name}' of the sensor '{self.name}' is not finite."
                )
        groups, left_out = guard_groups(examples.welds)
        card = SampledCard(
            preprocessing=examples.preprocessing,
            features=features,
            guards=list(self.guards),
            limits=[_familiar_range(examples.feature(name), groups) for name in features.columns],
            limits_left_out=left_out,
            net=self.network.name,
            graphs=[],
        )
        return with_classifier(card, examples, self.network, options, progress)[0]

    def reader(self, fitted: Fitted) -> Reader:
        (low, high), names = np.array(fitted.card.limits).T, fitted.card.features.columns

        def what_is_off(row: Array) -> str | None:
            excess = np.nan_to_num(np.maximum(low - row, row - high) / (high - low), nan=np.inf)
            n = int(excess.argmax())
            found = f"{names[n]} of the {self.name} is {row[n]:.3g}"
            return f"{found}, usually {low[n]:.3g} to {high[n]:.3g}" if excess[n] > 0 else None

        return lambda batch: estimates(fitted, batch, [what_is_off(row) for row in batch.inputs])

    def detector(self, rate_hz: float | None) -> Detector:
        def detect(chunk: Chunk, preprocessing: SampledPreprocessing | None, rig: Rig) -> Activity:
            if preprocessing is None:
                return Activity(None)
            edges = tick_edges(chunk.data.shape[1], rate_hz or 1.0)
            return activity_of(_is_lively(chunk.data, edges, preprocessing))

        return detect


def with_classifier(
    card: SensorCard,
    examples: SensorExamples,
    architecture: Architecture,
    options: TrainingOptions,
    progress: Progress,
) -> tuple[Fitted, Array]:
    """Train the card's one network, unless there is a single class. Also gives its logits."""
    if examples.classes == 1:
        return Fitted(card, {}, examples.class_names), np.zeros((len(examples.labels), 1))
    require_training_extra()
    from backbead.learn.classifier import train_classifier

    trained = train_classifier(examples, architecture, options, progress)
    card = replace(
        card, graphs=["network"], evidence=trained.evidence, validation=trained.validation
    )
    networks = {"network": Network(trained.onnx)}
    fitted = Fitted(card, networks, examples.class_names, trained.in_torch, trained.left_out)
    return fitted, trained.logits


def estimates(fitted: Fitted, batch: Batch, unfamiliar: Sequence[str | None]) -> list[Estimate]:
    """By the network of `with_classifier`."""
    network = fitted.networks.get("network")
    return [
        Estimate(network.run(row)[0] if network else np.ones(1), detail)
        for row, detail in zip(batch.inputs, unfamiliar, strict=True)
    ]


class _SampledCutter(WindowCutter):
    reads_ends = True

    def __init__(
        self, kind: SampledSensor, rate_hz: float, preprocessing: SampledPreprocessing, rig: Rig
    ) -> None:
        super().__init__(rate_hz, preprocessing, ((kind.name, ""),), rig)
        self._kind, self._preprocessing = kind, preprocessing

    def _burns(self, samples: Array, edges: Array) -> Array:
        return _is_lively(samples, edges, self._preprocessing)

    def _describe(self, stretch: Array, starts: range) -> Batch:
        windows = framed(stretch[0], starts, self._length)
        features = self._kind.checked_features(windows, self._preprocessing.working_rate_hz)
        return Batch(np.column_stack(list(features.values())).astype(np.float32), features)

    def doubts(self) -> Doubts:
        name = self._kind.name
        return Doubts(hidden_ends=f"to the {name} alone, silence could as well be a dead sensor")


def _levels(values: Array, edges: Array) -> Array:
    """Each tick's standard deviation."""
    own, edges = values[edges[0] : edges[-1]], edges - edges[0]
    return np.asarray(np.sqrt(np.abs(slice_means(own * own, edges) - slice_means(own, edges) ** 2)))


def _is_lively(samples: Array, edges: Array, preprocessing: SampledPreprocessing) -> Array:
    levels = _levels(samples[0], edges)
    return np.where(np.isnan(levels), np.nan, levels > preprocessing.arc_on_level)


def _familiar_range(values: Array, groups: Array) -> tuple[float, float]:
    """The next weld may lie beyond all so far: the fewer there are, the farther."""
    low, high = np.quantile(values, [0.001, 0.999]).tolist()
    margin = (high - low) * (0.25 + len(np.unique(groups)) ** -0.5) + 1e-6
    return low - margin, high + margin
