"""Signals in WelDX files, read without the weldx package."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from backbead.core.arrays import Array
from backbead.core.errors import InputError, missing_extra, parsing
from backbead.files.formats.arrays import require_size
from backbead.files.recording import Channel, ChannelFile, channel_of

_MAIN = ("welding_current", "welding_voltage")


def read(path: Path) -> ChannelFile:
    try:
        import asdf
    except ImportError:
        raise InputError(missing_extra("reading WelDX", "weldx")) from None
    with parsing("a WelDX file"), asdf.config_context() as config, path.open("rb") as file:
        config.validate_on_read = False
        with asdf.open(
            file, ignore_unrecognized_tag=True, ignore_missing_extensions=True
        ) as stored:
            tree, seen = stored.tree, set[int]()
            # The standard's own two come first, since a series is listed only once.
            found = [one for key in (*_MAIN, *tree) for one in _series(tree.get(key), key, seen)]
            found = [(name, node) for name, node in found if len(_values(node).shape) == 1]
            require_size(_values(node).shape for _, node in found)
            return ChannelFile([_channel(name, node) for name, node in found])


def _series(node: Any, name: str, seen: set[int]) -> Iterator[tuple[str, Any]]:
    """Each time series below `node`. Its name is the nearest one above it."""
    if id(node) in seen or not isinstance(node, dict | list):
        return
    seen.add(id(node))
    if isinstance(node, list):
        for inner in node:
            yield from _series(inner, name, seen)
    elif _time(node) is not None and hasattr(_values(node), "shape"):
        yield name, node
    else:
        name = name if name in _MAIN else str(node.get("name", name))
        for key, inner in node.items():
            own = name if name in _MAIN or key == "data" or "name" in node else f"{name}/{key}"
            # What the power source was set to is no measurement.
            if key != "parameters":
                yield from _series(inner, own, seen)


def _values(node: Any) -> Any:
    """A time series has `values`, and a labelled array has a variable under `data`."""
    data = node.get("data")
    return data.get("data") if isinstance(data, dict) else node.get("values")


def _time(node: Any) -> Any:
    coordinates = node.get("coordinates")
    listed = coordinates if isinstance(coordinates, list) else ()
    times = (
        one.get("data") for one in listed if isinstance(one, dict) and one.get("name") == "time"
    )
    return next(times, node.get("time"))


def _channel(name: str, node: Any) -> Channel:
    described = node["data"] if isinstance(node.get("data"), dict) else node
    unit = described.get("units", described.get("unit"))
    channel = channel_of(name, np.asarray(_values(node)), str(unit) if unit else None)
    time_s = _seconds(_time(node), len(channel.values))
    return replace(channel, stamps=Channel("time", "s", time_s))


def _seconds(time: Any, count: int) -> Array:
    if not isinstance(time, dict):
        return np.asarray(np.asarray(time).astype("timedelta64[ns]") / np.timedelta64(1, "s"))
    if "values" in time:
        return _seconds(time["values"], count)
    # Evenly spaced times are stored by their ends.
    return np.linspace(_instant_s(time["start"]), _instant_s(time["end"]), count)


def _instant_s(node: Any) -> float:
    text = str(node["value"] if isinstance(node, dict) else node)
    return (pd.Timedelta(text) if "P" in text else pd.Timestamp(text)).value / 1e9
