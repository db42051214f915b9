"""Saving a figure."""

import io
import warnings
from pathlib import Path

from matplotlib.figure import Figure

from backbead.core.errors import UsageError
from backbead.files.atomic import write_atomically

_SUFFIXES = (".png", ".jpg", ".jpeg", ".svg", ".pdf")


def save_figure(figure: Figure, path: Path) -> None:
    if path.suffix.casefold() not in _SUFFIXES:
        raise UsageError(f"{path}: a plot's file ends in {', '.join(_SUFFIXES)}.")
    picture = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # a weld's name in a script that the font lacks
        figure.savefig(picture, format=path.suffix[1:].casefold(), dpi=110)
    write_atomically(path, picture.getvalue())
