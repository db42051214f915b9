"""Judge the penetration of an arc weld from its current and voltage, or from a pool camera.

Names load on first use, so that importing the package costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from backbead.campaign.log import read_campaign as read_campaign
    from backbead.core.errors import BackbeadError as BackbeadError
    from backbead.core.errors import InputError as InputError
    from backbead.core.errors import UsageError as UsageError
    from backbead.core.results import Result as Result
    from backbead.core.results import Span as Span
    from backbead.core.rig import Rig as Rig
    from backbead.core.rig import read_rig as read_rig
    from backbead.core.signal import Signal as Signal
    from backbead.files.frames import read_frames as read_frames
    from backbead.files.signal import read_signal as read_signal
    from backbead.judge.model import Model as Model
    from backbead.judge.model import load_model as load_model
    from backbead.tasks.check_cell import check_cell as check_cell
    from backbead.tasks.demo import demo as demo
    from backbead.tasks.evaluate import evaluate as evaluate
    from backbead.tasks.init import init as init
    from backbead.tasks.inspect import inspect as inspect
    from backbead.tasks.measure import measure as measure
    from backbead.tasks.monitor import monitor as monitor
    from backbead.tasks.predict import predict as predict
    from backbead.tasks.simulate import simulate as simulate
    from backbead.tasks.train import train as train
    from backbead.tasks.tune import tune as tune

__version__ = "0.1.0"

_NAMES_BY_MODULE = {
    "campaign.log": ["read_campaign"],
    "core.errors": ["BackbeadError", "InputError", "UsageError"],
    "core.results": ["Result", "Span"],
    "core.rig": ["Rig", "read_rig"],
    "core.signal": ["Signal"],
    "files.frames": ["read_frames"],
    "files.signal": ["read_signal"],
    "judge.model": ["Model", "load_model"],
    "tasks.check_cell": ["check_cell"],
    "tasks.demo": ["demo"],
    "tasks.evaluate": ["evaluate"],
    "tasks.init": ["init"],
    "tasks.inspect": ["inspect"],
    "tasks.measure": ["measure"],
    "tasks.monitor": ["monitor"],
    "tasks.predict": ["predict"],
    "tasks.simulate": ["simulate"],
    "tasks.train": ["train"],
    "tasks.tune": ["tune"],
}
_MODULE_BY_NAME = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names}
__all__ = sorted(_MODULE_BY_NAME)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_BY_NAME:
        raise AttributeError(f"module 'backbead' has no attribute '{name}'")
    return getattr(import_module(f"backbead.{_MODULE_BY_NAME[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
