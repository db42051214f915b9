"""A Modbus TCP server. All zeros mean 'not OK'."""

import logging
import struct
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from pymodbus.constants import ExcCodes
from pymodbus.server import ModbusTcpServer
from pymodbus.simulator import DataType, SimData, SimDevice

from backbead.core.cell_rig import LONGEST_ID
from backbead.live.outputs.record import RESULT_CODES, Record, state_code
from backbead.live.outputs.server import Server

_ID = LONGEST_ID // 2
_INPUTS = {
    "job": range(100, 101),
    "seam_active": range(101, 102),
    "ack": range(102, 103),
    "part": range(103, 103 + _ID),
    "seam": range(103 + _ID, 103 + 2 * _ID),
    "tip_changed": range(103 + 2 * _ID, 104 + 2 * _ID),
    "simulated": range(104 + 2 * _ID, 105 + 2 * _ID),
}
_WRITABLE = range(100, 105 + 2 * _ID)
_TEXTS = range(200, 316)
_REGISTER_FUNCTIONS = (3, 4, 6, 16, 22, 23)

logging.getLogger("pymodbus").addHandler(logging.NullHandler())


def registers_of(record: Record) -> list[int]:
    packed = struct.pack(
        f">11HIf{LONGEST_ID}s{LONGEST_ID}sH3f2Hf2H5f32s",
        record.result == "ok",
        RESULT_CODES[record.result],
        record.alarm,
        state_code(record.alarm_state),
        state_code(record.state),
        record.ready,
        record.heartbeat,
        record.welding,
        record.simulated,
        record.replay,
        record.job or 0,
        record.weld_counter,
        record.position_mm or 0.0,
        *((text or "").encode("latin-1") for text in (record.part, record.seam)),
        record.height_mm is not None,
        *(mm or 0.0 for mm in (record.height_mm, record.height_low_mm, record.height_high_mm)),
        state_code(record.warning),
        record.trim_valid,
        record.trim,
        min(record.indication_count, 0xFFFF),
        state_code(record.first_state),
        *(mm or 0.0 for mm in (record.first_start_mm, record.first_end_mm)),
        *(mean or 0.0 for mean in (record.current_a, record.voltage_v, record.heat_input_kj_mm)),
        bytes.fromhex(record.model_sha256 or ""),
    )
    return _words(packed)


def _texts_of(record: Record) -> list[int]:
    texts = ((text or "").encode("latin-1", "replace") for text in (record.cell, record.detail))
    return _words(struct.pack(f"{LONGEST_ID}s{2 * len(_TEXTS) - LONGEST_ID}s", *texts))


def _words(packed: bytes) -> list[int]:
    return list(struct.unpack(f">{len(packed) // 2}H", packed))


def _input_of(name: str, registers: list[int]) -> int | str | bool:
    if len(registers) == 1:
        return registers[0] if name == "job" else bool(registers[0])
    return struct.pack(f">{_ID}H", *registers).partition(b"\0")[0].decode("latin-1").strip(" ")


class ModbusOutput(Server):
    kind, usual_port = "Modbus", 502

    @asynccontextmanager
    async def _serving(self) -> AsyncIterator[None]:
        block = SimData(0, count=_TEXTS.stop, values=0, datatype=DataType.REGISTERS)
        device = SimDevice(0, [block], action=self._access)  # 0 answers to any unit id
        server = ModbusTcpServer(device, address=(self._host, self._port))
        # The library would answer the others with made-up data.
        server.decoder.pdu_table = {n: server.decoder.pdu_table[n] for n in _REGISTER_FUNCTIONS}
        await server.serve_forever(background=True)
        try:
            yield
        finally:
            await server.shutdown()  # type: ignore[no-untyped-call]

    async def _access(
        self,
        function: int,
        first: int,
        address: int,
        count: int,
        registers: list[int],
        written: list[int] | list[bool] | None,
    ) -> ExcCodes | None:
        if written is None:
            shown = registers_of(record := self._state.record())
            registers[: len(shown)] = shown
            registers[_TEXTS.start : _TEXTS.stop] = _texts_of(record)
            return None
        touched = range(address, address + count)
        inputs = {name: own for name, own in _INPUTS.items() if set(own) & set(touched)}
        if touched[0] not in _WRITABLE or touched[-1] not in _WRITABLE:
            self._state.cell.refuse(inputs, "a Modbus write reached beyond the inputs")
            return ExcCodes.ILLEGAL_ADDRESS
        registers[touched.start : touched.stop] = written
        changes = {
            name: _input_of(name, registers[own.start : own.stop]) for name, own in inputs.items()
        }
        self._state.cell.write(self.name, **changes)
        return None
