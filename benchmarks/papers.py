"""Each paper's own recipe, the SE ablation and our defaults, split at random and by weld.

python benchmarks/papers.py [published] [steel] [spikes] [aluminium] [stainless] [ours]

`stainless` needs BACKBEAD_SAMPLES. On the simulated campaigns a single fifth is the test share, as
in the papers; the few real frames are all scored, in three folds. Each row takes one core, and a
GPU if there is one. Without one, this takes many hours. `ours` keeps only the rows of `stft-cnn`
with our recipe, which take five minutes each on a core.
"""

import os
import sys
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

from loky import get_reusable_executor

import backbead
import fakes  # noqa: F401
from backbead.core.progress import silent
from backbead.training.accumulator import ScoreAccumulator
from backbead.training.dataset import load_dataset, scorable
from backbead.training.folds import assign_steps, cross_validate, only_first
from backbead.training.options import training_options
from processes import write_campaign
from tables import row

ARC = {
    "stft-cnn, the paper's recipe": {"sensors": "arc", "recipe": "paper"},
    "stft-cnn, our recipe": {"sensors": "arc", "arc_net": "stft-cnn"},
    "compact": {"sensors": "arc"},
}
CAMERA = {
    net: {"sensors": "camera", "recipe": "paper", "camera_net": net}
    for net in ("se-inception-resnet", "inception-resnet")
} | {"compact": {"sensors": "camera"}}


def simulated(folder, **options):
    return backbead.simulate(folder, **options).folder


def spikes(folder):
    return write_campaign(folder, "pulsed", "spikes", welds=36, rate_hz=10_000, seed=101)


def stainless(_):
    return Path(os.environ["BACKBEAD_SAMPLES"]) / "camera/tig-stainless"


DATA = {
    "aluminium": (partial(simulated, preset="aluminium-cmt", rate_hz=1000), CAMERA, None),
    "stainless": (stainless, CAMERA, 3),
    "published": (partial(simulated, preset="steel-published"), ARC, None),
    "steel": (simulated, ARC, None),
    "spikes": (spikes, ARC, None),
}


def score(folder, given, split, folds):
    """Without `folds`, one fifth is scored. Methods with other blind zones get another fifth."""
    options = training_options(given)
    welds = scorable(load_dataset(folder, options, rig=None, on_error=None, progress=silent))
    assigned = assign_steps(welds, split, folds or 5, seed=0)
    own = replace(options, at_random=split == "random")
    assigned = assigned if folds else only_first(assigned)
    s = cross_validate(welds, assigned, own, ScoreAccumulator(split), silent)
    return (
        s.accuracy_unsmoothed,
        s.accuracy_before_guards,
        s.accuracy,
        s.defects_passed,
        s.settings_only_accuracy,
        s.chance_accuracy,
        sum(weld.lead.learnable.sum() for weld in welds),
        sum(one.support for one in s.classes.values()),
    )


def main(home, names, only):
    pool = get_reusable_executor(env={"OMP_NUM_THREADS": "1"})
    folders = {name: pool.submit(DATA[name][0], home / name) for name in names}
    rows = {
        (name, method, split): pool.submit(score, folder.result(), given, split, DATA[name][2])
        for name, folder in folders.items()
        for method, given in DATA[name][1].items()
        if only in method
        for split in ("random", "weld")
    }
    figures = "Each alone", "Smoothed", "Accuracy", "Defects passed", "Settings alone", "Chance"
    row("Data", "Network", "Split", *figures, "Labelled", "Scored")
    for key in sorted(rows, key=lambda key: key[0] == "aluminium"):  # the slowest last
        row(*key, *rows[key].result())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        named = [name for name in sys.argv[1:] if name != "ours"]
        main(Path(scratch), named or list(DATA), "our recipe" * ("ours" in sys.argv))
