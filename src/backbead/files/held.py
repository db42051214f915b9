"""Signals that are held in memory, and not in a file."""

import sys
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeAlias

from backbead.core.errors import InputError, UsageError, about
from backbead.core.rig_file import RigLike, find_rig
from backbead.core.signal import Signal
from backbead.files.signal import checked, to_signal

if TYPE_CHECKING:
    from pandas import DataFrame

Held: TypeAlias = "Signal | DataFrame"


def _is_held(one: object) -> bool:
    pandas = sys.modules.get("pandas")  # whoever has a DataFrame has loaded it
    return isinstance(one, Signal) or bool(pandas and isinstance(one, pandas.DataFrame))


def held_signals(inputs: Any, rig: RigLike) -> dict[str, Signal]:
    """By a name for each. Empty if the inputs are files."""
    given = inputs if isinstance(inputs, list | tuple) else [inputs]
    if not any(map(_is_held, given)):
        return {}
    if not all(map(_is_held, given)):
        raise UsageError("give either files, or signals and DataFrames.")
    wiring, ring, signals = (found := find_rig(rig)).signal, found.process.ring, {}
    for number, one in enumerate(given, 1):
        with about(name := f"signal-{number}" if len(given) > 1 else "signal"):
            if not isinstance(one, Signal):
                from backbead.files.formats.parquet import frame_channels

                if one.empty:
                    raise InputError("the DataFrame has no samples.")
                is_simulated = bool(one.attrs.get("simulated"))
                one = to_signal(frame_channels(one), wiring, ring)
                one = replace(one, simulated=one.simulated or is_simulated)
            signals[name] = checked(one, wiring)
    return signals
