"""What the outputs tell of a weld, who may connect, and each protocol against its spec."""

import asyncio
import json
import logging
import socket
import socketserver
import struct
import subprocess
import sys
import threading
from datetime import UTC, datetime
from pathlib import Path

import pytest
from nptdms import TdmsFile
from playwright.sync_api import expect

import backbead
from backbead.files.atomic import write_atomically
from helpers import filmed_weld, held_weld, push, stored
from peers import (
    Broker,
    Logger,
    MjpegCamera,
    ModbusPlc,
    MqttPlc,
    OpcUaPlc,
    all_show,
    free_port,
    seam,
    until,
)

pytestmark = pytest.mark.slow

GOOD, BURNT = (held_weld(state, duration_s=3) for state in ("complete", "burn_through"))


def test_every_output_tells_enough_to_repair_until_ack(cell, model, page):
    cell = cell(more='name = "Zelle <b>Süd"')
    seam(cell, cell.modbus, [BURNT], part="A")
    (weld,) = stored(cell.monitor, 1)
    (span,) = (one for one in weld.spans if one.is_defect)
    means = [weld.current_a, weld.voltage_v, 0.8 * weld.arc_energy_kj_mm]
    figures, sha256 = [1, 3, span.start_mm, span.end_mm, *means], model.identity.sha256

    def registers(first, count):
        words = cell.modbus.client.read_holding_registers(first, count=count).registers
        return struct.pack(f">{count}H", *words)

    assert struct.unpack(">2H5f", registers(58, 12)) == pytest.approx(figures)
    assert registers(70, 16).hex() == sha256
    name, detail = (
        one.rstrip(b"\0").decode("latin-1") for one in struct.unpack("32s200s", registers(200, 116))
    )
    assert (name, detail) == ("Zelle <b>Süd", " ".join(weld.why))
    names = "IndicationCount FirstState FirstStartMm FirstEndMm CurrentA VoltageV HeatInputKjMm"
    all_show(cell, result="not_ok")
    assert [cell.opcua.node(one).read_value() for one in names.split()] == pytest.approx(figures)
    assert [cell.opcua.node(one).read_value() for one in ("Cell", "ModelSha256")] == [name, sha256]
    status, (event,) = cell.mqtt.read(), until(lambda: cell.mqtt.on("result"))
    assert (status["first_state"], status["indication_count"]) == ("burn_through", 1)
    for one in (status, event):
        assert (one["cell"], one["model_sha256"], weld.cell) == (name, sha256, name)
        assert one["heat_input_kj_mm"] == pytest.approx(means[2])
    page.goto(cell.monitor.url)
    expect(page).to_have_title("Zelle <b>Süd · backbead monitor")

    cell.modbus.write(ack=True)
    assert not any(registers(58, 12))


def test_opc_ua_has_timestamps_and_its_own_name(cell):
    cell = cell(outputs=["opcua"])
    for name, most_s in (("Heartbeat", 2), ("Result", 60), ("SetJob", 60)):
        value = cell.opcua.node(name).read_data_value()
        for time in (value.SourceTimestamp, value.ServerTimestamp):
            assert 0 <= (datetime.now(UTC) - time).total_seconds() < most_s
    spaces = cell.opcua.client.get_namespace_array()
    (endpoint,) = cell.opcua.client.get_endpoints()
    assert (
        endpoint.Server.ApplicationUri
        == spaces[1]
        == f"urn:{socket.gethostname()}:backbead:{cell.ports['opcua']}"
    )
    assert endpoint.Server.ProductUri == spaces[2] == "urn:backbead"


def test_modbus_refuses_each_function_that_it_lacks(cell):
    port = cell(outputs=["modbus"]).ports["modbus"]
    requests = "0100000001 07 0800000000 0b 11 140706000100000001 1509060001000000010000 180000 "
    requests += "2b0e0100 64"
    with socket.create_connection(("127.0.0.1", port), 5) as link:
        for request in map(bytes.fromhex, requests.split()):
            link.sendall(struct.pack(">3HB", 7, 0, len(request) + 1, 1) + request)
            assert link.recv(260) == struct.pack(">3H3B", 7, 0, 3, 1, request[0] | 0x80, 1)


