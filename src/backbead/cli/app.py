"""The commands. Each loads its task only when it runs, so that --help is quick."""

from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

import backbead
from backbead.cli import text
from backbead.cli.session import session
from backbead.core.errors import UsageError

app = typer.Typer(
    help="Judge the penetration of an arc weld from its current and voltage.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Inputs = Annotated[list[Path], Argument(help="Signal files, folders of them, or campaigns.")]
Campaigns = Annotated[list[Path], Argument(help="Folders with welds.csv or welds.xlsx.")]
Json = Annotated[bool, Option("--json", help="Print JSON Lines, and nothing else.")]
RigFile = Annotated[Path | None, Option(help="The rig; else rig.toml beside each input.")]
Seed = Annotated[int, Option(help="The same seed gives the same result.")]
ArcNet = Annotated[
    Literal["compact", "stft-cnn"] | None,
    Option(help="compact, or the paper's stft-cnn, which is the default under its recipe."),
]
Recipe = Annotated[Literal["default", "paper"], Option(help="The training settings.")]
Epochs = Annotated[int | None, Option(help="At most this many, in place of the recipe's.")]
Device = Annotated[Literal["auto", "cpu", "cuda"], Option(help="auto takes a GPU if there is one.")]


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
        Path | None, Argument(help="A new folder to keep welds and model in.")
    ] = None,
    no_monitor: Annotated[
        bool, Option("--no-monitor", help="End with the printed result.")
    ] = False,
) -> None:
    """Simulate a campaign, train, score, and judge an unseen weld."""
    with session() as run:
        shown = backbead.demo(folder, progress=run.progress)
        run.show(shown.scores, text.show_scores)
        run.show(shown.result, text.show_result)
        kept = f"The welds and the model are in {folder}." if folder else "No files were kept."
        run.say(f"All of this was simulated. {kept}")


@app.command()
def simulate(
    folder: Annotated[Path, Argument(help="A new or empty folder.")],
    preset: Literal["steel-pulse"] = "steel-pulse",
    welds: Annotated[int, Option(help="Every twelve cover all settings.")] = 36,
    duration_s: Annotated[float, Option(help="Each weld's arc time.")] = 30.0,
    rate_hz: Annotated[float, Option(help="The sample rate.")] = 10_000.0,
    weave_hz: Annotated[float | None, Option(help="Weave at this frequency.")] = None,
    tacks: Annotated[bool, Option("--tacks", help="Weld over two tack welds.")] = False,
    restart: Annotated[bool, Option("--restart", help="Stop and restart mid-seam.")] = False,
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
            hold=hold,
            seed=seed,
            progress=run.progress,
        )
        written = {"folder": str(folder), "welds": len(campaign.welds), "simulated": True}
        run.show(written, text.show_campaign)


@app.command()
def inspect(
    inputs: Inputs,
    rig: RigFile = None,
    plot: Annotated[Path | None, Option(help="Draw one recording to a PNG, SVG or PDF.")] = None,
    json: Json = False,
) -> None:
    """Say what is in a recording or a campaign."""
    from backbead.tasks.inspect import inspections

    with session(json) as run:
        for found in inspections(
            inputs, rig=rig, plot=plot, on_error=run.problem, progress=run.progress
        ):
            run.show(found, text.show_inspection)


@app.command()
def train(
    campaigns: Campaigns,
    output: Annotated[Path, Option("--output", "-o", help="The model file to write.")],
    rig: RigFile = None,
    arc_net: ArcNet = None,
    recipe: Recipe = "default",
    epochs: Epochs = None,
    seed: Seed = 0,
    device: Device = "auto",
    json: Json = False,
) -> None:
    """Train a model on trial welds. Good welds alone will do."""
    with session(json) as run:
        model = backbead.train(
            campaigns,
            output,
            rig=rig,
            arc_net=arc_net,
            recipe=recipe,
            epochs=epochs,
            seed=seed,
            device=device,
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
    rig: RigFile = None,
    arc_net: ArcNet = None,
    recipe: Recipe = "default",
    epochs: Epochs = None,
    seed: Seed = 0,
    device: Device = "auto",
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
            rig=rig,
            arc_net=arc_net,
            recipe=recipe,
            epochs=epochs,
            seed=seed,
            device=device,
            on_error=run.problem,
            progress=run.progress,
        )
        run.show(scores, text.show_scores)


@app.command()
def predict(
    model: Annotated[Path, Argument(help="A model file from train.")],
    inputs: Inputs,
    rig: RigFile = None,
    check: Annotated[bool, Option("--check", help="Exit with 3 unless every weld is ok.")] = False,
    json: Json = False,
) -> None:
    """Judge recordings, along the seam."""
    with session(json) as run:
        loaded = backbead.load_model(model)
        for result in loaded.results(inputs, rig=rig, on_error=run.problem, progress=run.progress):
            run.show(result, text.show_result)
            if check and result.result != "ok":
                run.status = run.status or 3


def main() -> None:
    app(prog_name="backbead")
