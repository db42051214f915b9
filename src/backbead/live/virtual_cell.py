"""A welding cell that plays against a running monitor: a logger over TCP, and a PLC over Modbus.

It knows the monitor by the manual's register table alone, as a real PLC does.
"""

import socket
import struct
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from pymodbus.client import ModbusTcpClient
from pymodbus.exceptions import ModbusException

from backbead.core.arrays import Array
from backbead.core.errors import BackbeadError
from backbead.core.sensor import STEP_S
from backbead.simulator.pool import SPEED_MM_S
from backbead.simulator.steerable import Logger, SteerableArc
from backbead.simulator.steering import LEAD_S, TAIL_S, defective_mm

_JOB, _SEAM_ACTIVE, _ACK, _IDS, _SIMULATED = 100, 101, 102, 103, 136
_RESULTS = (None, "ok", "not_ok", "undecided", "not_judged")
_PATIENCE_S = 15.0


class _Shown(NamedTuple):
    result: str | None
    alarm: bool
    ready: bool
    part: str
    warning: bool
    trim: float


@dataclass(frozen=True)
class PlayedPart:
    """One part of the virtual cell.

    Attributes
    ----------
    part : str
        Its id.
    joint : str
        Whether its gap was even, opening or closing.
    result : str
        The monitor's.
    defective_mm : float
        The truth, without the cold start's first 2.5 mm.
    warned_mm, stopped_mm : float or None
        Where the first warning came, and where the alarm stopped the arc.
    most_trim : float
        The largest that it has applied.
    simulated : bool
    """

    part: str
    joint: str
    result: str
    defective_mm: float
    warned_mm: float | None
    stopped_mm: float | None
    most_trim: float
    simulated: bool = True


class VirtualCell:
    """Sends in real time, between the welds too."""

    def __init__(self, link: socket.socket, plc: ModbusTcpClient, logger: Logger) -> None:
        self._link, self._plc, self._logger, self._due_s = link, plc, logger, time.monotonic()

    def weld(
        self, part: str, kind: str, arc: SteerableArc, *, job: int, applies_trim: bool
    ) -> PlayedPart:
        self._wait_for(lambda shown: shown.ready, "it is not ready")
        ids = struct.pack("32s32s", part.encode("latin-1"), b"1")
        self._write(_JOB, job)
        self._write(_IDS, *struct.unpack(">32H", ids))
        self._write(_SIMULATED, 1)
        self._write(_SEAM_ACTIVE, 1)
        self._idle(LEAD_S, before_arc=True)
        trim, trims, warned_mm, stopped_mm = 0.0, [0.0], None, None
        while not arc.is_out:
            shown = self._send(self._logger.recorded(arc.step(trim)))
            at_mm = round(len(arc.depths) * STEP_S * SPEED_MM_S, 2)
            trims.append(trim := shown.trim * applies_trim)
            warned_mm = warned_mm or (at_mm if shown.warning else None)
            if shown.alarm and not stopped_mm:
                stopped_mm = at_mm
                arc.stop()
        self._idle(TAIL_S)
        self._write(_SEAM_ACTIVE, 0)
        shown = self._wait_for(lambda one: one.result and one.part == part, "it gives no result")
        self._write(_ACK, 1)
        self._write(_ACK, 0)
        found = shown.result or "", defective_mm(arc.pool), warned_mm, stopped_mm
        return PlayedPart(part, kind, *found, round(trims[np.abs(trims).argmax()], 4))

    def _idle(self, duration_s: float, *, before_arc: bool = False) -> None:
        samples = self._logger.idle(duration_s, before_arc=before_arc)
        for piece in np.array_split(samples, round(duration_s / STEP_S), axis=1):
            self._send(piece)

    def _wait_for(self, condition: Callable[[_Shown], object], fault: str) -> _Shown:
        for _ in range(round(_PATIENCE_S / STEP_S)):
            if condition(shown := self._send(self._logger.idle(STEP_S))):
                return shown
        raise BackbeadError(f"The monitor answers, but {fault}. Its page says why.")

    def _send(self, samples: Array) -> _Shown:
        """One step's samples, once they are due. Then the PLC reads."""
        self._due_s += STEP_S
        time.sleep(max(self._due_s - time.monotonic(), 0))
        self._link.sendall(samples.T.astype("<f4").tobytes())
        words = self._plc.read_holding_registers(0, count=58).registers
        data = struct.pack(">58H", *words)
        part, (trim,) = data[30:62].rstrip(b"\0").decode("latin-1"), struct.unpack(">f", data[112:])
        return _Shown(
            _RESULTS[words[1]], bool(words[2]), bool(words[5]), part, bool(words[54]), trim
        )

    def _write(self, register: int, *values: int) -> None:
        if self._plc.write_registers(register, [*values]).isError():
            raise BackbeadError(f"The monitor has refused a write of register {register}.")


@contextmanager
def connected(
    signal: tuple[str, int], modbus: tuple[str, int], logger: Logger
) -> Iterator[VirtualCell]:
    try:
        with (
            socket.create_connection(signal, 3) as link,
            ModbusTcpClient(modbus[0], port=modbus[1]) as plc,
        ):
            link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            yield VirtualCell(link, plc, logger)
    except (OSError, ModbusException, struct.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise BackbeadError(
            f"No monitor answers on the ports {signal[1]} and {modbus[1]}: {cause}. Start "
            "`backbead monitor` with the same rig, and leave it running."
        ) from None
