"""The charts of a model's report."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

import cv2
import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from backbead.core.arrays import Array
from backbead.core.words import spoken
from backbead.learn.examples import Validation
from backbead.learn.guessing import Counts, Settings
from backbead.report.figures import PAGE_WIDTH_IN, chart
from backbead.report.pages import jpeg_url
from backbead.report.styles import BLUE, VERMILION, Style
from backbead.scoring.steps import ConfidenceBin
from backbead.sensors.camera.reduce import ReducedFrame

_HALF_PAGE = (PAGE_WIDTH_IN / 2, 2.3)


@chart
def calibration_chart(bins: Sequence[ConfidenceBin]) -> Figure:
    figure = Figure(figsize=_HALF_PAGE, layout="constrained")
    axes = figure.subplots()
    claimed, right, steps = np.array([(b.confidence, b.accuracy, b.steps) for b in bins]).T
    axes.plot([0.5, 1], [0.5, 1], "--", color="0.5", lw=1, label="as claimed")
    axes.scatter(claimed, right, s=12 + 120 * np.sqrt(steps / steps.max()), color=BLUE, zorder=3)
    axes.set(xlabel="Confidence", ylabel="Right", ylim=(min(right.min(), 0.5) - 0.05, 1.05))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.legend(loc="lower right")
    return figure


@chart
def learning_chart(sensor: str, runs: Sequence[Validation]) -> Figure:
    """A line for each fold's model."""
    figure = Figure(figsize=_HALF_PAGE, layout="constrained")
    axes = figure.subplots()
    by_epoch = [run for run in runs if run.loss_by_epoch]
    for run in by_epoch:
        epochs = np.arange(1, len(run.loss_by_epoch) + 1)
        axes.plot(epochs, run.fit_loss_by_epoch, ".--", color=BLUE, lw=1, ms=2)
        axes.plot(epochs, run.loss_by_epoch, ".-", color=VERMILION, lw=1, ms=2)
    if by_epoch:
        left_out = by_epoch[0].left_out.replace("_", " ")
        axes.legend(["in training", f"on the {left_out} left out"])
        axes.set(xlabel="Epoch", ylabel="Loss", ylim=(0, None))
    else:
        for run in runs:
            axes.plot(*np.transpose(run.accuracy_by_welds), ".-", color=VERMILION, lw=1, alpha=0.7)
        kind = "Welds" if runs[0].left_out == "welds" else "Random shares"
        axes.set(xlabel=f"{kind} learnt from", ylabel="Right on the others", ylim=(0, 1.03))
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set_title(sensor.capitalize())
    return figure


def window_settings(welds: Sequence[tuple[Settings, Counts]]) -> list[str]:
    """The two settings that vary most, or fewer."""
    values = defaultdict(set)
    for settings, _ in welds:
        for name, value in settings.items():
            values[name].add(value)
    varied = [name for name in values if len(values[name]) > 1]
    return sorted(varied, key=lambda name: -len(values[name]))[:2]


@chart
def window_chart(
    welds: Sequence[tuple[Settings, Counts]], names: list[str], styles: Mapping[str, Style]
) -> Figure:
    """At each pair of settings, a marker for each state, its area the state's share."""
    cells: dict[tuple[float | str, ...], Counter[str]] = defaultdict(Counter)
    for settings, counts in welds:
        if all(name in settings for name in names):
            cells[tuple(settings[name] for name in names)].update(counts)
    levels = [
        sorted({cell[n] for cell in cells}, key=lambda value: (isinstance(value, str), value))
        for n in range(len(names))
    ]
    height_in = min(1.1 + 0.3 * (len(levels[1]) if len(names) > 1 else 1), 4.5)
    figure = Figure(figsize=(PAGE_WIDTH_IN, height_in + 0.3), layout="constrained")
    axes = figure.subplots()
    most = max((len(counts) for counts in cells.values()), default=1)
    size_pt = min(15, 380 / (max(len(levels[0]), 1) * most))
    for cell, steps in cells.items():
        x, y = [*(own.index(value) for own, value in zip(levels, cell, strict=True)), 0][:2]
        present = [state for state in styles if steps[state]]
        for place, state in enumerate(present):
            aside = (place - (len(present) - 1) / 2) * size_pt * len(levels[0]) / 420
            size = max(size_pt * (steps[state] / steps.total()) ** 0.5, 2)
            axes.plot(x + aside, y, styles[state].marker, color=styles[state].colour, ms=size)
    for state, style in styles.items():
        axes.plot([], [], style.marker, color=style.colour, label=spoken(state))
    figure.legend(loc="outside upper right", ncols=min(len(styles), 4))
    axes.set(yticks=[], ylim=(-0.6, 0.6))
    for name, own, xy in zip(names, levels, "xy", strict=False):
        shown = range(0, len(own), len(own) // 13 + 1)
        texts = [value if isinstance(value := own[n], str) else f"{value:.4g}" for n in shown]
        limits = -0.6, len(own) - 0.4
        axes.set(
            **{
                f"{xy}ticks": shown,
                f"{xy}ticklabels": texts,
                f"{xy}lim": limits,
                f"{xy}label": name,
            }
        )
    axes.grid(color="0.9")
    return figure


def heat_pictures(frame: ReducedFrame, heat: Array) -> tuple[str, str]:
    """The frame as the network gets it, and with the places that it relies on lit up."""
    size = (round(260 * frame.aspect_ratio), 260)
    grey = cv2.resize(frame.picture.clip(0, 1) ** 0.6, size, interpolation=cv2.INTER_CUBIC)
    grey = np.repeat(grey[..., None], 3, axis=2)
    level = cv2.resize(heat / max(heat.max(), 1e-6), size, interpolation=cv2.INTER_CUBIC).clip(0, 1)
    lit = 0.3 * grey + 0.7 * colormaps["inferno"](level)[..., :3]
    plain, mapped = (jpeg_url((255 * one.clip(0, 1)).astype(np.uint8)) for one in (grey, lit))
    return plain, mapped
