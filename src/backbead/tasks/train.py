"""Train a model on campaigns, on drawn outlines, or on both."""

from dataclasses import replace
from pathlib import Path

from backbead.arc.preprocessing import ArcNet
from backbead.campaign.inputs import Inputs, as_paths
from backbead.core.arrays import Array
from backbead.core.errors import InputError, OnError, UsageError, about, each
from backbead.core.progress import Progress, silent
from backbead.core.rig import Rig, RigLike, find_rig
from backbead.core.sensor import SensorName
from backbead.files.labelme import find_outlines, is_simulated_outline, read_outline
from backbead.judge.card import CameraNet
from backbead.judge.model import Model
from backbead.judge.model_file import require_model_path
from backbead.judge.network import Network
from backbead.pool.reduce import reduce_frame
from backbead.report.folder import report_folder
from backbead.tasks.dataset import load_dataset
from backbead.tasks.fitting import Fitter, blank_card
from backbead.tasks.options import Device, Options, Recipe, require_training_extra
from backbead.tasks.shelf import Shelf
from backbead.tasks.tuning_file import read_tuning
from backbead.tasks.workers import SERIAL


def train(
    campaigns: Inputs = (),
    output: str | Path | None = None,
    *,
    rig: RigLike = None,
    sensors: SensorName | None = None,
    arc_net: ArcNet | None = None,
    camera_net: CameraNet | None = None,
    recipe: Recipe = "default",
    tuned: str | Path | None = None,
    fine_tune: bool = False,
    weights: str | Path | None = None,
    outlines: str | Path | None = None,
    epochs: int | None = None,
    seed: int = 0,
    device: Device = "auto",
    report: str | Path | None = None,
    cache: str | Path | None = None,
    on_error: OnError = None,
    progress: Progress = silent,
) -> Model:
    """Train every sensor that the campaigns have, and write the model to `output` if given.

    The networks are compact by default, and the papers' under the paper's recipe. With good
    welds alone, the model knows only whether a weld looks like them. `outlines` is a folder of
    LabelMe files, which teach `measure`. `weights` is the pretrained backbone, for use offline.
    `tuned` is the file that `tune` wrote. The campaign's checks go into the folder `report`.
    Prepared data is kept in the folder `cache`, or else the temporary one, until the end.
    """
    options = Options(
        arc_net=arc_net,
        camera_net=camera_net,
        recipe=recipe,
        tuning=None if tuned is None else read_tuning(Path(tuned)),
        fine_tune=fine_tune,
        weights=weights,
        only=sensors,
        epochs=epochs,
        seed=seed,
        device=device,
    )
    paths = as_paths(campaigns or ())
    if not paths and outlines is None:
        raise UsageError("name a campaign, a folder of outlines, or both.")
    if output is not None:
        require_model_path(Path(output))
    taught = []
    if outlines is not None:
        found_rig = find_rig(rig, paths[0] if paths else Path(outlines))
        taught = list(
            each(lambda p: _taught(p, found_rig), find_outlines(Path(outlines)), on_error)
        )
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
            shelf=Shelf.for_run(cache, SERIAL),
        )
        model = Fitter(options, progress).fit(welds)
    if taught:
        model = _with_segmenter(model, taught, options, progress)
    if output is not None:
        model.save(output)
    return model


def _taught(path: Path, rig: Rig) -> tuple[Array, Array, bool]:
    image, outline_px = read_outline(path)
    with about(path):
        frame = reduce_frame(image, rig.camera)
    return frame.picture, frame.from_frame_px(outline_px), is_simulated_outline(path)


def _with_segmenter(
    model: Model, taught: list[tuple[Array, Array, bool]], options: Options, progress: Progress
) -> Model:
    require_training_extra()
    from backbead.learn.mobilenet import find_weights
    from backbead.learn.segmenter import train_segmenter

    onnx = train_segmenter(
        [(picture, outline) for picture, outline, _ in taught],
        find_weights(options.weights),
        seed=options.seed,
        device=options.device,
        progress=progress,
    )
    simulated = model.simulated or any(simulated for *_, simulated in taught)
    card = replace(model.card, outlines=len(taught), simulated=simulated)
    return Model(card, model.networks | {"outline": Network(onnx)})
