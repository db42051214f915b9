"""The whole job on simulated welds: simulate, train, score, and judge a weld never seen."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from backbead.core.progress import Progress, silent
from backbead.core.results import Result
from backbead.judge.model import Model
from backbead.scoring.metrics import Scores
from backbead.tasks.evaluate import evaluate
from backbead.tasks.fitting import require_training_extra
from backbead.tasks.simulate import simulate
from backbead.tasks.train import train


@dataclass(frozen=True)
class Demo:
    model: Model
    scores: Scores
    """On simulated welds that the model has never seen."""
    result: Result
    """Of the unseen weld with the most changes of state."""


def demo(folder: str | Path | None = None, *, progress: Progress = silent) -> Demo:
    """Keep the welds and the model in `folder`, which must be new. Without it, nothing is kept."""
    require_training_extra()
    with tempfile.TemporaryDirectory(prefix="backbead-") as scratch:
        home = Path(folder or scratch)
        trials = simulate(home / "trials", welds=24, duration_s=15, seed=1, progress=progress)
        unseen = simulate(home / "unseen", welds=6, seed=2, progress=progress)
        model = train(trials.folder, home / "demo.backbead", progress=progress)
        scores = evaluate(unseen.folder, model=model, progress=progress)
        results = model.results(unseen.folder, progress=progress)
        busiest = max(results, key=lambda r: sum(span.confidence is not None for span in r.spans))
    return Demo(model, scores, busiest)
