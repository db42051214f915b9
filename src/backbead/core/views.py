"""How the objects that users hold show themselves. The drawing is in `report.views`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame


def _views() -> Any:
    """By name: it lies above these objects' packages, and loads slowly."""
    return import_module("backbead.report.views")


class Viewable:
    """Has a short `repr`, a view in notebooks, a table and a plot."""

    def to_frame(self) -> "DataFrame":
        """Give it as a table.

        Returns
        -------
        pandas.DataFrame
            A row for each of a result's spans, a signal's samples, a model's training welds, or
            the welds that were scored.
        """
        frame: DataFrame = _views().frame_of(self)
        return frame

    def plot(self) -> "Figure":
        """Draw it.

        Returns
        -------
        matplotlib.figure.Figure
            A result's states along the seam, a signal's waveforms, a model's learning curves, or
            the scores' confusion matrix. A notebook shows it; elsewhere, call its `savefig`.
        """
        figure: Figure = _views().plot_of(self)
        return figure

    def _repr_html_(self) -> str:
        return str(_views().html_of(self))
