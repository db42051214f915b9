"""One recording on one page: waveforms, resistance, spectrogram and cyclogram."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from backbead.arc.activity import burning_samples
from backbead.arc.spectra import decibels, resistance_ohm, shared_stft
from backbead.core.arrays import Array
from backbead.core.signal import Signal
from backbead.report.figures import save_figure

_COLUMNS = 1200
_BLUE, _ORANGE, _GREEN = "#0072b2", "#d55e00", "#009e73"


def plot_signal(
    signal: Signal,
    arc_on_s: Sequence[Sequence[float]],
    path: Path,
    *,
    title: str,
    period_ms: float | None,
) -> None:
    """On the left is the whole recording, and on the right the middle of its longest arc."""
    figure = Figure(figsize=(13, 9), layout="constrained")
    figure.suptitle(title, parse_math=False)
    axes = figure.subplots(4, 2, width_ratios=[2, 1], height_ratios=[1, 1, 1, 1.7])
    spans_s = [(start_s, end_s) for start_s, end_s in arc_on_s]
    burning = burning_samples(signal, spans_s)
    resistance = np.where(burning, resistance_ohm(signal.current_a, signal.voltage_v), np.nan)

    longest_s = max(spans_s or [(0.0, signal.duration_s)], key=lambda span: span[1] - span[0])
    middle = int(np.mean(longest_s) * signal.rate_hz)
    shown = round(6 * period_ms * signal.rate_hz / 1000 if period_ms else 0.08 * signal.rate_hz)
    close = slice(middle, middle + max(shown, 300 if period_ms is None else 30))
    for (whole, near), values, label, colour in zip(
        axes,
        (signal.current_a, signal.voltage_v, resistance),
        ("Current, A", "Voltage, V", "Resistance, Ω"),
        (_BLUE, _ORANGE, _GREEN),
        strict=False,
    ):
        _draw_envelope(whole, values, signal.rate_hz, colour)
        whole.set(ylabel=label, xlim=(0, signal.duration_s))
        near.plot(
            np.arange(len(values[close])) * 1000 / signal.rate_hz, values[close], color=colour
        )
    for start_s, end_s in spans_s:
        axes[0, 0].axvspan(start_s, end_s, color="0.92", zorder=0)
    axes[0, 0].set_title("Range and mean; grey where the arc burns", fontsize="medium")
    axes[0, 1].set_title(f"Close-up from {middle / signal.rate_hz:.2f} s", fontsize="medium")
    axes[2, 1].set_xlabel("Time, ms")

    _draw_spectrogram(figure, axes[3, 0], resistance, signal.rate_hz)
    cyclogram = axes[3, 1]
    cyclogram.set(xlabel="Current, A", ylabel="Voltage, V")
    cyclogram.set_title("Cyclogram of the arc; darker is more often", fontsize="medium")
    if burning.any():
        current_a, voltage_v = signal.current_a[burning], signal.voltage_v[burning]
        cyclogram.hexbin(
            current_a, voltage_v, gridsize=90, norm=LogNorm(), cmap="cividis_r", linewidths=0.1
        )
    save_figure(figure, path)


def _draw_envelope(axes: Axes, values: Array, rate_hz: float, colour: str) -> None:
    starts = np.arange(0, len(values), len(values) // _COLUMNS + 1)
    low, high = np.minimum.reduceat(values, starts), np.maximum.reduceat(values, starts)
    axes.fill_between(starts / rate_hz, low, high, color=colour, alpha=0.35, linewidth=0.3)
    size = max(min(round(0.2 * rate_hz), len(values) // 20), 1)
    means = values[: len(values) // size * size].reshape(-1, size).mean(axis=1)
    axes.plot((np.arange(len(means)) + 0.5) * size / rate_hz, means, color=colour)


def _draw_spectrogram(figure: Figure, axes: Axes, resistance: Array, rate_hz: float) -> None:
    axes.set(xlabel="Time, s", ylabel="Frequency, Hz", xlim=(0, len(resistance) / rate_hz))
    axes.set_title("Spectrogram of the resistance", fontsize="medium")
    frame = min(round(0.2 * rate_hz), len(resistance))
    starts = np.linspace(0, len(resistance) - frame, _COLUMNS // 2).astype(int)
    power, rows = shared_stft(resistance, starts, frame)
    hz = np.arange(power.shape[1]) * rate_hz / frame
    kept = (hz > 1.5 * rate_hz / frame) & (hz <= 5000)
    level_db = decibels(power[rows][:, kept], floor_db=-140).T
    if not np.isfinite(level_db).any():
        return
    low_db, high_db = np.nanquantile(level_db, [0.1, 0.9995])
    times_s = (starts + frame / 2) / rate_hz
    mesh = axes.pcolormesh(times_s, hz[kept], level_db, vmin=low_db, vmax=high_db, rasterized=True)
    axes.set(yscale="log", ylim=(hz[kept][0], hz[kept][-1]))
    figure.colorbar(mesh, ax=axes, label="dB re 1 Ω", location="bottom", aspect=60, shrink=0.6)
