"""How each state is drawn. Colours are Okabe and Ito's, each with a pattern and a shape."""

from collections.abc import Iterable
from itertools import cycle
from typing import NamedTuple

from backbead.core.states import BURN_THROUGH, COMPLETE, IGNORE, INCOMPLETE, UNDECIDED, in_order

BLUE, VERMILION, GREEN, GREY = "#0072b2", "#d55e00", "#009e73", "#666666"


class Look(NamedTuple):
    colour: str
    hatch: str
    """In matplotlib's notation."""
    marker: str


_LOOKS = {
    INCOMPLETE: Look(BLUE, "/", "v"),
    COMPLETE: Look(GREEN, "", "o"),
    BURN_THROUGH: Look(VERMILION, "x", "^"),
    UNDECIDED: Look("#b8b8b8", ".", "."),
    IGNORE: Look("#f4f4f4", "", "."),
}
_FURTHER = (
    Look("#cc79a7", "\\", "s"),
    Look("#e69f00", "|", "D"),
    Look("#56b4e9", "-", "P"),
    Look("#333333", "+", "X"),
)


def looks_of(states: Iterable[str]) -> dict[str, Look]:
    further = cycle(_FURTHER)
    ordered = sorted(in_order(states), key=lambda state: state in (UNDECIDED, IGNORE))
    return {state: _LOOKS.get(state) or next(further) for state in ordered}
