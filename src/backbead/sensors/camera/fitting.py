"""The camera's part of a model, from labelled frames."""

from dataclasses import replace
from typing import cast

import numpy as np

from backbead.core.arrays import Array
from backbead.core.cache import CachedArray, CachedRows
from backbead.core.errors import InputError
from backbead.core.options import TrainingOptions
from backbead.core.progress import Progress, track
from backbead.core.states import COMPLETE
from backbead.core.threads import in_threads
from backbead.engine.network import Network
from backbead.learn.examples import Validation, guard_groups
from backbead.learn.splits import random_groups
from backbead.sensors.camera.aim import aim_of
from backbead.sensors.camera.backbone_training import frozen_backbone, train_backbone
from backbead.sensors.camera.card import FEATURES, GUARDS, CameraCard
from backbead.sensors.camera.embedding import OVEREXPOSED, embed_frame
from backbead.sensors.camera.head import Embedded, Linear, build_head, fit_linear
from backbead.sensors.camera.reduce import ReducedFrame
from backbead.sensors.kind import Fitted, SensorExamples

_HEAD_FRAMES, _HEAD_ROWS = 1200, 2400
"""Neighbouring frames are near copies, so the head learns from this many, and with their copies."""
_MOST_COPIES, _BRIGHT_FRAMES = 8, 400
_MIN_FRAMES, _MOST_AIMS = 4, 50
_LEAST_EVIDENCE, _MOST_EVIDENCE = 0.05, 0.3


def fit_camera(examples: SensorExamples, options: TrainingOptions, progress: Progress) -> Fitted:
    frames, labels = cast(list[ReducedFrame], examples.inputs), examples.labels
    architecture, classes = options.architectures["camera"], examples.classes
    is_pretrained = architecture.name == "compact"
    if len(frames) < _MIN_FRAMES:
        raise InputError(f"there are {len(frames)} labelled frames with a picture: too few.")
    if classes == 1 and not is_pretrained:
        raise InputError(
            f"{architecture.name} is trained from scratch, so it needs defects as well as good "
            "welds."
        )

    def validated_by(groups: Array) -> Array:
        return random_groups(groups, seed=options.seed) if options.at_random else groups

    if classes > 1 and (options.fine_tune or not is_pretrained):
        pictures = CachedRows([cast(CachedArray, frame.pixels) for frame in frames])
        own = replace(examples, inputs=pictures, welds=validated_by(examples.welds))
        backbone = train_backbone(own, architecture, options, progress)
    else:
        backbone = frozen_backbone(options.weights)

    groups, left_out = guard_groups(examples.welds)
    found = backbone.left_out
    unseen = np.ones(len(frames), bool) if found is None else found >= 0
    chosen = _spread_out(groups * classes + labels, unseen)
    copies = 0 if backbone.linear else min(max(_HEAD_ROWS // len(chosen) - 1, 1), _MOST_COPIES)
    wanted = [(n, copy) for n in chosen for copy in range(1 + copies)]
    wanted += [(n, OVEREXPOSED) for n in chosen[:: len(chosen) // _BRIGHT_FRAMES + 1]]
    rows = list(
        in_threads(
            lambda one: embed_frame(backbone.network, frames[one[0]], one[1], options.seed),
            track(wanted, "Looking at frames", progress),
        )
    )
    at, numbers = np.array(wanted).T
    is_copy, is_bright = numbers != 0, numbers == OVEREXPOSED
    checked, sizes = unseen[at] & ~is_copy, backbone.feature_groups
    data = Embedded(np.array(rows), labels[at], groups[at], checked, is_copy, is_bright, sizes)
    linear, validation = backbone.linear, backbone.validation
    complete = examples.class_names.index(COMPLETE)
    if classes == 1:
        linear = Linear(np.zeros((len(rows[0]), 1)), np.zeros(1))
    elif linear is None:
        regrouped = data._replace(groups=validated_by(groups)[at])
        linear, accuracy, curve, of_rows = fit_linear(regrouped, classes, complete)
        found = np.full(len(frames), -1)
        found[chosen] = of_rows[~is_copy]
        if validation is None and accuracy is not None:
            curve = curve if left_out == "welds" else []
            validation = Validation(left_out, accuracy, accuracy_by_welds=curve)
    head, limits = build_head(data, linear, complete)
    networks = {"backbone": backbone.network, "head": Network(head)}
    shapes = [frame.aspect_ratio for frame in frames]
    card = CameraCard(
        preprocessing=examples.preprocessing,
        features=FEATURES,
        guards=list(GUARDS),
        limits=limits,
        limits_left_out=left_out,
        aspect_ratios=(min(shapes), max(shapes)),
        net=architecture.name,
        graphs=list(networks),
        evidence=_evidence(validation, classes),
        fine_tuned=is_pretrained and backbone.left_out is not None,
        validation=validation,
        aims=[
            aim_of([frames[n] for n in np.flatnonzero(examples.welds == weld)]).round(4).tolist()
            for weld in np.unique(examples.welds)[:_MOST_AIMS]
        ],
    )
    return Fitted(card, networks, examples.class_names, left_out=found)


def _evidence(validation: Validation | None, classes: int) -> float:
    """Each frame's weight in smoothing depends on the camera's validation accuracy."""
    if validation is None:
        return _LEAST_EVIDENCE
    skill = (validation.accuracy - 1 / classes) / (1 - 1 / classes)
    return max(_MOST_EVIDENCE * skill**3, _LEAST_EVIDENCE)


def _spread_out(cells: Array, unseen: Array) -> list[int]:
    """Rows at even strides within each cell. Powers of two, so that folds share their frames."""
    cells = 2 * cells + unseen
    names = np.unique(cells)
    most, chosen = max(_HEAD_FRAMES // len(names), 2), []
    for name in names:
        rows = np.flatnonzero(cells == name)
        chosen += rows[:: 2 ** max(int(np.ceil(np.log2(len(rows) / most))), 0)].tolist()
    return sorted(chosen)
