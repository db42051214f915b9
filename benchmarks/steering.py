"""The height, the warning and the trim, on simulated welds that the model has not seen.

python benchmarks/steering.py [height] [trim] [robustness] [harm]
"""

import tempfile
from functools import cache
from pathlib import Path

import numpy as np

import backbead
import fakes  # noqa: F401
from steered import joint_of, steered
from tables import row, run


@cache
def trained():
    with tempfile.TemporaryDirectory() as home:
        return backbead.train(backbead.simulate(Path(home) / "trials", preset="steel-steerable"))


def loops(model, kinds, count, *, apply=True, **cell):
    return [
        steered(model, joint_of(kinds[n % len(kinds)], n, **cell), [7, n], apply=apply)
        for n in range(count)
    ]


BAD, GOOD = ("opening", "closing"), ("even",)


def trim_row(name, model, bad=50, good=50, **cell):
    before_mm = sum(steered(None, joint_of(BAD[n % 2], n), [7, n]).defective_mm for n in range(bad))
    trimmed, even = loops(model, BAD, bad, **cell), loops(model, GOOD, good, **cell)
    every = trimmed + even
    row(
        name,
        f"{before_mm:.0f}",
        f"{sum(one.defective_mm for one in trimmed):.0f}",
        f"{sum(one.defective_mm > 0 for one in even)} of {good}",
        f"{max(one.reversals for one in every)}",
        f"{sum(one.result.result == 'ok' for one in even)} of {good}",
        f"{sum(one.result.result == 'ok' for one in trimmed)} of {bad}",
        f"{sum(one.result.result == 'ok' and one.defective_mm > 0 for one in every)}",
    )


HEADER = (
    "Defective mm",
    "With the trim",
    "Good turned bad",
    "Most reversals",
    "Good ok",
    "Trimmed ok",
    "Bad ok",
)


def height(_):
    model = trained()
    row("Joints", "Shift", "Error, mm", "In the interval", "Warned of", "Lead, s", "False a metre")
    for shift_v in (0, -1.2, 1.2):
        runs = loops(
            model, (*BAD, *GOOD, *GOOD), 100 if not shift_v else 40, apply=False, tip_v=shift_v
        )
        misses_mm, within = np.hstack([one.height_misses for one in runs])
        leads_s = [lead_s for one in runs for lead_s in one.leads_s]
        false = sum(one.false_warnings for one in runs) / sum(one.complete_mm for one in runs)
        figures = (
            f"{misses_mm.mean():.3f}",
            float(within.mean()),
            float(np.mean(np.array(leads_s) >= 0.5)),
        )
        row(
            len(runs),
            f"{shift_v:+g} V",
            *figures,
            f"{np.median(leads_s):.1f}",
            f"{1000 * false:.2f}",
        )


def trim(_):
    row("Cell", *HEADER)
    trim_row("As in training", trained())


def robustness(_):
    row("Cell", *HEADER)
    for lag_s, gain in ((0.0, 2.0), (0.5, 1.0), (0.5, 2.0), (0.5, 0.5)):
        name = f"Lag {lag_s} s, gain × {gain}"
        trim_row(name, trained(), 20, 20, feeder_lag_s=lag_s, gain=gain)


def harm(_):
    row("Cell", *HEADER)
    for shift_v in (-1.5, -0.6, 0.6, 1.5):
        trim_row(f"{shift_v:+g} V", trained(), 20, 20, tip_v=shift_v)


if __name__ == "__main__":
    run(height, trim, robustness, harm)
