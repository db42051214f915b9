"""Play a virtual welding cell against a running monitor."""

import time
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from backbead.core.errors import BackbeadError, InputError, UsageError, about, missing_extra
from backbead.core.options import require_choice
from backbead.core.rig import Rig
from backbead.core.rig_file import RigLike, find_rig
from backbead.live.sockets import LOOPBACK, host_and_port, is_loopback
from backbead.simulator.pool import SPEED_MM_S
from backbead.simulator.steerable import JOINTS, Joint, Logger, SteerableArc, gap_change_mm

if TYPE_CHECKING:
    from backbead.live.virtual_cell import PlayedPart

_TIP_V_A_PART = 0.01
_MIXED = ("even", "opening", "even", "closing")


def simulate_cell(
    rig: RigLike = None,
    *,
    parts: int = 8,
    joint: str = "mixed",
    trim: bool = False,
    job: int | None = None,
    feeder_lag_s: float = 0.2,
    seed: int = 0,
) -> Iterator["PlayedPart"]:
    """Weld simulated parts for a monitor that is running on this PC, in real time.

    The cell sends the preset `steel-steerable` to the rig's TCP source. Over Modbus it runs each
    part through the handshake, and stops the arc on the alarm.

    Parameters
    ----------
    rig : Rig, str or Path, optional
        The monitor's. By default `rig.toml` in the current folder.
    parts : int, default 8
        The tip wears by 0.01 V with each, and is as new after 50.
    joint : {'mixed', 'even', 'opening', 'closing'}, default 'mixed'
        What the gap does along each seam. One that opens or closes gives a defect.
    trim : bool, default False
        Apply the monitor's trim to the wire feed.
    job : int, optional
        By default the rig's first. Its seam is welded at 30 cm/min.
    feeder_lag_s : float, default 0.2
        The time in which the feeder follows two thirds of a change.
    seed : int, default 0
        The same seed gives the same joints.

    Yields
    ------
    PlayedPart
        As each is done. Nothing is welded until you iterate.
    """
    require_choice("joint", joint, ("mixed", *JOINTS))
    if parts < 1 or seed < 0 or not 0 <= feeder_lag_s <= 10:
        raise UsageError("give at least 1 part, a seed from 0 up, and a lag of 0 to 10 s.")
    if not find_spec("pymodbus"):
        raise BackbeadError(missing_extra("The virtual cell", "plc"))
    from backbead.live.virtual_cell import connected

    rig = find_rig(rig, Path())
    with about(rig.source or "the rig"):
        signal, modbus = _addresses(rig)
    job = min(rig.jobs, default=0) if job is None else job
    process = (rig.for_job(rig.jobs[job]) if job in rig.jobs else rig).process
    duration_s, rate_hz = (process.length_mm or 100) / SPEED_MM_S, rig.signal.rate_hz or 0.0
    with connected(signal, modbus, Logger(np.random.default_rng(seed), rate_hz)) as cell:
        for number in range(parts):
            kind = _MIXED[number % len(_MIXED)] if joint == "mixed" else joint
            rng, tip_v = np.random.default_rng([seed, number]), _TIP_V_A_PART * (number % 50)
            own = {"feeder_lag_s": feeder_lag_s, "tip_v": tip_v, "rate_hz": rate_hz}
            arc = SteerableArc(
                rng, Joint(duration_s, gap_change_mm=gap_change_mm(rng, kind), **own)
            )
            name = f"SIM-{time.strftime('%H%M%S')}-{number + 1}"
            yield cell.weld(name, kind, arc, job=job, applies_trim=trim)


def _addresses(rig: Rig) -> tuple[tuple[str, int], tuple[str, int]]:
    own = rig.signal
    if not ((own.source or "").startswith("tcp://") and own.rate_hz and rig.outputs.modbus):
        raise InputError(
            "the virtual cell needs a tcp:// `source` with `rate_hz`, and a `modbus` output. "
            "`simulate --preset steel-steerable` writes such a rig, as cell.toml."
        )
    if (
        own.rate_hz % 20
        or own.rate_hz < 1000
        or own.channels != 2
        or own.position
        or any(c.scale or c.offset or c.channel for c in (own.current, own.voltage))
    ):
        raise InputError(
            "the virtual cell sends amperes and volts on two channels, at a multiple of 20 Hz from "
            "1,000 up. Leave channels and scales out of [signal]."
        )
    found = host_and_port(own.source or "", None), host_and_port(rig.outputs.modbus[0], 502)
    # A monitor that listens on every address is on loopback too.
    signal, modbus = ((LOOPBACK if host == "0.0.0.0" else host, port) for host, port in found)
    if not (is_loopback(signal[0]) and is_loopback(modbus[0])):
        raise InputError("the virtual cell plays on loopback alone. Give it ports without a host.")
    return signal, modbus