@pytest.mark.skipif(sys.platform == "darwin", reason="it has only one loopback address")
def test_only_listed_peers_may_connect(start, model, peers, caplog):
    signal, modbus, opcua = free_port(), free_port(), free_port()
    rig = backbead.Rig(
        signal={"source": f"tcp://:{signal}", "rate_hz": 10_000, "peers": "127.0.0.1"},
        outputs={
            "modbus": modbus,
            "modbus_peers": ["127.0.0.0/31"],
            "opcua": opcua,
            "opcua_peers": ["127.0.0.1"],
        },
    )
    monitor = start(model, rig=rig)
    for port in (signal, modbus, opcua):
        with socket.create_connection(("127.0.0.1", port), 5, ("127.0.0.2", 0)) as stranger:
            assert stranger.recv(1) == b""
    until(lambda: caplog.text.count("127.0.0.2 was refused") == 3)
    peers(Logger(signal))
    for plc in (peers(ModbusPlc(modbus)), peers(OpcUaPlc(opcua))):
        assert until(lambda plc=plc: plc.read()["ready"])
    assert (
        backbead.read_rig(_written(monitor.store.folder / "again.toml", rig)).outputs == rig.outputs
    )


def _written(path, rig):
    path.write_text(rig.to_toml())
    return path


def test_the_check_names_a_listener_without_peers(model, monkeypatch):
    monkeypatch.setattr("backbead.live.checkup.is_loopback", lambda host: False)  # it stays there
    rig = backbead.Rig(
        signal={"source": f"tcp://:{free_port()}", "rate_hz": 10_000},
        outputs={"modbus": free_port(), "modbus_peers": "127.0.0.1"},
    )
    (note,) = (one for one in backbead.check_cell(model, rig, seconds=1) if "peers" in one.subject)
    assert "`peers` under [signal]" in note.finding


def test_no_server_runs_on_the_loop_that_a_reset_would_close(start, model, peers, monkeypatch):
    """Windows makes that loop by default."""
    monkeypatch.setattr(asyncio.events, "new_event_loop", lambda: pytest.fail("the default loop"))
    rig = backbead.Rig(outputs={"modbus": (port := free_port())})
    monitor = start(model, rate_hz=10_000, rig=rig)
    for own in (port, int(monitor.url.split(":")[2].strip("/"))) * 20:
        with socket.create_connection(("127.0.0.1", own)) as link:
            link.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    assert peers(ModbusPlc(port)).read()["result"] is None


def rules(folder, text):
    (folder / "acl").write_text(text)
    return f"allow_anonymous true\nacl_file {folder / 'acl'}"


def trouble(monitor):
    return next(iter(monitor.status().health.outputs.values())) or ""


def test_a_broker_that_denies_publishing_fails_the_check(model, peers, mosquitto, tmp_path):
    broker = peers(Broker(mosquitto, tmp_path, rules(tmp_path, "topic read #")))
    rig = backbead.Rig(
        signal={"source": f"tcp://:{free_port()}", "rate_hz": 10_000},
        outputs={"mqtt": f"mqtt://127.0.0.1:{broker.port}/cell"},
    )
    (found,) = (one for one in backbead.check_cell(model, rig, seconds=1) if "MQTT" in one.subject)
    assert (found.ok, "denies publishing to cell/status" in found.finding) == (False, True)


def test_a_result_that_is_denied_waits_until_it_is_taken(start, model, peers, mosquitto, tmp_path):
    broker = peers(
        Broker(
            mosquitto,
            tmp_path,
            rules(tmp_path, "topic cell/status\ntopic cell/start\ntopic read #"),
        )
    )
    plc, rig = (
        peers(MqttPlc(broker.port)),
        backbead.Rig(outputs={"mqtt": f"mqtt://127.0.0.1:{broker.port}/cell"}),
    )
    monitor = start(model, rate_hz=10_000, rig=rig, simulated=True)
    until(lambda: not trouble(monitor))
    push(monitor, GOOD, idle_s=2.1)
    assert "cell/result" in until(lambda: trouble(monitor))
    rules(tmp_path, "topic #")
    broker._process.send_signal(1)  # it reads its rules again
    assert [(one["result"], one["late"]) for one in until(lambda: plc.on("result"))] == [
        ("ok", True)
    ]
    until(lambda: not trouble(monitor))


class OldBroker(socketserver.StreamRequestHandler):
    """MQTT 3.1.1 alone. It confirms every message, and passes them on only if it may."""

    def handle(self):
        while kind := self.rfile.read(1):
            length, shift = 0, 0
            while (byte := self.rfile.read(1)[0]) > 127:
                length, shift = length | (byte & 127) << shift, shift + 7
            body, kind = self.rfile.read(length | byte << shift), kind[0]
            if kind == 0x10:
                self.wfile.write(bytes([0x20, 2, 0, body[6] != 4]))
                if body[6] != 4:
                    return
            elif kind == 0x82:
                self.wfile.write(b"\x90\x04" + body[:2] + bytes([self.server.grant, 1]))
            elif kind == 0xC0:
                self.wfile.write(b"\xd0\x00")
            elif kind >> 4 == 3:
                topic = body[: 2 + body[1]]
                self.wfile.write((b"\x40\x02" + body[len(topic) :][:2]) * bool(kind & 6))
                self.wfile.write((bytes([0x30, len(topic)]) + topic) * self.server.passes_on)


