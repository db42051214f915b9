"""Following the state together with a hidden offset, for a sensor whose level may have shifted.

Each window gives a few channels: levels, which a shift moves, and cues, which it does not. Each
is its state's mean, plus an offset of the weld, plus noise. A change of level is then sharp
evidence, and the level itself weak evidence. This is a switching Kalman filter: a hypothesis is
a state and the time since it began, and it keeps the offsets of its likeliest past.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from backbead.core.arrays import Array

Matrix = list[list[float]]
_TAILS = 8.0
"""The degrees of freedom of the noise, so that one odd window decides nothing."""
_STEADY_STEPS, _GAINS_AT_ONCE = 1200, 32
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
class NewestLevel:
    """The first channel over a window's newest samples alone, which shows a change sooner."""

    response: list[float]
    sudden: list[float]
    noise: float


@dataclass(frozen=True)
class LevelModel:
    """How a sensor's channels follow the state. Each covariance is over the channels."""

    means: Matrix
    """Shape (classes, channels), against complete."""
    response: Matrix
    """Shape (steps, channels): each step's weight in a window, the newest first."""
    sudden: Matrix
    """The same, for a change that comes without the pool's lag."""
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
    newest: NewestLevel | None = None
    """None where so few samples are too noisy."""

    @cached_property
    def for_weaving(self) -> "LevelModel":
        """Weaving swings the level within a window, so only whole windows say anything."""
        return replace(self, newest=None) if self.newest else self

    @cached_property
    def for_alarm(self) -> "LevelModel":
        """With the newest level in place of the first channel, if there is one."""
        if not (newest := self.newest):
            return self
        response, sudden, noise = map(np.array, (self.response, self.sudden, self.noise))
        noise[0] = noise[:, 0] = 0.0  # the other channels are of earlier samples
        response[:, 0], sudden[:, 0], noise[0, 0] = newest.response, newest.sudden, newest.noise
        return replace(
            self, response=response.tolist(), sudden=sudden.tolist(), noise=noise.tolist()
        )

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
        """The classes' probabilities by each window alone, if nothing has shifted."""
        logits = np.vecdot(channels[:, None], self._linear[0]) - self._linear[1]
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return np.asarray(odds / odds.sum(axis=1, keepdims=True))


