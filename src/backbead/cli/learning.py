"""The commands that train and score models."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

import backbead
from backbead.cli import text
from backbead.cli.options import (
    ArcNet,
    Cache,
    CameraNet,
    Campaigns,
    Cluster,
    Device,
    Epochs,
    FineTune,
    Jobs,
    Json,
    Recipe,
    Report,
    RigFile,
    Seed,
    Sensors,
    Tuned,
    Weights,
)
from backbead.cli.session import session
from backbead.core.errors import UsageError


def train(
    output: Annotated[Path, Option("--output", "-o", help="The model file to write.")],
    campaigns: Annotated[list[Path] | None, Argument(help="Folders with a trial log.")] = None,
    outlines: Annotated[Path | None, Option(help="LabelMe files that teach `measure`.")] = None,
    rig: RigFile = None,
    sensors: Sensors = None,
    arc_net: ArcNet = None,
    camera_net: CameraNet = None,
    recipe: Recipe = "default",
    tuned: Tuned = None,
    fine_tune: FineTune = False,
    weights: Weights = None,
    epochs: Epochs = None,
    seed: Seed = 0,
    device: Device = "auto",
    report: Report = None,
    cache: Cache = None,
    json: Json = False,
) -> None:
    """Train a model on trial welds. Good welds alone will do."""
    with session(json) as run:
        model = backbead.train(
            campaigns or (),
            output,
            outlines=outlines,
            rig=rig,
            sensors=sensors,
            arc_net=arc_net,
            camera_net=camera_net,
            recipe=recipe,
            tuned=tuned,
            fine_tune=fine_tune,
            weights=weights,
            epochs=epochs,
            seed=seed,
            device=device,
            report=report,
            cache=cache,
            on_error=run.problem,
            progress=run.progress,
        )
        run.show({"model": str(output), **model.card.summary()}, text.show_model)


def evaluate(
    campaigns: Campaigns,
    model: Annotated[Path | None, Option(help="Score this model; else cross-validate.")] = None,
    split: Annotated[
        Literal["weld", "setting", "random"],
        Option(help="What a fold leaves out whole. random is the papers' way, and flatters."),
    ] = "weld",
    folds: Annotated[str, Option(metavar="N|all", help="all leaves out one at a time.")] = "5",
    drift: Annotated[bool, Option(help="Judge again with voltage or exposure changed.")] = True,
    rig: RigFile = None,
    sensors: Sensors = None,
    arc_net: ArcNet = None,
    camera_net: CameraNet = None,
    recipe: Recipe = "default",
    tuned: Tuned = None,
    fine_tune: FineTune = False,
    weights: Weights = None,
    epochs: Epochs = None,
    seed: Seed = 0,
    device: Device = "auto",
    report: Report = None,
    jobs: Jobs = 1,
    cluster: Cluster = None,
    cache: Cache = None,
    json: Json = False,
) -> None:
    """Score a campaign on welds that the model has not seen."""
    with session(json) as run:
        if folds != "all" and not folds.isdecimal():
            raise UsageError(f"--folds is a number or 'all', not '{folds}'.")
        scores = backbead.evaluate(
            campaigns,
            model=model,
            split=split,
            folds="all" if folds == "all" else int(folds),
            drift=drift,
            rig=rig,
            sensors=sensors,
            arc_net=arc_net,
            camera_net=camera_net,
            recipe=recipe,
            tuned=tuned,
            fine_tune=fine_tune,
            weights=weights,
            epochs=epochs,
            seed=seed,
            device=device,
            report=report,
            jobs=jobs,
            cluster=cluster,
            cache=cache,
            on_error=run.problem,
            progress=run.progress,
        )
        run.show(scores, text.show_scores)


def tune(
    campaigns: Campaigns,
    output: Annotated[
        Path, Option("--output", "-o", help="The file to write, or to go on from.")
    ] = Path("tuning.json"),
    minutes: Annotated[float, Option(help="How long to search in this call.")] = 10.0,
    trials: Annotated[int | None, Option(help="Stop once the file holds this many.")] = None,
    rig: RigFile = None,
    arc_net: ArcNet = None,
    epochs: Epochs = None,
    seed: Seed = 0,
    device: Device = "auto",
    jobs: Jobs = 1,
    cluster: Cluster = None,
    cache: Cache = None,
    json: Json = False,
) -> None:
    """Search for a better arc network, for `train --tuned`."""
    with session(json) as run:
        tuned = backbead.tune(
            campaigns,
            output,
            minutes=minutes,
            trials=trials,
            rig=rig,
            arc_net=arc_net,
            epochs=epochs,
            seed=seed,
            device=device,
            jobs=jobs,
            cluster=cluster,
            cache=cache,
            on_error=run.problem,
            progress=run.progress,
        )
        run.show(tuned, text.show_tuned)
