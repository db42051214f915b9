"""Whole welds after the voltage has shifted, with a reference and without.

python benchmarks/drift.py [steel] [level] [good]
"""

from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import numpy as np

import backbead
import fakes  # noqa: F401
from backbead.simulator.steel_pulse import Trial, simulate_weld
from helpers import judge, shifted, write_signal
from processes import LEAD_S, STATES, make_weld, write_campaign
from tables import row, run

SEED = 201
RIG = backbead.Rig(process={"travel_speed_mm_s": 5})
HOLDS = ("complete", "complete", "incomplete", "burn_through", None, None)
"""Of each six welds. The last two wander as the trial welds do, and most of those are bad."""


def steel_weld(number, hold):
    """The signal, and the true state at any time and position."""
    weld = simulate_weld(number, Trial(hold=hold), seed=SEED + 1 + HOLDS.index(hold))
    classes = np.digitize(weld.scan_height_mm, [-2, 0.2])
    states = np.array(["burn_through", "incomplete", "complete"])[classes]
    return weld.signal, lambda _, mm: states[np.minimum((mm / 0.07).astype(int), len(states) - 1)]


def level_weld(number, hold):
    rng = np.random.default_rng([SEED + 1, number])
    states = [hold] * 2 if hold else rng.permutation(STATES)[:2].tolist()
    spans, power = [(6, state) for state in states], rng.choice([0.85, 1.0, 1.15])
    signal = backbead.Signal(
        *make_weld(rng, "pulsed", "level", spans, rate_hz=5000, power=power), 5000
    )
    return signal, lambda s, _: np.where(s < LEAD_S + 6, *states)


def outcome(result, truth):
    """Whether the judged part is bad, whether it passed, and its right and its scored steps."""
    right, bad = [], False
    for span in result.spans:
        if span.reason not in ("no_arc", "settling"):
            shares = (np.arange(count := round(span.duration_s * 20)) + 0.5) / count
            states = truth(
                span.start_s + shares * span.duration_s, span.start_mm + shares * span.length_mm
            )
            right, bad = [*right, *(states == span.state)], bad or (states != "complete").any()
    return bad, result.result == "ok", sum(right), len(right)


def judged(make, conditions, number):
    signal, truth = make(number // len(HOLDS) * 7 + number % 2, HOLDS[number % len(HOLDS)])
    rng, found = np.random.default_rng([SEED, number]), []
    for models, cause, (low_v, high_v) in conditions.values():
        moved = shifted(signal, rng.uniform(low_v, high_v), cause)
        found.append(
            outcome(judge(models[number // len(HOLDS) % len(models)], moved, rig=RIG), truth)
        )
    return found


def table(make, conditions, welds):
    """`conditions` gives by name the models to take in turn, the cause, and the range of shifts."""
    with ProcessPoolExecutor(2, get_context("fork")) as pool:
        found = np.array(
            list(pool.map(partial(judged, make, conditions), range(welds), chunksize=welds // 2))
        )
    row("Shift", "Bad welds ok", "Good welds ok", "Step accuracy")
    for name, (bad, ok, right, steps) in zip(conditions, found.transpose(1, 2, 0), strict=True):
        counts = (f"{ok[bad == n].sum()} of {(bad == n).sum()}" for n in (1, 0))
        row(name, *counts, right.sum() / steps.sum())


def referenced(model, make, home, cause, shift_v, welds):
    """Five models, each zeroed on other good welds, so that no lucky one decides."""
    models, numbers = [], iter(range(1000, 2000))
    while len(models) < 5:
        signals = (
            shifted(make(next(numbers), "complete")[0], shift_v, cause) for _ in range(welds)
        )
        paths = [write_signal(home / f"good-{n}.csv", one) for n, one in enumerate(signals)]
        try:
            models.append(backbead.reference(model, paths))
        except backbead.InputError as error:
            print(f"Refused: {error}")
    return models, cause, (shift_v, shift_v)


def steel(home):
    model = backbead.train(backbead.simulate(home / "trials", seed=SEED).folder)
    again = partial(referenced, model, steel_weld, home)
    conditions = {
        "None": ([model], "offset", (0, 0)),
        "An offset, up to ±1.5 V": ([model], "offset", (-1.5, 1.5)),
        "A resistance, up to ±1.5 V": ([model], "resistance", (-1.5, 1.5)),
        "Torch height, up to ±1.5 V": ([model], "torch", (-1.5, 1.5)),
        "Torch height, -1.4 V: the worst case": ([model], "torch", (-1.4, -1.4)),
        "A torch that ramps up by 3 mm": ([model], "ramp", (1.08, 1.08)),
        "A torch that ramps down by 3 mm": ([model], "ramp", (-1.08, -1.08)),
        "Torch height, -1.4 V, after a reference on one weld": again("torch", -1.4, 1),
        "A resistance, +1.5 V, after a reference on three": again("resistance", 1.5, 3),
    }
    table(steel_weld, conditions, 330)


def level(home):
    """The second generator, with the level as its only cue."""
    model = backbead.train(write_campaign(home / "level", "pulsed", "level", seed=SEED))
    again = partial(referenced, model, level_weld, home)
    conditions = {
        "Up to ±1.5 V": ([model], "offset", (-1.5, 1.5)),
        "-1.4 V, after a reference on one weld": again("offset", -1.4, 1),
        "A resistance, +1.5 V, after a reference on three": again("resistance", 1.5, 3),
    }
    table(level_weld, conditions, 330)


def good(home):
    """A model of good welds alone."""
    model = backbead.train(backbead.simulate(home / "good", hold="complete", seed=SEED).folder)
    print(f"It notices {model.card.summary()['smallest_shift_v']} V.")
    conditions = {
        "None": ([model], "offset", (0, 0)),
        "+1.5 V, after a reference on three": referenced(model, steel_weld, home, "offset", 1.5, 3),
    }
    table(steel_weld, conditions, 120)


if __name__ == "__main__":
    run(steel, level, good)
