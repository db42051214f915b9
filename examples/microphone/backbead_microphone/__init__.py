"""The sound of the arc as a sensor for backbead."""

from itertools import pairwise

import numpy as np

import backbead

EDGES_HZ = (50, 100, 150, 220, 330, 500, 750, 1100, 1700, 2500, 3200)


def perceptron(context):
    """Only training needs torch, so it is imported here."""
    from torch import nn

    return nn.Sequential(nn.Linear(context.shape[0], 32), nn.SiLU())


def louder(factor):
    advice = "Keep the microphone's distance and gain as they were in the trials."
    return backbead.Perturbation(f"loudness × {factor:g}", advice, lambda data, rig: factor * data)


class Microphone(backbead.SampledSensor):
    name, column, suffixes = "sound", "sound", (".wav",)
    network = backbead.Architecture(
        "perceptron", "sound", "features", perceptron, backbead.Schedule(10, 128, 1e-2, 4096, 0.8)
    )

    def features(self, windows, rate_hz):
        """Each band's share of the energy, so that the microphone's gain doesn't matter."""
        power = np.abs(np.fft.rfft(windows * np.hanning(windows.shape[1]))) ** 2
        hz = np.fft.rfftfreq(windows.shape[1], 1 / rate_hz)
        bands = {
            f"band_{low}_hz_db": power[:, (low <= hz) & (hz < high)].sum(axis=1) + 1e-12
            for low, high in pairwise(EDGES_HZ)
        }
        total = sum(bands.values())
        return {name: 10 * np.log10(band / total) for name, band in bands.items()}

    def perturbations(self):
        return [louder(0.5), louder(2)]


SOUND = Microphone()
