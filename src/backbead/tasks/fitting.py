"""From labelled welds to a model: shared by `train` and by every fold of `evaluate`."""

import logging
from collections import Counter
from dataclasses import replace

from threadpoolctl import threadpool_limits

import backbead
from backbead.core.errors import InputError
from backbead.core.progress import Progress
from backbead.core.sensor import STEPS_PER_S, SensorName
from backbead.core.states import COMPLETE, IGNORE, in_order
from backbead.judge.card import Card, TrainingWeld
from backbead.judge.model import Model
from backbead.judge.network import Network
from backbead.tasks.fit_arc import fit_arc
from backbead.tasks.fit_camera import CameraFitter
from backbead.tasks.labelled import LabelledWeld, recut_all, suited
from backbead.tasks.options import Options

_MIN_COMPLETE: dict[SensorName, int] = {"arc": STEPS_PER_S, "camera": 1}

log = logging.getLogger("backbead")


class Fitter:
    """Fits models with one set of options, doing once what they have in common."""

    def __init__(self, options: Options, progress: Progress) -> None:
        self._options, self._progress = options, progress
        self.camera = CameraFitter(options, progress)

    def fit(self, welds: list[LabelledWeld]) -> Model:
        """Welds without a label, such as those left out of a fold, have no say in anything."""
        # The model must not depend on how many cores the process that fits it has.
        with threadpool_limits(1, "blas"):
            return self._fit(welds)

    def _fit(self, welds: list[LabelledWeld]) -> Model:
        welds = [w for w in welds if any((t.truth != IGNORE).any() for t in w.tracks.values())]
        how = suited(self._options, [weld.recorded for weld in welds])
        # The rate stays the campaign's, so that a slower weld can still be scored.
        if how.arc and welds[0].how.arc:
            how = how._replace(arc=replace(how.arc, rate_hz=welds[0].how.arc.rate_hz))
        welds = recut_all(welds, how)
        by_sensor = {
            sensor: [w for w in welds if sensor in w.tracks and w.tracks[sensor].learnable.any()]
            for sensor in _MIN_COMPLETE
        }
        counts = {sensor: _count(some, sensor) for sensor, some in by_sensor.items() if some}
        classes = in_order(state for states in counts.values() for state in states)
        if not any(states[COMPLETE] >= _MIN_COMPLETE[name] for name, states in counts.items()):
            raise InputError(
                "too little settled arc is labelled complete for a model to know a good weld. "
                f"States found: {', '.join(classes) or 'none'}. If your word for good is among "
                "them, name it under [states] in rig.toml."
            )
        able = [name for name, states in counts.items() if set(states) == set(classes)]
        if not able:
            raise InputError("neither sensor has recorded every state. Train them one at a time.")
        for sensor in counts.keys() - set(able):
            lacking = ", ".join(state for state in classes if state not in counts[sensor])
            log.warning(f"The {sensor} is left out of the model: it has not recorded {lacking}.")

        used = [weld for weld in welds if any(weld in by_sensor[sensor] for sensor in able)]
        card = blank_card(
            self._options, classes, simulated=any(weld.recorded.simulated for weld in used)
        )
        card = replace(card, welds=[_described(weld) for weld in used])
        networks: dict[str, Network] = {}
        if "arc" in able and how.arc:
            arc, networks = fit_arc(
                by_sensor["arc"], classes, how.arc, self._options, self._progress
            )
            card = replace(card, arc=arc)
        if "camera" in able and how.camera:
            camera, more = self.camera.fit(by_sensor["camera"], classes, how.camera)
            card, networks = replace(card, camera=camera), networks | more
        return Model(card, networks)


def blank_card(options: Options, classes: list[str], *, simulated: bool) -> Card:
    return Card(
        classes=classes,
        basis="similarity" if len(classes) == 1 else "labels",
        simulated=simulated,
        software=backbead.__version__,
        recipe=options.recipe,
        seed=options.seed,
        searched=options.tuning.searched if options.tuning else [],
    )


def _count(welds: list[LabelledWeld], sensor: SensorName) -> Counter[str]:
    tracks = [weld.tracks[sensor] for weld in welds]
    return Counter(state for one in tracks for state in one.truth[one.learnable])


def _described(weld: LabelledWeld) -> TrainingWeld:
    steps = Counter(weld.lead.truth[weld.lead.learnable])
    labelled = {state: steps[state] for state in in_order(steps)}
    marks = sorted(weld.recorded.marks)
    return TrainingWeld(weld.weld.name, weld.origin, marks, weld.weld.settings, labelled)
