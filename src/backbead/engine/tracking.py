"""Following the state together with a hidden offset, for a sensor whose level may have shifted.

Each window gives a few channels: levels, which a shift moves, and cues, which it does not. Each
is its state's mean, plus an offset of the weld, plus noise. A change of level is then sharp
evidence, and the level itself weak evidence. This is a switching Kalman filter: a hypothesis is
a state and the time since it began, and it keeps the offsets of its likeliest past.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from backbead.core.arrays import Array

Matrix = list[list[float]]
_TAILS = 8.0
"""The degrees of freedom of the noise, so that one odd window decides nothing."""
_STEADY_STEPS = 1200
_SPEEDS = (0.8, 0.2)
"""The shares of changes that come with the lag of those in training, and all at once."""
_SKIPPING = 0.03
"""A pool seldom passes over a state: it is this much less likely than any other change."""
_TINY = 1e-200
_EARLY_CHANGE = 0.02
_CHANGE_IN_PAUSE = 0.3
"""The chance of a change while nothing is seen."""


@dataclass(frozen=True)
class Cause:
    """One way in which a weld's offset comes about."""

    share: float
    share_after_reference: float
    covariance: Matrix


@dataclass(frozen=True)
class LevelModel:
    """How a sensor's channels follow the state. Each covariance is over the channels."""

    means: Matrix
    """Shape (classes, channels), against complete."""
    response: Matrix
    """Shape (steps, channels): each step's weight in a window, the newest first."""
    lead_steps: int
    """A window reaches this far beyond its own step."""
    noise: Matrix
    wander: Matrix
    wander_steps: float
    """The offset strays by `wander`, and comes back within about this time."""
    walk: Matrix
    """It also drifts by this in each step, and does not come back."""
    causes: list[Cause]
    reference_error: Matrix
    """Of a reference that is made from one weld."""

    def after_reference(self, welds: int) -> "LevelModel":
        error = np.divide(self.reference_error, welds)
        causes = [
            replace(
                one, share=one.share_after_reference, covariance=(error + one.covariance).tolist()
            )
            for one in self.causes
        ]
        return replace(self, causes=causes)

    @cached_property
    def gains(self) -> "_Gains":
        return _Gains(self)

    @cached_property
    def _linear(self) -> tuple[Array, Array]:
        means = np.array(self.means)
        spread = np.add(self.causes[0].covariance, np.divide(self.noise, 2 * self.lead_steps))
        slopes = np.linalg.solve(spread, means.T).T
        return slopes, np.vecdot(slopes, means) / 2

    def alone(self, channels: Array) -> Array:
        """The classes' probabilities by one window, if nothing has shifted."""
        logits = self._linear[0] @ channels - self._linear[1]
        odds = np.exp(logits - logits.max())
        return np.asarray(odds / odds.sum())


class _Gain(NamedTuple):
    whiten: Array
    update: Array
    forms: Array
    logs: Array
    """A quadratic form and a constant for each cause, which weigh a starting offset."""


