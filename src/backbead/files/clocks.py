"""Which channels tell the time, and each other channel's samples on an even grid."""

import re
from dataclasses import dataclass, replace

import numpy as np

from backbead.core.arrays import Array
from backbead.core.errors import InputError
from backbead.core.rig import SignalRig
from backbead.core.signal import MIN_RATE_HZ, RATE_TOLERANCE
from backbead.files import channels as roles
from backbead.files.recording import Channel, ChannelFile
from backbead.files.timebase import agrees_with, lost_between_ticks, place_samples

_SLOWEST_HZ = MIN_RATE_HZ * (1 - RATE_TOLERANCE)


class NoRateError(InputError):
    """The file has no time base at all, unlike one whose stamps are faulty."""


@dataclass(frozen=True, eq=False)
class Timing:
    rate_hz: float
    start_s: float
    rows: Array | None = None
    """Of the samples that have a stamp, unless all do."""
    places: Array | None = None
    """Of those samples on the grid, unless they fill it."""
    damage: str | None = None

    def on_grid(self, values: Array) -> Array:
        """With NaN for the stretches that the file lacks."""
        if self.rows is not None:
            values = values[self.rows[self.rows < len(values)]]
        if self.places is None or not len(values):
            return values
        places = self.places[: len(values)]
        grid = np.full(places[-1] + 1, np.nan)
        grid[places] = values[: len(places)]
        return grid


def counts_samples(channel: Channel) -> bool:
    """Whether it rises by 1 from row to row, apart from missing rows."""
    steps = np.diff(channel.values[:1000])
    is_free = not channel.is_clock and not roles.quantity_of(channel)
    is_timeless = is_free and not roles.TIME.units.factor(channel.unit or "")
    return bool(is_timeless and len(steps) and np.median(steps) == 1 and (steps >= 1).all())


def looks_like_time(first: Channel) -> bool:
    """Of a file's first channel. Without a telling name, it must rise in even, small steps."""
    if roles.quantity_of(first) or first.unit:
        return bool(roles.candidates([first], roles.TIME))
    steps = np.diff(first.values[:1000])
    usual = np.median(steps) if len(steps) > 1 else np.nan
    return bool(0 < usual < 1 and np.mean(np.abs(steps / usual - 1) < 0.5) > 0.9)


def with_fractions(channels: list[Channel]) -> list[Channel]:
    """A time in whole seconds gets its fraction from another channel, most likely the next."""
    for place, time in enumerate(channels):
        head = time.values[:3]
        is_whole = len(head) == 3 and (head == head.round()).all() and 0 in np.diff(head)
        is_seconds = roles.TIME.units.factor(time.unit or "s") == 1
        if is_whole and is_seconds and roles.candidates([time], roles.TIME):
            for other in (*channels[place + 1 :], *channels[:place]):
                is_unit = not other.unit and roles.TIME.units.factor(other.name)
                part = replace(other, unit=other.name) if is_unit else other
                if (time_s := _joined_s(time.values, part)) is not None:
                    changed = {time: replace(time, values=time_s, unit="s"), other: part}
                    return [changed.get(one, one) for one in channels]
    return channels


def _joined_s(whole_s: Array, part: Channel) -> Array | None:
    """A fraction rises within each second, and falls as the next begins."""
    known = ~np.isnan(whole_s)
    if (
        len(part.values) != len(whole_s)
        or roles.quantity_of(part) not in (None, roles.TIME)
        or part.is_empty
        or (whole_s[known] % 1).any()
    ):
        return None
    if np.nanmax(whole_s) < 60:  # the seconds of a minute
        whole_s = whole_s.copy()
        whole_s[known] += 60 * np.r_[0, np.cumsum(np.diff(whole_s[known]) < -30)]
    ticks, steps, most = np.diff(whole_s), np.diff(part.values), np.nanmax(part.values)
    factor = roles.TIME.units.factor(part.unit or "")
    if not part.unit and (steps[ticks > 0] < 0).any():
        factor = next((1 / top for top in (1, 1e3, 1e6, 1e9) if 0.9 * top <= most < top), None)
    rises = (steps[ticks == 0] > 0).any() and not (steps[ticks == 0] < 0).any()
    if not (factor and rises and np.nanmin(part.values) >= 0 and most * factor < 1):
        return None
    return np.asarray(whole_s + part.values * factor)


def timed_channels(recording: ChannelFile, wiring: SignalRig) -> list[Channel]:
    """The channels other than time, each with its stamps where the file has any."""
    channels = recording.channels
    if wiring.time.channel is not None and not all(one.stamps for one in channels):
        time = roles.pick(channels, roles.TIME, wiring.time)
        return [replace(one, stamps=time) for one in channels if one is not time]
    times = roles.candidates(channels, roles.TIME)
    if len(times) > 1:
        times = [one for one in times if _rises(one)] or times
    first = channels[0]
    if not times and len(channels) > 1 and not first.stamps and looks_like_time(first):
        times = [one for one in channels if np.array_equal(one.values, first.values, True)]
    if not times and recording.in_columns and counts_samples(first) and _skips(first):
        return [replace(one, stamps=first) for one in channels]
    return [
        replace(one, stamps=_own_time(one, times, recording)) if times and not one.stamps else one
        for one in channels
        if one not in times
    ]


