"""Which trial welds would teach the most, by their settings and their number."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, count, pairwise
from typing import Literal

import numpy as np

from backbead.core.states import BURN_THROUGH, COMPLETE, INCOMPLETE, PENETRATION_STATES, in_order
from backbead.core.words import counted, spoken
from backbead.scoring.predictions import Predictions
from backbead.scoring.shop import escape_bound, escapes_and_stops

Setting = tuple[tuple[str, float | str], ...]

_ENOUGH_WELDS, _AT_A_SETTING, _MOST_BOUNDARIES = 5, 2, 3
_WANTED_BOUND = 0.05
_MIXED = 0.1
"""A setting gives a state if this share of its steps has it."""
_DEPTHS = {INCOMPLETE: -1, COMPLETE: 0, BURN_THROUGH: 1}
_UNITS = {
    "wire_feed_m_min": "a wire feed of {:.3g} m/min",
    "root_gap_mm": "a root gap of {:.3g} mm",
}


@dataclass(frozen=True)
class NextWelds:
    reason: Literal["thin_state", "untried_boundary", "escape_bound"]
    welds: int
    states: list[str]
    """What they should give."""
    settings: dict[str, float | str]
    """Empty where the trial log has none."""
    advice: str


class _Window:
    """Which states each setting has given."""

    def __init__(self, welds: Sequence[Predictions]) -> None:
        self.steps = defaultdict[Setting, Counter[str]](Counter)
        self.holders = defaultdict[str, set[int]](set)
        for weld in welds:
            own = Counter[str](weld.truth[weld.scored])
            if own:
                self.steps[tuple(sorted(weld.settings.items()))] += own
            for state in own:
                self.holders[state].add(weld.origin)
        values = defaultdict(set)
        for key, value in (pair for setting in self.steps for pair in setting):
            values[key].add(value)
        self.varied = [key for key, own in values.items() if len(own) > 1]

    def share(self, setting: Setting, state: str) -> float:
        return self.steps[setting][state] / self.steps[setting].total()

    def states(self, setting: Setting) -> set[str]:
        return {state for state in self.steps[setting] if self.share(setting, state) >= _MIXED}

    def lines(self) -> Iterator[tuple[str, list[tuple[float, Setting]]]]:
        """The settings that differ in one number alone, in its order."""
        for key in self.varied:
            by_rest = defaultdict(list)
            for setting in self.steps:
                if isinstance(value := dict(setting).get(key), float):
                    by_rest[tuple(p for p in setting if p[0] != key)].append((value, setting))
            yield from ((key, sorted(line)) for line in by_rest.values() if len(line) > 1)

    def in_words(self, settings: dict[str, float | str]) -> str:
        named = [_named(key, value) for key, value in settings.items() if key in self.varied]
        return " at " + " and ".join(named) if named else ""


def next_welds(welds: Sequence[Predictions]) -> list[NextWelds]:
    window = _Window(welds)
    return [*_thin_states(window), *_boundaries(window), *_for_the_bound(welds, window)]


def _named(key: str, value: float | str) -> str:
    if isinstance(value, str):
        return f"{key.removeprefix('set_')} {value}"
    if key == "travel_speed_mm_s":
        return f"a travel speed of {6 * value:.3g} cm/min"
    return _UNITS[key].format(value) if key in _UNITS else f"{key.removeprefix('set_')} {value:.3g}"


def _thin_states(window: _Window) -> Iterator[NextWelds]:
    for state in in_order([*PENETRATION_STATES, *window.holders]):
        have = len(window.holders.get(state, ()))
        if have >= _ENOUGH_WELDS:
            continue
        if have:
            settings = dict(max(window.steps, key=lambda one: window.share(one, state)))
            found, how = f"Only {counted(have, 'weld')} {'have' if have > 1 else 'has'}", ""
        else:
            settings, found = _beyond(window, state), "No weld has"
            how = "" if settings else _HOW.get(state, "")
        more = _ENOUGH_WELDS - have
        advice = f"{found} {spoken(state)}. Weld {more} more{window.in_words(settings)}{how}."
        yield NextWelds("thin_state", more, [state], settings, advice)


_HOW = {
    INCOMPLETE: ", with less wire feed or a tighter gap than any so far",
    BURN_THROUGH: ", with more wire feed or a wider gap than any so far",
}


def _beyond(window: _Window, state: str) -> dict[str, float | str]:
    """One step past the hottest or the coldest setting, along what moves the depth the most."""

    def depth(setting: Setting) -> float:
        return sum(window.share(setting, own) * level for own, level in _DEPTHS.items())

    sign, found = _DEPTHS.get(state, 0), []
    for key, line in window.lines():
        # Where the states don't tell, more wire or a wider gap gives more depth.
        rise = depth(line[-1][1]) - depth(line[0][1]) or 0.01 * (key in _UNITS)
        (before, _), (last, edge) = line[-2:] if rise * sign > 0 else line[1::-1]
        if rise * sign and (value := 2 * last - before) >= 0:
            found.append(
                (sign * depth(edge), abs(rise), value, dict(edge) | {key: round(value, 6)})
            )
    return max(found, key=lambda one: one[:3])[3] if found else {}


def _boundaries(window: _Window) -> Iterator[NextWelds]:
    """Between a good setting and a bad one beside it, of which neither gives both."""
    pairs = [(a, b) for _, line in window.lines() for (_, a), (_, b) in pairwise(line)]
    pairs = pairs or sorted(combinations(window.steps, 2), key=lambda p: _distance(window, *p))
    found: dict[str, list[NextWelds]] = defaultdict(list)
    for first, second in pairs:
        one, other = window.states(first), window.states(second)
        if one & other or dict(first).keys() != dict(second).keys():
            continue
        settings: dict[str, float | str] = {
            key: round((a + b) / 2, 6) if isinstance(a, float) and isinstance(b, float) else a
            for (key, a), (_, b) in zip(first, second, strict=True)
        }
        states = in_order(one | other)
        if tuple(settings.items()) not in window.steps:
            names = f"{', '.join(map(spoken, states[:-1]))} and {spoken(states[-1])}"
            advice = (
                f"The boundary between {names} is untried{window.in_words(settings)}. Weld "
                f"{_AT_A_SETTING} there."
            )
            found[names].append(
                NextWelds("untried_boundary", _AT_A_SETTING, states, settings, advice)
            )
    by_turns = sorted(
        ((n, k, one) for k, some in enumerate(found.values()) for n, one in enumerate(some)),
        key=lambda t: t[:2],
    )
    yield from (one for *_, one in by_turns[:_MOST_BOUNDARIES])


def _distance(window: _Window, first: Setting, second: Setting) -> float:
    """In units of each setting's range."""
    total = 0.0
    for key in window.varied:
        a, b = dict(first).get(key), dict(second).get(key)
        values = [v for setting in window.steps if isinstance(v := dict(setting).get(key), float)]
        is_number = isinstance(a, float) and isinstance(b, float) and np.ptp(values) > 0
        total += abs(a - b) / np.ptp(values) if is_number else a != b  # type: ignore[operator]
    return total


def _for_the_bound(welds: Sequence[Predictions], window: _Window) -> Iterator[NextWelds]:
    if any(weld.result is None for weld in welds):
        return
    escapes, stops = escapes_and_stops(welds)
    more = next(n for n in count() if escape_bound(escapes, stops + n) < _WANTED_BOUND)
    # A weld that is only just bad is the likeliest to escape.
    bad = [one for one in window.steps if window.states(one) - {COMPLETE}]
    settings = dict(max(bad, key=lambda one: window.share(one, COMPLETE), default=()))
    where = window.in_words(settings)
    if more:
        advice = (
            f"{counted(more, 'more bad weld')} would bring the bound on escapes under "
            f"{_WANTED_BOUND:.0%}, if none of them comes out ok."
            + f" Spread them over the settings that are only just bad, starting{where}."
            * bool(where)
        )
        yield NextWelds(
            "escape_bound", more, in_order({*window.holders} - {COMPLETE}), settings, advice
        )
