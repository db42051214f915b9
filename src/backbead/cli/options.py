"""The arguments and options that several commands take."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

Inputs = Annotated[list[Path], Argument(help="Recordings, folders of them, or campaigns.")]
Json = Annotated[bool, Option("--json", help="Print JSON Lines, and nothing else.")]
RigFile = Annotated[Path | None, Option(help="The rig; else rig.toml beside each input.")]
Seed = Annotated[int, Option(help="The same seed gives the same result.")]
Sensors = Annotated[Literal["arc", "camera"] | None, Option(help="Use this sensor alone.")]
ArcNet = Annotated[
    Literal["compact", "stft-cnn"] | None,
    Option(help="compact by default; stft-cnn under the paper's recipe."),
]
CameraNet = Annotated[
    Literal["compact", "se-inception-resnet", "inception-resnet"] | None,
    Option(help="compact by default; se-inception-resnet under the paper's recipe."),
]
Recipe = Annotated[Literal["default", "paper"], Option(help="The training settings.")]
FineTune = Annotated[bool, Option("--fine-tune", help="Train the camera's backbone too.")]
Weights = Annotated[Path | None, Option(help="The pretrained camera backbone, for use offline.")]
Tuned = Annotated[Path | None, Option(help="Use the arc design in this file from `tune`.")]
Campaigns = Annotated[list[Path], Argument(help="Folders with a trial log.")]
Report = Annotated[Path | None, Option(metavar="FOLDER", help="Write HTML, CSV and JSON here.")]
Port = Annotated[int, Option(min=0, max=65535, help="Of the page; 0 takes any free one.")]
Epochs = Annotated[int | None, Option(help="At most this many, in place of the recipe's.")]
Device = Annotated[Literal["auto", "cpu", "cuda"], Option(help="auto takes a GPU if there is one.")]
Jobs = Annotated[int, Option(help="Spread the work over this many processes.")]
Cluster = Annotated[str | None, Option(metavar="ADDRESS", help="Run it on this Dask scheduler.")]
Cache = Annotated[
    Path | None, Option(metavar="FOLDER", help="For prepared data; else the temporary folder.")
]
