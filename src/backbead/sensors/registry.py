"""The sensors by name: our own, and those that other packages add."""

import re
from collections.abc import Sequence

from backbead.core.errors import UsageError
from backbead.core.options import require_choice
from backbead.core.plugins import plugin_sensors
from backbead.sensors.arc.sensor import ARC
from backbead.sensors.camera.sensor import CAMERA
from backbead.sensors.kind import SensorKind

SIGNAL, FRAMES = ARC.name, CAMERA.name
"""The sensors behind `push_signal` and `push_frame`."""
Sensors = str | Sequence[str] | None
_OWN: dict[str, SensorKind] = {kind.name: kind for kind in (ARC, CAMERA)}


def sensor_kinds() -> dict[str, SensorKind]:
    """In the order in which they lead."""
    for kind in plugin_sensors().values():
        _require_instance(kind)
    return _OWN | {name: kind for name, kind in plugin_sensors().items() if name not in _OWN}


def _require_instance(kind: object) -> None:
    if not isinstance(kind, SensorKind):
        raise UsageError(f"a sensor is an instance of a SensorKind, and {kind!r} is none.")


def register_sensor(kind: SensorKind) -> None:
    """Make a sensor known in this process.

    A package does the same for every process with an entry point in `backbead.sensors`.

    Parameters
    ----------
    kind : SensorKind
        An instance. It replaces any registered one of the same name.

    Raises
    ------
    UsageError
        If its name or column is taken, or is not a word of lower-case letters.
    """
    _require_instance(kind)
    others = [*_OWN.values(), *(k for k in plugin_sensors().values() if k.name != kind.name)]
    for word in {kind.name, kind.column}:
        if not re.fullmatch("[a-z]+", word) or any(word in (k.name, k.column) for k in others):
            raise UsageError(f"'{word}' is taken, or is not a word of lower-case letters.")
    plugin_sensors()[kind.name] = kind


def sensor_names(sensors: Sensors) -> list[str]:
    """From a list, or a text with commas. Empty for None."""
    return re.findall(r"[^,\s]+", sensors) if isinstance(sensors, str) else list(sensors or ())


def chosen_kinds(sensors: Sensors) -> dict[str, SensorKind]:
    """Those of the given names, or all."""
    kinds, names = sensor_kinds(), sensor_names(sensors)
    for name in names:
        require_choice("sensor", name, kinds)
    return {name: kind for name, kind in kinds.items() if name in names or not names}
