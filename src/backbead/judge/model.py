"""A trained model, as Python users meet it."""

from collections.abc import Iterator
from pathlib import Path

from backbead.campaign.inputs import Inputs, find_welds, signal_path
from backbead.campaign.log import Weld
from backbead.core.errors import OnError, about, each
from backbead.core.progress import Progress, silent, track
from backbead.core.results import Basis, Result
from backbead.core.rig import RigLike, find_rig
from backbead.files.signal import read_signal
from backbead.judge.arc_sensor import ArcSensor
from backbead.judge.card import Card
from backbead.judge.model_file import read_model, write_model
from backbead.judge.network import Network
from backbead.judge.stream import Stream


class Model:
    """From `train` or `load_model`. `card` holds its preprocessing, guards and training data."""

    def __init__(self, card: Card, arc_onnx: bytes | None) -> None:
        self.card = card
        self._arc_onnx = arc_onnx
        self.arc_network = None if arc_onnx is None else Network(arc_onnx)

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
    def rate_hz(self) -> float:
        """Faster recordings are resampled to this rate, and slower ones refused."""
        return self.card.arc.preprocessing.rate_hz

    def save(self, path: str | Path) -> None:
        write_model(Path(path), self.card, self._arc_onnx)

    def stream(
        self, *, rate_hz: float, rig: RigLike = None, weld: str = "stream", simulated: bool = False
    ) -> Stream:
        """Start judging one weld from samples in amperes and volts."""
        found_rig = find_rig(rig)
        arc = ArcSensor(self.card.arc, self.arc_network, rate_hz, found_rig)
        return Stream(self.card, arc, found_rig, weld=weld, simulated=simulated)

    def predict(
        self, inputs: Inputs, *, rig: RigLike = None, on_error: OnError = None
    ) -> list[Result]:
        """Judge signal files, folders or campaigns. `rig` defaults to the one beside each."""
        return list(self.results(inputs, rig=rig, on_error=on_error))

    def results(
        self,
        inputs: Inputs,
        *,
        rig: RigLike = None,
        on_error: OnError = None,
        progress: Progress = silent,
    ) -> Iterator[Result]:
        """As `predict`, but each result as soon as it is there."""
        welds = find_welds(inputs, rig, on_error)
        return each(self._judge, track(welds, "Judging welds", progress), on_error)

    def _judge(self, weld: Weld) -> Result:
        path = signal_path(weld)
        signal = read_signal(path, rig=weld.rig)
        with about(path):
            stream = self.stream(
                rate_hz=signal.rate_hz,
                rig=weld.rig,
                weld=weld.name,
                simulated=weld.simulated or signal.simulated,
            )
        stream.push_signal(signal.current_a, signal.voltage_v, signal.position_mm)
        return stream.finish(damage=signal.damage)


def load_model(path: str | Path) -> Model:
    """Open a model file. It runs no code from the file, and needs no torch."""
    with about(path):
        return Model(*read_model(Path(path)))
