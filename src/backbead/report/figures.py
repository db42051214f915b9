"""Saving a figure: to a file, or into a page."""

import functools
import io
import threading
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import ParamSpec

import matplotlib
from matplotlib.figure import Figure

from backbead.core.errors import UsageError
from backbead.files.atomic import write_atomically
from backbead.report.pages import data_url

P = ParamSpec("P")

PAGE_WIDTH_IN = 7.2
_SUFFIXES = (".png", ".jpg", ".jpeg", ".svg", ".pdf")
_ONE_AT_A_TIME = threading.Lock()
"""matplotlib's settings are global."""


def save_figure(figure: Figure, path: Path) -> None:
    if path.suffix.casefold() not in _SUFFIXES:
        raise UsageError(f"{path}: a plot's file ends in {', '.join(_SUFFIXES)}.")
    write_atomically(path, _as_bytes(figure, path.suffix[1:].casefold(), dpi=110))


def chart(draw: Callable[P, Figure]) -> Callable[P, str]:
    """Makes a function that draws a figure give the source of an <img> instead."""

    @functools.wraps(draw)
    def as_url(*args: P.args, **kwargs: P.kwargs) -> str:
        with _ONE_AT_A_TIME, matplotlib.rc_context():
            matplotlib.rcdefaults()
            matplotlib.rc("text", parse_math=False)
            matplotlib.rc("svg", fonttype="none")  # the browser has fonts for every script
            matplotlib.rc("font", size=8)
            matplotlib.rc("axes.spines", top=False, right=False)
            matplotlib.rc("axes", titlesize=8.5, titlelocation="left")
            matplotlib.rc("legend", frameon=False)
            matplotlib.rc("hatch", color="white", linewidth=0.7)
            return data_url("svg+xml", _as_bytes(draw(*args, **kwargs), "svg", dpi=130))

    return as_url


def _as_bytes(figure: Figure, kind: str, *, dpi: int) -> bytes:
    picture = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # a weld's name in a script that the font lacks
        figure.savefig(picture, format=kind, dpi=dpi)
    return picture.getvalue()
