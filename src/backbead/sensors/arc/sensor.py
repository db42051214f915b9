"""Current and voltage as a sensor."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from backbead.campaign.copies import signal_fingerprints
from backbead.core.arrays import Array
from backbead.core.cache import ArrayCache
from backbead.core.errors import InputError, UsageError
from backbead.core.options import TrainingOptions
from backbead.core.progress import Progress
from backbead.core.rig import Rig
from backbead.core.sensor import STEPS_PER_S, Wording
from backbead.core.signal import MIN_RATE_HZ, RATE_TOLERANCE, Signal
from backbead.files.kinds import SIGNAL_SUFFIXES
from backbead.files.signal import read_signal
from backbead.learn.architectures import find_network
from backbead.sensors.activity import tick_edges
from backbead.sensors.arc.activity import arc_on_spans, burning_samples, burns
from backbead.sensors.arc.card import HEALTH_GUARDS, ArcCard
from backbead.sensors.arc.extractor import ArcExtractor, example_features
from backbead.sensors.arc.features import as_matrix, column_names, network_features, without_levels
from backbead.sensors.arc.fitting import fit_arc
from backbead.sensors.arc.measures import short_threshold_v
from backbead.sensors.arc.networks import NETWORKS, chosen_design
from backbead.sensors.arc.preprocessing import MAX_RATE_HZ, ArcPreprocessing
from backbead.sensors.arc.quantities import EACH_WINDOW, SUSTAINED
from backbead.sensors.arc.reader import ArcReader
from backbead.sensors.arc.spectra import MIN_CURRENT_A
from backbead.sensors.arc.zeroing import zeroed
from backbead.sensors.kind import (
    Activity,
    Batch,
    BeadInputs,
    Chunk,
    Detector,
    FeatureSet,
    Fitted,
    Measure,
    Perturbation,
    Reader,
    SensorExamples,
    SensorKind,
    Summary,
)
from backbead.sensors.samples import SampledRecording, activity_of, as_samples


def as_signal(recording: SampledRecording) -> Signal:
    current_a, voltage_v, *position = recording.rows
    return Signal(current_a, voltage_v, recording.rate_hz, next(iter(position), None))


class ArcSensor(SensorKind):
    """Its chunks hold amperes, volts and optionally the position in millimetres."""

    name, column, suffixes = "arc", "signal", SIGNAL_SUFFIXES
    is_sampled, card_type, fewest_complete = True, ArcCard, STEPS_PER_S
    guards = (*HEALTH_GUARDS, *EACH_WINDOW, *SUSTAINED)
    wording = Wording(
        device="current and voltage",
        data="current and voltage",
        absent=("gap", "there is no current and voltage"),
        arc_on="current flows",
        arc_off="no current flows",
    )

    def open(self, path: Path, rig: Rig) -> SampledRecording:
        return SampledRecording.of(read_signal(path, rig=rig))

    def prepare(self, data: object, rig: Rig) -> Array:
        return as_samples(data, [2, 3])

    def summarize(self, recording: SampledRecording, rig: Rig, cache: ArrayCache) -> Summary:
        signal, wiring = as_signal(recording), rig.signal
        if signal.rate_hz < MIN_RATE_HZ * (1 - RATE_TOLERANCE):
            raise InputError(
                f"its sample rate is {signal.rate_hz:g} Hz, which is too slow to show the arc. "
                f"Record at {MIN_RATE_HZ:,.0f} Hz or more."
            )
        burning = burning_samples(signal, arc_on_spans(signal, arc_on_a=wiring.arc_on_a))
        if not burning.any():
            raise InputError(
                f"it has no arc: the current never stays above {wiring.arc_on_a:g} A. Check the "
                "current's channel and scale in rig.toml."
            )
        current_a, voltage_v = signal.current_a[burning], signal.voltage_v[burning]
        levels = {
            "current_a": float(current_a.mean()),
            "voltage_v": float(voltage_v.mean()),
            "short_v": wiring.short_v or short_threshold_v(voltage_v),
            "weave_hz": rig.process.weave_hz or 0.0,
        }
        return Summary(frozenset(signal_fingerprints(signal, burning)), levels, signal.rate_hz)

    def checked(self, options: TrainingOptions) -> TrainingOptions:
        tuned = options.tuning.design.net if options.tuning else None
        usual = "stft-cnn" if options.recipe == "paper" else "compact"
        network = find_network(options.arc_net or tuned or usual, NETWORKS)
        if tuned not in (None, network.name):
            raise UsageError(
                f"the tuning is for another network than {network.name}. Leave one of them out."
            )
        return replace(options, architectures=options.architectures | {self.name: network})

    def preprocessing(
        self, summaries: Sequence[Summary], options: TrainingOptions
    ) -> ArcPreprocessing:
        design = chosen_design(options)
        # Coarsely, so that folds seldom differ and can share their pictures.
        current_a = 1.25 ** round(
            np.log(np.median([s.levels["current_a"] for s in summaries])) / np.log(1.25)
        )
        return ArcPreprocessing(
            input=options.architectures[self.name].input,
            rate_hz=min(MAX_RATE_HZ, *(one.rate_hz or 0.0 for one in summaries)),
            short_v=float(np.median([one.levels["short_v"] for one in summaries])),
            weave_hz=Counter(s.levels["weave_hz"] for s in summaries).most_common()[0][0] or None,
            window_s=design.window_s,
            floor_a=max(float(round(design.stft.floor_share * current_a)), MIN_CURRENT_A),
            stft=design.stft,
        )

    def feature_set(self, preprocessing: ArcPreprocessing) -> FeatureSet:
        columns = column_names(network_features(example_features(preprocessing), preprocessing))
        return FeatureSet(
            f"arc-{preprocessing.input}", 1 if preprocessing.with_levels else 2, columns
        )

    def extractor(
        self, preprocessing: ArcPreprocessing, rig: Rig, rate_hz: float | None
    ) -> ArcExtractor:
        return ArcExtractor(rate_hz or 0.0, preprocessing, rig)

    def fit(self, examples: SensorExamples, options: TrainingOptions, progress: Progress) -> Fitted:
        return fit_arc(examples, self.feature_set(examples.preprocessing), options, progress)

    def reader(self, fitted: Fitted) -> Reader:
        return ArcReader(fitted)

    def bead_inputs(self, fitted: Fitted, batch: Batch, read: object) -> BeadInputs:
        features, correction = batch.features, fitted.card.preprocessing.correction
        current_a = features["current_a"].astype(float)
        # Limits are on what was measured, and not on what a reference has made of it.
        shift_v = correction.undone_v(current_a, 0 * current_a)
        means = (
            current_a,
            features["voltage_v"] + shift_v,
            features["power_w"] + shift_v * current_a,
        )
        cues = as_matrix(without_levels(features))[:, 1:]
        return BeadInputs(cues, features["arc_v"][:, None], np.column_stack(means))

    def zeroed(self, fitted: Fitted, measure: Measure) -> tuple[ArcCard, dict[str, float]]:
        return zeroed(fitted, measure)

    def detector(self, rate_hz: float | None) -> Detector:
        def detect(chunk: Chunk, preprocessing: object, rig: Rig) -> Activity:
            edges = tick_edges(chunk.data.shape[1], rate_hz or 1.0)
            return activity_of(burns(chunk.data, edges, rig.signal.arc_on_a))

        return detect

    def perturbations(self) -> list[Perturbation]:
        advice = "A new contact tip or torch height can do that: make a reference after one."
        return [
            Perturbation(f"{v:+g} V", advice, partial(_shifted, offset_v=v), {"offset_v": v})
            for v in (-1.0, -0.5, 0.5, 1.0)
        ]


def _shifted(samples: Array, rig: Rig, *, offset_v: float) -> Array:
    return np.asarray(samples + np.array([0.0, offset_v, 0.0])[: len(samples), None])


ARC = ArcSensor()
