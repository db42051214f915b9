"""Each paper's own recipe, the SE ablation and our defaults, split at random and by weld.

python benchmarks/papers.py [arc] [camera] [real]

`real` needs BACKBEAD_SAMPLES. On the simulated campaigns a single fifth is the test share, as in
the papers; the few real frames are all scored, in three folds. This takes hours on two cores.
"""

import os
from dataclasses import replace
from pathlib import Path

import backbead
from backbead.core.progress import silent
from backbead.training.accumulator import ScoreAccumulator
from backbead.training.dataset import load_dataset, scorable
from backbead.training.folds import assign_steps, cross_validate, only_first
from backbead.training.options import training_options
from tables import row, run

ARC = {"compact": {"sensors": "arc"}, "stft-cnn": {"sensors": "arc", "recipe": "paper"}}
CAMERA = {"compact": {"sensors": "camera"}} | {
    net: {"sensors": "camera", "recipe": "paper", "camera_net": net}
    for net in ("se-inception-resnet", "inception-resnet")
}


def compare(folder, methods, *, folds=None):
    """Without `folds`, one fifth is scored. All methods are scored on the same steps."""
    figures = "Each alone", "Accuracy", "Defects passed", "Settings alone", "Chance"
    row("Network", "Split", *figures, "Labelled", "Scored")
    for name, given in methods.items():
        options = training_options(given)
        welds = scorable(load_dataset(folder, options, rig=None, on_error=None, progress=silent))
        for split in ("random", "weld"):
            assigned = assign_steps(welds, split, folds or 5, seed=0)
            own = replace(options, at_random=split == "random")
            assigned = assigned if folds else only_first(assigned)
            s = cross_validate(welds, assigned, own, ScoreAccumulator(split), silent)
            row(
                name,
                "random (optimistic)" if s.optimistic else "by weld",
                s.accuracy_unsmoothed,
                s.accuracy,
                s.defects_passed,
                s.settings_only_accuracy,
                s.chance_accuracy,
                sum(weld.lead.learnable.sum() for weld in welds),
                sum(one.support for one in s.classes.values()),
            )


def arc(home):
    compare(backbead.simulate(home / "trials").folder, ARC)


def camera(home):
    filmed = {"preset": "aluminium-cmt", "rate_hz": 1000, "fps": 5}
    compare(backbead.simulate(home / "trials", **filmed).folder, CAMERA)


def real(home):
    compare(Path(os.environ["BACKBEAD_SAMPLES"]) / "camera/tig-stainless", CAMERA, folds=3)


if __name__ == "__main__":
    run(arc, camera, real)
