"""The whole job on simulated welds: simulate, train, score, and report on a weld never seen."""

import tempfile
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from backbead.commands.evaluate import evaluate
from backbead.commands.predict import predict
from backbead.commands.simulate import simulate
from backbead.commands.train import train
from backbead.core.errors import require_training_extra
from backbead.core.progress import Progress, silent
from backbead.core.results import Result
from backbead.model.model import Model
from backbead.scoring.metrics import Scores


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
        """For the monitor: that weld, and then the other unseen ones."""
        return [self.folder / "unseen/ramp", self.folder / "unseen"]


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
    return Demo(model, scores, result, home)
