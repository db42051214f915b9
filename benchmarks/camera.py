"""The camera's accuracy and speed. `stainless` and `outlines` need BACKBEAD_SAMPLES.

python benchmarks/camera.py [stainless] [outlines] [simulated] [speed]
"""

import os
import shutil
import statistics
import time
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import torch
from sklearn.tree import DecisionTreeClassifier

import backbead
from backbead.files.labelme import read_outline
from backbead.judge.camera_sensor import embed
from backbead.judge.outliner import outline_px
from backbead.learn.inception_resnet import InceptionResNet
from backbead.pool.reduce import reduce_frame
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


def speed(home):
    """One thread each, interleaved, from a decoded 1280 × 1024 frame of 12 bits."""
    small = {"preset": "aluminium-cmt", "rate_hz": 1000, "duration_s": 2.5, "fps": 5}
    folder = backbead.simulate(home / "trials", welds=4, frame_width_px=320, **small).folder
    model = backbead.train(folder, sensors="camera", outlines=folder / "outlines")
    images = [
        cv2.resize(cv2.imread(path, 0), (1280, 1024)).astype(np.uint16) * 16
        for path in folder.glob("outlines/*.png")
    ]
    paper = torch.nn.Sequential(InceptionResNet(se=True), torch.nn.Linear(1792, 3)).eval()
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    reader, camera = model.camera_reader(), backbead.Rig().camera

    def ours(image, segmenter):
        frame = reduce_frame(image, camera)
        reader.look(embed(model.networks["camera"], frame.picture), frame.aspect_ratio)
        outline_px(frame, segmenter)

    @torch.no_grad()
    def theirs(image):
        paper(torch.from_numpy(cv2.resize(image, (224, 224)) / np.float32(4095))[None, None])

    ways = {
        "the paper's network in eager torch": theirs,
        "verdict and untaught outline": lambda image: ours(image, None),
        "verdict and taught outline": lambda image: ours(image, model.networks["outline"]),
    }
    times_ms = {name: [] for name in ways}
    for _ in range(10):
        for name, way in ways.items():
            for image in 2 * images:
                start = time.perf_counter()
                way(image)
                times_ms[name].append(1000 * (time.perf_counter() - start))
    medians_ms = {name: statistics.median(some) for name, some in times_ms.items()}
    for name, median_ms in medians_ms.items():
        row(name, f"{median_ms:.1f} ms", f"{max(medians_ms.values()) / median_ms:.1f} times")


if __name__ == "__main__":
    run(stainless, outlines, simulated, speed)
