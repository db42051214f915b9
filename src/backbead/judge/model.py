"""A trained model, as Python users meet it."""

import hashlib
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from backbead.campaign.inputs import Inputs
from backbead.campaign.log import Weld
from backbead.campaign.strays import welds_to_judge
from backbead.core.errors import InputError, OnError, UsageError, about, each
from backbead.core.results import Basis, Result
from backbead.core.rig import Rig, RigLike, find_rig
from backbead.core.sensor import SensorName
from backbead.core.states import COMPLETE
from backbead.files.atomic import write_atomically
from backbead.files.frames import read_frames
from backbead.files.signal import read_signal
from backbead.judge.arc_sensor import ArcSensor
from backbead.judge.camera_sensor import CameraReader, CameraSensor
from backbead.judge.card import Card, Identity
from backbead.judge.model_file import pack_model, read_model, require_model_path
from backbead.judge.network import Network
from backbead.judge.stream import Stream

_CHUNK_SAMPLES = 2**19
"""Of a file, so that a long one takes no more working memory than a short one."""
_RECORDINGS = {"arc": "current and voltage", "camera": "camera frames"}


class _File(NamedTuple):
    data: bytes
    identity: Identity

    @classmethod
    def of(cls, data: bytes, name: str | None) -> "_File":
        return cls(data, Identity(name, hashlib.sha256(data).hexdigest()))


class Model:
    """From `train` or `load_model`. `card` holds its preprocessing, guards and training data."""

    def __init__(self, card: Card, networks: dict[str, Network], file: _File | None = None) -> None:
        self.card, self.networks, self._file = card, networks, file

    @property
    def identity(self) -> Identity:
        """The name and SHA-256 of its file. Until it is saved, it has no name."""
        return self._whole().identity

    @property
    def file_bytes(self) -> bytes:
        """Of the whole model, also if only one of its sensors is in use."""
        return self._whole().data

    def named(self, name: str | None) -> "Model":
        return Model(self.card, self.networks, _File.of(self.file_bytes, name))

    def _whole(self) -> _File:
        self._file = self._file or _File.of(self._packed(), None)
        return self._file

    @property
    def classes(self) -> list[str]:
        return self.card.classes

    @property
    def basis(self) -> Basis:
        return self.card.basis

    @property
    def simulated(self) -> bool:
        return self.card.simulated

    @property
    def sensors(self) -> list[SensorName]:
        return list(self.card.sensors)

    @property
    def rate_hz(self) -> float | None:
        """Faster recordings are resampled to this rate, and slower ones refused."""
        return self.card.arc.preprocessing.rate_hz if self.card.arc else None

    def save(self, path: str | Path) -> None:
        require_model_path(path := Path(path))
        write_atomically(path, data := self._packed())
        self._file = _File.of(data, path.name)

    def _packed(self) -> bytes:
        return pack_model(self.card, {name: net.onnx for name, net in self.networks.items()})

    def stream(
        self,
        *,
        rate_hz: float | None = None,
        rig: RigLike = None,
        sensors: SensorName | None = None,
        weld: str = "stream",
        simulated: bool = False,
    ) -> Stream:
        """Start judging one weld. `rate_hz` is the signal's; without it, frames alone are taken.

        `sensors` chooses one of a model's two. Otherwise it takes both to pass a weld.
        """
        model = self.only(sensors)
        if rate_hz is None and model.sensors == ["arc"]:
            raise UsageError("give `rate_hz`, the signal's sample rate.")
        return model._stream(rate_hz, "camera" in model.sensors, find_rig(rig), weld, simulated)

    def predict(
        self,
        inputs: Inputs,
        *,
        rig: RigLike = None,
        sensors: SensorName | None = None,
        on_error: OnError = None,
    ) -> list[Result]:
        """Judge recordings, folders or campaigns. `rig` defaults to the one beside each."""
        judge = self.only(sensors).judge
        return list(each(judge, welds_to_judge(inputs, rig, on_error)[0], on_error))

    def only(self, sensor: SensorName | None) -> "Model":
        """This model with one of its sensors alone; with None, as it is."""
        if not self.sensors:
            raise UsageError("this model has only been taught outlines. Use it with `measure`.")
        if sensor is None:
            return self
        if sensor not in self.sensors:
            raise UsageError(
                f"this model has no sensor '{sensor}'; it has {', '.join(self.sensors)}."
            )
        card = replace(self.card, camera=None) if sensor == "arc" else replace(self.card, arc=None)
        return Model(card, {name: self.networks[name] for name in card.networks}, self._whole())

    def camera_reader(self) -> CameraReader:
        assert self.card.camera
        return CameraReader(
            self.card.camera, self.networks["camera_head"], self.classes.index(COMPLETE)
        )

    def arc_sensor(self, rate_hz: float | None, rig: Rig) -> ArcSensor | None:
        card = self.card.arc
        if card is None or rate_hz is None:
            return None
        return ArcSensor(card, self.networks.get("arc"), rate_hz, rig)

    def camera_sensor(self, rig: Rig) -> CameraSensor | None:
        card = self.card.camera
        if card is None:
            return None
        return CameraSensor(card, self.networks["camera"], self.camera_reader(), rig)

    def _stream(
        self, rate_hz: float | None, has_frames: bool, rig: Rig, weld: str, simulated: bool
    ) -> Stream:
        arc, camera = self.arc_sensor(rate_hz, rig), self.camera_sensor(rig) if has_frames else None
        return Stream(self.card, rig, arc=arc, camera=camera, weld=weld, simulated=simulated)

    def require_recording(self, weld: Weld) -> None:
        wanted = self.sensors
        if not (weld.signal and "arc" in wanted) and not (weld.camera and "camera" in wanted):
            raise InputError(
                f"{weld.signal or weld.camera}: judging needs {_RECORDINGS[wanted[0]]}, and weld "
                f"'{weld.name}' has none."
            )

    def judge(self, weld: Weld) -> Result:
        """Judge one weld of a campaign."""
        self.require_recording(weld)
        wanted = self.sensors
        signal = read_signal(weld.signal, rig=weld.rig) if weld.signal and "arc" in wanted else None
        footage = (
            read_frames(weld.camera, rig=weld.rig) if weld.camera and "camera" in wanted else None
        )
        sources = [source for source in (signal, footage) if source]
        simulated = weld.simulated or any(source.simulated for source in sources)
        with about(weld.signal):
            rate_hz = signal.rate_hz if signal else None
            stream = self._stream(rate_hz, bool(footage), weld.rig, weld.name, simulated)
        for chunk in signal.chunks(_CHUNK_SAMPLES) if signal else ():
            stream.push_signal(*chunk)
        with about(weld.camera):
            for frame in footage or ():
                stream.push_frame(frame.image, weld.signal_time_s(frame), name=frame.label)
        damage = weld.broke_off, *(source.damage for source in sources)
        return stream.finish(damage="; ".join(filter(None, damage)))


def load_model(path: str | Path) -> Model:
    """Open a model file. It runs no code from the file, and needs no torch."""
    with about(path):
        card, onnx = read_model(Path(path))
        file = _File.of(Path(path).read_bytes(), Path(path).name)
        return Model(card, {name: Network(graph) for name, graph in onnx.items()}, file)