class _Gains:
    """The filter's covariance depends on the number of windows alone, so welds share it."""

    def __init__(self, model: LevelModel) -> None:
        self._model, size = model, len(model.noise)
        keep = np.exp(-1 / model.wander_steps)
        self._causes = np.array([cause.covariance for cause in model.causes])
        self._prior = self._causes.sum(axis=0)
        # The offset's three parts: at the start, wander and walk.
        self.decay, self.total = np.repeat([1, keep, 1], size), np.tile(np.eye(size), (3, 1))
        self._covariance, self._process = np.zeros((2, 3 * size, 3 * size))
        start, wander, walk = (np.s_[n * size : (n + 1) * size] for n in range(3))
        self._covariance[start, start], self._covariance[wander, wander] = self._prior, model.wander
        self._process[wander, wander] = (1 - keep**2) * np.array(model.wander)
        self._process[walk, walk] = model.walk
        self._known: list[_Gain] = []

    def __getitem__(self, count: int) -> _Gain:
        count = min(count, _STEADY_STEPS)
        while len(self._known) <= count:
            self._known.append(self._next())
        return self._known[count]

    def _next(self) -> _Gain:
        model, size, inverse = self._model, len(self._prior), np.linalg.inv
        before = self._covariance * np.outer(self.decay, self.decay) + self._process
        precision = inverse(self.total.T @ before @ self.total + model.noise)
        update = precision @ self.total.T @ before
        self._covariance = before - before @ self.total @ update
        # The filter runs with one wide prior. These put each cause's own in its place.
        known = inverse(self._covariance[:size, :size])
        widened = np.eye(size) + self._causes @ (known - inverse(self._prior))
        forms = (known @ inverse(widened) @ self._causes @ known - known) / 2
        logs = np.log([one.share for one in model.causes]) - np.linalg.slogdet(widened)[1] / 2
        return _Gain(np.linalg.cholesky(precision), update, forms, logs)


class _Lattice:
    """The hypotheses, and the moves between them: none, or to each state at each speed."""

    def __init__(self, classes: int, ages: int) -> None:
        """For `ages` steps after a change, each time at which it may have come is followed."""
        nodes = [(state, ages, 0) for state in range(classes)]
        nodes += product(range(classes), range(ages), range(2))
        self.states, self.ages, self.speeds = np.array(nodes).T
        moves = list(product(range(classes), range(2)))
        self.targets = np.array(
            [
                [nodes.index((state, age + 1, speed)) if age + 1 < ages else state]
                + [nodes.index((following, 0, pace)) for following, pace in moves]
                for state, age, speed in nodes
            ]
        )
        self.next_states, self.next_speeds = self.states[self.targets], self.speeds[self.targets]
        flat = self.targets.ravel()
        incoming = [np.flatnonzero(flat == node) for node in range(len(nodes))]
        self.incoming = np.array([np.resize(own, len(nodes)) for own in incoming])

    def chances(self, change: float) -> Array:
        classes, is_change = self.states.max() + 1, self.next_states != self.states[:, None]
        chances = is_change * change / (classes - 1) * np.array(_SPEEDS)[self.next_speeds]
        chances[:, 0] = 1 - change
        return np.asarray(chances)


_lattice = cache(_Lattice)


