"""The commands that judge and measure recordings."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from backbead.cli import text
from backbead.cli.options import (
    Cluster,
    Inputs,
    Jobs,
    Json,
    Report,
    RigFile,
    Sensors,
    Steps,
)
from backbead.cli.session import quick_start, session
from backbead.cli.sheet import Sheet

if TYPE_CHECKING:
    from backbead.engine.parts import PartRecord


def predict(
    model: Annotated[Path, Argument(help="A model file from train.")],
    inputs: Inputs,
    rig: RigFile = None,
    sensors: Sensors = None,
    check: Annotated[bool, Option("--check", help="Exit with 3 unless every weld passes.")] = False,
    report: Report = None,
    results: Annotated[
        Path | None, Option(metavar="FOLDER", help="Write each result here, and skip those done.")
    ] = None,
    steps: Steps = None,
    jobs: Jobs = None,
    cluster: Cluster = None,
    json: Json = False,
) -> None:
    """Judge recordings, along the seam."""
    with quick_start():
        from backbead.commands.predict import predictions
        from backbead.parallel.workers import Parallelism
        from backbead.report.result_files import ResultFiles

    with session(json) as run:

        def not_passed() -> None:
            run.status = run.status or 3 * check

        def tell(part: "PartRecord") -> None:
            run.say(text.part_line(part))

        parallelism, files = Parallelism(jobs, cluster), ResultFiles.of(results, report, steps)
        for result in predictions(
            model,
            sensors,
            inputs,
            rig,
            files,
            parallelism,
            run.problem,
            not_passed,
            tell,
            run.progress,
        ):
            run.show(result, text.show_result)


def measure(
    inputs: Inputs,
    model: Annotated[Path | None, Option(help="Use this model's taught outlines.")] = None,
    rig: RigFile = None,
    overlay: Annotated[Path | None, Option(help="Draw into a new .mp4, .mkv or folder.")] = None,
    json: Json = False,
) -> None:
    """Print the pool's size in each frame, as CSV. With --json, its outline too."""
    with quick_start():
        from backbead.commands.measure import measurements

    with session(json) as run:
        sheet = Sheet("outline")
        for one in measurements(
            inputs,
            model=model,
            rig=rig,
            overlay=overlay,
            on_error=run.problem,
            progress=run.progress,
        ):
            run.show(one, sheet)
