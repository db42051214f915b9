"""An OPC UA server. Every node has an explicit type, since a PLC's REAL refuses a Double."""

import asyncio
import logging
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import UTC, datetime
from typing import Any, cast

from asyncua import ua
from asyncua.common.callback import CallbackType
from asyncua.server.server import Server as UaServer
from asyncua.ua.status_codes import StatusCodes

import backbead
from backbead.live.outputs.record import RESULT_CODES, Record, state_code
from backbead.live.outputs.server import Server

NAMESPACE = "urn:backbead"
_Type = ua.VariantType
_INPUTS = {
    "SetJob": ("job", ua.Variant(0, _Type.UInt16)),
    "SetPart": ("part", ua.Variant("", _Type.String)),
    "SetSeam": ("seam", ua.Variant("", _Type.String)),
    "SeamActive": ("seam_active", ua.Variant(False, _Type.Boolean)),
    "TipChanged": ("tip_changed", ua.Variant(False, _Type.Boolean)),
    "Ack": ("ack", ua.Variant(False, _Type.Boolean)),
}
_RESULT, _SUBJECT = ("Result", "Ok"), ("Job", "Part", "Seam", "WeldCounter")

logging.getLogger("asyncua").addHandler(logging.NullHandler())


def _nodes_of(record: Record) -> dict[str, ua.Variant]:
    return {
        "Job": ua.Variant(record.job or 0, _Type.UInt16),
        "Part": ua.Variant(record.part or "", _Type.String),
        "Seam": ua.Variant(record.seam or "", _Type.String),
        "WeldCounter": ua.Variant(record.weld_counter, _Type.UInt32),
        "Result": ua.Variant(RESULT_CODES[record.result], _Type.Int32),
        "Ok": ua.Variant(record.result == "ok", _Type.Boolean),
        "Detail": ua.Variant(record.detail or "", _Type.String),
        "Alarm": ua.Variant(record.alarm, _Type.Boolean),
        "AlarmState": ua.Variant(state_code(record.alarm_state), _Type.Int32),
        "State": ua.Variant(state_code(record.state), _Type.Int32),
        "StateName": ua.Variant(record.state, _Type.String),
        "PositionMm": ua.Variant(record.position_mm or 0.0, _Type.Float),
        "Welding": ua.Variant(record.welding, _Type.Boolean),
        "Ready": ua.Variant(record.ready, _Type.Boolean),
        "Heartbeat": ua.Variant(record.heartbeat, _Type.UInt16),
        "Simulated": ua.Variant(record.simulated, _Type.Boolean),
        "Replay": ua.Variant(record.replay, _Type.Boolean),
        "HeightValid": ua.Variant(record.height_mm is not None, _Type.Boolean),
        "HeightMm": ua.Variant(record.height_mm or 0.0, _Type.Float),
        "HeightLowMm": ua.Variant(record.height_low_mm or 0.0, _Type.Float),
        "HeightHighMm": ua.Variant(record.height_high_mm or 0.0, _Type.Float),
        "Warning": ua.Variant(state_code(record.warning), _Type.Int32),
        "TrimValid": ua.Variant(record.trim_valid, _Type.Boolean),
        "Trim": ua.Variant(record.trim, _Type.Float),
        "Cell": ua.Variant(record.cell or "", _Type.String),
        "ModelSha256": ua.Variant(record.model_sha256 or "", _Type.String),
        "IndicationCount": ua.Variant(min(record.indication_count, 0xFFFF), _Type.UInt16),
        "FirstState": ua.Variant(state_code(record.first_state), _Type.Int32),
        "FirstStartMm": ua.Variant(record.first_start_mm or 0.0, _Type.Float),
        "FirstEndMm": ua.Variant(record.first_end_mm or 0.0, _Type.Float),
        "CurrentA": ua.Variant(record.current_a or 0.0, _Type.Float),
        "VoltageV": ua.Variant(record.voltage_v or 0.0, _Type.Float),
        "HeatInputKjMm": ua.Variant(record.heat_input_kj_mm or 0.0, _Type.Float),
    }


