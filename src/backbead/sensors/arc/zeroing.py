"""Measuring how far the voltage has shifted since training, on welds that are known to be good."""

from dataclasses import replace

import numpy as np

from backbead.core.arrays import Array
from backbead.core.errors import InputError
from backbead.core.states import COMPLETE
from backbead.core.words import spoken
from backbead.sensors.arc.card import ArcCard
from backbead.sensors.arc.level import Baseline
from backbead.sensors.arc.preprocessing import Correction
from backbead.sensors.arc.reader import ArcReader
from backbead.sensors.kind import Batch, Fitted, Measure

_MOST_APART = 5.0
"""In standard deviations between the training welds."""
_LEAST_COMPLETE = 0.1
_TRIED_V = np.arange(-2.5, 2.6, 0.25)
_TRIED_WINDOWS = 40


def zeroed(fitted: Fitted, measure: Measure) -> tuple[ArcCard, dict[str, float]]:
    card: ArcCard = fitted.card
    batches = measure(replace(card.preprocessing, correction=Correction()))
    current_a = float(np.mean([one.features["arc_a"].mean() for one in batches]))
    if card.baseline:
        _require_complete(fitted, batches)
        shift_v, resistive_v = _shift_v(card.baseline, batches)
    else:
        shift_v, resistive_v = _shift_without_baseline_v(fitted, batches, measure), 0.0
    correction = Correction(shift_v - resistive_v, resistive_v / current_a)
    found = {
        "shift_v": shift_v,
        "current_a": current_a,
        "resistance_ohm": correction.resistance_ohm,
    }
    return replace(card, preprocessing=replace(card.preprocessing, correction=correction)), found


def _shift_v(baseline: Baseline, batches: list[Batch]) -> tuple[float, float]:
    """In all, and the part that grows with the current."""
    levels_v = np.array([baseline.channels(one.features).mean(axis=0) for one in batches])
    scatter = np.array(baseline.scatter)
    if (apart_v := np.ptp(levels_v[:, 0])) > _MOST_APART * scatter[0, 0] ** 0.5:
        raise InputError(
            f"their voltages lie {apart_v:.1f} V apart at equal current, which is no common "
            "shift. Give good welds of one tip and one torch height."
        )
    (shift_v, slope_v), share = levels_v.mean(axis=0), baseline.slope_share
    # A steady current cannot tell a resistance from an offset. Then half goes to each.
    guess_v, spread = shift_v / 2, shift_v**2 / 4
    gain = spread * share / (spread * share**2 + scatter[1, 1] / len(batches))
    return float(shift_v), float(guess_v + gain * (slope_v - share * guess_v))


def _require_complete(fitted: Fitted, batches: list[Batch]) -> None:
    """By the cues alone, since any level can be zeroed."""
    if not (model := fitted.card.level_model) or fitted.card.needs_reference:
        return
    scatter, means = np.array(fitted.card.baseline.scatter)[2:, 2:], np.array(model.means)[:, 2:]
    for batch in batches:
        channels = np.array([one.channels for one in ArcReader(fitted)(batch)])
        apart = channels[:, 2:].mean(axis=0) - means
        spread = scatter + np.array(model.noise)[2:, 2:] / len(channels)
        distances = np.vecdot(apart, np.linalg.solve(spread, apart.T).T)
        odds = np.exp((distances.min() - distances) / 2)
        if odds[fitted.classes.index(COMPLETE)] < _LEAST_COMPLETE * odds.sum():
            state = spoken(fitted.classes[odds.argmax()])
            raise InputError(
                f"whatever its voltage, a weld looks like {state}. "
                "Give another weld. If this one is good, the process has changed: train again."
            )


def _shift_without_baseline_v(fitted: Fitted, batches: list[Batch], measure: Measure) -> float:
    """Format 1 kept only the mean of all classes. So find the middle of what it calls complete."""
    card: ArcCard = fitted.card
    line = next(limit for limit in card.limits if limit.quantity == "voltage_v")
    levels_v = [b.features["voltage_v"] - line.slope * b.features["current_a"] for b in batches]
    rough_v = float(np.mean([own.mean() for own in levels_v]) - line.base)
    if len(fitted.classes) == 1:
        return rough_v

    def share_complete(offset_v: float) -> Array:
        found = []
        for inputs, features in measure(
            replace(card.preprocessing, correction=Correction(offset_v))
        ):
            some = np.s_[:: len(inputs) // _TRIED_WINDOWS + 1]
            found += ArcReader(fitted)(
                Batch(inputs[some], {n: v[some] for n, v in features.items()})
            )
        shares = [one.probabilities * (not one.unfamiliar) for one in found]
        return np.asarray(np.mean(shares, axis=0)[fitted.classes.index(COMPLETE)])

    weights = np.array([share_complete(rough_v + one_v) for one_v in _TRIED_V]) ** 4 + 1e-9
    return rough_v + float(np.average(_TRIED_V, weights=weights))
