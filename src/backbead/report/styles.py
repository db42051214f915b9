"""How each state is drawn. Colours are Okabe and Ito's, each with a pattern and a shape."""

from collections.abc import Iterable
from itertools import cycle
from typing import NamedTuple

from backbead.core.states import (
    BURN_THROUGH,
    COMPLETE,
    IGNORE,
    INCOMPLETE,
    OUT_OF_LIMITS,
    UNDECIDED,
    in_order,
)

BLUE, VERMILION, GREEN = "#0072b2", "#d55e00", "#009e73"


class Style(NamedTuple):
    colour: str
    hatch: str
    """In matplotlib's notation."""
    marker: str


_STYLES = {
    INCOMPLETE: Style(BLUE, "/", "v"),
    COMPLETE: Style(GREEN, "", "o"),
    BURN_THROUGH: Style(VERMILION, "x", "^"),
    UNDECIDED: Style("#b8b8b8", ".", "."),
    OUT_OF_LIMITS: Style("#222222", "|", "."),
    IGNORE: Style("#f4f4f4", "", "."),
}
_FURTHER = (
    Style("#cc79a7", "\\", "s"),
    Style("#e69f00", "|", "D"),
    Style("#56b4e9", "-", "P"),
    Style("#333333", "+", "X"),
)


def styles_of(states: Iterable[str]) -> dict[str, Style]:
    further = cycle(_FURTHER)
    ordered = sorted(
        in_order(states), key=lambda state: state in (UNDECIDED, IGNORE, OUT_OF_LIMITS)
    )
    return {state: _STYLES.get(state) or next(further) for state in ordered}
