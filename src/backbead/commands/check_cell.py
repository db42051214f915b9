"""Try a rig's sources and outputs before the first shift."""

import tempfile
from dataclasses import replace
from pathlib import Path

from backbead.commands.monitor import live_plan
from backbead.core.errors import UsageError
from backbead.core.rig_file import RigLike, find_rig
from backbead.live.checkup import Check, check_up
from backbead.live.monitor import Monitor
from backbead.model.model import JobModels, Model
from backbead.sensors.registry import Sensors


def check_cell(
    model: Model | str | Path | None,
    rig: RigLike,
    *,
    seconds: float = 5.0,
    sensors: Sensors = None,
) -> list[Check]:
    """Try a rig's sources and outputs. Nothing is kept, and no output says OK meanwhile.

    Parameters
    ----------
    model : Model, str, Path or None
        A model, or its file. None for a rig's limits alone.
    rig : Rig, str or Path
        With the sources and the outputs.
    seconds : float, default 5
        How long to listen. Weld meanwhile, to compare the arc with the training welds.
    sensors : str or list of str, optional
        Judge by these of the model's sensors alone. Otherwise it takes all of them to pass a weld.

    Returns
    -------
    list of Check
        Each with a `subject`, a `finding`, and `ok`, which is None where it could not be tried.
    """
    models = JobModels(model, sensors)
    rig = find_rig(rig)
    if not (rig.signal.source or rig.camera.source) or not 1 <= seconds <= 600:
        raise UsageError("a check needs a rig with a `source`, and from 1 to 600 seconds.")
    plan = live_plan(models, rig, None, simulated=False)
    setups = {
        n: replace(one, objections=("this is only a check",)) for n, one in plan.setups.items()
    }
    with (
        tempfile.TemporaryDirectory() as store,
        Monitor(replace(plan, setups=setups), Path(store)) as trial,
    ):
        trial.start()
        checks = check_up(trial, seconds)
    distrusted = dict.fromkeys(
        why
        for one in plan.setups.values()
        for why in (*one.objections, *(one.model.card.objections(one.rig) if one.model else ()))
    )
    return checks + [Check("OK is withheld", None, why) for why in distrusted]
