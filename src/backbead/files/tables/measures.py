"""The columns of a table that hold a named quantity, in whatever unit their header gives."""

from collections.abc import Sequence

import numpy as np

from backbead.core.arrays import Array
from backbead.core.errors import InputError
from backbead.core.text import garbled_hint, squeezed
from backbead.files.tables.table import Column, Table
from backbead.files.units import Units, split_unit


def measures(
    table: Table, stems: Sequence[str], units: Units, usual: str, others: Sequence[Units] = ()
) -> dict[Column, Array]:
    """The columns named by one of `stems` and a unit, in the base unit.

    Raises InputError for such a column whose unit is unknown, or is missing. Its message
    suggests the name `usual`. A column in one of the `others` is passed over.
    """
    found = {}
    for column in table.columns:
        name, bare = squeezed(column.name), squeezed(split_unit(column.name)[0])
        rests = [name.removeprefix(stem) for stem in map(squeezed, stems) if name.startswith(stem)]
        spelt = (unit for rest in rests for unit in (rest, rest.removeprefix("in")))
        if bare in map(squeezed, stems):
            unit = column.unit
        elif (unit := next(filter(units.factor, spelt), None)) is None:
            continue
        values, unit = column.numbers(unit)
        if np.isnan(values).all():
            continue
        factor = units.factor(unit or "")
        if factor is None and any(other.factor(unit or "") for other in others):
            continue
        if factor is None:
            fault = f"is in '{unit}', which is no unit known for it" if unit else "has no unit"
            raise InputError(
                f"the column '{column.name}' {fault}. Put the unit in its name, or in its key "
                f"in the rig, as in {usual}.{garbled_hint(unit or '')}"
            )
        # Rounded, or 200 µm would fall just short of 0.2 mm.
        found[column] = (
            values if factor == 1 else np.round(np.clip(values, -1e15, 1e15) * factor, 12)
        )
    return found


def measure(
    table: Table, stems: Sequence[str], units: Units, *, others: Sequence[Units] = ()
) -> Array | None:
    """As `measures`, where at most one column may hold the quantity."""
    found = measures(table, stems, units, f"{stems[0]}_{units.base}", others)
    if len(found) > 1:
        first, second, *_ = (column.name for column in found)
        raise InputError(f"the columns '{first}' and '{second}' give the same thing. Keep one.")
    return next(iter(found.values()), None)


def keys_for(stems: Sequence[str], units: Units) -> list[str]:
    """Every name that such a column may have, for finding the header."""
    return [squeezed(stem) + unit for stem in stems for unit in ("", *units.factors)]
