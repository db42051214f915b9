"""From the arc's windows to estimates."""

import numpy as np

from backbead.core.arrays import Array
from backbead.sensors.arc.card import ArcCard
from backbead.sensors.arc.familiarity import Familiarity
from backbead.sensors.arc.level import LEVEL, newest_rise_v
from backbead.sensors.kind import Batch, Estimate, Fitted
from backbead.sensors.sampled import estimates


def cue_evidence(inputs: Array, logits: Array) -> Array:
    """What the cues are mixed from."""
    return np.hstack([inputs, logits - logits.mean(axis=1, keepdims=True)])


class ArcReader:
    """Takes one weld's windows, in order."""

    def __init__(self, fitted: Fitted) -> None:
        self._fitted = fitted
        self._card: ArcCard = fitted.card
        self._familiar = Familiarity(self._card.limits)
        self._complete = Familiarity(self._card.complete_limits)
        self._last_rise_v: Array = np.full(1, np.nan)

    def __call__(self, batch: Batch) -> list[Estimate]:
        found = estimates(self._fitted, batch, self._familiar.what_is_off(batch.features))
        baseline, model, evidence = self._card.baseline, self._card.level_model, None
        if baseline is None:
            return found
        if model:
            logits = np.log(np.maximum([one.probabilities for one in found], 1e-30))
            evidence = cue_evidence(batch.inputs, logits)
        channels = baseline.channels(batch.features, evidence)
        correction = self._card.preprocessing.correction
        levels_v = correction.undone_v(batch.features["arc_a"], channels[:, 0]).tolist()
        unlike_complete = self._complete.what_is_off(batch.features, [f.unfamiliar for f in found])
        # Steps at an arc's start share one window, whose newest samples must count only once.
        newest, rises_v = channels.copy(), newest_rise_v(batch.features)
        newest[:, 0] += rises_v * (rises_v != np.concatenate([self._last_rise_v, rises_v[:-1]]))
        self._last_rise_v = rises_v[-1:]
        alone = model.alone(channels) if model else [one.probabilities for one in found]
        rows = zip(found, alone, channels, newest, levels_v, unlike_complete, strict=True)
        return [
            Estimate(
                probabilities,
                one.unfamiliar,
                {LEVEL: level_v},
                own if model else None,
                unlike and f"{unlike}, for a complete weld",
                newest_channels=own_newest if model and model.newest else None,
            )
            for one, probabilities, own, own_newest, level_v, unlike in rows
        ]
