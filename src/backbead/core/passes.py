"""The passes of a seam by name, and which of them is the root."""

import re
from collections.abc import Sequence

from backbead.core.errors import InputError
from backbead.core.text import squeezed

ROOT = "root"
_ROOT_WORDS = ("root", "wurzel")
_LATER_WORDS = ("hot", "fill", "filler", "cap", "capping", "cover", "füll", "deck", "zwischen")


def pass_key(name: str) -> str:
    """What names are compared by: 'Root pass' is 'root', and 'Pass 02' is '2'."""
    key = re.sub(
        r"^(pass|run|layer|lage|p)(?=\d)|(pass|run|layer|lage)(?=\d*$)", "", squeezed(name)
    )
    return str(int(key)) if key.isdecimal() else key


def is_root_name(name: str) -> bool | None:
    """None for a name that does not say."""
    if (key := pass_key(name)).isdecimal():
        return {0: None, 1: True}.get(int(key), False) if not re.search(r"\d\D+\d", name) else None
    word = key.rstrip("0123456789")
    return True if word in _ROOT_WORDS else False if word in _LATER_WORDS else None


def declared_name(name: str, declared: Sequence[str]) -> str:
    """The pass as the rig declares it, by its name or its number.

    Raises InputError where it cannot be told whether that is the root.
    """
    keys, key = [pass_key(one) for one in declared], pass_key(name)
    if key in keys:
        return declared[keys.index(key)]
    is_root = is_root_name(name)
    if declared and is_root and is_root_name(declared[0]) is not False:
        return declared[0]
    if declared and is_root is not None and key.isdecimal() and int(key) <= len(declared):
        return declared[int(key) - 1]
    if declared:
        raise InputError(f"'{name}' is none of the rig's passes, which are {', '.join(declared)}.")
    if is_root is None:
        raise InputError(
            f"'{name}' is no pass of a seam. Write root, hot, fill or cap, or a number from 1. If "
            'the column says whether the weld passed, rename it, or give state = "its header" '
            "under [columns] in rig.toml."
        )
    return ROOT if is_root else name
