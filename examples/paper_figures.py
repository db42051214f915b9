"""The arc paper's figures, from your own campaign.

python examples/paper_figures.py CAMPAIGN FOLDER [compact|stft-cnn]
"""

import sys
from pathlib import Path

from matplotlib.figure import Figure

import backbead

campaign, folder = backbead.read_campaign(sys.argv[1]), Path(sys.argv[2])
net = sys.argv[3] if len(sys.argv) > 3 else "compact"
folder.mkdir(parents=True, exist_ok=True)
options = {"sensors": "arc", "arc_net": net}
scores = backbead.evaluate(campaign, drift=False, **options)
steps, welds = scores.steps, {weld.name: weld for weld in campaign.welds}
states = [state for state in scores.classes if (steps.truth == state).any()]
title = repr(scores).strip("<>")

# Each state's waveforms and STFT, from the weld that has most of it.
figure = Figure(figsize=(3.6 * len(states), 7), layout="constrained")
grid = figure.subplots(3, len(states), sharey="row", squeeze=False)
for state, (current, voltage, stft) in zip(states, grid.T, strict=True):
    weld = welds[steps.weld[steps.truth == state].mode()[0]]
    windows = backbead.read_windows(weld, pictures=True)
    rows = windows.steps.index[windows.labels == state]
    row, signal = rows[len(rows) // 2], backbead.read_signal(weld.signal, rig=weld.rig)
    shown = abs(signal.time_s - windows.steps.time_s[row]) < 0.02
    current.plot(signal.time_s[shown], signal.current_a[shown], linewidth=0.8)
    voltage.plot(signal.time_s[shown], signal.voltage_v[shown], linewidth=0.8)
    extent = (0, 0.4, 0, min(signal.rate_hz, 10_000) / 2)
    picture = windows.pictures[row].T
    stft.imshow(picture, origin="lower", aspect="auto", extent=extent, vmin=0, vmax=255)
    current.set_title(f"{state}, weld {weld.name}", parse_math=False)
    voltage.set_xlabel("Time, s")
    stft.set_xlabel("Time in the window, s")
for axes, label in zip(grid[:, 0], ("Current, A", "Voltage, V", "Frequency, Hz"), strict=True):
    axes.set_ylabel(label)
figure.suptitle("Simulated welds" if scores.simulated else "Real welds", fontsize=10)
figure.savefig(folder / "states.png")

backbead.train(campaign, **options).plot().savefig(folder / "learning.png")
scores.plot().savefig(folder / "confusion.png")

# Actual against predicted, along the left-out weld whose states are most mixed.
name = steps.groupby("weld").truth.agg(lambda t: t.value_counts(normalize=True).max()).idxmin()
own, figure = steps[steps.weld == name], Figure(figsize=(8, 3), layout="constrained")
axes, levels = figure.subplots(), ["undecided", *scores.classes]
for column, label, width in (("truth", "Actual", 5), ("state", "Predicted", 1.5)):
    axes.step(own.time_s, own[column].map(levels.index), where="mid", linewidth=width, label=label)
axes.set_yticks(range(len(levels)), levels, parse_math=False)
axes.set_xlabel("Time, s")
axes.set_title(f"Weld {name}. {title}", fontsize=9, parse_math=False)
axes.legend(frameon=False)
figure.savefig(folder / "ramp.png")
