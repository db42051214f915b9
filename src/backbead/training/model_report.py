"""Looking into each model that `evaluate` scores, for its report."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from backbead.core.arrays import Array
from backbead.core.states import IGNORE, in_order
from backbead.learn.splits import numbered
from backbead.model.model import Model
from backbead.report.folder import ReportFolder
from backbead.report.model_page import HeatMap, Insight, write_model_page
from backbead.scoring.metrics import Scores
from backbead.sensors.arc.reliance import (
    LEVELS,
    input_topics,
    signal_reliance,
    slopes_with_current,
    window_predictor,
)
from backbead.sensors.camera.attention import frame_heat
from backbead.sensors.camera.geometry import size_on_plate
from backbead.sensors.camera.outliner import outline_px
from backbead.sensors.camera.reduce import ReducedFrame
from backbead.sensors.registry import FRAMES, SIGNAL
from backbead.training.labelled import LabelledWeld

_WINDOWS = {"features": 1000, "picture": 200}
_SIZED_FRAMES = 200
_HEAT_MAPS = 6


class ModelReport:
    """Gathers the panels that only the arc or the camera has."""

    def __init__(self, welds: list[LabelledWeld], trained: Model | None) -> None:
        self._welds, self._trained = welds, trained
        self._insight = Insight()
        self._rng = np.random.default_rng(0)

    def look_into(self, model: Model, tested: list[LabelledWeld]) -> None:
        """`tested` are labelled only where the model has not seen them."""
        for name, card in model.card.sensors.items():
            self._insight.networks[name] = card.net
            if (run := card.validation) and (run.loss_by_epoch or run.accuracy_by_welds):
                self._insight.learning[name].append(run)
        if model.basis == "labels" and SIGNAL in model.sensors:
            self._swap_topics(model, tested)
        if model.basis == "labels" and FRAMES in model.sensors:
            self._map_heat(model, tested)

    def write(self, folder: ReportFolder, scores: Scores) -> None:
        for weld in self._welds:
            truth = weld.lead.truth
            self._insight.welds.append((weld.weld.settings, Counter(truth[truth != IGNORE])))
        for runs in self._insight.learning.values() if scores.optimistic else ():
            runs[:] = [replace(run, left_out="random_windows") for run in runs]
        self._size_pools()
        write_model_page(folder, scores, self._insight, self._trained)

    def _windows(
        self, welds: list[LabelledWeld], each: int, levels: Sequence[str]
    ) -> tuple[list[Array], list[str]]:
        inputs, states = [], []
        for weld in welds:
            if one := weld.tracks.get(SIGNAL):
                handles = one.learnable_inputs()
                chosen = self._rng.permutation(len(handles))[:each]
                own, rows = [one.features[name].load() for name in levels], one.learnable_rows
                for n in chosen:
                    window = handles[n].load()
                    inputs.append(np.r_[window, [v[rows[n]] for v in own]] if own else window)
                states += list(one.truth[one.learnable][chosen])
        return inputs, states

    def _swap_topics(self, model: Model, tested: list[LabelledWeld]) -> None:
        card = model.card.sensors[SIGNAL]
        levels = LEVELS if card.level_model else ()
        each = _WINDOWS[card.preprocessing.input] // len(self._welds) + 1
        donors, donor_states = self._windows(self._welds, each, levels)
        cases = [
            (window, model.classes.index(state), donors[self._rng.choice(others)])
            for window, state in zip(*self._windows(tested, each, levels), strict=True)
            if state in model.classes
            and len(others := np.flatnonzero(np.array(donor_states) != state))
        ]
        if not cases:
            return
        slope = slopes_with_current(np.array(donors), numbered(donor_states))
        inputs, labels, given = map(np.array, zip(*cases, strict=True))
        topics = input_topics(card.preprocessing, with_levels=bool(levels))
        falls = signal_reliance(
            window_predictor(model.fitted(SIGNAL)), topics, inputs, labels, given, slope
        )
        for topic, some in falls.items():
            self._insight.reliance[topic] += some

    def _map_heat(self, model: Model, tested: list[LabelledWeld]) -> None:
        maps = self._insight.heat_maps
        most = max(_HEAT_MAPS // len(model.classes), 1)
        for weld in tested:
            for state, frames in _frames_by_state(weld).items():
                if sum(one.truth == state for one in maps) < most:
                    frame, nets = frames[len(frames) // 2], model.fitted(FRAMES).networks
                    found, heat = frame_heat(nets["backbone"], nets["head"], frame.picture)
                    name = weld.weld.name
                    maps.append(HeatMap(name, state, model.classes[found.argmax()], frame, heat))
        order = in_order(one.truth for one in maps)
        maps.sort(key=lambda one: order.index(one.truth))

    def _size_pools(self) -> None:
        filmed = [weld for weld in self._welds if FRAMES in weld.tracks]
        calibrated = [weld for weld in filmed if weld.weld.rig.camera.is_calibrated]
        self._insight.size_unit = "mm" if calibrated else "px"
        segmenter = self._trained.segmenter if self._trained else None
        by_state: dict[str, list[tuple[ReducedFrame, LabelledWeld]]] = {}
        for weld in calibrated or filmed:
            for state, frames in _frames_by_state(weld).items():
                by_state.setdefault(state, []).extend((frame, weld) for frame in frames)
        for state, some in by_state.items():
            sizes = self._insight.sizes[state] = []
            for frame, weld in some[:: len(some) // _SIZED_FRAMES + 1]:
                outline, camera = outline_px(frame, segmenter), weld.weld.rig.camera
                sizes.append(None if outline is None else size_on_plate(outline, camera))


def _frames_by_state(weld: LabelledWeld) -> dict[str, list[ReducedFrame]]:
    by_state: dict[str, list[ReducedFrame]] = {}
    if one := weld.tracks.get(FRAMES):
        for state, frame in zip(one.truth[one.learnable], one.learnable_inputs(), strict=True):
            by_state.setdefault(state, []).append(frame)
    return by_state