class Tracker:
    """For one weld. Its time counts the steps that it is given."""

    def __init__(self, model: LevelModel, change_per_step: float) -> None:
        self._gains, self._lead, self._means = model.gains, model.lead_steps, np.array(model.means)
        classes, self._size = self._means.shape
        self._lattice = lattice = _lattice(classes, ages := max(2 * self._lead - 1, 7))
        rank = self._means[:, 0].argsort().argsort()
        skips = np.abs(rank[lattice.next_states] - rank[lattice.states, None]) > 1
        self._chances = [
            lattice.chances(change) * np.where(skips, _SKIPPING, 1.0)
            for change in (change_per_step, _CHANGE_IN_PAUSE)
        ]
        self._nodes, self._one_hot = np.arange(len(lattice.ages)), np.eye(classes)[lattice.states]
        # What a window still lacks of a change, by the steps since: with the lag, or sudden.
        response, lags = np.array(model.response), np.arange(len(model.response))[:, None]
        window = np.clip(self._lead + 0.5 - np.abs(lags - self._lead), 0, 1) + 0 * response
        lacking = 1 - np.cumsum([response, window / window.sum(axis=0)], axis=1)
        self._next_means = self._means[lattice.next_states]
        sizes = self._means[lattice.states, None] - self._next_means
        self._transients = sizes[:, :, None] * lacking[lattice.next_speeds]
        # A cold start often changes the state just before the first window.
        is_steady = lattice.ages == ages
        self._weights = np.where(is_steady, 1.0, _EARLY_CHANGE / 2)
        self._before = (lattice.states + ~is_steady * (2 * lattice.speeds - 1)) % classes
        since = np.minimum(
            lags.T + 1 + lattice.ages[:, None] * len(lags) // (ages + 2), len(lags) - 1
        )
        sizes = self._means[self._before] - self._means[lattice.states]
        self._pending = sizes[:, None] * lacking[0, since]
        self._offsets = np.zeros((len(self._nodes), 3 * self._size))
        self._log_priors = np.zeros(len(self._nodes))
        self._windows = self._resumed = 0
        self.time = -1
        self._kernels: list[Array] = []
        """For each kept step, each move's share in the hypothesis that it led to."""

    def push(self, channels: Array | None, others: Sequence[Array], *, resumes: bool) -> int:
        """Take a step's channels, and what other sensors say of each class.

        Gives the time that has this step's own state: a window reaches beyond its step.
        """
        lattice, gains = self._lattice, self._gains
        resumes &= self.time >= 0
        self.time += 1
        self._resumed = self.time if resumes else self._resumed
        weights = self._weights[:, None] * self._chances[resumes] + _TINY * (self._chances[0] > 0)
        for other in others:
            then = np.where(lattice.ages < self._lead - 1, self._before, lattice.states)
            weights *= other[lattice.next_states if resumes else then[:, None]]
        offsets = self._offsets * gains.decay
        if channels is not None:
            gain, self._windows = gains[self._windows], self._windows + 1
            misses = (channels - offsets @ gains.total)[:, None] - self._next_means
            if not resumes:
                misses -= self._pending[:, :1] + self._transients[:, :, 0]
            whitened = misses @ gain.whiten
            strain = 1 + np.vecdot(whitened, whitened) / _TAILS
            weights *= strain ** (-(_TAILS + self._size) / 2)
        totals = np.bincount(lattice.targets.ravel(), weights.ravel())
        self._kernels.append(weights / totals[lattice.targets])
        best = lattice.incoming[self._nodes, weights.ravel()[lattice.incoming].argmax(axis=1)]
        parents, moves = np.divmod(best, weights.shape[1])
        self._offsets, self._log_priors = offsets[parents], self._log_priors[parents]
        self._before = np.where(moves, lattice.states[parents], self._before[parents])
        pending = self._pending[parents] + self._transients[parents, moves]
        self._pending[:, :-1], self._pending[:, -1] = 0.0 if resumes else pending[:, 1:], 0.0
        if channels is not None:
            trust = np.minimum(3 / strain[parents, moves], 1)[:, None]
            self._offsets += (trust * misses[parents, moves]) @ gain.update
            start = self._offsets[:, : self._size]
            by_cause = np.vecdot(start @ gain.forms, start) + gain.logs[:, None]
            before, self._log_priors = self._log_priors, np.logaddexp.reduce(by_cause)
            change = self._log_priors - before
            totals *= np.exp(change - change.max())
        self._weights = totals / totals.sum()
        return max(self.time - self._lead, self._resumed)

    def newest(self, complete: int, caution: float) -> Array:
        """The classes' probabilities at the newest samples. This forgets the past.

        A defect has to be `caution` times likelier than that a good weld has merely shifted.
        """
        self._kernels.clear()
        belief, steady = self._weights.copy(), self._weights[complete]
        belief[complete] = min(max(1 - steady, steady), caution * steady)
        return np.asarray(belief @ self._one_hot / belief.sum())

    def smoothed(self, since: int) -> Array:
        """Those at each time from `since` on, shape (times, classes), by all that is known."""
        beliefs = [self._weights]
        for kernel in self._kernels[::-1][: self.time - since]:
            beliefs.append(np.vecdot(kernel, beliefs[-1][self._lattice.targets]))
        return np.asarray(np.array(beliefs[::-1]) @ self._one_hot)

    def forget(self, before: int) -> None:
        del self._kernels[: -max(self.time - before, 1)]
