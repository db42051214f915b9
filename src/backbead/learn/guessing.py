"""The baseline that a model has to beat: guessing from the weld's settings, with no sensor."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

Settings = Mapping[str, float | str]
Counts = Mapping[str, int]
"""Steps of each state."""


def guess_from_settings(settings: Settings, known: Sequence[tuple[Settings, Counts]]) -> str:
    """The commonest state of the `known` welds whose settings are nearest."""
    distances = np.zeros(len(known))
    for name in sorted({name for other, _ in known for name in other} | set(settings)):
        values = [settings.get(name), *(other.get(name) for other, _ in known)]
        if all(isinstance(value, int | float) for value in values):
            numbers = np.array(values, float)
            distances += ((numbers[1:] - numbers[0]) / (numbers.std() or 1.0)) ** 2
        else:
            distances += [value != values[0] for value in values[1:]]
    nearest = np.flatnonzero(np.isclose(distances, distances.min())).tolist()
    return sum((Counter(known[n][1]) for n in nearest), Counter[str]()).most_common(1)[0][0]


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
