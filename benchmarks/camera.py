"""The camera's accuracy. All parts but `simulated` need BACKBEAD_SAMPLES.

python benchmarks/camera.py [stainless] [outlines] [drawn] [simulated]
"""

import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeClassifier

import backbead
import fakes  # noqa: F401
from backbead.files.labelme import read_outline
from overlap import overlap
from tables import row, run


def samples():
    return Path(os.environ["BACKBEAD_SAMPLES"])


def stainless(home):
    row("Seed", "Before guards", "Accuracy", "Defect frames passed", "Good frames passed")
    for seed in range(3):
        s = backbead.evaluate(
            samples() / "camera/tig-stainless", folds="all", drift=False, seed=seed
        )
        row(
            seed,
            s.accuracy_before_guards,
            s.accuracy,
            s.defects_passed,
            s.classes["complete"].recall,
        )


def outlines(home):
    """Each clip or weld is measured by a model taught on the others of its kind."""
    row("Left out", "Taught IoU", "Length error", "Untaught IoU")
    for kind in sorted(path for path in (samples() / "outlines").iterdir() if path.is_dir()):
        groups, figures = sorted(kind.iterdir()), []
        for left_out in groups:
            folder = home / left_out.name
            for group in set(groups) - {left_out}:
                shutil.copytree(group, folder / group.name, copy_function=shutil.copyfile)
            model, own = backbead.train(outlines=folder), []
            for path in sorted(left_out.glob("*.json")):
                truth = read_outline(path)[1]
                (taught,), (untaught,) = (
                    backbead.measure(path.with_suffix(".png"), model=m) for m in (model, None)
                )
                error = abs((taught.length_px or 0) / np.ptp(truth[:, 0]) - 1)
                own.append(
                    (overlap(taught.outline, truth), error, overlap(untaught.outline, truth))
                )
            row(left_out.name, *np.mean(own, axis=0).tolist())
            figures += own
        row(f"all {len(figures)} frames of {kind.name}", *np.mean(figures, axis=0).tolist())


def drawn(home):
    """Taught on a few outlines of every second clip or weld, and measured on the others."""
    row("Frames", "Outlines drawn", "IoU", "Worst frame")
    for kind in sorted(path for path in (samples() / "outlines").iterdir() if path.is_dir()):
        groups = sorted(kind.iterdir())
        halves = [[p for g in groups[n::2] for p in sorted(g.glob("*.json"))] for n in (0, 1)]
        for count in (1, 3):
            found = []
            for side, (taught, tested) in enumerate((halves, halves[::-1])):
                (folder := home / f"{kind.name}-{count}-{side}").mkdir()
                for n, place in enumerate(np.linspace(0, len(taught) - 1, count).round()):
                    path = taught[int(place)]
                    (folder / str(n)).mkdir()
                    for file in (path, path.with_suffix(".png")):
                        shutil.copyfile(file, folder / str(n) / file.name)
                model = backbead.train(outlines=folder)
                for path in tested:
                    (one,) = backbead.measure(path.with_suffix(".png"), model=model)
                    found.append(overlap(one.outline, read_outline(path)[1]))
            row(kind.name, count, float(np.mean(found)), float(min(found)))


def simulated(home):
    campaign = backbead.simulate(home / "trials", preset="aluminium-cmt")
    scores = backbead.evaluate(campaign.folder, drift=False)
    row("", "Accuracy", "Before guards", "Burn-through recall", "Defects passed", "Settings alone")
    for name, s in {**scores.sensors, "fused": scores}.items():
        recall = s.classes["burn_through"].recall
        row(
            name,
            s.accuracy,
            s.accuracy_before_guards,
            recall,
            s.defects_passed,
            s.settings_only_accuracy,
        )

    frames = []
    for weld in campaign.welds:
        truth = pd.read_csv(campaign.folder / "sizes" / f"{weld.name}.csv")
        found = pd.DataFrame(map(vars, backbead.measure(weld.camera)))
        both, labels = (
            truth.merge(found, on="frame", suffixes=("_true", "")),
            pd.read_csv(weld.labels),
        )
        span = np.searchsorted(labels.end_s[:-1], both.time_s + weld.camera_offset_s)
        frames.append(both.assign(state=labels.state.to_numpy()[span]))
    frames = pd.concat(frames)
    width = frames[["width_mm_true"]]
    rule = DecisionTreeClassifier(max_leaf_nodes=8).fit(width, frames.state)
    print(f"The true width alone, at best: {rule.score(width, frames.state):.1%}")
    row("Untaught", "Mean error", "Within 3%", "No outline")
    for name in ("width_mm", "length_mm"):
        error = (frames[name].astype(float) / frames[f"{name}_true"] - 1).abs()
        row(name, float(error.mean()), float((error <= 0.03).mean()), float(error.isna().mean()))


if __name__ == "__main__":
    run(stainless, outlines, drawn, simulated)
