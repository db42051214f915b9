"""One recording on one page: waveforms, resistance, spectrogram and cyclogram."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from backbead.core.signal import Signal
from backbead.report.figures import save_figure
from backbead.report.styles import BLUE, GREEN, VERMILION
from backbead.report.traces import draw_envelope, draw_spectrogram
from backbead.sensors.arc.activity import burning_samples
from backbead.sensors.arc.spectra import resistance_ohm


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
        (BLUE, VERMILION, GREEN),
        strict=False,
    ):
        draw_envelope(whole, values, signal.rate_hz, colour)
        whole.set(ylabel=label, xlim=(0, signal.duration_s))
        near.plot(
            np.arange(len(values[close])) * 1000 / signal.rate_hz, values[close], color=colour
        )
    for start_s, end_s in spans_s:
        axes[0, 0].axvspan(start_s, end_s, color="0.92", zorder=0)
    axes[0, 0].set_title("Range and mean; grey where the arc burns", fontsize="medium")
    axes[0, 1].set_title(f"Close-up from {middle / signal.rate_hz:.2f} s", fontsize="medium")
    axes[2, 1].set_xlabel("Time, ms")

    spectra = axes[3, 0]
    spectra.set(xlabel="Time, s", ylabel="Frequency, Hz", xlim=(0, signal.duration_s))
    spectra.set_title("Spectrogram of the resistance", fontsize="medium")
    if mesh := draw_spectrogram(spectra, resistance, signal.rate_hz):
        figure.colorbar(mesh, label="dB re 1 Ω", location="bottom", aspect=60, shrink=0.6)
    cyclogram = axes[3, 1]
    cyclogram.set(xlabel="Current, A", ylabel="Voltage, V")
    cyclogram.set_title("Cyclogram of the arc; darker is more often", fontsize="medium")
    if burning.any():
        current_a, voltage_v = signal.current_a[burning], signal.voltage_v[burning]
        cyclogram.hexbin(
            current_a, voltage_v, gridsize=90, norm=LogNorm(), cmap="cividis_r", linewidths=0.1
        )
    save_figure(figure, path)
