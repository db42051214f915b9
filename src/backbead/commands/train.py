"""Train a model on campaigns, on drawn outlines, or on both."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from backbead.campaign.inputs import Inputs, as_list, path_of
from backbead.core.arrays import Array
from backbead.core.errors import (
    InputError,
    OnError,
    UsageError,
    about,
    each,
    require_training_extra,
)
from backbead.core.options import TrainingOptions, takes_training_options
from backbead.core.progress import Progress, silent
from backbead.core.rig import Rig
from backbead.core.rig_file import RigLike, find_rig
from backbead.engine.network import Network
from backbead.files.labelme import find_outlines, is_simulated_outline, outline_readers
from backbead.model.card import SEGMENTER
from backbead.model.file import require_model_path
from backbead.model.model import Model
from backbead.parallel.workers import SERIAL
from backbead.report.folder import report_folder
from backbead.sensors.camera.reduce import reduce_frame
from backbead.training.dataset import load_dataset
from backbead.training.fitting import blank_card, fit_model
from backbead.training.options import training_options


@takes_training_options()
def train(
    campaigns: Inputs = (),
    output: str | Path | None = None,
    *,
    rig: RigLike = None,
    outlines: str | Path | None = None,
    report: str | Path | None = None,
    cache: str | Path | None = None,
    on_error: OnError = None,
    progress: Progress = silent,
    **given: Any,
) -> Model:
    """Train a model on every sensor that the campaigns have.

    With good welds alone, the model knows only whether a weld looks like them.

    Parameters
    ----------
    campaigns : str, Path, Campaign or a list of them
        Folders with a trial log.
    output : str or Path, optional
        The model's file. Without it, nothing is written.
    rig : Rig, str or Path, optional
        By default, the rig.toml beside each input.
    outlines : str or Path, optional
        A folder of LabelMe files, which teach `measure` the pool's outline.
    report : str or Path, optional
        A folder for the campaign's checks.
    cache : str or Path, optional
        A folder for the prepared data, which is removed at the end. By default the temporary one.
    on_error : callable, optional
        Gets the `InputError` of each input that cannot be used, and the rest is still done. By
        default, the first one is raised.
    progress : callable, optional
        Gets a stage's name, the parts done and the parts in all.
    **options

    Returns
    -------
    Model
    """
    options = training_options(given)
    paths = as_list(campaigns or ())
    if not paths and outlines is None:
        raise UsageError("name a campaign, a folder of outlines, or both.")
    if output is not None:
        require_model_path(Path(output))
    taught = []
    if outlines is not None:
        found_rig = find_rig(rig, path_of(paths[0]) if paths else Path(outlines))
        files = each(lambda p: (p, outline_readers(p)), find_outlines(Path(outlines)), on_error)
        drawn = [(path, read) for path, readers in files for read in readers]
        taught = list(each(lambda one: _taught(*one, found_rig), drawn, on_error))
        if not taught:
            raise InputError(f"{outlines}: none of the outlines could be used.")

    model = Model(blank_card(options, [], simulated=False), {})
    if paths:
        folder = report_folder(report)
        welds = load_dataset(
            paths,
            options,
            rig=rig,
            on_error=on_error,
            progress=progress,
            report=folder,
            cache=SERIAL.new_cache(cache),
        )
        model = fit_model(welds, options, progress)
    if taught:
        model = _with_segmenter(model, taught, options, progress)
    if output is not None:
        model.save(output)
    return model


def _taught(
    path: Path, read: Callable[[], tuple[Array, Array]], rig: Rig
) -> tuple[Array, Array, bool]:
    image, outline_px = read()
    with about(path):
        frame = reduce_frame(image, rig.camera)
    return frame.picture, frame.from_frame_px(outline_px), is_simulated_outline(path)


def _with_segmenter(
    model: Model,
    taught: list[tuple[Array, Array, bool]],
    options: TrainingOptions,
    progress: Progress,
) -> Model:
    require_training_extra()
    from backbead.sensors.camera.mobilenet import find_weights
    from backbead.sensors.camera.segmenter import train_segmenter

    onnx = train_segmenter(
        [(picture, outline) for picture, outline, _ in taught],
        find_weights(options.weights),
        seed=options.seed,
        device=options.device,
        progress=progress,
    )
    simulated = model.simulated or any(simulated for *_, simulated in taught)
    card = replace(model.card, outlines=len(taught), simulated=simulated)
    return Model(card, model.networks | {SEGMENTER: Network(onnx)})
