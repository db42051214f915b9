"""The whole job on simulated welds: simulate, train, score, and report on a weld never seen."""

import tempfile
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from backbead.core.progress import Progress, silent
from backbead.core.results import Result
from backbead.judge.model import Model
from backbead.scoring.metrics import Scores
from backbead.tasks.evaluate import evaluate
from backbead.tasks.options import require_training_extra
from backbead.tasks.predict import predict
from backbead.tasks.simulate import simulate
from backbead.tasks.train import train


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
    """The welds, the model and the reports go into `folder`, or else a new temporary one."""
    require_training_extra()
    from backbead.learn.mobilenet import find_weights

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