class _Gain(NamedTuple):
    whiten: Array
    update: Array
    forms: Array
    logs: Array
    """A quadratic form and a constant for each cause, which weigh a starting offset."""

    def log_priors(self, starts: Array) -> Array:
        """Of starting offsets, shape (channels, n)."""
        by_cause = self.forms.dot((starts[:, None] * starts).reshape(-1, starts.shape[1]))
        by_cause += self.logs
        likeliest = np.maximum.reduce(by_cause)
        return np.asarray(likeliest + np.log(np.add.reduce(np.exp(by_cause - likeliest))))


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
        self.per_tail, self._known = np.full(size, 1 / _TAILS), list[_Gain]()

    def __getitem__(self, count: int) -> _Gain:
        count = min(count, _STEADY_STEPS)
        while len(self._known) <= count:
            self._known += self._further()
        return self._known[count]

    def _further(self) -> Iterator[_Gain]:
        size, inverse, rows = len(self._prior), np.linalg.inv, []
        decay, noise = np.outer(self.decay, self.decay), np.array(self._model.noise)
        for _ in range(_GAINS_AT_ONCE):
            before = self._covariance * decay + self._process
            shared = before.dot(self.total)
            precision = inverse(self.total.T.dot(shared) + noise)
            self._covariance = before - shared.dot(update := precision.dot(shared.T))
            # Rounding would otherwise let it drift from being symmetric.
            self._covariance = (self._covariance + self._covariance.T) / 2
            rows.append((precision, update, self._covariance[:size, :size]))
        precisions, updates, of_start = map(np.array, zip(*rows, strict=True))
        # The filter runs with one wide prior. These put each cause's own in its place.
        known = inverse(of_start)[:, None]
        widened = np.eye(size) + self._causes @ (known - inverse(self._prior))
        forms = (known @ inverse(widened) @ self._causes @ known - known) / 2
        logs = np.log([one.share for one in self._model.causes]) - np.linalg.slogdet(widened)[1] / 2
        whitening = np.linalg.cholesky(precisions)
        return map(_Gain, whitening, updates, forms.reshape(*logs.shape, -1), logs[..., None])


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
        # Each move of each hypothesis has a place in one flat row.
        self.ends, self.sources = self.targets.ravel(), np.arange(len(nodes)).repeat(1 + len(moves))
        incoming = [np.flatnonzero(self.ends == node) for node in range(len(nodes))]
        self._only = np.array([own[0] for own in incoming])
        self._merging = np.flatnonzero([len(own) > 1 for own in incoming])
        self._rivals = np.array([np.resize(incoming[node], len(nodes)) for node in self._merging])
        self._firsts = np.arange(len(self._merging)) * len(nodes)

    def likeliest(self, weights: Array) -> Array:
        """For each hypothesis, the heaviest of the moves that lead to it."""
        best, rivals = self._only.copy(), self._rivals
        best[self._merging] = rivals.take(self._firsts + weights.take(rivals).argmax(axis=1))
        return best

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
            (lattice.chances(change) * np.where(skips, _SKIPPING, 1.0)).ravel()
            for change in (change_per_step, _CHANGE_IN_PAUSE)
        ]
        self._floor, self._one_hot = _TINY * (self._chances[0] > 0), np.eye(classes)[lattice.states]

        # What a window still lacks of a change, by the steps since: with the lag, or sudden.
        lacking = 1 - np.cumsum([model.response, model.sudden], axis=1)
        lacking, lags = np.pad(lacking, ((0, 0), (0, 1), (0, 0))), len(model.response)
        means = self._means[lattice.next_states.ravel()]
        sizes = self._means[lattice.states[lattice.sources]] - means
        transients = (sizes[:, None] * lacking[lattice.next_speeds.ravel()]).reshape(len(means), -1)
        self._expected = means + transients[:, : self._size], means
        self._transients = transients[:, self._size :].copy()

        # A cold start often changes the state just before the first window.
        is_steady = lattice.ages == ages
        self._weights = np.where(is_steady, 1.0, _EARLY_CHANGE / 2)
        self._before = (lattice.states + ~is_steady * (2 * lattice.speeds - 1)) % classes
        since = np.arange(1, lags + 2) + lattice.ages[:, None] * lags // (ages + 2)
        sizes = self._means[self._before] - self._means[lattice.states]
        self._pending = (sizes[:, None] * lacking[0, since.clip(max=lags)]).reshape(len(sizes), -1)
        self._offsets = np.zeros((len(sizes), 3 * self._size))
        self._log_priors = np.zeros(len(sizes))
        self._windows = self._resumed = 0
        self.time = -1
        self._kernels: list[Array] = []
        """For each kept step, each move's share in the hypothesis that it led to."""

    def push(self, channels: Array | None, others: Sequence[Array], *, resumes: bool) -> int:
        """Take a step's channels, and what other sensors say of each class.

        Gives the time that has this step's own state: a window reaches beyond its step.
        """
        # This runs twice for each step, so it keeps to flat arrays, and to `take` for indexing.
        lattice, gains, size = self._lattice, self._gains, self._size
        sources = lattice.sources
        resumes &= self.time >= 0
        self.time += 1
        self._resumed = self.time if resumes else self._resumed
        weights = self._weights.take(sources) * self._chances[resumes] + self._floor
        for other in others:
            then = np.where(lattice.ages < self._lead - 1, self._before, lattice.states)
            weights *= other.take(lattice.states.take(lattice.ends) if resumes else then[sources])
        if resumes:
            self._pending[:] = 0.0

        offsets = self._offsets * gains.decay
        if channels is not None:
            gain, self._windows = gains[self._windows], self._windows + 1
            misses = channels - offsets.dot(gains.total) - self._pending[:, :size]
            misses = misses.take(sources, 0) - self._expected[resumes]
            strain = 1 + np.square(misses.dot(gain.whiten)).dot(gains.per_tail)
            weights *= strain ** (-(_TAILS + size) / 2)
        totals = np.bincount(lattice.ends, weights)
        self._kernels.append((weights / totals.take(lattice.ends)).reshape(len(totals), -1))

        parents = sources.take(best := lattice.likeliest(weights))
        self._offsets, self._log_priors = offsets.take(parents, 0), self._log_priors.take(parents)
        self._before = np.where(lattice.ages, self._before[parents], lattice.states[parents])
        if not resumes:
            pending = self._pending.take(parents, 0)[:, size:]
            np.add(pending, self._transients.take(best, 0), out=self._pending[:, :-size])
        if channels is not None:
            trust = np.minimum(3 / strain.take(best), 1)[:, None]
            self._offsets += (trust * misses.take(best, 0)).dot(gain.update)
            before, self._log_priors = self._log_priors, gain.log_priors(self._offsets[:, :size].T)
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
        for kernel in self._kernels[: since - self.time - 1 : -1]:
            beliefs.append(np.vecdot(kernel, beliefs[-1][self._lattice.targets]))
        return np.asarray(np.array(beliefs[::-1]) @ self._one_hot)

    def forget(self, before: int) -> None:
        del self._kernels[: -max(self.time - before, 1)]