def _skips(counter: Channel) -> bool:
    """Then it shows where samples are missing, though it is no time."""
    steps = np.diff(counter.values)
    return bool((steps >= 1).all() and (steps > 1).any())


def _rises(time: Channel) -> bool:
    known = time.values[~np.isnan(time.values)]
    return bool(len(known) > 1 and known[-1] > known[0] and np.mean(np.diff(known) < 0) < 0.01)


def _own_time(channel: Channel, times: list[Channel], recording: ChannelFile) -> Channel | None:
    if len(times) == 1:
        # A slower channel beside it, with a rate of its own, is not on that clock.
        is_apart = channel.rate_hz and len(times[0].values) != len(channel.values)
        return None if is_apart else times[0]
    order = recording.channels
    before = [one for one in times if order.index(one) < order.index(channel)]
    # Time columns that stand together are one clock, told in several ways.
    nearest = [
        one
        for one in before
        if all(other in times for other in order[order.index(one) : order.index(before[-1])])
    ]
    for fitting in (
        [time for time in times if len(time.values) == len(channel.values)],
        [time for time in times if _group(time) == _group(channel)],
        [time for time in times if roles.shares_quantity(time, channel)],
        nearest if recording.in_columns else [],
    ):
        times = [time for time in times if time in fitting] or times
    if recording.in_columns:
        return max(times, key=lambda one: (np.count_nonzero(np.diff(one.values)), bool(one.unit)))
    if all(np.array_equal(time.values, times[0].values, True) for time in times):
        return times[0]
    return replace(
        times[0],
        fault=f"'{times[0].name}' and '{times[1].name}' could each be the time of '{channel.name}'."
        f" Name one in rig.toml:\n  [signal]\n  {roles.rig_line(times[0], roles.TIME)}",
    )


def _group(channel: Channel) -> list[str]:
    return re.split(r"[./]", channel.name)[:-1]


def timing(channel: Channel, wiring: SignalRig) -> Timing:
    time, rate_hz = channel.stamps, channel.rate_hz or wiring.rate_hz
    if time is None:
        if rate_hz is None:
            raise NoRateError(
                "it has no time base, and a sample rate is never assumed. Give the logger's rate "
                "in rig.toml:\n  [signal]\n  rate_hz = RATE"
            )
        return Timing(float(f"{rate_hz:.7g}"), channel.start_s)

    time_s = stamps_s(time, wiring)
    known = np.isfinite(time_s)
    rows = None if known.all() else np.flatnonzero(known)
    time_s = time_s if rows is None else time_s[rows]
    start_s = time.start_s + time_s[0] if len(time_s) else 0.0
    if rate_hz and agrees_with(time_s, rate_hz):
        return Timing(float(f"{rate_hz:.7g}"), start_s, rows)
    stamped_hz, places = place_samples(time_s)
    found = Timing(stamped_hz, start_s, rows, places)
    stated_hz = rate_hz if rate_hz and abs(rate_hz / stamped_hz - 1) < 0.05 else None
    if places is None and (lost := lost_between_ticks(time_s, stated_hz)):
        found = replace(found, damage=f"by its clock, {lost:,} samples are missing")
    ratio = (channel.rate_hz or stamped_hz) / stamped_hz
    # An export may keep every second or tenth sample, under the logger's header.
    if ratio > 1.01 and abs(ratio / round(ratio) - 1) > 0.01 and 0 in np.diff(time_s[:3]):
        rates = f"{stamped_hz:,.0f} Hz, and its header says {channel.rate_hz:,.0f}"
        found = replace(found, damage=f"samples are missing: its clock gives {rates}")
    # Stamps without a unit are seconds, unless they would then be too slow for any weld.
    if time.unit or wiring.time.scale or stamped_hz >= _SLOWEST_HZ:
        return found
    if rate_hz is None:
        raise InputError(
            f"'{time.name}' has no unit. In seconds it gives a sample rate of {stamped_hz:g} "
            "Hz, which is too slow to judge. If it is in another unit, give the factor to "
            "seconds in rig.toml:\n  [signal]\n  time = { scale = 0.001 }  # for ms"
        )
    return replace(found, rate_hz=rate_hz, start_s=found.start_s * stamped_hz / rate_hz)


def stamps_s(time: Channel, wiring: SignalRig) -> Array:
    if time.is_clock and not time.fault:
        return time.values
    time_s = roles.scaled(time, roles.TIME, wiring.time)
    if not time.unit and not wiring.time.scale and len(time_s):
        # Counted from 1970, or in Excel's days from 1900, a stamp shows its unit by its size.
        first, last = float(time_s[0]), float(time_s[-1])
        for per_s in (1e3, 1e6, 1e9):
            if 1e9 < first / per_s < 4e9:
                return np.asarray((time_s - first) / per_s)
        if 3e4 < first < 8e4 and 0 < last - first < 1e-7 * len(time_s):
            return np.asarray((time_s - first) * 86_400)
    return time_s
