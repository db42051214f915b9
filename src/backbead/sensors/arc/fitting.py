"""The arc's part of a model, from labelled windows."""

from dataclasses import replace
from itertools import groupby

import numpy as np

from backbead.core.arrays import Array
from backbead.core.options import TrainingOptions
from backbead.core.progress import Progress
from backbead.core.states import COMPLETE, PENETRATION_STATES
from backbead.engine.constants import DecisionConstants
from backbead.engine.tracking import LevelModel, Tracker
from backbead.learn.channels import ChannelFit, centred, fit_channels
from backbead.learn.discriminant import fit_discriminant
from backbead.learn.examples import NEVER_LEFT_OUT, guard_groups, validation_folds
from backbead.sensors.arc import level
from backbead.sensors.arc.card import HEALTH_GUARDS, ArcCard
from backbead.sensors.arc.design import DESIGNS
from backbead.sensors.arc.familiarity import (
    GUARDED_FEATURES,
    fit_complete_limits,
    fit_limits,
    widened,
)
from backbead.sensors.arc.networks import chosen_design
from backbead.sensors.arc.reader import cue_evidence
from backbead.sensors.kind import FeatureSet, Fitted, SensorExamples
from backbead.sensors.sampled import with_classifier

_MOST_WINDOWS = 60_000
"""Of a larger campaign, an even share of the welds is enough to describe the level."""


def fit_arc(
    examples: SensorExamples, inputs: FeatureSet, options: TrainingOptions, progress: Progress
) -> Fitted:
    network, (groups, left_out) = options.architectures["arc"], guard_groups(examples.welds)
    features = {name: examples.feature(name) for name in {*GUARDED_FEATURES, *level.LEVEL_FEATURES}}
    has_defects, by_weld = examples.classes > 1, left_out == "welds"
    card = ArcCard(
        preprocessing=examples.preprocessing,
        features=inputs,
        guards=list(HEALTH_GUARDS),
        limits=fit_limits(features, groups, examples.labels, by_weld=by_weld),
        limits_left_out=left_out,
        net=network.name,
        graphs=[],
        layers=chosen_design(options).layers if has_defects and network.name in DESIGNS else None,
        needs_reference=has_defects and network.input == "picture",
    )
    fitted, logits = with_classifier(card, examples, network, options, progress)
    fitted = _with_level(fitted, examples, features, logits, seed=options.seed)
    if not has_defects:
        return fitted
    # A state that was never seen may look like nothing but a shift.
    is_whole = set(PENETRATION_STATES) <= set(examples.class_names)
    is_good = examples.labels == examples.class_names.index(COMPLETE)
    good = {name: values[is_good] for name, values in features.items()}
    limits = fitted.card.limits, fit_complete_limits(good, groups[is_good], is_strict=not is_whole)
    shift_v = level.LARGEST_SHIFT_V * (is_whole and not fitted.card.needs_reference)
    every, complete = (widened(own, features, shift_v) for own in limits)
    return fitted._replace(card=replace(fitted.card, limits=every, complete_limits=complete))


def _with_level(
    fitted: Fitted,
    examples: SensorExamples,
    features: dict[str, Array],
    logits: Array,
    *,
    seed: int,
) -> Fitted:
    """With the baseline and, where the level is a cue, the model that follows its offset."""
    rows, card = _even_share(examples), fitted.card
    labels, welds, current_a = examples.labels[rows], examples.welds[rows], features["arc_a"][rows]
    steps = examples.steps[rows]
    complete, reach = examples.class_names.index(COMPLETE), card.preprocessing.reach_steps

    def described(channels: Array, *, is_newest: bool = False) -> ChannelFit:
        own = channels, labels, welds, steps, current_a
        return fit_channels(*own, reach_steps=reach, is_newest=is_newest)

    fit = described(channels := level.levels_v(features)[rows].astype(float))
    is_tracked = card.preprocessing.input == "features" and level.is_a_cue(fit)
    weights, usual = np.zeros((0, 0)), np.zeros((len(fit.effects.settings), 2))
    if is_tracked:
        evidence = cue_evidence(examples.inputs[rows], logits[rows]).astype(float)
        shares, folds = (
            np.eye(examples.classes)[labels],
            validation_folds(examples, seed=seed)[0][rows],
        )
        whole = fit_discriminant(evidence, shares, welds, current_a, complete)
        cues = whole.scores(evidence, current_a)
        for own in (folds == fold for fold in set(folds) - {NEVER_LEFT_OUT}):
            others = evidence[~own], shares[~own], welds[~own], current_a[~own]
            cues[own] = fit_discriminant(*others, complete).scores(evidence[own], current_a[own])
        fit, weights = described(channels := np.hstack([channels, cues])), whole.weights.T
        curves = [np.interp(fit.effects.settings, whole.settings, one) for one in whole.curve.T]
        usual = np.column_stack([usual, *curves])
    means, rise_a = fit.effects.means, np.median(np.abs(features["top_a"] - features["base_a"]))
    baseline = level.Baseline(
        currents_a=fit.effects.settings.tolist(),
        usual=(usual + fit.effects.curve + means[complete]).T.tolist(),
        states_v=(means[:, 0] - means[complete, 0]).tolist(),
        scatter=level.scatter_of(fit).tolist(),
        slope_share=float(rise_a / (rise_a + 10)),
        cue_weights=weights.tolist(),
    )
    if not is_tracked:
        return fitted._replace(card=replace(card, baseline=baseline))
    has_cues = level.cues_suffice(fit, complete)
    may_shift = has_cues and set(PENETRATION_STATES) <= set(examples.class_names)
    model = level.level_model(fit, baseline, complete, reach, may_shift=may_shift)
    if not card.preprocessing.weave_hz:
        newest = channels[:, :1] + level.newest_rise_v(features)[rows, None]
        model = level.with_newest(model, described(newest, is_newest=True))
    left_out = np.full(len(examples.labels), -1)
    channels = channels - fit.effects.usual(current_a)
    if len(fit.effects.offsets) == len(
        names := np.unique(welds)
    ):  # of many, one weld moves nothing
        # Each weld as far off as it lies from a fit to the others.
        left_off = fit.effects.offsets[np.searchsorted(names, welds)]
        channels = means[labels] + centred(channels - means[labels], welds) + left_off
    left_out[rows] = _tracked(model, channels - means[complete], welds, steps)
    accuracy = float(np.mean(left_out[rows] == labels))
    card = replace(card, baseline=baseline, level_model=model, needs_reference=not has_cues)
    card = replace(card, validation=replace(card.validation, accuracy=accuracy))
    return fitted._replace(card=card, left_out=left_out)


def _even_share(examples: SensorExamples) -> Array:
    welds, stride = examples.welds, len(examples.welds) // _MOST_WINDOWS + 1
    holders = [np.unique(welds[examples.labels == n])[::stride] for n in range(examples.classes)]
    return np.flatnonzero(np.isin(welds, np.concatenate(holders)))


def _tracked(model: LevelModel, channels: Array, welds: Array, steps: Array) -> Array:
    """Each window's likeliest class, given its whole weld."""
    found = []
    for _, group in groupby(range(len(welds)), welds.__getitem__):
        tracker, rows = Tracker(model, DecisionConstants().change_per_step), list(group)
        pauses = np.diff(steps[rows], prepend=0) > 1
        times = [
            tracker.push(channels[n], (), resumes=bool(p))
            for n, p in zip(rows, pauses, strict=True)
        ]
        found.append(tracker.smoothed(0)[times].argmax(axis=1))
    return np.concatenate(found)
