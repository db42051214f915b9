"""A trained model, as Python users meet it."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from copy import copy
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, cast

from backbead.campaign.inputs import Inputs
from backbead.campaign.strays import welds_to_judge
from backbead.campaign.weld import Weld
from backbead.core.errors import OnError, UsageError, about, each
from backbead.core.limits import MAX_MODEL_BYTES
from backbead.core.results import Basis, Result
from backbead.core.rig import Rig
from backbead.core.rig_file import RigLike, find_rig
from backbead.core.signal import Signal
from backbead.core.views import Viewable
from backbead.engine.foresight import Foresight
from backbead.engine.height import HeightModel
from backbead.engine.network import Network
from backbead.engine.pipeline import Pipeline
from backbead.engine.tracking import LevelModel
from backbead.files.atomic import write_atomically
from backbead.files.held import Held, held_signals
from backbead.model.card import SEGMENTER, Card, Identity
from backbead.model.file import pack_model, read_model, require_model_path
from backbead.model.judging import judge
from backbead.model.penetration import Rates
from backbead.model.stream import Stream
from backbead.sensors.kind import Extractor, Fitted
from backbead.sensors.readings import ReadingMaker
from backbead.sensors.registry import SIGNAL, Sensors, sensor_kinds, sensor_names

RateLike = float | Mapping[str, float] | None


class _File(NamedTuple):
    data: bytes
    identity: Identity

    @classmethod
    def of(cls, data: bytes, name: str | None) -> "_File":
        return cls(data, Identity(name, hashlib.sha256(data).hexdigest()))


class Model(Viewable):
    """A trained model. Get one from `train` or `load_model`.

    Attributes
    ----------
    card : Card
        Its sensors with their preprocessing and guards, and what it was trained on.
    classes : list of str
        The states that it can tell.
    sensors : list of str
        The sensors that it judges by. The first gives time and position.
    basis : {'labels', 'similarity'}
        The latter if it has seen good welds alone.
    simulated : bool
        Whether any of its training welds was simulated.
    rate_hz : float or None
        Faster recordings are resampled to this rate, and slower ones refused.
    identity : Identity
        The name and SHA-256 of its file.
    """

    def __init__(
        self, card: Card, networks: dict[str, Network], file: "_File | Model | None" = None
    ) -> None:
        self.card, self.networks, self._file = card, networks, file
        self.classes, self.sensors, self.rate_hz = card.classes, list(card.sensors), card.rate_hz
        self.basis: Basis = card.basis
        self.simulated, self.segmenter = card.simulated, networks.get(SEGMENTER)
        self.kinds = {name: sensor_kinds()[name] for name in card.sensors}

    def __repr__(self) -> str:
        return f"<Model: {self.card.in_brief}>"

    def save(self, path: str | Path) -> None:
        """Write the model's file, atomically and in the newest format.

        Parameters
        ----------
        path : str or Path
            It may replace a model, and no other file.
        """
        require_model_path(path := Path(path))
        write_atomically(path, data := self._packed())
        self._file = _File.of(data, path.name)

    def stream(
        self,
        *,
        rate_hz: RateLike = None,
        rig: RigLike = None,
        sensors: Sensors = None,
        weld: str = "stream",
        simulated: bool = False,
    ) -> Stream:
        """Start judging one weld from your own acquisition loop.

        Parameters
        ----------
        rate_hz : float or dict, optional
            The sample rate of current and voltage, or each sampled sensor's by its name. Leave
            it out for frames alone.
        rig : Rig, str or Path, optional
            For the travel speed, the seam's length and the rules. Its scales are not applied.
        sensors : str or list of str, optional
            Judge by these sensors alone. Otherwise it takes all of the model's to pass a weld.
        weld : str, default "stream"
            The result's name.
        simulated : bool, default False
            Marks the result as made up.

        Returns
        -------
        Stream
        """
        model = self.only(sensors)
        if not (rates_hz := pushed_rates(model, rate_hz)).keys() & set(model.sensors):
            raise UsageError("give `rate_hz`, the signal's sample rate.")
        return Stream(model, rates_hz, find_rig(rig), weld=weld, simulated=simulated)

    def predict(
        self,
        inputs: "Inputs | Held | Iterable[Held]",
        *,
        rig: RigLike = None,
        sensors: Sensors = None,
        on_error: OnError = None,
    ) -> list[Result]:
        """Judge recorded welds along the seam.

        Parameters
        ----------
        inputs : str, Path, Campaign, Signal, DataFrame or a list of them
            Recordings, folders of them, or campaigns. A DataFrame is read as a table file would be.
        rig : Rig, str or Path, optional
            By default, the rig.toml beside each input.
        sensors : str or list of str, optional
            Judge by these sensors alone. Otherwise it takes all of the model's to pass a weld.
        on_error : callable, optional
            Gets the `InputError` of each input that cannot be used, and the rest is still done. By
            default, the first one is raised.

        Returns
        -------
        list of Result
            One for each weld, in order.
        """
        model = self.only(sensors)
        if held := held_signals(inputs, rig):
            return list(each(lambda one: model._judge_signal(*one, rig), held.items(), on_error))
        welds, models = (
            welds_to_judge(cast(Inputs, inputs), rig, on_error).welds,
            JobModels(model, sensors),
        )
        return list(each(lambda weld: judge(models.of(weld), weld), welds, on_error))

    def _judge_signal(self, name: str, signal: Signal, rig: RigLike) -> Result:
        stream = self.stream(
            rate_hz=signal.rate_hz, rig=rig or signal.rig, weld=name, simulated=signal.simulated
        )
        stream.push_signal(signal.current_a, signal.voltage_v, signal.position_mm)
        return stream.finish(damage=signal.damage)

    def only(self, sensors: Sensors) -> "Model":
        """This model with some of its sensors alone; with None, as it is."""
        if not self.sensors:
            raise UsageError("this model has only been taught outlines. Use it with `measure`.")
        if not (names := sensor_names(sensors)) or names == self.sensors:
            return self
        for name in set(names) - set(self.sensors):
            raise UsageError(
                f"this model has no sensor '{name}'; it has {', '.join(self.sensors)}."
            )
        kept = {name: own for name, own in self.card.sensors.items() if name in names}
        card = replace(self.card, sensors=kept)
        networks = {name: self.networks[name] for name in card.networks}
        return Model(card, networks, self._file or self)

    def require_rates(self, rates_hz: Rates, rig: Rig, paths: Mapping[str, Path] = {}) -> None:
        """Refuse a sensor that is too slow."""
        for name, rate_hz in rates_hz.items():
            if name in self.kinds and rate_hz is not None:
                with about(paths[name]) if paths else nullcontext():
                    self.extractor(name, rig, rate_hz)

    def fitted(self, sensor: str) -> Fitted:
        card = self.card.sensors[sensor]
        networks = {graph: self.networks[f"{sensor}/{graph}"] for graph in card.graphs}
        return Fitted(card, networks, self.classes)

    def extractor(self, sensor: str, rig: Rig, rate_hz: float | None) -> Extractor:
        preprocessing = self.card.sensors[sensor].preprocessing
        return self.kinds[sensor].extractor(preprocessing, self.on_rig(rig), rate_hz)

    def on_rig(self, rig: Rig) -> Rig:
        return rig.with_blind_zones(self.card.blind_zones)

    def pipeline(self, rig: Rig, present: Sequence[str], *, is_live: bool = False) -> Pipeline:
        sensors = {name: kind.wording for name, kind in self.kinds.items()}
        constants, levels = self.card.decision, self._levels
        if rig.process.weave_hz:
            levels = {name: one.for_weaving for name, one in levels.items()}
        foresight = None
        if (height := self._height) and self.window_mm and set(present) == set(self.sensors):
            own = [name for name in present if height.gauges_of(name)]
            foresight = Foresight(height, own, rig)
        return Pipeline(
            self.classes,
            constants,
            rig,
            sensors,
            present,
            levels,
            is_live=is_live,
            foresight=foresight,
        )

    def reading_maker(self, sensor: str) -> ReadingMaker:
        return ReadingMaker(self.kinds[sensor], self.fitted(sensor), self._height)

    @cached_property
    def window_mm(self) -> tuple[float, float] | None:
        """The lowest and the highest complete bead of the trials, if this model gives a height."""
        own = self.card.height_calibration
        return (
            self.card.height.window_mm if self.card.height and own and own.beats_settings else None
        )

    @cached_property
    def _height(self) -> HeightModel | None:
        """If anything is to be made of it."""
        height, own, reference = self.card.height, self.card.height_calibration, self.card.reference
        if not (height and own and (own.beats_settings or height.judges in self.sensors)):
            return None
        shift_v = reference.measured.get("shift_v") if reference else None
        return (
            height
            if reference is None or shift_v is None
            else replace(height, reference=(shift_v, len(reference.welds)))
        )

    @cached_property
    def _levels(self) -> dict[str, LevelModel]:
        reference = self.card.reference
        return {
            name: own.after_reference(len(reference.welds)) if reference else own
            for name, card in self.card.sensors.items()
            if (own := card.level_model)
        }

    def with_card(self, card: Card) -> "Model":
        """Another model with the same networks, under this one's name."""
        return Model(card, self.networks).named(self.identity.file)

    @property
    def identity(self) -> Identity:
        return self._whole().identity

    @property
    def file_bytes(self) -> bytes:
        """Of the whole model, also if only some of its sensors are in use."""
        return self._whole().data

    def named(self, name: str | None) -> "Model":
        return Model(self.card, self.networks, _File.of(self.file_bytes, name))

    def _whole(self) -> _File:
        if isinstance(self._file, Model):
            return self._file._whole()
        self._file = self._file or _File.of(self._packed(), None)
        return self._file

    def _packed(self) -> bytes:
        return pack_model(self.card, {name: net.onnx for name, net in self.networks.items()})


