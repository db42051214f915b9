"""The sensors that other packages add. The rig and the trial log need only their names."""

import logging
from functools import cache
from importlib.metadata import entry_points
from typing import Any

log = logging.getLogger("backbead")


def load_plugins(group: str) -> list[Any]:
    """A broken package must not stop a cell that does not use it."""
    loaded = []
    for point in sorted(entry_points(group=group), key=lambda point: point.name):
        try:
            loaded.append(point.load())
        except Exception as error:
            log.warning(f"The plugin '{point.name}' cannot be loaded, and is left out: {error!r}")
    return loaded


@cache
def plugin_sensors() -> dict[str, Any]:
    """Each `SensorKind` by its name. `register_sensor` adds to this."""
    return {kind.name: kind for kind in load_plugins("backbead.sensors")}


def plugin_columns() -> dict[str, tuple[str, ...]]:
    """Their columns in the trial log, each with the endings of its files."""
    return {kind.column: kind.suffixes for kind in plugin_sensors().values()}
