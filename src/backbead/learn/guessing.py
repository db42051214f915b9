"""The baseline that a model has to beat: guessing from the weld's settings, with no sensor."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

Settings = Mapping[str, float | str]
Counts = Mapping[str, int]
"""Steps of each state."""


def guess_from_settings(settings: Settings, known: Sequence[tuple[Settings, Counts]]) -> str:
    """The commonest state of the `known` welds whose settings are nearest."""
    nearest = _nearest(settings, [other for other, _ in known])
    return sum((Counter(known[n][1]) for n in nearest), Counter[str]()).most_common(1)[0][0]


def _nearest(settings: Settings, known: Sequence[Settings]) -> list[int]:
    distances = np.zeros(len(known))
    for name in sorted({name for other in known for name in other} | set(settings)):
        values = [settings.get(name), *(other.get(name) for other in known)]
        if all(isinstance(value, int | float) for value in values):
            numbers = np.array(values, float)
            distances += ((numbers[1:] - numbers[0]) / (numbers.std() or 1.0)) ** 2
        else:
            distances += [value != values[0] for value in values[1:]]
    return list(np.flatnonzero(np.isclose(distances, distances.min())).tolist())


def best_guesses(welds: Sequence[tuple[Settings, Counts]]) -> list[str]:
    """For each weld, the commonest state or a guess from the others' settings: what does better."""
    total = sum((Counter(counts) for _, counts in welds), Counter[str]())
    ways = [[state] * len(welds) for state, _ in total.most_common(1)]
    if len(welds) > 1 and any(settings for settings, _ in welds):
        others = ([*welds[:n], *welds[n + 1 :]] for n in range(len(welds)))
        known = ([one for one in some if one[1]] or list(welds) for some in others)
        ways.append([guess_from_settings(w[0], k) for w, k in zip(welds, known, strict=True)])

    def right(way: list[str]) -> int:
        return sum(counts.get(state, 0) for (_, counts), state in zip(welds, way, strict=True))

    return max(ways, key=right, default=[""] * len(welds))


def height_from_settings(settings: Settings, known: Sequence[tuple[Settings, float]]) -> float:
    """The mean of a linear fit to the `known` welds' heights, and of the nearest welds' height."""
    heights_mm = np.array([height_mm for _, height_mm in known])
    every = [settings, *(other for other, _ in known)]
    names = sorted(n for n in settings if all(isinstance(one.get(n), int | float) for one in every))
    values = np.array([[one[name] for name in names] for one in every], float)
    values = (values - values[1:].mean(axis=0)) / (values[1:].std(axis=0) + 1e-9)
    own, others = values[0], values[1:]
    ridge = others.T @ others + 0.1 * np.eye(len(names))
    linear = heights_mm.mean() + own @ np.linalg.solve(
        ridge, others.T @ (heights_mm - heights_mm.mean())
    )
    nearest_mm = heights_mm[_nearest(settings, every[1:])].mean()
    return float(np.clip(linear, heights_mm.min(), heights_mm.max()) + nearest_mm) / 2
