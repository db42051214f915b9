"""Add a made-up sound to each weld of a simulated campaign. It says nothing of real sound.

python -m backbead_microphone CAMPAIGN
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.io import wavfile
from scipy.signal import butter, sosfilt

import backbead

RATE_HZ = 8000
POOL_HZ = {"incomplete": (330, 500), "complete": (150, 220), "burn_through": (1100, 2500)}
"""A pool rings lower once it has gone through, and a hole hisses."""


def weld_sound(signal, labels, rng):
    """The arc's crackle, the pool's ringing and the shop's noise, in 16 bits."""
    time_s = np.arange(round(signal.duration_s * RATE_HZ)) / RATE_HZ
    power_w = np.interp(time_s, signal.time_s, signal.current_a * signal.voltage_v)
    burning = (labels.start_s.min() <= time_s) & (time_s < labels.end_s.max())
    crackle = np.gradient(power_w) * burning
    sound = crackle / crackle[burning].std() + burning * rng.normal(size=len(time_s))
    for start_s, end_s, state in labels.itertuples(index=False):
        band = butter(
            2,
            np.multiply(POOL_HZ[state], rng.uniform(0.95, 1.05)),
            "band",
            fs=RATE_HZ,
            output="sos",
        )
        ringing = sosfilt(band, rng.normal(size=len(time_s)))
        sound += 0.8 * ringing / ringing.std() * ((start_s <= time_s) & (time_s < end_s))
    sound += rng.normal(0, 0.05, len(time_s))
    return (rng.uniform(700, 1400) * sound).clip(-32_000, 32_000).astype(np.int16)


def add_sound(folder):
    campaign, folder = backbead.read_campaign(folder), Path(folder)
    if not all(weld.simulated and weld.labels for weld in campaign.welds):
        sys.exit("Make the campaign with: backbead simulate --preset aluminium-cmt")
    for weld in campaign.welds:
        signal = backbead.read_signal(weld.signal)
        rng = np.random.default_rng(round(signal.current_a.sum()))
        sound = weld_sound(signal, pd.read_csv(weld.labels), rng)
        wavfile.write(folder / f"{weld.name}.wav", RATE_HZ, sound)
    log = pd.read_csv(folder / "welds.csv")
    log.assign(sound=log.weld + ".wav").to_csv(folder / "welds.csv", index=False)


if __name__ == "__main__":
    add_sound(sys.argv[1])
