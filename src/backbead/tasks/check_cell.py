"""Try a rig's sources and outputs before the first shift."""

import tempfile
from dataclasses import replace
from pathlib import Path

from backbead.core.errors import UsageError
from backbead.core.rig import RigLike, find_rig
from backbead.core.sensor import SensorName
from backbead.judge.model import Model, load_model
from backbead.live.checkup import Check, check_up
from backbead.live.monitor import Monitor
from backbead.tasks.monitor import live_plan


def check_cell(
    model: Model | str | Path,
    rig: RigLike,
    *,
    seconds: float = 5.0,
    sensors: SensorName | None = None,
) -> list[Check]:
    """Open everything for `seconds`. Nothing is kept, and no output says OK meanwhile."""
    model, rig = (
        (model if isinstance(model, Model) else load_model(model)).only(sensors),
        find_rig(rig),
    )
    if not (rig.signal.source or rig.camera.source) or not 1 <= seconds <= 600:
        raise UsageError("a check needs a rig with a `source`, and from 1 to 600 seconds.")
    plan = live_plan(model, rig, sensors, None, simulated=False)
    setups = {
        n: replace(one, objections=("this is only a check",)) for n, one in plan.setups.items()
    }
    with (
        tempfile.TemporaryDirectory() as store,
        Monitor(replace(plan, setups=setups), Path(store)) as trial,
    ):
        trial.start()
        checks = check_up(trial, seconds)
    distrusted = [why for setup in plan.setups.values() for why in setup.objections]
    return checks + [Check("OK is withheld", None, why) for why in distrusted]
