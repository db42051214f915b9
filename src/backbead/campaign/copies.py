"""Knowing a recording again under another name, whole or cut.

Fingerprints are hashes of short stretches, placed by their content, so that a cut copy has those
of the part that it keeps. Models store them: how they are made is part of the format.
"""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Hashable, Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from backbead.core.arrays import Array
from backbead.core.signal import Signal

Fingerprints = Collection[int]

_BITS = 48
_PEAK_RADIUS = 48
_PEAKS_PER_FINGERPRINT = 10
_FINGERPRINTS_PER_S = 6
_SHARED = 2
"""One fingerprint in common may be chance, or a stale frame from the weld before."""


def fingerprint(values: Array) -> int:
    return int.from_bytes(hashlib.blake2b(values.tobytes(), digest_size=_BITS // 8).digest())


def signal_fingerprints(signal: Signal, burning: Array) -> set[int]:
    """From the spacing and height of peaks, which outlast saving with fewer decimals."""
    current_ma, voltage_mv = (
        np.round(1000 * np.nan_to_num(values).clip(-1e6, 1e6)).astype("<i8")
        for values in (signal.current_a, signal.voltage_v)
    )
    level = np.convolve(20 * voltage_mv + current_ma, np.ones(4, int), "same")[: len(burning)]
    # Steps of 0.2 V, offset so that round readings don't lie on their edges.
    by_peaks = _by_peaks(level, (voltage_mv + 37) // 200, burning, signal.rate_hz)
    return {fingerprint(current_ma), fingerprint(voltage_mv)} | by_peaks


def peak_fingerprints(values: Array, rate_hz: float) -> set[int]:
    """Of any channel, from the spacing of its peaks alone."""
    everywhere = np.ones(len(values), int)
    return {fingerprint(values)} | _by_peaks(values, everywhere, everywhere > 0, rate_hz)


def _by_peaks(level: Array, heights: Array, burning: Array, rate_hz: float) -> set[int]:
    from scipy.ndimage import maximum_filter1d  # `predict` starts sooner without it

    # Of equal heights, the first is the peak.
    before = maximum_filter1d(np.roll(level, 1), _PEAK_RADIUS, origin=_PEAK_RADIUS // 2 - 1)
    highest = maximum_filter1d(level, 2 * _PEAK_RADIUS + 1)
    peaks = np.flatnonzero((level == highest) & (level > before) & burning)
    if len(peaks) <= _PEAKS_PER_FINGERPRINT:
        return set()
    table = np.column_stack([np.diff(peaks), heights[peaks[1:]]]).astype("<i8")
    kept_below = 2**_BITS * _FINGERPRINTS_PER_S * 2 * _PEAK_RADIUS / round(rate_hz, -2)
    stretches = sliding_window_view(table, _PEAKS_PER_FINGERPRINT, axis=0)
    # A source that pulses like clockwork gives the same stretches in every weld.
    varied = [one for one in stretches if len(set(one[0].tolist())) > 3]
    return {one for one in map(fingerprint, varied) if one < kept_below}


def frame_fingerprint(image: Array) -> int:
    return fingerprint(image[::4, ::4])


def are_copies(first: Fingerprints, second: Fingerprints) -> bool:
    return len(set(first).intersection(second)) >= max(min(_SHARED, len(first), len(second)), 1)


def origins(recordings: Sequence[Fingerprints]) -> Array:
    """The same number for copies of one recording, and for copies of those."""
    holders: dict[int, list[int]] = defaultdict(list)
    sharing: set[tuple[int, int]] = set()
    for number, fingerprints in enumerate(recordings):
        for one in fingerprints:
            sharing.update((other, number) for other in holders[one])
            holders[one].append(number)
    pairs = [(a, b) for a, b in sharing if are_copies(recordings[a], recordings[b])]
    return _joined(pairs, len(recordings))


def merged(*groupings: Sequence[Hashable]) -> Array:
    """The same number for items that any of the groupings puts together."""
    pairs = []
    for keys in groupings:
        first: dict[Hashable, int] = {}
        pairs += [(first.setdefault(key, number), number) for number, key in enumerate(keys)]
    return _joined(pairs, len(groupings[0]))


def _joined(pairs: list[tuple[int, int]], count: int) -> Array:
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    first, second = np.array(pairs, int).reshape(-1, 2).T
    graph = coo_array((np.ones(len(first)), (first, second)), shape=(count, count))
    return np.asarray(connected_components(graph, directed=False)[1], int)
