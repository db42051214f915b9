"""Zero a model on welds that are known to be good."""

from pathlib import Path

from backbead.campaign.inputs import Inputs, find_welds
from backbead.core.errors import UsageError
from backbead.core.rig_file import RigLike
from backbead.model.file import require_model_path
from backbead.model.model import Model, as_model
from backbead.model.reference import with_reference
from backbead.sensors.registry import Sensors


def reference(
    model: Model | str | Path,
    inputs: Inputs,
    output: str | Path | None = None,
    *,
    rig: RigLike = None,
    sensors: Sensors = None,
) -> Model:
    """Measure today's shift on welds known to be good, and make a model that allows for it.

    Do this after a new contact tip, cable or torch height. It is a zeroing: nothing is learnt, and
    nothing is scored. A new reference takes the place of an earlier one.

    Parameters
    ----------
    model : Model, str or Path
        A model, or its file.
    inputs : str, Path or a list of them
        The recordings of welds that were checked, and are good from end to end. One to three
        are enough.
    output : str or Path, optional
        The new model's file. Without it, nothing is written.
    rig : Rig, str or Path, optional
        By default, the rig.toml beside each input.
    sensors : str or list of str, optional
        Keep these of the model's sensors alone.

    Returns
    -------
    Model
        Its `card.reference.shifts` has what was measured, such as `["arc"]["shift_v"]`.

    Raises
    ------
    InputError
        If the welds differ from each other, or from the training welds in more than a shift.
    """
    if output is not None:
        require_model_path(Path(output))
    model = as_model(model, sensors)
    if not (welds := find_welds(inputs, rig, None)):
        raise UsageError("name at least one weld that is known to be good.")
    zeroed = with_reference(model, welds)
    if output is not None:
        zeroed.save(output)
    return zeroed
