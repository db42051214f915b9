"""Following the state together with a hidden offset, for a sensor whose level may have shifted.

Each window gives a few channels: levels, which a shift moves, and cues, which it does not. Each
is its state's mean, plus an offset of the weld, plus noise. A change of level is then sharp
evidence, and the level itself weak evidence. This is a switching Kalman filter: a hypothesis is
a state, the state before it and the time since, and it keeps the offsets of its likeliest past.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import permutations
from typing import NamedTuple

import numpy as np

from backbead.core.arrays import Array

Matrix = list[list[float]]
_AGES = 7
"""For this many steps after a change, each time at which it may have come is followed."""
_TAILS = 8.0
"""The degrees of freedom of the noise, so that one odd window decides nothing."""
_STEADY_STEPS = 1200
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


def _hypotheses(classes: int) -> tuple[Array, Array]:
    """Each one's state, earlier state and age; and the one that each next state leads to."""
    nodes = [(state, state, _AGES) for state in range(classes)]
    nodes += [(*pair, age) for pair in permutations(range(classes), 2) for age in range(_AGES)]

    def after(state: int, before: int, age: int, following: int) -> int:
        if following != state:
            return nodes.index((following, state, 0))
        return nodes.index((state, before, age + 1)) if age + 1 < _AGES else state

    targets = [[after(*node, following) for following in range(classes)] for node in nodes]
    return np.array(nodes).T, np.array(targets)


class Tracker:
    """For one weld. Its time counts the steps that it is given."""

    def __init__(self, model: LevelModel, change_per_step: float) -> None:
        self._gains, self._lead = model.gains, model.lead_steps
        self._means, self._response = np.array(model.means), np.array(model.response)
        classes, self._size = self._means.shape
        (self._states, before, ages), self._targets = _hypotheses(classes)
        self._nodes, self._one_hot = np.arange(len(self._states)), np.eye(classes)[self._states]
        self._chances, self._chances_in_pause = (
            np.where(self._one_hot, 1 - change, change / (classes - 1))
            for change in (change_per_step, _CHANGE_IN_PAUSE)
        )
        # A cold start often changes the state just before the first window.
        self._weights = np.where(self._nodes < classes, 1.0, _EARLY_CHANGE / (classes - 1))
        lags = np.arange(len(self._response))
        is_since = lags <= ages[:, None] * len(lags) / (_AGES + 2)
        self._past = np.where(is_since, self._states[:, None], before[:, None])
        self._offsets = np.zeros((len(self._nodes), 3 * self._size))
        self._log_priors = np.zeros(len(self._nodes))
        self._windows = self._resumed = 0
        self.time = -1
        self._kernels: list[Array] = []
        """For each kept step, how each hypothesis came from those before."""

    def push(self, channels: Array | None, others: Sequence[Array], *, resumes: bool) -> int:
        """Take a step's channels, and what other sensors say of each class.

        Gives the time that has this step's own state: a window reaches beyond its step.
        """
        nodes, gains, states = self._nodes, self._gains, self._states
        resumes &= self.time >= 0
        self.time += 1
        self._resumed = self.time if resumes else self._resumed
        weights = self._weights[:, None] * (self._chances_in_pause if resumes else self._chances)
        for other in others:
            weights *= other if resumes else other[self._past[:, self._lead - 1]][:, None]
        offsets = self._offsets * gains.decay
        if channels is not None:
            gain, self._windows = gains[self._windows], self._windows + 1
            expected = self._means * (1 if resumes else self._response[0])
            if not resumes:
                past = self._means[self._past[:, :-1]]
                expected = expected + np.einsum("nsc,sc->nc", past, self._response[1:])[:, None]
            misses = (channels - offsets @ gains.total)[:, None] - expected
            whitened = misses @ gain.whiten
            strain = 1 + np.vecdot(whitened, whitened) / _TAILS
            weights *= strain ** (-(_TAILS + self._size) / 2)
        kernel = np.zeros((len(nodes), len(nodes)))
        kernel[self._targets, nodes[:, None]] = weights + 1e-250
        parents, totals = kernel.argmax(axis=1), kernel.sum(axis=1)
        self._kernels.append(kernel / totals[:, None])
        self._offsets, self._log_priors = offsets[parents], self._log_priors[parents]
        self._past[:, 1:] = states[:, None] if resumes else self._past[parents, :-1]
        if channels is not None:
            trust = np.minimum(3 / strain[parents, states], 1)[:, None]
            self._offsets += (trust * misses[parents, states]) @ gain.update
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
            beliefs.append(beliefs[-1] @ kernel)
        return np.asarray(np.array(beliefs[::-1]) @ self._one_hot)

    def forget(self, before: int) -> None:
        del self._kernels[: -max(self.time - before, 1)]
