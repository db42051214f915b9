"""The camera's part of a model, from labelled welds."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from backbead.core.arrays import Array
from backbead.core.errors import InputError
from backbead.core.progress import Progress, track
from backbead.core.states import COMPLETE
from backbead.judge.camera_sensor import embed
from backbead.judge.card import CameraCard, CameraPreprocessing, LeftOut, Validation
from backbead.judge.familiarity import MIN_WELDS
from backbead.judge.network import Network
from backbead.learn.examples import Examples
from backbead.pool.augment import another_day
from backbead.pool.reduce import Reduced
from backbead.scoring.splits import numbered, random_groups, time_blocks
from backbead.tasks.labelled import LabelledWeld
from backbead.tasks.options import Options, require_training_extra
from backbead.tasks.shelf import Shelf, Shelved, ShelvedFrame, ShelvedRows

if TYPE_CHECKING:
    from backbead.learn.camera import TrainedBackbone

_HEAD_FRAMES, _HEAD_ROWS = 1200, 2400
"""Neighbouring frames are near copies, so the head learns from this many, and with their copies."""
_MOST_COPIES = 8
_MIN_FRAMES = 4
_LEAST_EVIDENCE, _MOST_EVIDENCE = 0.05, 0.3


class Embeddings:
    """A backbone, and what it has made of each frame. The folds of a frozen one share it."""

    def __init__(self, network: Network, cache: Path, seed: int = 0) -> None:
        self.network, self._shelf, self._seed = network, Shelf(cache), seed
        self._known: dict[tuple[Reduced, int], Shelved] = {}

    def of(self, frame: Reduced, copy: int = 0) -> Array:
        """Copy 0 is the frame itself. The others are varied, alike in every fold."""
        if (frame, copy) not in self._known:
            picture = frame.picture
            rng = np.random.default_rng([self._seed, copy, int(1e3 * picture.sum())])
            embedding = embed(self.network, another_day(rng, picture) if copy else picture)
            self._known[frame, copy] = self._shelf.put(embedding)
        return self._known[frame, copy].load()


class CameraFitter:
    def __init__(self, options: Options, progress: Progress) -> None:
        self._options, self._progress = options, progress
        self._backbone: TrainedBackbone | None = None
        self.embeddings: Embeddings | None = None

    def fit(
        self, welds: list[LabelledWeld], classes: list[str], how: CameraPreprocessing
    ) -> tuple[CameraCard, dict[str, Network]]:
        require_training_extra()
        from backbead.learn.head import Embedded, Linear, build_head, fit_linear

        tracks = [weld.tracks["camera"] for weld in welds]
        learnable = np.concatenate([one.learnable for one in tracks])
        every = [frame for weld in welds for frame in weld.frames]
        frames = [frame for frame, kept in zip(every, learnable, strict=True) if frame and kept]
        if len(frames) < _MIN_FRAMES:
            raise InputError(f"there are {len(frames)} labelled frames with a picture: too few.")
        labels = np.array([classes.index(s) for one in tracks for s in one.truth[one.learnable]])
        groups = np.repeat(numbered([w.origin for w in welds]), [t.learnable.sum() for t in tracks])
        backbone, embeddings = self._prepare(
            frames, labels, self._dealt(groups), np.flatnonzero(learnable), len(classes)
        )

        left_out: LeftOut = "welds" if groups.max() + 1 >= MIN_WELDS else "time_blocks"
        groups = groups if left_out == "welds" else time_blocks(groups, 4)
        unseen = np.ones(len(frames), bool) if backbone.unseen is None else backbone.unseen
        chosen = _spread_out(groups * len(classes) + labels, unseen)
        copies = 0 if backbone.linear else min(max(_HEAD_ROWS // len(chosen) - 1, 1), _MOST_COPIES)
        numbers = range(1 + copies)
        rows = [
            embeddings.of(frames[n], copy)
            for n in track(chosen, "Looking at frames", self._progress)
            for copy in numbers
        ]
        at, is_copy = np.repeat(chosen, len(numbers)), np.tile(numbers, len(chosen)) > 0
        data = Embedded(
            np.array(rows),
            labels[at],
            groups[at],
            unseen[at] & ~is_copy,
            is_copy,
            backbone.feature_groups,
        )

        linear, validation, complete = backbone.linear, backbone.validation, classes.index(COMPLETE)
        if len(classes) == 1:
            linear = Linear(np.zeros((len(rows[0]), 1)), np.zeros(1))
        elif linear is None:
            dealt = data._replace(groups=self._dealt(groups)[at])
            linear, accuracy, curve = fit_linear(dealt, len(classes), complete)
            if validation is None and accuracy is not None:
                curve = curve if left_out == "welds" else []
                validation = Validation(left_out, accuracy, accuracy_by_welds=curve)
        head, limits = build_head(data, linear, complete)
        shapes = [frame.aspect_ratio for frame in frames]
        is_tuned = how.net == "compact" and backbone.unseen is not None
        card = CameraCard(
            how,
            (min(shapes), max(shapes)),
            limits,
            left_out,
            _evidence(validation, len(classes)),
            is_tuned,
            validation,
        )
        return card, {"camera": embeddings.network, "camera_head": Network(head)}

    def _dealt(self, groups: Array) -> Array:
        return random_groups(groups, seed=self._options.seed) if self._options.at_random else groups

    def _prepare(
        self, frames: list[ShelvedFrame], labels: Array, groups: Array, steps: Array, classes: int
    ) -> tuple["TrainedBackbone", Embeddings]:
        from backbead.learn.camera import frozen_backbone, train_backbone

        options, net = self._options, self._options.chosen_camera_net
        if classes == 1 and net != "compact":
            raise InputError(
                f"{net} learns from nothing, so it needs defects as well as good welds."
            )
        if classes > 1 and (options.fine_tune or net != "compact"):
            pictures = ShelvedRows([frame.shelved for frame in frames])
            self._backbone = train_backbone(
                Examples(pictures, labels, groups, steps, classes),
                net=net,
                weights=options.weights,
                paper_recipe=options.follows_paper(net),
                epochs=options.epochs,
                seed=options.seed,
                device=options.device,
                progress=self._progress,
            )
            self.embeddings = None
        elif self._backbone is None or self._backbone.unseen is not None:
            self._backbone, self.embeddings = frozen_backbone(options.weights), None
        if self.embeddings is None:
            cache = frames[0].shelved.shelf.folder
            self.embeddings = Embeddings(Network(self._backbone.onnx), cache, options.seed)
        return self._backbone, self.embeddings


def _evidence(validation: Validation | None, classes: int) -> float:
    """A camera's mistakes last for a whole weld. The more it makes, the less more frames add."""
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
