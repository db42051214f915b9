"""Tables, plots and notebook views of results, signals, models and scores."""

import base64
from dataclasses import asdict
from functools import singledispatch
from html import escape
from io import BytesIO

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from backbead.core.errors import UsageError
from backbead.core.results import Result
from backbead.core.signal import Signal
from backbead.core.words import proof_in_words, spoken, summary
from backbead.model.model import Model
from backbead.report.styles import BLUE, VERMILION, styles_of
from backbead.report.traces import draw_envelope
from backbead.scoring.metrics import Scores
from backbead.scoring.tables import score_tables


class Plot(Figure):
    """Shows itself in a notebook, also without pyplot."""

    def _repr_html_(self) -> str:
        self.savefig(picture := BytesIO(), format="png", dpi=100)
        return f'<img src="data:image/png;base64,{base64.b64encode(picture.getvalue()).decode()}">'


def _figure(title: str, width_in: float, height_in: float) -> Figure:
    figure = Plot(figsize=(width_in, height_in), layout="constrained")
    figure.suptitle(title.strip("<>"), fontsize=10, parse_math=False)
    return figure


def frame_of(one: Result | Signal | Model | Scores) -> pd.DataFrame:
    if isinstance(one, Result):
        return pd.DataFrame([{"weld": one.weld, **asdict(span)} for span in one.spans])
    if isinstance(one, Scores):
        return pd.DataFrame(map(asdict, one.worst_welds))
    if isinstance(one, Model):
        rows = [
            {"weld": w.name, **w.settings, **dict.fromkeys(one.classes, 0), **w.labelled}
            for w in one.card.welds
        ]
        return pd.DataFrame(rows)
    names = "time_s", "current_a", "voltage_v", "position_mm"
    frame = pd.DataFrame({n: values for n in names if (values := getattr(one, n)) is not None})
    frame.attrs["simulated"] = one.simulated
    return frame


def html_of(one: Result | Signal | Model | Scores) -> str:
    sentences, table = list[str](), None
    if isinstance(one, Result):
        sentences, table = (
            [summary(one.result, one.why, one.spans)],
            frame_of(one).drop(columns="weld"),
        )
    elif isinstance(one, Model):
        sentences = proof_in_words(one.card.summary()) if one.sensors else []
    elif isinstance(one, Scores):
        _, header, rows = score_tables(one)["figures"]
        sentences, table = one.advice, pd.DataFrame(rows, columns=header)
    else:
        table = frame_of(one).agg(["min", "mean", "max"]).rename_axis(" ").reset_index()
    parts = [f"<b>{escape(repr(one).strip('<>'))}</b>", *(f"<p>{escape(s)}</p>" for s in sentences)]
    if table is not None:
        shown = table.dropna(axis=1, how="all").round(2).astype(object).fillna("")
        parts.append(shown.to_html(index=False, max_rows=40))
    return "".join(parts)


@singledispatch
def plot_of(one: object) -> Figure:
    raise NotImplementedError


@plot_of.register
def _(result: Result) -> Figure:
    figure, steps = _figure(repr(result), 8, 3), result.steps
    strip, shares = figure.subplots(2, sharex=True, height_ratios=(1, 4))
    has_mm = any(span.length_mm for span in result.spans)
    is_timed = result.spans[0].start_s is not None
    classes = [name.removeprefix("p_") for name in steps.columns if name.startswith("p_")]
    along = steps["position_mm" if has_mm else "time_s"] if is_timed else steps.index + 0.5
    for state, style in styles_of([*classes, *(span.state for span in result.spans)]).items():
        bars = [
            (s.start_mm, s.length_mm)
            if has_mm
            else (s.start_s, s.duration_s)
            if is_timed
            else (n, 1)
            for n, s in enumerate(result.spans)
            if s.state == state
        ]
        strip.broken_barh(bars, (0, 1), facecolor=style.colour, hatch=style.hatch, linewidth=0)
        if state in classes:
            shares.plot(along, steps[f"p_{state}"], color=style.colour, label=spoken(state))
    strip.set(yticks=[], ylim=(0, 1), ylabel="State")
    label = "Position, mm" if has_mm else "Time, s" if is_timed else "Still"
    shares.set(xlabel=label, ylabel="Probability", ylim=(-0.03, 1.03))
    figure.legend(loc="outside right center", frameon=False)
    return figure


@plot_of.register
def _(signal: Signal) -> Figure:
    figure = _figure(repr(signal), 8, 3.5)
    rows = figure.subplots(2, sharex=True)
    channels = {"Current, A": signal.current_a, "Voltage, V": signal.voltage_v}
    for axes, (label, values) in zip(rows, channels.items(), strict=True):
        draw_envelope(axes, values, signal.rate_hz, "#333333")
        axes.set_ylabel(label)
    rows[-1].set_xlabel("Time, s")
    return figure


@plot_of.register
def _(model: Model) -> Figure:
    runs = {name: card.validation for name, card in model.card.sensors.items() if card.validation}
    if not runs:
        raise UsageError("this model has no learning curves: it had no states to tell apart.")
    figure = _figure(repr(model), 9, 2.8 * len(runs))
    rows = figure.subplots(len(runs), 2, squeeze=False)
    for (name, run), (accuracy, loss) in zip(runs.items(), rows, strict=True):
        for axes, key in ((accuracy, "accuracy"), (loss, "loss")):
            left_out = f"{run.left_out.replace('_', ' ')} left out"
            for prefix, colour, label in (("fit_", BLUE, "in training"), ("", VERMILION, left_out)):
                if curve := getattr(run, f"{prefix}{key}_by_epoch"):
                    axes.plot(range(1, len(curve) + 1), curve, ".-", color=colour, label=label)
            axes.set(xlabel="Epoch", ylabel=f"{name.capitalize()}: {key}")
            axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        if run.accuracy_by_welds:
            accuracy.plot(*np.transpose(run.accuracy_by_welds), ".-", color=VERMILION)
            accuracy.set_xlabel("Welds learnt from")
        if run.loss_by_epoch:
            loss.legend(frameon=False)
        loss.set_visible(bool(run.loss_by_epoch))
    return figure


@plot_of.register
def _(scores: Scores) -> Figure:
    figure, counts = (
        _figure(repr(scores).replace("; ", "\n"), 6, 4),
        pd.DataFrame(scores.confusion).T,
    )
    axes, shares = figure.subplots(), counts.div(counts.sum(axis=1), axis=0).to_numpy()
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for (row, column), count in np.ndenumerate(counts.to_numpy()):
        colour = "white" if shares[row, column] > 0.5 else "black"
        axes.text(column, row, f"{count:,}", ha="center", va="center", color=colour)
    axes.set_xticks(range(counts.shape[1]), [spoken(s) for s in counts.columns], parse_math=False)
    axes.set_yticks(range(len(counts)), [spoken(s) for s in counts.index], parse_math=False)
    axes.set(xlabel="Predicted", ylabel="True")
    return figure
