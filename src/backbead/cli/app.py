"""The commands. Each loads its task only when it runs, so that --help is quick."""

from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

import backbead
from backbead.cli import text
from backbead.cli.options import (
    ArcNet,
    CameraNet,
    Campaigns,
    Device,
    Epochs,
    FineTune,
    Inputs,
    Json,
    Port,
    Recipe,
    Report,
    RigFile,
    Seed,
    Sensors,
    Tuned,
    Weights,
)
from backbead.cli.serving import serve
from backbead.cli.session import session
from backbead.cli.sheet import Sheet
from backbead.core.errors import UsageError

app = typer.Typer(
    help="Judge the penetration of an arc weld from current and voltage, or from a pool camera.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"backbead {backbead.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


@app.command()
def demo(
    folder: Annotated[
        Path | None, Argument(help="A new folder for its files; else a temporary one.")
    ] = None,
    no_monitor: Annotated[bool, Option("--no-monitor", help="End with the reports.")] = False,
    weights: Weights = None,
    port: Port = 0,
) -> None:
    """Simulate a campaign, train, score, report, and open the monitor."""
    with session() as run:
        shown = backbead.demo(folder, weights=weights, progress=run.progress)
        run.show(shown.scores, text.show_scores)
        run.show(shown.result, text.show_result)
        run.say(f"All of this was simulated. The welds, model and reports are in {shown.folder}")
        if not no_monitor:
            replay, store = shown.replay, shown.folder / "store"
            running = backbead.monitor(shown.model, replay=replay, store=store, port=port)
            serve(run, running, browse=True)


@app.command()
def simulate(
    folder: Annotated[Path, Argument(help="A new or empty folder.")],
    preset: Literal["steel-pulse", "aluminium-cmt"] = "steel-pulse",
    welds: Annotated[int | None, Option(help="36 of steel or 32 of aluminium by default.")] = None,
    duration_s: Annotated[float | None, Option(help="Each weld's arc time; else 30 or 9.")] = None,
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
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Write a simulated campaign."""
    with session(json) as run:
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


@app.command()
def init(
    folder: Annotated[Path, Argument(help="A folder of recordings.")], json: Json = False
) -> None:
    """Draft welds.csv and rig.toml from the recordings in a folder."""
    with session(json) as run:
        run.show(backbead.init(folder), text.show_drafted)


@app.command()
def inspect(
    inputs: Inputs,
    rig: RigFile = None,
    plot: Annotated[Path | None, Option(help="Draw one recording to a PNG, SVG or PDF.")] = None,
    report: Report = None,
    json: Json = False,
) -> None:
    """Say what is in a recording, and check a campaign."""
    from backbead.tasks.inspect import inspections

    with session(json) as run:
        for found in inspections(
            inputs, rig=rig, plot=plot, report=report, on_error=run.problem, progress=run.progress
        ):
            run.show(found, text.show_inspection)


@app.command()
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
            on_error=run.problem,
            progress=run.progress,
        )
        run.show({"model": str(output), **model.card.summary()}, text.show_model)


@app.command()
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
            on_error=run.problem,
            progress=run.progress,
        )
        run.show(scores, text.show_scores)


@app.command()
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
    json: Json = False,
) -> None:
    """Search the arc network's layers, window and STFT, for `train --tuned`."""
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
            on_error=run.problem,
            progress=run.progress,
        )
        run.show(tuned, text.show_tuned)


@app.command()
def predict(
    model: Annotated[Path, Argument(help="A model file from train.")],
    inputs: Inputs,
    rig: RigFile = None,
    sensors: Sensors = None,
    check: Annotated[bool, Option("--check", help="Exit with 3 unless every weld is ok.")] = False,
    report: Report = None,
    json: Json = False,
) -> None:
    """Judge recordings, along the seam."""
    from backbead.tasks.predict import results

    with session(json) as run:
        for result in results(
            model,
            inputs,
            rig=rig,
            sensors=sensors,
            report=report,
            on_error=run.problem,
            progress=run.progress,
        ):
            run.show(result, text.show_result)
            if check and result.result != "ok":
                run.status = run.status or 3


@app.command()
def measure(
    inputs: Inputs,
    model: Annotated[Path | None, Option(help="Use this model's taught outlines.")] = None,
    rig: RigFile = None,
    overlay: Annotated[Path | None, Option(help="Draw into a new .mp4, .mkv or folder.")] = None,
    json: Json = False,
) -> None:
    """Print the pool's size in each frame, as CSV. With --json, its outline too."""
    from backbead.tasks.measure import measurements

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


@app.command()
def monitor(
    model: Annotated[Path, Argument(help="A model file from train.")],
    rig: Annotated[Path | None, Option(help="The rig, with the sources and outputs.")] = None,
    replay: Annotated[
        list[Path] | None, Option(help="Play this recording, folder or campaign once.")
    ] = None,
    speed: Annotated[float, Option(help="Of the replay, against the true pace.")] = 1.0,
    check: Annotated[bool, Option("--check", help="Try the sources and outputs, and end.")] = False,
    seconds: Annotated[float, Option(help="How long --check listens.")] = 5.0,
    sensors: Sensors = None,
    store: Annotated[Path, Option(help="The folder of the history.")] = Path("backbead-store"),
    host: Annotated[str, Option(help="Any address but loopback gets a token.")] = "127.0.0.1",
    port: Port = 8765,
    keep_days: Annotated[
        float | None, Option(help="Then remove the recordings of unlabelled ok welds.")
    ] = None,
    keep_gb: Annotated[float | None, Option(help="Likewise, beyond this much in all.")] = None,
    raw_frames: Annotated[bool, Option("--raw-frames", help="Record without compressing.")] = False,
) -> None:
    """Judge live, with a page for the operator and a history."""
    with session() as run:
        if check and replay:
            raise UsageError("--check tries a rig's sources, and a replay has none.")
        if not replay:
            from backbead.core.rig import find_rig

            found = find_rig(rig, Path())
            if not (found.signal.source or found.camera.source):
                raise UsageError("give --replay INPUT, or a --rig with a `source`.")
            run.say(f"Rig: {(rig := Path(found.source or ''))}")
        if check:
            checks = backbead.check_cell(model, rig, seconds=seconds, sensors=sensors)
            run.show(checks, text.show_checks)
            run.status = int(any(one.ok is False for one in checks))
            return
        running = backbead.monitor(
            model,
            rig=rig,
            replay=replay,
            speed=speed,
            sensors=sensors,
            store=store,
            host=host,
            port=port,
            keep_days=keep_days,
            keep_gb=keep_gb,
            raw_frames=raw_frames,
            on_result=lambda weld: run.show(weld, text.show_weld),
            on_error=run.problem,
        )
        serve(run, running)


def main() -> None:
    app(prog_name="backbead")
