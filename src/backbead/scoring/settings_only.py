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
