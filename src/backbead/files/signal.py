"""From a file of any known format to a signal in amperes and volts."""

from pathlib import Path

import numpy as np

from backbead.core.arrays import Array
from backbead.core.errors import InputError, about
from backbead.core.rig import RigLike, SignalRig, find_rig
from backbead.core.signal import MIN_RATE_HZ, RATE_TOLERANCE, Signal
from backbead.files import channels as roles
from backbead.files.kinds import SIGNAL_SUFFIXES, TEXT_SUFFIXES
from backbead.files.recording import Channel, Recording
from backbead.files.timebase import place_samples

SIMULATED_COLUMN = "simulated"


def read_signal(path: str | Path, *, rig: RigLike = None) -> Signal:
    """Read current and voltage from CSV, TSV, MAT or TDMS.

    `rig` defaults to the rig.toml beside the file. Raises InputError where the channels or
    the sample rate are not certain.
    """
    path = Path(path)
    wiring = find_rig(rig, path.parent).signal
    with about(path):
        return to_signal(read_recording(path, wiring), wiring)


def read_recording(path: Path, wiring: SignalRig) -> Recording:
    """Every channel of the file. Each reader loads on use: their libraries start slowly."""
    suffix = path.suffix.casefold()
    if not path.is_file():
        raise InputError("there is no such file.")
    if suffix in TEXT_SUFFIXES:
        from backbead.files.delimited import read_delimited

        recording = read_delimited(path, wiring.encoding)
    elif suffix == ".mat":
        from backbead.files.mat import read_mat

        recording = read_mat(path)
    elif suffix == ".tdms":
        from backbead.files.tdms import read_tdms

        recording = read_tdms(path)
    else:
        raise InputError(f"it is no signal file. Those end in {', '.join(SIGNAL_SUFFIXES)}.")
    if not recording.channels:
        raise InputError(f"it holds no channel of numbers; {recording.damage or 'is it a signal?'}")
    return recording


def split_time(recording: Recording, wiring: SignalRig) -> tuple[Channel | None, list[Channel]]:
    """The time channel, if there is one, and all the others."""
    channels = recording.channels
    if wiring.time.channel is None and not roles.candidates(channels, roles.TIME):
        return None, channels
    time = roles.pick(channels, roles.TIME, wiring.time)
    return time, [channel for channel in channels if channel is not time]


def to_signal(recording: Recording, wiring: SignalRig) -> Signal:
    time, channels = split_time(recording, wiring)
    wanted = [(roles.CURRENT, wiring.current), (roles.VOLTAGE, wiring.voltage)]
    if wiring.position:
        wanted.append((roles.POSITION, wiring.position))
    picked = [roles.pick(channels, quantity, rig) for quantity, rig in wanted]
    if len(set(picked)) < len(picked):
        raise InputError(
            f"one channel is taken for two quantities. {roles.listing(channels)} "
            "Give each its own in rig.toml."
        )
    _require_one_clock(picked)
    columns = [roles.scaled(channel, *how) for channel, how in zip(picked, wanted, strict=True)]

    lengths = [len(channel.values) for channel in (*picked, *([time] if time else []))]
    samples, damage = min(lengths), recording.damage
    if samples < max(lengths):
        damage = damage or f"one channel ends {max(lengths) - samples} samples before another"
    table = np.array([column[:samples] for column in columns])
    if time is not None:
        _refuse_held_values(table, roles.scaled(time, roles.TIME, wiring.time))
    rate_hz, table = time_base(time, picked[0], table, wiring)
    return Signal(
        current_a=table[0],
        voltage_v=table[1],
        rate_hz=rate_hz,
        position_mm=table[2] if wiring.position else None,
        simulated=is_simulated(recording),
        damage=damage,
    )


def is_simulated(recording: Recording) -> bool:
    return any(c.name == SIMULATED_COLUMN and (c.values == 1).any() for c in recording.channels)


def time_base(
    time: Channel | None, first: Channel, table: Array, wiring: SignalRig
) -> tuple[float, Array]:
    """The sample rate, and `table`, shape (channels, n), with NaN for the stretches it lacks."""
    rate_hz = first.rate_hz or wiring.rate_hz
    if time is not None:
        time_s = roles.scaled(time, roles.TIME, wiring.time)
        samples = min(len(time_s), table.shape[1])
        stamped_hz, table = _on_even_grid(table[:, :samples], time_s[:samples])
        # Stamps without a unit are seconds, unless they would then be too slow for any weld.
        if time.unit or wiring.time.scale or stamped_hz >= MIN_RATE_HZ * (1 - RATE_TOLERANCE):
            rate_hz = stamped_hz
        elif rate_hz is None:
            raise InputError(
                f"'{time.name}' has no unit. In seconds it gives a sample rate of {stamped_hz:g} "
                "Hz, which is too slow to judge. If it is in another unit, give the factor to "
                "seconds in rig.toml:\n  [signal]\n  time = { scale = 0.001 }  # for ms"
            )
    if rate_hz is None:
        raise InputError(
            "it has no time base, and a sample rate is never assumed. Give the logger's rate in "
            "rig.toml:\n  [signal]\n  rate_hz = RATE"
        )
    return float(f"{rate_hz:.7g}"), table


def _require_one_clock(channels: list[Channel]) -> None:
    first = channels[0]
    for other in channels[1:]:
        apart_s = abs(other.start_s - first.start_s)
        if other.rate_hz != first.rate_hz or apart_s * (first.rate_hz or 0) > 0.5:
            raise InputError(
                f"'{first.name}' and '{other.name}' differ in sample rate or start time. "
                "Record them in one task, on one clock."
            )


def _on_even_grid(table: Array, time_s: Array) -> tuple[float, Array]:
    stamped = ~np.isnan(time_s)
    if not stamped.all():
        table, time_s = table[:, stamped], time_s[stamped]
    rate_hz, places = place_samples(time_s)
    if places[-1] + 1 == len(places):
        return rate_hz, table
    grid = np.full((len(table), places[-1] + 1), np.nan)
    grid[:, places] = table
    return rate_hz, grid


def _refuse_held_values(table: Array, time_s: Array) -> None:
    """A display's values, polled slowly: say so before the uneven stamps take the blame."""
    duration_s = np.fmax.reduce(time_s) - np.fmin.reduce(time_s)
    if not len(time_s) < MIN_RATE_HZ * duration_s / 2:
        return
    changes = np.count_nonzero(np.diff(table[:2]).any(axis=0))
    if changes < len(time_s) / 5:
        raise InputError(
            f"its values are held: they change only {changes / duration_s:.1f} times a second, "
            f"which is too slow to show the arc. Record the waveform itself, at a sample rate of "
            f"{MIN_RATE_HZ:,.0f} Hz or more."
        )
