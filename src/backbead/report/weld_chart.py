"""A weld's verdicts, waveforms, spectrogram and pool size along one time axis."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from backbead.core.results import Span
from backbead.core.signal import Signal
from backbead.report.details import WeldDetails
from backbead.report.figures import PAGE_WIDTH_IN, chart
from backbead.report.styles import BLUE, GREEN, Style
from backbead.report.traces import block_means, draw_envelope, draw_spectrogram
from backbead.sensors.arc.activity import burning_samples
from backbead.sensors.arc.spectra import resistance_ohm

_INK = "#333333"
_IDLE_SHOWN_S = 1.0


@chart
def weld_chart(
    spans: Sequence[Span], details: WeldDetails, styles: dict[str, Style], size_unit: str
) -> Figure:
    has_sizes = any(size for _, size in details.sizes)
    heights = [0.2] + [0.65, 0.65, 0.55, 0.9] * bool(details.signal)
    heights += [0.6] * len(details.traces) + [0.85] * has_sizes
    figure, rows = _panels(heights)
    timed = [(span.start_s or 0.0, span.end_s or 0.0, span) for span in spans]
    for state, style in styles.items():
        bars = [(start, end - start) for start, end, span in timed if span.state == state]
        rows[0].broken_barh(
            bars, (0, 1), facecolor=style.colour, hatch=3 * style.hatch, linewidth=0
        )
        for axes in rows[1:] if any(s.is_defect and s.state == state for s in spans) else ():
            across = axes.get_xaxis_transform()
            axes.broken_barh(bars, (0, 1), transform=across, facecolor=style.colour, alpha=0.13)
    if details.signal:
        _draw_signal(list(rows[1:5]), details.signal, details.arc_on_s)
    for axes, name in zip(rows[1 + 4 * bool(details.signal) :], details.traces, strict=False):
        draw_envelope(axes, *details.traces[name], _INK)
        axes.set_ylabel(name.capitalize())
    if has_sizes:
        time_s = [time_s for time_s, _ in details.sizes]
        width, length, _ = np.array([size or 3 * [np.nan] for _, size in details.sizes]).T
        rows[-1].plot(time_s, width, ".-", color=_INK, ms=1.5, lw=1, label="width")
        rows[-1].plot(time_s, length, ".--", color="0.5", ms=1.5, lw=1, label="length")
        rows[-1].set_ylabel(f"Pool, {size_unit}")
        rows[-1].legend(ncols=2, loc="lower right", bbox_to_anchor=(1, 0.92), borderpad=0)

    lit = [(start, end) for start, end, span in timed if span.reason != "no_arc" and end > start]
    first_s, last_s = timed[0][0], max(timed[-1][1], timed[0][0] + 0.01)
    if lit:
        first_s, last_s = (
            max(first_s, lit[0][0] - _IDLE_SHOWN_S),
            min(last_s, lit[-1][1] + _IDLE_SHOWN_S),
        )
    rows[0].set(xlim=(first_s, last_s), ylim=(0, 1), yticks=[])
    rows[0].spines[:].set_visible(False)
    rows[-1].set_xlabel("Time, s")
    _add_positions(rows[0], spans)
    return figure


def _panels(heights_in: list[float]) -> tuple[Figure, list[Axes]]:
    """With fixed margins: an automatic layout draws everything twice."""
    left_in, right_in, top_in, bottom_in, between_in = 0.62, 0.12, 0.42, 0.4, 0.13
    tops_in = top_in + np.cumsum([0, *np.add(heights_in, between_in)])
    height_in = tops_in[-1] - between_in + bottom_in
    figure, rows = Figure(figsize=(PAGE_WIDTH_IN, height_in)), list[Axes]()
    across = left_in / PAGE_WIDTH_IN, 1 - (left_in + right_in) / PAGE_WIDTH_IN
    for own_top_in, own_in in zip(tops_in, heights_in, strict=False):
        box = across[0], 1 - (own_top_in + own_in) / height_in, across[1], own_in / height_in
        rows.append(axes := figure.add_axes(box, sharex=rows[0] if rows else None))
        axes.yaxis.set_label_coords((0.16 - left_in) / PAGE_WIDTH_IN / across[1], 0.5)
        axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        axes.set_title("", y=1)  # else it searches for a place
    for axes in rows[:-1]:
        axes.xaxis.set_visible(False)
    return figure, rows


@chart
def height_chart(details: WeldDetails, window_mm: tuple[float, float], unit: str) -> Figure:
    assert details.heights is not None
    (figure, [axes]), (along, height_mm, low_mm, high_mm) = _panels([1.1]), details.heights
    axes.axhspan(*window_mm, color=GREEN, alpha=0.12, linewidth=0, label="complete in the trials")
    axes.fill_between(
        along, low_mm, high_mm, color=BLUE, alpha=0.25, linewidth=0, label="90% interval"
    )
    axes.plot(along, height_mm, color=BLUE, linewidth=1.3, label="estimated")
    limits_mm = axes.get_ylim()
    if details.scan is not None:  # a hole would flatten the rest
        axes.plot(*details.scan, color=_INK, linewidth=0.8, label="scan")
    ends_mm = min(limits_mm[0], -0.5), limits_mm[1]
    axes.set(xlim=(along.min(), along.max()), ylim=ends_mm, ylabel="Height, mm")
    axes.set_xlabel("Position, mm" if unit == "mm" else "Time, s")
    axes.legend(ncols=4, loc="lower right", bbox_to_anchor=(1, 1), borderpad=0)
    return figure


def _draw_signal(rows: Sequence[Axes], signal: Signal, arc_on_s: list[tuple[float, float]]) -> None:
    current, voltage, level, spectra = rows
    draw_envelope(current, signal.current_a, signal.rate_hz, _INK)
    draw_envelope(voltage, signal.voltage_v, signal.rate_hz, _INK)
    # The states lie a volt apart, which the whole range hides.
    burning = burning_samples(signal, arc_on_s)
    mean_v = block_means(np.where(burning, signal.voltage_v, np.nan), signal.rate_hz)
    level.plot(*mean_v, color=_INK, linewidth=1.1)
    resistance = np.where(burning, resistance_ohm(signal.current_a, signal.voltage_v), np.nan)
    draw_spectrogram(spectra, resistance, signal.rate_hz)
    labels = "Current, A", "Voltage, V", "Mean, V", "Spectrum, Hz"
    for axes, label in zip(rows, labels, strict=True):
        axes.set_ylabel(label)


def _add_positions(axes: Axes, spans: Sequence[Span]) -> None:
    moving = [s for s in spans if (s.end_mm or 0.0) > (s.start_mm or 0.0) and s.end_s != s.start_s]
    if not moving:
        return
    share = sum(span.duration_s for span in moving) / np.ptp(axes.get_xlim())
    marks_mm = MaxNLocator(int(np.clip(12 * share, 1, 10)), steps=[1, 2, 5, 10]).tick_values(
        0, moving[-1].end_mm or 0.0
    )
    places_s: dict[float, float] = {}
    for span in moving:
        ends_mm, ends_s = np.array(
            [[span.start_mm, span.end_mm], [span.start_s, span.end_s]], float
        )
        for mark_mm in (mm for mm in marks_mm if ends_mm[0] <= mm <= ends_mm[1]):
            places_s.setdefault(mark_mm, float(np.interp(mark_mm, ends_mm, ends_s)))
    top = axes.secondary_xaxis("top")
    top.set_xticks(list(places_s.values()), [f"{mark_mm:g}" for mark_mm in places_s])
    top.set_xlabel("Position, mm")
