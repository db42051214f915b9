"""Accuracy from current and voltage, beside gradient boosting on the same windows and folds.

python benchmarks/arc_accuracy.py [steel] [cues] [brief]
"""

from collections import Counter
from itertools import product

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier

import backbead
import fakes  # noqa: F401
from backbead.campaign.scan import read_scan
from backbead.core.progress import silent
from backbead.engine.constants import DecisionConstants
from backbead.engine.smoothing import smooth, weighted
from backbead.sensors.arc.features import as_matrix
from backbead.simulator.steel_pulse import Trial, simulate_weld
from backbead.training.dataset import load_dataset
from backbead.training.folds import assign_steps
from backbead.training.options import training_options
from processes import CUES, PROCESSES, write_campaign
from tables import row, run


def boosting_accuracy(folder):
    """The baseline gets all features, the levels too, and smoothing, and no guard to lose by."""
    welds = load_dataset(folder, training_options({}), rig=None, on_error=None, progress=silent)
    folds = np.array([steps["arc"][0] for steps in assign_steps(welds, "weld", 5, 0)])
    inputs = [as_matrix(weld.lead.batch().features)[weld.lead.learnable_rows] for weld in welds]
    truth = [weld.lead.truth[weld.lead.learnable] for weld in welds]
    right = []
    for fold in range(5):
        fitted = np.flatnonzero(folds != fold)
        trees = HistGradientBoostingClassifier(
            max_features=0.3, class_weight="balanced", random_state=0
        )
        trees.fit(
            np.vstack([inputs[n] for n in fitted]), np.concatenate([truth[n] for n in fitted])
        )
        for n in np.flatnonzero(folds == fold):
            said = trees.classes_[
                smooth(weighted(trees.predict_proba(inputs[n]), 0.25), DecisionConstants()).argmax(
                    axis=1
                )
            ]
            right += list(said == truth[n])
    return float(np.mean(right))


def edge_errors_mm(model, campaign):
    """From each change of state in a scan's judged part to the nearest end of a reported defect."""
    errors_mm = []
    for weld, result in zip(campaign.welds, model.predict(campaign.folder), strict=True):
        ends_mm = [mm for s in result.spans if s.is_defect for mm in (s.start_mm, s.end_mm)]
        unjudged = [span for span in result.spans if span.reason == "settling"]
        for label in read_scan(weld.scan, weld.rig).labels[1:]:
            if not any(span.start_mm <= label.start <= span.end_mm for span in unjudged):
                errors_mm.append(min((abs(mm - label.start) for mm in ends_mm), default=150))
    return errors_mm


def steel(home):
    accuracies = "Accuracy", "Before guards", "Boosting", "Settings alone"
    row("Campaign", *accuracies, "Burn-through recall", "Defects passed")

    def report(name, folder):
        scores = backbead.evaluate(folder, drift=False)
        row(
            name,
            scores.accuracy,
            scores.accuracy_before_guards,
            boosting_accuracy(folder),
            scores.settings_only_accuracy,
            scores.classes["burn_through"].recall,
            scores.defects_passed,
        )
        return scores

    for seed in (0, 101, 102):
        report(f"seed {seed}", backbead.simulate(home / str(seed), seed=seed).folder)
    trial = {"weave_hz": 1.5, "tacks": True, "restart": True}
    weaving = backbead.simulate(home / "weave", **trial)
    report("weaving, tacks and a restart", weaving.folder)
    unseen = backbead.simulate(home / "new", welds=12, seed=101, **trial)
    errors_mm = edge_errors_mm(backbead.train(weaving.folder), unseen)
    print(f"Edges: {len(errors_mm)}; median, 90%: {np.quantile(errors_mm, [0.5, 0.9]).round(1)} mm")
    log = pd.read_csv(home / "0" / "welds.csv")
    log["scan"] = np.random.default_rng(0).permutation(log["scan"])
    log.to_csv(home / "0" / "welds.csv", index=False)
    print(f"Chance: {report('scans shuffled between welds', home / '0').chance_accuracy:.1%}")


def cues(home):
    row("Accuracy", *CUES)
    for process in PROCESSES:
        folders = (write_campaign(home / f"{process}-{c}", process, c, seed=101) for c in CUES)
        row(process, *(backbead.evaluate(one, drift=False).accuracy for one in folders))


def brief(home):
    """How many of 24 good welds are still ok with a short defect spliced in."""
    model, lengths_s = (
        backbead.train(backbead.simulate(home / "all").folder),
        (0, 0.1, 0.2, 0.3, 0.5),
    )
    row("Still ok", *(f"{length_s} s" for length_s in lengths_s))
    for defect in ("incomplete", "burn_through"):
        passed = Counter()
        for number, length_s in product(range(24), lengths_s):
            good, bad = (
                simulate_weld(number, Trial(4, hold=state), seed=101).signal
                for state in ("complete", defect)
            )
            samples, part = (
                np.array([good.current_a, good.voltage_v]),
                slice(25_000, 25_000 + round(length_s * 10_000)),
            )
            samples[:, part] = bad.current_a[part], bad.voltage_v[part]
            stream = model.stream(rate_hz=good.rate_hz)
            stream.push_signal(*samples)
            passed[length_s] += stream.finish().result == "ok"
        row(defect, *passed.values())


if __name__ == "__main__":
    run(steel, cues, brief)
