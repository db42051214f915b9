"""Penetration states, the words users have for them, and the reasons for giving none."""

import difflib
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Final, Literal
from unicodedata import normalize

from backbead.core.errors import InputError

INCOMPLETE: Final = "incomplete"
COMPLETE: Final = "complete"
BURN_THROUGH: Final = "burn_through"
EXCESS: Final = "excess_penetration"
REJECT: Final = "reject"
"""A defect of unnamed kind."""
OUT_OF_LIMITS: Final = "out_of_limits"
"""The alarm for a broken limit of the procedure. No span has it as its state."""
UNDECIDED: Final = "undecided"
IGNORE: Final = "ignore"
PENETRATION_STATES: Final = (INCOMPLETE, COMPLETE, BURN_THROUGH)
ISO_6520: Final = {INCOMPLETE: "4021", EXCESS: "504", BURN_THROUGH: "510", "lack_of_fusion": "401"}
"""The imperfections' reference numbers in ISO 6520-1."""

Reason = Literal[
    "no_arc",
    "settling",
    "gap",
    "clipped",
    "frozen",
    "no_picture",
    "unfamiliar",
    "unsure",
    "not_welded",
    "not_judged",
]

_WORDS = {
    INCOMPLETE: "incomplete pjp ip lop lackofpenetration incompletepenetration partialpenetration "
    "lackofpen incompletepen partialpen",
    COMPLETE: "complete cjp dp good goodweld ok completepenetration fullpenetration fullpen "
    "accept accepted",
    BURN_THROUGH: "burnthrough bt burnthru blowthrough blowthru",
    REJECT: "reject rejected",
}
STATE_BY_WORD = {word: state for state, words in _WORDS.items() for word in words.split()}


def snake_case(text: str) -> str:
    """Lower case, with one underscore for any spaces, hyphens and dashes."""
    return re.sub(r"[\s_\-\u2010-\u2015]+", "_", normalize("NFC", text).casefold()).strip("_")


def _number(text: str) -> float | None:
    return float(text.replace(",", ".")) if re.fullmatch(r"[+-]?\d+([.,]\d*)?", text) else None


def _key(text: str) -> str | float:
    number = _number(text.strip())
    return snake_case(text).replace("_", "") if number is None else number


def parse_state(text: str, own_words: Mapping[str, str]) -> str:
    """The class that `text` names. `own_words` is the rig's [states] table."""
    text = {_key(word): state for word, state in own_words.items()}.get(_key(text), text)
    key = _key(text)
    if isinstance(key, float):
        raise InputError(
            f"the state '{text}' is a bare number, and labs number states differently. "
            f'Write the name, or add to rig.toml:\n  [states]\n  "{text}" = "complete"  '
            "# or incomplete, or burn_through"
        )
    if key in (UNDECIDED, _key(OUT_OF_LIMITS)) or not any(letter.isalpha() for letter in key):
        raise InputError(f"'{text}' is no state. Write a state's name, or 'ignore'.")
    return STATE_BY_WORD.get(key, snake_case(text))


def near_word(word: str, words: list[str]) -> str | None:
    """The one of `words` that it may be a typo of."""
    # 'nok' is one letter off 'ok', and 'crack_2' off 'crack_1'.
    words = [one for one in words if re.findall(r"\d", one) == re.findall(r"\d", word)]
    swapped = [one for one in words if sorted(one) == sorted(word)]
    long = [one for one in words if len(one) > 3]
    return next(iter(swapped + difflib.get_close_matches(word, long, n=1, cutoff=0.8)), None)


def in_order(states: Iterable[str]) -> list[str]:
    """The distinct states, by growing penetration and then by name."""
    distinct = set(states)
    known = [state for state in PENETRATION_STATES if state in distinct]
    return [*known, *sorted(distinct.difference(known))]


def in_one_weld(welds: Iterable[tuple[int, Iterable[str]]]) -> list[str]:
    """The states that only one of the numbered welds has. No weld left out can validate those."""
    pairs = {(number, state) for number, states in welds for state in states}
    return in_order(state for state, welds in Counter(s for _, s in pairs).items() if welds == 1)
