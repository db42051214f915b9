"""Drawing a long signal along a time axis."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh

from backbead.core.arrays import Array
from backbead.sensors.arc.spectra import decibels, shared_stft

_COLUMNS = 1200


def draw_envelope(axes: Axes, values: Array, rate_hz: float, colour: str) -> None:
    """The range, and the mean on top."""
    starts = np.arange(0, len(values), len(values) // _COLUMNS + 1)
    low, high = np.minimum.reduceat(values, starts), np.maximum.reduceat(values, starts)
    axes.fill_between(starts / rate_hz, low, high, color=colour, alpha=0.3, linewidth=0.3)
    axes.plot(*block_means(values, rate_hz), color=colour, linewidth=1.1)


def block_means(values: Array, rate_hz: float) -> tuple[Array, Array]:
    """Times and means of blocks long enough to even out the pulses."""
    size = max(min(round(0.4 * rate_hz), len(values) // 20), len(values) // _COLUMNS, 1)
    means = values[: len(values) // size * size].reshape(-1, size).mean(axis=1)
    return (np.arange(len(means)) + 0.5) * size / rate_hz, means


def draw_spectrogram(axes: Axes, resistance: Array, rate_hz: float) -> QuadMesh | None:
    """None where the arc never burns."""
    frame = min(round(0.2 * rate_hz), len(resistance))
    starts = np.linspace(0, len(resistance) - frame, _COLUMNS // 3).astype(int)
    power, rows = shared_stft(resistance, starts, frame)
    hz = np.arange(power.shape[1]) * rate_hz / frame
    kept = np.flatnonzero((hz > 1.5 * rate_hz / frame) & (hz <= 5000))
    if len(kept) < 3 or not np.isfinite(power).any():
        return None
    # On a log axis, the high bins are far finer than pixels.
    edges = np.unique(np.geomspace(kept[0], kept[-1], 120).round().astype(int))
    bands = np.add.reduceat(power[rows], edges, axis=1)[:, :-1] / np.diff(edges)
    level_db = decibels(bands, floor_db=-140).T
    low_db, high_db = np.nanquantile(level_db, [0.1, 0.9995])
    middles_hz = (hz[edges[1:] - 1] + hz[edges[:-1]]) / 2
    times_s = (starts + frame / 2) / rate_hz
    mesh = axes.pcolormesh(
        times_s, middles_hz, level_db, vmin=low_db, vmax=high_db, rasterized=True
    )
    axes.set(yscale="log", ylim=(hz[kept[0]], hz[kept[-1]]))
    axes.yaxis.set_major_formatter("{x:g}")
    axes.minorticks_off()
    return mesh
