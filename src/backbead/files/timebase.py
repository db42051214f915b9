"""From a column of time stamps to a sample rate and each sample's place."""

import numpy as np

from backbead.core.arrays import Array
from backbead.core.errors import InputError

_MAX_WANDER_S = 0.005
_MAX_MISSING_SAMPLES = 20_000_000
_MAX_TICK_S = 0.05
"""On a coarser clock, a gap cannot be placed closely enough."""
_AROUND = 8
"""How many stamps on either side tell a gap from one late stamp."""


def place_samples(time_s: Array) -> tuple[float, Array | None]:
    """The rate in Hz and, where stretches are missing, each sample's index on an even grid."""
    with np.errstate(over="ignore"):
        steps_s = np.diff(time_s)
    least_s, most_s = (steps_s.min(), steps_s.max()) if len(steps_s) else (0.0, 0.0)
    if not 1e-15 < max(most_s, -least_s) < 1e15:
        raise InputError("its time does not advance evenly, so it has no sample rate.")
    if 0 < most_s < 1.2 * least_s:  # as nearly always: a few stamps then tell all
        rows = np.unique(np.linspace(0, len(steps_s), 1000).astype(int))
        return _rate_hz(rows, time_s[rows] - time_s[0], 1.0), None
    # A coarse clock gives many samples one stamp, which is right only for the first of them.
    rows = np.flatnonzero(steps_s) + 1
    if len(rows) < len(steps_s) and (rate_hz := _rate_within_digits(time_s)):
        return rate_hz, None
    if len(rows) < 2 and len(time_s) > 2:
        raise InputError(
            "its clock ticks only once, so it shows no sample rate. Give the logger's rate in "
            "rig.toml:\n  [signal]\n  rate_hz = RATE"
        )
    if len(rows) > 0.9 * len(steps_s):
        rows = np.r_[0, rows]
    stamps_s = time_s[rows] - time_s[0]
    lag = min(max(len(rows) // 8, 1), 64)
    some = np.arange(0, len(rows) - lag, len(rows) // 1000 + 1)
    step_s = float(
        np.median((stamps_s[some + lag] - stamps_s[some]) / (rows[some + lag] - rows[some]))
    )
    if step_s <= 0 or least_s < -0.9 * step_s:
        row = int(np.argmax(steps_s < min(-0.9 * step_s, 0)))
        raise InputError(
            f"its time runs backwards after {time_s[row]:g} s (row {row + 1} of the data). "
            "Export the samples in order, on the logger's own clock, one recording a file."
        )

    gaps, missing = _gaps(rows, stamps_s, step_s)
    if missing.sum() > _MAX_MISSING_SAMPLES:
        row = int(np.argmax(steps_s))
        raise InputError(
            f"its time jumps by {steps_s[row]:g} s after {time_s[row]:g} s. "
            "Correct that stamp, or save each recording as a file of its own."
        )
    if not len(gaps):
        return _rate_hz(rows, stamps_s, len(time_s) / len(rows)), None
    skipped = np.bincount(rows[gaps], _counted(rows, stamps_s, gaps, missing), len(time_s))
    places = np.arange(len(time_s)) + np.cumsum(skipped).astype(int)
    return _rate_hz(places[rows], stamps_s, len(time_s) / len(rows)), places


def agrees_with(time_s: Array, rate_hz: float) -> bool:
    """Whether the stamps are those of this rate, but for being rounded or coarse."""
    some = np.diff(time_s[:2000])
    if (
        len(some) < 2 or np.ptp(some) < 0.01 / rate_hz < some[0]
    ):  # exact stamps speak for themselves
        return False
    steps_s = np.diff(time_s)
    if not len(ticks_s := steps_s[steps_s > 0]):
        return len(time_s) <= rate_hz
    # Rounded more finely than a step, they stray by under half of one.
    allowed_s = max(np.median(ticks_s) * (len(ticks_s) < len(steps_s)), 1 / rate_hz) - 0.5 / rate_hz
    return bool(np.ptp(time_s - np.arange(len(time_s)) / rate_hz) <= allowed_s)


def lost_between_ticks(time_s: Array, stated_hz: float | None) -> int:
    """On a clock that is too coarse to place a gap: one tick has far fewer rows than it should."""
    if len(time_s) < 3 or 0 not in np.diff(time_s[:3]):
        return 0
    rows = np.flatnonzero(np.diff(time_s)) + 1
    ticks_s, counts = np.diff(time_s[rows]), np.diff(rows)
    if not len(counts) or ticks_s.min() <= _MAX_TICK_S or np.ptp(ticks_s) > 1e-3 * ticks_s.min():
        return 0
    if len(counts) < 3:
        short, jitter = stated_hz * ticks_s - counts if stated_hz else 0 * counts, 0.0
    else:
        short = np.median(counts) - counts
        jitter = float(np.median(np.abs(short)))
    lost = min(short.max(), short.sum())  # a late stamp is made up by the next
    return round(lost) if lost > 2 + 5 * jitter else 0


def _rate_within_digits(time_s: Array) -> float | None:
    """For stamps such as 1.23E-01, which grow coarser as they grow: the roundest rate that fits."""
    powers = 10 ** np.floor(np.log10(np.abs(time_s).clip(1e-12)) + 1e-9)
    units_s = (powers / 10**decimals for decimals in range(1, 6))
    unit_s = next(
        (u for u in units_s if np.allclose(time_s / u, (time_s / u).round(), 0, 1e-6)), None
    )
    if unit_s is None or np.ptp(powers[time_s != 0]) == 0:
        return None
    anchor = np.abs(time_s).argmin()
    rows, since_s = np.arange(len(time_s)) - anchor, np.abs(time_s - time_s[anchor])
    slack_s, other = 0.501 * (unit_s + unit_s[anchor]), rows != 0
    least_s, most_s = (((since_s + way * slack_s)[other] / np.abs(rows[other])) for way in (-1, 1))
    if not 0 < least_s.max() <= most_s.min() or (np.diff(time_s) < 0).any():
        return None
    middle_hz = 2 / (least_s.max() + most_s.min())
    rounded = (float(f"{middle_hz:.{digits}g}") for digits in range(1, 8))
    return next((hz for hz in rounded if least_s.max() <= 1 / hz <= most_s.min()), None)


def _gaps(rows: Array, stamps_s: Array, step_s: float) -> tuple[Array, Array]:
    """Which stamps have samples missing before them, and about how many."""
    late = stamps_s / step_s - rows
    jumps = np.diff(late)
    jitter = np.quantile(np.abs(jumps[:: len(jumps) // 1000 + 1]), 0.9, method="lower")
    found = np.flatnonzero(jumps > max(0.6, 3 * jitter)) + 1
    tick = rows[np.minimum(found + 1, len(rows) - 1)] - rows[found]
    tick = np.maximum(tick, rows[found] - rows[found - 1]).clip(round(rows[-1] / len(rows)))
    # After a late stamp the next ones catch up, and after a gap they stay late.
    around = np.arange(_AROUND)
    after = np.median(late[np.minimum(found[:, None] + around, len(late) - 1)], axis=1)
    before = np.median(late[np.maximum(found[:, None] - 1 - around, 0)], axis=1)
    missing = np.round(np.minimum(after - before, jumps[found - 1]))
    is_placed = (tick == 1) | (tick * step_s <= _MAX_TICK_S)
    is_gap = (missing >= np.where(tick > 1, np.maximum(0.6 * tick, 2), 1)) & is_placed
    # Rounded to about one step, stamps skip one at even intervals.
    single = jumps[found - 1] < 1.5
    spacing = np.diff(rows[found[single]])
    if len(spacing) > 1 and np.mean(np.abs(spacing - np.median(spacing)) <= 1) > 0.8:
        is_gap &= ~single
    return found[is_gap], missing[is_gap]


def _counted(rows: Array, stamps_s: Array, gaps: Array, missing: Array) -> Array:
    """The gaps' lengths anew, by the step of the stretches between them: a long gap needs that."""
    steps_s, strides = np.diff(stamps_s), np.diff(rows)
    step_s = (stamps_s[-1] - stamps_s[0] - steps_s[gaps - 1].sum()) / max(
        rows[-1] - rows[0] - strides[gaps - 1].sum(), 1
    )
    if step_s <= 0:
        return missing
    counted = np.round(steps_s[gaps - 1] / step_s) - strides[gaps - 1]
    return np.asarray(np.clip(counted, np.maximum(missing / 2, 1), 2 * missing).round())


def _rate_hz(places: Array, stamps_s: Array, samples_a_stamp: float) -> float:
    """The roundest rate that the stamps allow."""
    centred = places - places.mean()
    step_s = float(centred @ stamps_s / (centred @ centred))
    off_s = stamps_s - stamps_s.mean() - centred * step_s
    wander_s = max(off_s.max(), -off_s.min())
    brief_s = step_s * max(0.02 * np.ptp(places), 2)
    allowed_s = max(min(_MAX_WANDER_S, brief_s), 0.25 * step_s, min(samples_a_stamp * step_s, 0.02))
    if not step_s > 0 or wander_s > allowed_s:
        raise InputError(
            f"its time stamps stray up to {wander_s:.3g} s from an even sample rate. Record at a "
            "fixed rate, and export the logger's own time."
        )
    slack = min(4 * wander_s / (step_s * np.ptp(places)), 1.5e-4)
    rounded = (float(f"{1 / step_s:.{digits}g}") for digits in range(1, 7))
    return next((hz for hz in rounded if abs(hz * step_s - 1) <= slack), float(f"{1 / step_s:.7g}"))
