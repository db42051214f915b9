"""Random processes that the simulator is built from."""

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.signal import lfilter

from backbead.core.arrays import Array


def wander(rng: np.random.Generator, samples: int, *, scale_samples: float) -> Array:
    """Smooth noise of unit variance that turns about every `scale_samples`."""
    pad = int(4 * scale_samples) + 1
    smooth = gaussian_filter1d(rng.normal(size=samples + 2 * pad), scale_samples)[pad:-pad]
    return np.asarray(smooth * np.sqrt(2 * np.sqrt(np.pi) * scale_samples))


def lagged(values: Array, *, tau_samples: float) -> Array:
    """A first-order lag that starts at rest on the first value."""
    keep = np.exp(-1 / tau_samples)
    return np.asarray(lfilter([1 - keep], [1, -keep], values - values[0]) + values[0])
