"""The whole job on simulated welds: simulate, train, score, and report on a weld never seen."""

import tempfile
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from backbead.commands.evaluate import evaluate
from backbead.commands.predict import predict
from backbead.commands.simulate import simulate
from backbead.commands.train import train
from backbead.core.arrays import Array
from backbead.core.errors import require_training_extra
from backbead.core.progress import Progress, silent
from backbead.core.results import Result
from backbead.core.rig import Rig
from backbead.model.model import Model
from backbead.model.stream import Stream
from backbead.scoring.metrics import Scores
from backbead.simulator.pool import SPEED_MM_S
from backbead.simulator.steerable import Joint
from backbead.simulator.steering import weld_joint
from backbead.simulator.writing import LogRow, write_log, write_signal

_BAD_JOINT = Joint(gap_change_mm=1.0)
_STEERED_RIG = """\
[jobs.1]
model = "../steel.backbead"
travel_speed_cm_min = 30
seam_length_mm = 100
"""


@dataclass(frozen=True)
class Demo:
    model: Model
    scores: Scores
    """On simulated welds that the model has never seen."""
    result: Result
    """Of an unseen weld whose wire feed rises through all three states."""
    folder: Path

    @property
    def replay(self) -> list[Path]:
        """For the monitor: that weld, the other unseen ones, and a bad joint twice."""
        return [self.folder / "unseen/ramp", self.folder / "unseen", self.folder / "steered"]


def demo(
    folder: str | Path | None = None,
    *,
    weights: str | Path | None = None,
    progress: Progress = silent,
) -> Demo:
    """Simulate a campaign, train on it, score the model, and report on a weld that it never saw.

    Parameters
    ----------
    folder : str or Path, optional
        For the welds, the model and the reports. By default a new temporary one.
    weights : str or Path, optional
        The pretrained camera backbone's file, for use offline.
    progress : callable, optional
        Gets a stage's name, the parts done and the parts in all.

    Returns
    -------
    Demo
        The `model`, its `scores`, one `result`, and the `folder`.
    """
    require_training_extra()
    from backbead.sensors.camera.mobilenet import find_weights

    weights = find_weights(weights)  # first, so that a failed download costs no waiting
    filmed = partial(
        simulate, preset="aluminium-cmt", fps=15, frame_width_px=320, progress=progress
    )
    home = Path(folder or tempfile.mkdtemp(prefix="backbead-demo-"))
    trials = filmed(home / "trials", welds=16, duration_s=7, seed=1)
    unseen = filmed(home / "unseen", welds=6, duration_s=7, seed=2)
    model = train(trials.folder, home / "demo.backbead", weights=weights, progress=progress)
    scores = evaluate(unseen.folder, model=model, report=home / "reports", progress=progress)
    (result,) = predict(model, unseen.folder / "ramp", report=home / "reports")
    _weld_twice(home, progress)
    return Demo(model, scores, result, home)


def _weld_twice(home: Path, progress: Progress) -> None:
    """Steered here, so that the monitor's replay shows the same advice without a cell."""
    trials = simulate(home / "steel", preset="steel-steerable", duration_s=12, progress=progress)
    model, rows = train(trials.folder, home / "steel.backbead", progress=progress), list[LogRow]()
    rig = Rig(process={"travel_speed_mm_s": SPEED_MM_S})  # type: ignore[arg-type]
    for name, follows in (("gap opens, no trim", False), ("gap opens, trimmed", True)):
        stream = model.stream(rate_hz=_BAD_JOINT.rate_hz, rig=rig)
        weld = weld_joint(_BAD_JOINT, [3], partial(_advice, stream) if follows else lambda _: 0.0)
        file = "trimmed.csv" if follows else "untrimmed.csv"
        write_signal(home / "steered" / file, weld.signal)
        rows.append({"weld": name, "signal": file, "job": 1})
    write_log(home / "steered", rows, _STEERED_RIG)


def _advice(stream: Stream, samples: Array) -> float:
    stream.push_signal(*samples)
    return stream.now().trim or 0.0
