"""The arc's voltage level: what it usually is, how it shifts, and whether it is a cue.

Two channels describe it: the arcing voltage, and its rise with the current. An offset moves the
first alone, a resistance in the tip or the cable moves both, and the torch height lies between.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg import block_diag

from backbead.core.arrays import Array
from backbead.engine.tracking import Cause, LevelModel, Matrix, NewestLevel
from backbead.learn.channels import WANDER_STEPS, ChannelFit

LEVEL = "level_v"
"""Among a reading's values: the voltage against that of complete welds at equal current."""
LEVEL_FEATURES = ("arc_a", "arc_v", "slope_ohm", "top_a", "base_a", "level_course_v")
LARGEST_SHIFT_V = 1.5
"""A model with other cues allows for this much without a reference."""
_SHIFT_V = 1.2
_SHARES = (0.56, 0.17, 0.17, 0.07, 0.03)
_SHARES_AFTER_A_REFERENCE = (0.92, 0.025, 0.025, 0.02, 0.01)
"""Of no shift, an offset, a resistance, one that looks like a change of state, and any mix."""
_CUE_TAILS = ((0.75, 0.8), (0.25, 3.5))
"""Shares of welds, and their cues' variance. A state's few welds may all be alike by chance."""
_WALK_V = 0.015
"""In each step. That lets the torch height ramp by some millimetres along a seam."""
_LEAST_SCATTER_V = 0.08
_NOISIEST = 4.0
"""If the newest level's variance is larger by more than this, it shows a change no sooner."""
_WARINESS = 1.5
"""On its variance: a burst of spatter moves one step far more than it does a window."""
_APART = 1.75
"""In standard deviations between welds. Cues that lie closer cannot tell a shift from a defect."""


def newest_rise_v(features: Mapping[str, Array]) -> Array:
    """How far the level of each window's last part lies above that of the whole window."""
    return features["level_course_v"][:, -1]


def levels_v(features: Mapping[str, Array]) -> Array:
    """Shape (windows, 2)."""
    return np.column_stack([features["arc_v"], features["slope_ohm"] * features["arc_a"]])


@dataclass(frozen=True)
class Baseline:
    """The channels of the complete training welds: the two levels, and then any cues."""

    currents_a: list[float]
    usual: Matrix
    """For each channel, at those currents."""
    states_v: list[float]
    """Each class's voltage against that of complete."""
    scatter: Matrix
    """The channels' covariance from weld to weld."""
    slope_share: float
    """How much of a resistance shows in the second level. It takes a swinging current."""
    cue_weights: Matrix
    """For each cue, of the network's inputs and then its log probabilities."""

    @cached_property
    def _arrays(self) -> tuple[Array, Array, Array]:
        return np.array(self.currents_a), np.array(self.usual), np.array(self.cue_weights)

    def channels(self, features: Mapping[str, Array], evidence: Array | None = None) -> Array:
        """Shape (windows, channels), less what is usual. The cues need `evidence`."""
        (currents_a, usual, weights), found = self._arrays, levels_v(features)
        if evidence is not None:
            found = np.hstack([found, np.vecdot(evidence[:, None].astype(float), weights)])
        expected = [np.interp(features["arc_a"], currents_a, one) for one in usual[: len(found.T)]]
        return np.asarray(found - np.column_stack(expected))


def scatter_of(fit: ChannelFit) -> Array:
    """Few welds understate it, and say nothing of how the levels go with the cues."""
    offsets, weights = fit.effects.offsets, fit.effects.weights
    found = offsets.T * weights @ offsets * (1 + 2 * weights @ weights)
    levels, cues = found[:2, :2], found[2:, 2:]
    levels = levels + _LEAST_SCATTER_V**2 * np.eye(2)
    cues = cues + np.diag(0.15 * np.diag(cues) + 1e-3 * np.diag(fit.noise)[2:])
    return np.asarray(block_diag(levels, cues))


def is_a_cue(fit: ChannelFit) -> bool:
    """Whether the level clearly changes with the state."""
    means, spread = fit.effects.means[:, :2], np.sqrt(np.diag(fit.noise + fit.wander)[:2])
    return bool(((np.ptp(means, axis=0) > 2 * spread) & (fit.effects.significance[:2] > 4)).any())


def cues_suffice(fit: ChannelFit, complete: int) -> bool:
    """Whether each defect that a shift could mimic differs from complete in the cues too."""
    apart = np.delete(fit.effects.means - fit.effects.means[complete], complete, axis=0)
    cues = apart[:, 2:]
    sizes = np.sqrt(np.vecdot(cues, np.linalg.solve(scatter_of(fit)[2:, 2:], cues.T).T))
    return bool((sizes >= _APART).all())


def level_model(
    fit: ChannelFit, baseline: Baseline, complete: int, reach_steps: int, *, may_shift: bool
) -> LevelModel:
    means, size = fit.effects.means - fit.effects.means[complete], len(fit.noise)
    walk = np.zeros((size, size))
    walk[:2, :2] = _WALK_V**2 * may_shift * _shifts(baseline, means)[-1]
    return LevelModel(
        means=means.tolist(),
        response=fit.response.tolist(),
        sudden=fit.sudden.tolist(),
        lead_steps=reach_steps,
        # Neighbouring windows share their samples, and with them their noise.
        noise=(2 * reach_steps * fit.noise).tolist(),
        wander=fit.wander.tolist(),
        wander_steps=WANDER_STEPS,
        walk=walk.tolist(),
        causes=list(_causes(baseline, means, may_shift=may_shift)),
        reference_error=np.pad(np.array(baseline.scatter)[:2, :2], (0, size - 2)).tolist(),
    )


def with_newest(model: LevelModel, fit: ChannelFit) -> LevelModel:
    """`fit` is of the level over each window's last part."""
    # Noise that lasts longer than a step shows only in whole windows.
    own, of_windows = float(fit.noise[0, 0]), model.noise[0][0]
    if own > _NOISIEST * of_windows:
        return model
    response, sudden = fit.response[:, 0].tolist(), fit.sudden[:, 0].tolist()
    return replace(model, newest=NewestLevel(response, sudden, _WARINESS * max(own, of_windows)))


def _causes(baseline: Baseline, means: Array, *, may_shift: bool) -> Iterator[Cause]:
    scatter = np.array(baseline.scatter)
    shifts = _shifts(baseline, means)[: None if may_shift else 1]
    for shift, before, after in zip(shifts, _SHARES, _SHARES_AFTER_A_REFERENCE, strict=False):
        for part, variance in _CUE_TAILS:
            covariance = block_diag(
                scatter[:2, :2] + _SHIFT_V**2 * shift, variance * scatter[2:, 2:]
            )
            yield Cause(part * before, part * after, covariance.tolist())


def _shifts(baseline: Baseline, means: Array) -> list[Array]:
    """The levels' covariance under each cause, for a shift of 1 V."""
    like_a_state = np.linalg.svd(means[:, :2])[2][0]
    ways = [(0, 0), (1, 0), (1, baseline.slope_share), like_a_state / np.abs(like_a_state).max()]
    shifts = [np.outer(way, way) for way in np.array(ways, float)]
    return [*shifts, np.mean(shifts[1:], axis=0)]
