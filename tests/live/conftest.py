from contextlib import ExitStack, closing
from types import SimpleNamespace

import pytest

from peers import Broker, Logger, ModbusPlc, MqttPlc, OpcUaPlc, free_port, until


@pytest.fixture
def peers():
    with ExitStack() as stack:
        yield lambda peer: stack.enter_context(closing(peer))


@pytest.fixture
def cell(start, peers, model_path, mosquitto, tmp_path):
    """A monitor on a TCP logger, with the outputs that are named, and a client of each."""

    def wired(
        jobs="[jobs.0]\ntrust_simulated = true\n",
        outputs=("modbus", "opcua", "mqtt"),
        more="",
        model=model_path,
    ):
        broker = peers(Broker(mosquitto, tmp_path))
        ports = {name: free_port() for name in ("signal", "modbus", "opcua")} | {
            "mqtt": broker.port
        }
        addresses = ports | {"mqtt": f'"mqtt://127.0.0.1:{broker.port}/cell"'}
        rig = tmp_path / "rig.toml"
        rig.write_text(
            f'[signal]\nsource = "tcp://:{ports["signal"]}"\nrate_hz = 10000\n'
            f"[process]\ntravel_speed_mm_s = 5\n[cell]\nweld_gap_s = 0.6\n{more}\n"
            f"{jobs}\n[outputs]\n" + "".join(f"{name} = {addresses[name]}\n" for name in outputs)
        )
        monitor, logger = start(model, rig=rig), peers(Logger(ports["signal"]))
        kinds = {"modbus": ModbusPlc, "opcua": OpcUaPlc, "mqtt": MqttPlc}
        plcs = {name: peers(kinds[name](ports[name])) for name in outputs}
        for plc in plcs.values():
            until(lambda plc=plc: plc.read()["ready"])
        return SimpleNamespace(
            monitor=monitor, logger=logger, broker=broker, plcs=plcs, ports=ports, rig=rig, **plcs
        )

    return wired