def load_model(path: str | Path) -> Model:
    """Open a model's file. That runs no code from the file, and needs no torch.

    Parameters
    ----------
    path : str or Path
        A file from `train`, of this or any earlier release. It is never rewritten.

    Returns
    -------
    Model

    Raises
    ------
    InputError
        If it is damaged, or has a sensor, a guard or features that are not known here.
    """
    with about(path):
        with Path(path).open("rb") as opened:  # once, since it may be replaced at any moment
            file = _File.of(
                opened.read(min(Path(path).stat().st_size, MAX_MODEL_BYTES)), Path(path).name
            )
        card, onnx = read_model(file.data)
        return Model(card, {name: Network(graph) for name, graph in onnx.items()}, file)


def as_model(model: Model | str | Path, sensors: Sensors) -> Model:
    return (model if isinstance(model, Model) else load_model(model)).only(sensors)


def pushed_rates(model: Model | None, rate_hz: RateLike) -> dict[str, float | None]:
    """What a caller can push: samples at the given rates, and the model's frames."""
    given = dict(rate_hz) if isinstance(rate_hz, Mapping) else {SIGNAL: rate_hz}
    for name in given.keys() - {n for n, kind in sensor_kinds().items() if kind.is_sampled}:
        raise UsageError(f"`rate_hz` names '{name}', which is no sampled sensor.")
    return {
        name: given.get(name)
        for name, kind in sensor_kinds().items()
        if given.get(name) is not None or (model and name in model.kinds and not kind.is_sampled)
    }


class JobModels:
    """The model of each job. Each file is opened once."""

    def __init__(self, usual: Model | str | Path | None, sensors: Sensors) -> None:
        self._given, self._sensors = Path(usual) if isinstance(usual, str) else usual, sensors
        self.by_file = dict[Path, Model]()
        self.usual = None if usual is None else as_model(usual, sensors)
        if self.usual and isinstance(self._given, Path):
            self.by_file[self._given] = self.usual

    def reopened(self, path: Path) -> "JobModels":
        """The same, but with what that file holds now."""
        models, model = copy(self), as_model(path, self._sensors)
        models.by_file = self.by_file | {path: model}
        models.usual = model if path == self._given else self.usual
        return models

    def of(self, weld: Weld) -> Model | None:
        return self.for_job(weld.rig, weld.job)

    def for_job(self, rig: Rig, number: int | None) -> Model | None:
        """None for a job that is only recorded."""
        if (job := rig.jobs.get(-1 if number is None else number)) and job.record_only:
            return None
        if not (job and job.model):
            return self.usual
        if (path := rig.folder / job.model) not in self.by_file:
            with about(f"{rig.source or 'the rig'}, job {number}"):
                self.by_file[path] = load_model(path).only(self._sensors)
        return self.by_file[path]
