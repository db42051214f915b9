"""Judge recordings with a stored model."""

from pathlib import Path

from backbead.campaign.inputs import Inputs
from backbead.core.errors import OnError
from backbead.core.results import Result
from backbead.core.rig import RigLike
from backbead.core.sensor import SensorName
from backbead.judge.model import Model, load_model


def predict(
    model: Model | str | Path,
    inputs: Inputs,
    *,
    rig: RigLike = None,
    sensors: SensorName | None = None,
    on_error: OnError = None,
) -> list[Result]:
    """`Model.predict`, for a model or its file."""
    loaded = model if isinstance(model, Model) else load_model(model)
    return loaded.predict(inputs, rig=rig, sensors=sensors, on_error=on_error)
