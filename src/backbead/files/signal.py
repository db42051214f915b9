"""From a file of any known format to a signal in amperes and volts."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from backbead.core.arrays import Array
from backbead.core.errors import InputError, about
from backbead.core.rig import PositionRig, SignalRig
from backbead.core.rig_file import RigLike, find_rig
from backbead.core.ring import Ring
from backbead.core.signal import MIN_RATE_HZ, Signal
from backbead.files import channels as roles
from backbead.files.align import TimedValues, align
from backbead.files.clocks import Timing, stamps_s, timed_channels, timing
from backbead.files.losses import shown_loss
from backbead.files.reading import read_recording
from backbead.files.recording import Channel, ChannelFile
from backbead.files.units import DEGREES
from backbead.files.wiring import wiring_fault

_MOST_DEG = 1e6


def read_signal(path: str | Path, *, rig: RigLike = None) -> Signal:
    """Read current and voltage from any of the signal formats.

    Parameters
    ----------
    path : str or Path
        The file.
    rig : Rig, str or Path, optional
        For its channels and scales. By default, the rig.toml beside the file.

    Returns
    -------
    Signal
        `current_a` and `voltage_v` of shape (n,), with NaN for lost samples, and `rate_hz`.

    Raises
    ------
    InputError
        Where the channels or the sample rate are not certain, or the levels show a wiring fault.
    """
    path = Path(path)
    found = find_rig(rig, path.parent)
    wiring, ring = found.signal, found.process.ring
    with about(path):
        signal = checked(to_signal(read_recording(path, wiring), wiring, ring), wiring)
    return replace(signal, rig=found)


def to_signal(recording: ChannelFile, wiring: SignalRig, ring: Ring | None = None) -> Signal:
    channels = timed_channels(recording, wiring)
    wanted = [(roles.CURRENT, wiring.current), (roles.VOLTAGE, wiring.voltage)]
    if wiring.position:
        wanted.append((roles.POSITION, wiring.position))
    picked = [roles.pick(channels, quantity, rig) for quantity, rig in wanted]
    if len(set(picked)) < len(picked):
        raise InputError(
            f"one channel is taken for two quantities. {roles.listing(channels)} "
            "Give each its own in rig.toml."
        )
    columns = [
        roles.scaled(channel, *how) for channel, how in zip(picked, wanted[:2], strict=False)
    ]
    if wiring.position:
        columns.append(_position_mm(picked[2], wiring.position, ring))
    if (time := picked[0].stamps) and len(time.values) == len(columns[0]) == len(columns[1]):
        _refuse_held_values(columns, stamps_s(time, wiring))

    damage, tracks = recording.damage, []
    timings: dict[Channel, Timing] = {}
    for channel, values in zip(picked, columns, strict=True):
        if channel.is_empty:
            raise InputError(f"the channel '{channel.name}' is empty. {roles.listing(channels)}")
        clock = channel.stamps or channel
        found = timings[clock] = timings.get(clock) or timing(channel, wiring)
        damage = damage or found.damage
        if len(clock.values) != len(values):
            damage = damage or f"'{channel.name}' and its time differ in length"
        tracks.append(
            TimedValues(found.on_grid(values[: len(clock.values)]), found.rate_hz, found.start_s)
        )
    rate_hz, columns, lost = align(tracks, arc_on_a=wiring.arc_on_a)
    if len(columns[0]) == len(picked[0].values):
        others = (one for one in recording.channels if one is not picked[0].stamps)
        lost = lost or shown_loss(others, len(columns[0]))
    if recording.in_columns and not picked[0].stamps:
        columns = _without_empty_end(columns, wiring.arc_on_a)
    return Signal(
        current_a=columns[0],
        voltage_v=columns[1],
        rate_hz=rate_hz,
        position_mm=columns[2] if wiring.position else None,
        simulated=recording.simulated,
        damage=damage or lost,
    )


def _position_mm(channel: Channel, wanted: PositionRig, ring: Ring | None) -> Array:
    says_degrees = wanted.scale is None and DEGREES.factor(channel.unit or "")
    if not (wanted.unit == "deg" or (wanted.unit is None and says_degrees)):
        return roles.scaled(channel, roles.POSITION, wanted)
    if ring is None:
        raise InputError(
            f"the position '{channel.name}' is in degrees. Give pipe_diameter_mm under [process] "
            "in rig.toml, or for the weld's job."
        )
    degrees = np.array(roles.scaled(channel, replace(roles.POSITION, units=DEGREES), wanted), float)
    # Before any resampling, which would smear a wrap into a fast move back.
    known = np.abs(degrees) < _MOST_DEG
    degrees[known], degrees[~known] = np.unwrap(degrees[known], period=360), np.nan
    return np.asarray(degrees * ring.circumference_mm / 360)


def _without_empty_end(columns: list[Array], arc_on_a: float) -> list[Array]:
    """After the arc, empty rows are a spreadsheet's. Within it, they are missing samples."""
    known = np.flatnonzero(~np.isnan(columns[0]) | ~np.isnan(columns[1]))
    if len(known) and (np.abs(columns[0][known[-100:]]) <= arc_on_a).all():
        return [column[: known[-1] + 1] for column in columns]
    return columns


def checked(signal: Signal, wiring: SignalRig) -> Signal:
    if fault := wiring_fault(signal, arc_on_a=wiring.arc_on_a):
        raise InputError(fault)
    return signal


def _refuse_held_values(columns: list[Array], time_s: Array) -> None:
    """A display's values, polled slowly: say so before the uneven stamps take the blame."""
    duration_s = float(np.fmax.reduce(time_s)) - float(np.fmin.reduce(time_s))
    if not len(time_s) < MIN_RATE_HZ * duration_s / 2:
        return
    changes = np.count_nonzero(np.any([one[1:] != one[:-1] for one in columns[:2]], axis=0))
    if 0 < changes < len(time_s) / 5:
        raise InputError(
            f"its values are held: they change only {changes / duration_s:.1f} times a second, "
            f"which is too slow to show the arc. Record the waveform itself, at a sample rate of "
            f"{MIN_RATE_HZ:,.0f} Hz or more."
        )
