"""Saving a figure: to a file, or into a page."""

import functools
import io
import threading
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, ParamSpec

import matplotlib
from matplotlib.figure import Figure

from backbead.core.errors import InputError, UsageError, about
from backbead.files.atomic import write_atomically
from backbead.report.pages import data_url

P = ParamSpec("P")

PAGE_WIDTH_IN = 7.2
_SUFFIXES = (".png", ".jpg", ".jpeg", ".svg", ".pdf")
_PLOT_MARK = "A plot by backbead inspect"
"""In the file, so that a plot replaces an earlier one, and never a photograph."""
_ONE_AT_A_TIME = threading.Lock()
"""matplotlib's settings are global."""


def save_figure(figure: Figure, path: Path) -> None:
    if path.suffix.casefold() not in _SUFFIXES:
        raise UsageError(f"{path}: a plot's file ends in {', '.join(_SUFFIXES)}.")
    with about(path):
        if path.exists() and _PLOT_MARK.encode() not in path.read_bytes():
            raise InputError("it exists and is no plot of backbead's. Name another file.")
    kind = path.suffix[1:].casefold()
    marked = (
        {"pil_kwargs": {"comment": _PLOT_MARK}}
        if kind in ("jpg", "jpeg")
        else {"metadata": {"Title": _PLOT_MARK}}
    )
    write_atomically(path, _as_bytes(figure, kind, dpi=110, **marked))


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


def _as_bytes(figure: Figure, kind: str, *, dpi: int, **options: Any) -> bytes:
    picture = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # a weld's name in a script that the font lacks
        figure.savefig(picture, format=kind, dpi=dpi, **options)
    return picture.getvalue()
