"""Judge the penetration of an arc weld from its current and voltage, or from a pool camera.

Names load on first use, so that importing the package costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from backbead.campaign.log import read_campaign as read_campaign
    from backbead.commands.check_cell import check_cell as check_cell
    from backbead.commands.check_sensor import check_sensor as check_sensor
    from backbead.commands.demo import demo as demo
    from backbead.commands.draft_limits import draft_limits as draft_limits
    from backbead.commands.evaluate import evaluate as evaluate
    from backbead.commands.init import init as init
    from backbead.commands.inspect import inspect as inspect
    from backbead.commands.measure import measure as measure
    from backbead.commands.monitor import monitor as monitor
    from backbead.commands.predict import predict as predict
    from backbead.commands.reference import reference as reference
    from backbead.commands.simulate import simulate as simulate
    from backbead.commands.simulate_cell import simulate_cell as simulate_cell
    from backbead.commands.train import train as train
    from backbead.commands.tune import tune as tune
    from backbead.commands.windows import read_windows as read_windows
    from backbead.core.errors import BackbeadError as BackbeadError
    from backbead.core.errors import InputError as InputError
    from backbead.core.errors import UsageError as UsageError
    from backbead.core.results import Result as Result
    from backbead.core.results import Span as Span
    from backbead.core.rig import Rig as Rig
    from backbead.core.rig_file import read_rig as read_rig
    from backbead.core.signal import Signal as Signal
    from backbead.files.frames import read_frames as read_frames
    from backbead.files.signal import read_signal as read_signal
    from backbead.learn.architectures import Architecture as Architecture
    from backbead.learn.architectures import Schedule as Schedule
    from backbead.learn.architectures import register_network as register_network
    from backbead.model.model import Model as Model
    from backbead.model.model import load_model as load_model
    from backbead.sensors.kind import Perturbation as Perturbation
    from backbead.sensors.kind import SensorKind as SensorKind
    from backbead.sensors.registry import register_sensor as register_sensor
    from backbead.sensors.sampled import SampledSensor as SampledSensor

__version__ = "0.2.0"

_NAMES_BY_MODULE = {
    "campaign.log": ["read_campaign"],
    "core.errors": ["BackbeadError", "InputError", "UsageError"],
    "core.results": ["Result", "Span"],
    "core.rig": ["Rig"],
    "core.rig_file": ["read_rig"],
    "core.signal": ["Signal"],
    "commands.check_sensor": ["check_sensor"],
    "learn.architectures": ["Architecture", "Schedule", "register_network"],
    "sensors.kind": ["Perturbation", "SensorKind"],
    "sensors.registry": ["register_sensor"],
    "sensors.sampled": ["SampledSensor"],
    "files.frames": ["read_frames"],
    "files.signal": ["read_signal"],
    "model.model": ["Model", "load_model"],
    "commands.check_cell": ["check_cell"],
    "commands.demo": ["demo"],
    "commands.draft_limits": ["draft_limits"],
    "commands.evaluate": ["evaluate"],
    "commands.init": ["init"],
    "commands.inspect": ["inspect"],
    "commands.measure": ["measure"],
    "commands.monitor": ["monitor"],
    "commands.predict": ["predict"],
    "commands.reference": ["reference"],
    "commands.simulate": ["simulate"],
    "commands.simulate_cell": ["simulate_cell"],
    "commands.train": ["train"],
    "commands.tune": ["tune"],
    "commands.windows": ["read_windows"],
}
_MODULE_BY_NAME = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names}
__all__ = sorted(_MODULE_BY_NAME)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_BY_NAME:
        raise AttributeError(f"module 'backbead' has no attribute '{name}'")
    return getattr(import_module(f"backbead.{_MODULE_BY_NAME[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
