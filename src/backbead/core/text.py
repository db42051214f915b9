"""Bytes to text, and the form in which names are compared."""

import re
import unicodedata

import charset_normalizer

from backbead.core.errors import InputError

# Left to guess freely, the detector takes a lone µ for Chinese.
_GUESSED_ENCODINGS = ["ascii", "utf_8", "utf_16", "cp1252"]
ENCODING_FIX = 'name its code page in rig.toml:\n  [signal]\n  encoding = "cp949"  # or gbk, cp932'


def decode(data: bytes, encoding: str | None = None) -> str:
    """`encoding` takes the place of Western Windows. Unicode is recognised in any case."""
    candidates = [*_GUESSED_ENCODINGS[:-1], encoding] if encoding else _GUESSED_ENCODINGS
    matches = charset_normalizer.from_bytes(
        data, cp_isolation=candidates, threshold=1.0, preemptive_behaviour=False
    )
    if not matches:
        raise InputError(
            f"it is not UTF-8, UTF-16 or {encoding or 'Western Windows'} text. If it is text, "
            f"{ENCODING_FIX}"
        )
    return str(matches.best()).removeprefix("\ufeff")


def folded(text: str) -> str:
    """In lower case, with full-width and composed letters in their plain form."""
    # Folding turns the micro sign into the Greek letter.
    return unicodedata.normalize("NFKC", text).casefold().replace("μ", "u")


def squeezed(text: str) -> str:
    """Letters and digits alone: 'Start (s)' is 'starts'."""
    return re.sub(r"[\W_]+", "", folded(text))


def garbled_hint(*texts: str) -> str:
    """For the end of a message about names that may have been decoded wrongly."""
    return "" if "".join(texts).isascii() else f"\nIf that looks garbled, {ENCODING_FIX}"


def printable(text: str) -> str:
    """With the characters that would command a terminal written out, as \\x1b."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", lambda one: f"\\x{ord(one[0]):02x}", text)
