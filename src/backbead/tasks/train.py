"""Train a model on campaigns."""

from pathlib import Path

from backbead.arc.preprocessing import ArcNet
from backbead.campaign.inputs import Inputs
from backbead.core.errors import OnError
from backbead.core.progress import Progress, silent
from backbead.core.rig import RigLike
from backbead.judge.model import Model
from backbead.judge.model_file import require_model_path
from backbead.tasks.dataset import load_dataset
from backbead.tasks.fitting import Options, Recipe, fit_model


def train(
    campaigns: Inputs,
    output: str | Path | None = None,
    *,
    rig: RigLike = None,
    arc_net: ArcNet | None = None,
    recipe: Recipe = "default",
    epochs: int | None = None,
    seed: int = 0,
    device: str = "auto",
    on_error: OnError = None,
    progress: Progress = silent,
) -> Model:
    """Train on one campaign or several, and write the model to `output` if that is given.

    `arc_net` is compact by default, and stft-cnn under the paper's recipe. With good welds
    alone there is no network: the model then knows only whether a weld looks like them.
    """
    options = Options(arc_net, recipe, epochs, seed, device)
    if output is not None:
        require_model_path(Path(output))
    welds, how = load_dataset(campaigns, options.net, rig=rig, on_error=on_error, progress=progress)
    model = fit_model(welds, how, options, progress)
    if output is not None:
        model.save(output)
    return model