class OpcUaOutput(Server):
    kind, usual_port = "OPC UA", 4840

    @asynccontextmanager
    async def _serving(self) -> AsyncIterator[None]:
        self._refreshing = asyncio.Lock()
        self._server = server = UaServer()
        await server.init()
        await server.set_application_uri(f"urn:{socket.gethostname()}:backbead:{self._port}")
        server.product_uri, server.manufacturer_name, version = (
            NAMESPACE,
            "backbead",
            backbead.__version__,
        )
        await server.set_build_info(
            NAMESPACE, "backbead", "backbead", version, version, datetime.now(UTC)
        )
        host = f"[{self._host}]" if ":" in self._host else self._host
        server.set_endpoint(f"opc.tcp://{host}:{self._port}/")
        server.set_server_name("backbead")
        server.set_security_policy([ua.SecurityPolicyType.NoSecurity])
        # By default, any client that calls itself admin may write every node.
        server.set_identity_tokens([ua.AnonymousIdentityToken])
        server.allow_remote_admin(False)
        self._index = index = await server.register_namespace(NAMESPACE)
        folder = await server.nodes.objects.add_object(self._node("Backbead"), f"{index}:Backbead")
        self._shown = _nodes_of(Record())
        for name, value in (self._shown | {n: v for n, (_, v) in _INPUTS.items()}).items():
            node = await folder.add_variable(self._node(name), f"{index}:{name}", value)
            await node.set_writable(name in _INPUTS)
            await self._set(name, value)
        server.subscribe_server_callback(CallbackType.PostWrite, self._written)
        async with server:
            yield

    def _node(self, name: str) -> ua.NodeId:
        return ua.NodeId(ua.String(name), ua.Int16(self._index))

    async def _refresh(self) -> None:
        """Each node's change is a notification of its own. So the result is cleared before
        anything that it rests on changes, and set last."""
        async with self._refreshing:
            nodes, cleared = _nodes_of(self._state.record()), _nodes_of(Record())
            if any(nodes[name] != self._shown[name] for name in (*_SUBJECT, *_RESULT)):
                await self._show({name: cleared[name] for name in reversed(_RESULT)})
            await self._show({name: value for name, value in nodes.items() if name not in _RESULT})
            await self._show({name: nodes[name] for name in _RESULT})

    async def _show(self, nodes: dict[str, ua.Variant]) -> None:
        for name, value in nodes.items():
            if value != self._shown[name]:
                self._shown[name] = value
                await self._set(name, value)

    async def _set(self, name: str, value: ua.Variant) -> None:
        now = cast(ua.DateTime, datetime.now(UTC))
        stamped = ua.DataValue(value, SourceTimestamp=now, ServerTimestamp=now)
        await self._server.write_attribute_value(self._node(name), stamped)

    async def _written(self, event: Any, _: object) -> None:
        """Before the client gets its answer, so that its next read shows what followed."""
        changes, places, statuses = {}, {}, event.response_params
        for place, write in enumerate(event.request_params.NodesToWrite):
            node = write.NodeId
            if node.NamespaceIndex != self._index or node.Identifier not in _INPUTS:
                continue
            name, empty = _INPUTS[node.Identifier]
            if not statuses[place].is_good():
                cause = f"{node.Identifier} takes a {empty.VariantType.name}, and a write failed"
                self._state.cell.refuse([name], cause)
            else:
                value = getattr(self._server.read_attribute_value(node).Value, "Value", None)
                value = value if isinstance(value, type(empty.Value)) else empty.Value
                changes[name] = value.strip() if isinstance(value, str) else value
                places[name] = place
        if changes:
            for name in self._state.cell.write(self.name, **changes):
                statuses[places[name]] = ua.StatusCode(ua.UInt32(StatusCodes.BadOutOfRange))
            await self._refresh()
