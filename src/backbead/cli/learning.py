"""The commands that train and score models."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import backbead
from backbead.cli import text
from backbead.cli.options import (
    Cache,
    Campaigns,
    Cluster,
    Jobs,
    Json,
    Report,
    RigFile,
    Sensors,
    Steps,
    training_options,
)
from backbead.cli.session import session
from backbead.core.errors import UsageError
from backbead.core.options import TUNING_OPTIONS
from backbead.core.words import SHIFT_KEYS


@training_options()
def train(
    output: Annotated[Path, Option("--output", "-o", help="The model file to write.")],
    campaigns: Annotated[list[Path] | None, Argument(help="Folders with a trial log.")] = None,
    outlines: Annotated[Path | None, Option(help="LabelMe files that teach `measure`.")] = None,
    rig: RigFile = None,
    report: Report = None,
    cache: Cache = None,
    json: Json = False,
    **options: Any,
) -> None:
    """Train a model on trial welds. Good welds alone will do."""
    with session(json) as run:
        model = backbead.train(
            campaigns or (),
            output,
            outlines=outlines,
            rig=rig,
            report=report,
            cache=cache,
            on_error=run.problem,
            progress=run.progress,
            **options,
        )
        run.show({"model": str(output), **model.card.summary()}, text.show_model)


@training_options()
def evaluate(
    campaigns: Campaigns,
    model: Annotated[Path | None, Option(help="Score this model; else cross-validate.")] = None,
    split: Annotated[
        str,
        Option(
            metavar="weld|setting|random|COLUMN",
            help="What a fold leaves out whole. random is the papers' way, and flatters.",
        ),
    ] = "weld",
    folds: Annotated[str, Option(metavar="N|all", help="all leaves out one at a time.")] = "5",
    drift: Annotated[bool, Option(help="Judge again with voltage or exposure changed.")] = True,
    rig: RigFile = None,
    report: Report = None,
    steps: Steps = None,
    jobs: Jobs = None,
    cluster: Cluster = None,
    cache: Cache = None,
    json: Json = False,
    **options: Any,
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
            report=report,
            steps=steps,
            jobs=jobs,
            cluster=cluster,
            cache=cache,
            on_error=run.problem,
            progress=run.progress,
            **options,
        )
        run.show(scores, text.show_scores)


@training_options(*TUNING_OPTIONS)
def tune(
    campaigns: Campaigns,
    output: Annotated[
        Path, Option("--output", "-o", help="The file to write, or to go on from.")
    ] = Path("tuning.json"),
    minutes: Annotated[float, Option(help="How long to search in this call.")] = 10.0,
    trials: Annotated[int | None, Option(help="Stop once the file holds this many.")] = None,
    rig: RigFile = None,
    jobs: Jobs = None,
    cluster: Cluster = None,
    cache: Cache = None,
    json: Json = False,
    **options: Any,
) -> None:
    """Search for a better arc network, for `train --tuned`."""
    with session(json) as run:
        tuned = backbead.tune(
            campaigns,
            output,
            minutes=minutes,
            trials=trials,
            rig=rig,
            jobs=jobs,
            cluster=cluster,
            cache=cache,
            on_error=run.problem,
            progress=run.progress,
            **options,
        )
        run.show(tuned, text.show_tuned)


def reference(
    model: Annotated[Path, Argument(help="A model file from train.")],
    inputs: Annotated[list[Path], Argument(help="One to three welds that are known to be good.")],
    output: Annotated[Path, Option("--output", "-o", help="The model file to write.")],
    rig: RigFile = None,
    sensors: Sensors = None,
    json: Json = False,
) -> None:
    """Zero a model after a new tip, cable or torch height."""
    with session(json) as run:
        card = backbead.reference(model, inputs, output, rig=rig, sensors=sensors).card
        assert card.reference
        record = {"model": str(output), "simulated": card.simulated, "welds": card.reference.welds}
        run.show(record | dict.fromkeys(SHIFT_KEYS) | card.reference.measured, text.show_reference)
