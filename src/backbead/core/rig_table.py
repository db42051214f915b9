"""What all tables of the rig have in common."""

import difflib
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

SECTIONS: dict[str, Any] = {}
"""The rig's own tables by name, to say where a key belongs."""


class RigTable(BaseModel):
    """One table of the rig. An unknown key is an error."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    @classmethod
    def known_keys(cls) -> list[str]:
        return [one.alias or name for name, one in cls.model_fields.items()]

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, table: Any) -> Any:
        for key in table if isinstance(table, dict) else ():
            if key not in cls.known_keys():
                raise ValueError(f"unknown key '{key}'. {cls._suggest(key)}")
        return table

    @classmethod
    def _suggest(cls, key: str) -> str:
        known = cls.known_keys()
        homes = [name for name, table in SECTIONS.items() if key in table.known_keys()]
        if cls.__name__ in ("JobRig", "PassRig"):
            homes = [name for name in homes if name in known]
            if homes:
                return f"It belongs in its `{homes[0]}` table."
        if homes:
            return f"It belongs under [{homes[0]}]."
        near = difflib.get_close_matches(key.casefold(), known, n=1, cutoff=0.5)
        return f"Did you mean '{near[0]}'?" if near else f"Known: {', '.join(known)}."


def first_fault(error: ValidationError, *table: str) -> str:
    fault = error.errors()[0]
    key = ".".join(map(str, (*table, *fault["loc"][:6])))
    return f"{key}: " * bool(key) + fault["msg"].removeprefix("Value error, ")