@pytest.mark.parametrize(
    ("grant", "passes_on", "words"),
    [(0x80, True, "refuses the subscription"), (1, False, "does not pass cell/status on")],
)
@pytest.mark.long
def test_an_old_broker_is_served_and_its_denials_are_noticed(start, model, grant, passes_on, words):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), OldBroker) as broker:
        broker.grant, broker.passes_on, broker.daemon_threads = grant, passes_on, True
        threading.Thread(target=broker.serve_forever, daemon=True).start()
        rig = backbead.Rig(outputs={"mqtt": f"mqtt://127.0.0.1:{broker.server_address[1]}/cell"})
        with start(model, rate_hz=10_000, rig=rig) as monitor:
            until(lambda: words in trouble(monitor))
            assert ";" not in trouble(monitor)
        broker.shutdown()


@pytest.mark.skipif(sys.platform == "win32", reason="it has no such signals")
@pytest.mark.parametrize(("number", "arc"), [(9, "burn_through"), (1, "complete")])
def test_a_weld_that_a_signal_cuts_off_gets_its_result_after_the_restart(
    start, model_path, peers, mosquitto, tmp_path, number, arc
):
    broker, port = peers(Broker(mosquitto, tmp_path)), free_port()
    plc, rig = peers(MqttPlc(broker.port)), tmp_path / "rig.toml"
    rig.write_text(
        f'signal = {{source = "tcp://:{port}", rate_hz = 1e4}}\noutputs.mqtt = "mqtt://127.0.0.1:{broker.port}/cell"'
    )
    words = ["monitor", model_path, "--port", "0", "--rig", rig, "--store", tmp_path / "store"]
    logger = peers(Logger(port))
    with subprocess.Popen(
        [sys.executable, "-m", "backbead", *words], stdout=subprocess.DEVNULL
    ) as run:
        try:
            until(lambda: any(one["ready"] for one in plc.on("status")), 60)
            plc.write(part="A")
            logger.weld(held_weld(arc))
            until(lambda: plc.on("alarm") or arc == "complete")
            count = len(logger.sent_s)
            until(lambda: len(logger.sent_s) > max(count + 30, 200))
        finally:
            run.send_signal(number)
    logger.close()
    monitor = start(model_path, rig=rig)
    (event,) = until(lambda: plc.on("result"))
    assert (event["result"], event["part"], event["late"], event["interrupted"]) == (
        "undecided",
        "A",
        True,
        True,
    )
    assert event["alarm"] == (arc != "complete")
    assert event["why"] == stored(monitor, 1)[0].why
    until(
        lambda: (
            [json.loads(p.read_text()) for p in monitor.store.folder.glob("outbox/*.json")] == [[]]
        )
    )


def test_a_blocked_console_holds_up_no_source(start, fused, peers, tmp_path):
    selected, handler = threading.Event(), logging.Handler()
    handler.emit = lambda _: selected.wait(30)
    logging.getLogger("backbead").addHandler(handler)
    camera = peers(MjpegCamera([filmed_weld("complete")[2][0][0]]))
    camera.fault = "dead"
    try:
        monitor = start(fused, sensors="camera", rig=backbead.Rig(camera={"source": camera.source}))
        until(lambda: monitor.status().health.sources["camera"].problem)
        camera.fault = None
        assert until(lambda: monitor.state.record().ready, 10)
    finally:
        selected.set()
        logging.getLogger("backbead").removeHandler(handler)


def test_a_recording_is_a_waveform_to_nis_tools(start, model):
    monitor = start(model, rate_hz=10_000)
    push(monitor, GOOD, idle_s=2.1)
    (weld,) = stored(monitor, 1)
    channel = TdmsFile(monitor.store.folder / weld.folder / "weld.tdms")["weld"]["current"]
    wanted = {"wf_samples": len(channel), "wf_xname": "Time", "wf_xunit_string": "s"}
    assert wanted.items() <= channel.properties.items()


def test_a_file_is_replaced_once_a_windows_reader_has_let_go(tmp_path, monkeypatch):
    refusals, replace = [1, 2, 3], Path.replace

    def as_on_windows(draft, path):
        if refusals and refusals.pop():
            raise PermissionError(13, "Access is denied")
        return replace(draft, path)

    with monkeypatch.context() as windows:
        windows.setattr("sys.platform", "win32")
        windows.setattr(Path, "replace", as_on_windows)
        write_atomically(tmp_path / "a", b"new")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"new"]
