"""The commands. Each loads its module only when it runs, so that --help is quick."""

from typing import Annotated

import typer
from typer import Option

import backbead
from backbead.cli import judging, learning, live, trials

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


for command in (
    live.demo,
    trials.simulate,
    trials.init,
    trials.inspect,
    learning.train,
    learning.evaluate,
    learning.tune,
    learning.reference,
    judging.predict,
    judging.measure,
    live.monitor,
):
    app.command()(command)


def main() -> None:
    app(prog_name="backbead")
