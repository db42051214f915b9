"""The arguments and options that several commands take."""

from collections.abc import Callable
from dataclasses import Field
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from backbead.core.options import F, with_options

Inputs = Annotated[list[Path], Argument(help="Recordings, folders of them, or campaigns.")]
Json = Annotated[bool, Option("--json", help="Print JSON Lines, and nothing else.")]
RigFile = Annotated[Path | None, Option(help="The rig; else rig.toml beside each input.")]
Seed = Annotated[int, Option(help="The same seed gives the same result.")]
Sensors = Annotated[str | None, Option(help="Use only this sensor, or these with commas between.")]
Weights = Annotated[Path | None, Option(help="The pretrained camera backbone, for use offline.")]
Campaigns = Annotated[list[Path], Argument(help="Folders with a trial log.")]
Report = Annotated[Path | None, Option(metavar="FOLDER", help="Write HTML, CSV and JSON here.")]
Port = Annotated[int, Option(min=0, max=65535, help="Of the page; 0 takes any free one.")]
Jobs = Annotated[
    int | None, Option(help="Use this many processes; else as many as the work repays.")
]
Cluster = Annotated[str | None, Option(metavar="ADDRESS", help="Run it on this Dask scheduler.")]
Cache = Annotated[
    Path | None, Option(metavar="FOLDER", help="For prepared data; else the temporary folder.")
]


def training_options(*names: str) -> Callable[[F], F]:
    """Give a command the training options of those names, or all, as its `**options`."""

    def annotate(option: Field[Any]) -> Any:
        flag = f"--{option.name.replace('_', '-')}"
        return Annotated[option.type, Option(flag, help=option.metadata["help"])]

    return lambda command: with_options(command, names, annotate)


Steps = Annotated[
    Path | None, Option(metavar="FILE", help="Write each step's probabilities, as CSV or Parquet.")
]
