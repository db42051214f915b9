"""The commands that make and look at trial welds."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

import backbead
from backbead.cli import text
from backbead.cli.options import (
    Cluster,
    Inputs,
    Jobs,
    Json,
    Report,
    RigFile,
    Seed,
)
from backbead.cli.session import quick_start, session
from backbead.core.errors import UsageError


def simulate(
    folder: Annotated[Path | None, Argument(help="A new or empty folder.")] = None,
    preset: Literal[
        "steel-pulse", "steel-published", "steel-steerable", "aluminium-cmt"
    ] = "steel-pulse",
    welds: Annotated[int | None, Option(help="By default the preset's.")] = None,
    duration_s: Annotated[float | None, Option(help="Each weld's arc time.")] = None,
    rate_hz: Annotated[float, Option(help="The sample rate.")] = 10_000.0,
    weave_hz: Annotated[float | None, Option(help="Weave at this frequency.")] = None,
    tacks: Annotated[bool, Option("--tacks", help="Weld over two tack welds.")] = False,
    restart: Annotated[bool, Option("--restart", help="Stop and restart mid-seam.")] = False,
    fps: Annotated[float, Option(help="The camera's rate.")] = 30.0,
    frame_width_px: Annotated[int, Option(help="The picture's width.")] = 400,
    hold: Annotated[
        Literal["incomplete", "complete", "burn_through"] | None,
        Option(help="Keep this state along every seam."),
    ] = None,
    cell: Annotated[bool, Option("--cell", help="Play a cell against a running monitor.")] = False,
    rig: Annotated[Path | None, Option(help="For --cell: the monitor's rig.")] = None,
    parts: Annotated[int, Option(help="For --cell: how many to weld.")] = 8,
    joint: Annotated[
        Literal["mixed", "even", "opening", "closing"],
        Option(help="For --cell: what the gap does."),
    ] = "mixed",
    trim: Annotated[bool, Option("--trim", help="For --cell: apply the trim.")] = False,
    job: Annotated[int | None, Option(help="For --cell: else the rig's first.")] = None,
    feeder_lag_s: Annotated[float, Option(help="For --cell.")] = 0.2,
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Write a simulated campaign, or play a virtual cell."""
    with session(json) as run:
        if cell == bool(folder) or (not cell and (rig or trim)):
            raise UsageError("give a folder for a campaign, or --cell with the monitor's --rig.")
        if folder is None:
            for part in backbead.simulate_cell(
                rig,
                parts=parts,
                joint=joint,
                trim=trim,
                job=job,
                feeder_lag_s=feeder_lag_s,
                seed=seed,
            ):
                run.show(part, text.show_played)
            return
        campaign = backbead.simulate(
            folder,
            preset=preset,
            welds=welds,
            duration_s=duration_s,
            rate_hz=rate_hz,
            weave_hz=weave_hz,
            tacks=tacks,
            restart=restart,
            fps=fps,
            frame_width_px=frame_width_px,
            hold=hold,
            seed=seed,
            progress=run.progress,
        )
        written = {"folder": str(folder), "welds": len(campaign.welds), "simulated": True}
        run.show(written, text.show_campaign)


def init(
    folder: Annotated[Path, Argument(help="A folder of recordings.")], json: Json = False
) -> None:
    """Draft welds.csv and rig.toml from the recordings in a folder."""
    with session(json) as run:
        run.show(backbead.init(folder), text.show_drafted)


def inspect(
    inputs: Inputs,
    rig: RigFile = None,
    plot: Annotated[Path | None, Option(help="Draw one recording to a PNG, SVG or PDF.")] = None,
    draft_limits: Annotated[
        bool, Option("--draft-limits", help="Only print [limits] that the good welds keep.")
    ] = False,
    report: Report = None,
    jobs: Jobs = None,
    cluster: Cluster = None,
    json: Json = False,
) -> None:
    """Say what is in a recording, and check a campaign."""
    with quick_start():
        from backbead.commands.inspect import inspections
        from backbead.parallel.workers import Parallelism

    with session(json) as run:
        if draft_limits:
            if plot or report:
                raise UsageError("--draft-limits makes no plot or report. Ask for those apart.")
            for drafted in backbead.draft_limits(inputs, rig=rig, on_error=run.problem):
                run.show(drafted, text.show_limits)
            return
        for found in inspections(
            inputs, rig, plot, report, Parallelism(jobs, cluster), run.problem, run.progress
        ):
            run.show(found, text.show_inspection)
