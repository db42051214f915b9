"""Opening the outputs that the rig names."""

from contextlib import ExitStack
from importlib.util import find_spec

from backbead.core.errors import BackbeadError, about, missing_extra
from backbead.core.rig import Rig
from backbead.live.outputs.record import Output, OutputState
from backbead.live.store.database import Store


def open_outputs(rig: Rig, state: OutputState, store: Store, closing: ExitStack) -> list[Output]:
    wanted, outputs = rig.outputs, list[Output]()
    if rig.has_outputs and not all(map(find_spec, ("paho", "asyncua", "pymodbus"))):
        raise BackbeadError(missing_extra("An output in the rig", "plc"))

    def add(output: Output) -> None:
        outputs.append(output)
        closing.callback(output.close)

    with about(rig.source or "the rig"):
        for address in wanted.modbus:
            from backbead.live.outputs.modbus import ModbusOutput

            add(ModbusOutput(address, state, wanted.modbus_peers))
        for address in wanted.opcua:
            from backbead.live.outputs.opcua import OpcUaOutput

            add(OpcUaOutput(address, state, wanted.opcua_peers))
        for address in wanted.mqtt:
            from backbead.live.outputs.mqtt import MqttOutput

            ca_file = rig.folder / wanted.mqtt_ca_file if wanted.mqtt_ca_file else None
            add(MqttOutput(address, state, ca_file=ca_file, store=store))
    return outputs
