import signal as signals
import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack
from types import SimpleNamespace

import httpx
import pytest
from asyncua import ua

import backbead
from backbead.live.outputs.modbus import registers_of
from backbead.live.outputs.record import Record
from backbead.live.stream import LiveStream
from helpers import held_weld, push, stored, write_signal
from peers import (
    Broker,
    Logger,
    ModbusPlc,
    MqttPlc,
    all_show,
    free_port,
    is_open,
    seam,
    self_signed,
    until,
)

GOOD, BURNT = (held_weld(state, duration_s=3) for state in ("complete", "burn_through"))
LONG = held_weld("complete", duration_s=6)
TRUSTED = "[jobs.0]\ntrust_simulated = true\n"


def none_shows_ok_soon(cell):
    """How soon is tested on the virtual cell's clock."""
    all_show(cell, ready=False)
    shown = [plc.read() for plc in cell.plcs.values()]
    assert not any(
        one["result"] == "ok" or one["state"] == "complete" or one["ready"] for one in shown
    )
    return shown


@pytest.mark.long
def test_a_plc_runs_three_parts_through_root_and_cap(cell):
    cell = cell(
        "[jobs.1]\nseam_length_mm = 15\ntrust_simulated = true\n[jobs.2]\nrecord_only = true\n"
    )
    script = [
        (cell.modbus, "4711", [(1, "root", [GOOD], "ok"), (2, "cap", [GOOD], "not_judged")]),
        (cell.opcua, "4712", [(1, "root", [], "undecided"), (7, "cap", [], "undecided")]),
        (cell.mqtt, "4713", [(1, "root", [BURNT], "not_ok"), (2, "cap", [], "undecided")]),
    ]
    counter = 0
    for plc, part, seams in script:
        for job, name, arcs, result in seams:
            counter += 1
            ids = {"job": job, "part": part, "seam": name}
            assert seam(cell, plc, arcs, **ids)["result"] == result
            plc.write(part="next")  # the result keeps the ids that were latched
            all_show(cell, result=result, weld_counter=counter, **ids)
        plc.write(ack=True)
        all_show(cell, result=None)
        plc.write(ack=False)
    welds = stored(cell.monitor, 6)
    until(lambda: len(cell.mqtt.on("result")) == 6)
    told = [(one["part"], one["result"]) for one in cell.mqtt.on("result")]
    assert told == [(weld.part, weld.result) for weld in welds]
    assert (welds[1].bytes > 100_000, welds[3].problem) == (True, "job 7 is not in the rig")
    (alarm,) = cell.mqtt.on("alarm")
    assert (alarm["part"], alarm["state"], len(cell.mqtt.on("start"))) == (
        "4713",
        "burn_through",
        6,
    )


@pytest.mark.long
def test_the_next_part_never_inherits_an_ok(cell):
    cell = cell(outputs=["modbus"], more="[judging]\nrestarts = 1")
    plc, pause = (
        cell.modbus,
        backbead.Signal(0 * GOOD.current_a[:9000], 0 * GOOD.voltage_v[:9000], 10_000),
    )
    assert seam(cell, plc, [GOOD, pause, GOOD], part="4711")["result"] == "ok"
    plc.write(part="4712", seam_active=True)
    assert (plc.read()["result"], plc.read()["part"]) == (None, "4712")
    plc.write(seam_active=False)
    all_show(cell, result="undecided", part="4712", weld_counter=2)

    cell.logger.weld(GOOD)  # outside any seam
    all_show(cell, result="undecided", part="", weld_counter=3)
    cell.logger.weld(held_weld("complete", duration_s=4))
    until(lambda: plc.read()["state"] == "complete")
    plc.write(seam_active=True)  # too late
    cell.logger.wait()
    plc.write(seam_active=False)
    all_show(cell, result="undecided", part="4712", weld_counter=5)

    plc.write(part="4713", seam_active=True)
    cell.logger.weld(GOOD)
    cell.logger.wait()
    cell.logger.paused = True  # a second arc would go unseen
    until(lambda: not plc.read()["ready"])
    plc.write(seam_active=False)
    assert stored(cell.monitor, 6)[5].result == "undecided"


@pytest.mark.long
def test_without_a_handshake_an_ok_expires_and_needs_trust(cell):
    cell = cell(f"{TRUSTED}[jobs.1]\n", outputs=["modbus"], more="ok_expires_s = 1")
    cell.logger.weld(GOOD)
    all_show(cell, result="ok", simulated=True)
    all_show(cell, result=None, weld_counter=1)
    cell.modbus.write(job=1)
    cell.logger.weld(GOOD)
    all_show(cell, result="undecided", weld_counter=2)
    weld, status = stored(cell.monitor, 2)[1], cell.monitor.status()
    assert (weld.result, status.last.result) == ("undecided", "undecided")
    assert "trust_simulated" in weld.why[0]
    assert "trust_simulated" in status.distrust


@pytest.mark.long
def test_a_stalled_signal_and_hung_judging_withdraw_everything_and_recover(cell, monkeypatch):
    cell = cell()
    cell.logger.weld(LONG)
    all_show(cell, state="complete")
    cell.logger.paused = True
    none_shows_ok_soon(cell)
    cell.logger.paused = False
    all_show(cell, state="complete", ready=True)
    all_show(cell, result="undecided")

    cell.logger.weld(GOOD)
    all_show(cell, result="ok")
    cell.logger.paused = True
    cell.logger.hang_up()
    none_shows_ok_soon(cell)
    cell.logger.paused = False
    all_show(cell, ready=True)

    going, look = threading.Event(), LiveStream.look
    cell.logger.weld(held_weld("complete", duration_s=4))
    all_show(cell, state="complete")
    monkeypatch.setattr(LiveStream, "look", lambda watch: going.wait() and look(watch))
    beats = [one["heartbeat"] for one in none_shows_ok_soon(cell)]
    assert [one["heartbeat"] for one in none_shows_ok_soon(cell)] == beats
    going.set()
    all_show(cell, result="ok", weld_counter=3)
    assert cell.modbus.read()["heartbeat"] > beats[0]


@pytest.mark.long
def test_clients_that_never_read_or_write_what_they_must_not(cell):
    cell = cell()
    with ExitStack() as stack:
        for name in ("modbus", "opcua"):
            deaf = stack.enter_context(socket.create_connection(("127.0.0.1", cell.ports[name])))
            for _ in range(200 * (name == "modbus")):
                deaf.sendall(bytes.fromhex("00010000000601030000007d"))
        cell.logger.weld(BURNT)
        all_show(cell, alarm=True, state="burn_through")
        all_show(cell, alarm=False, result="not_ok")
    modbus = cell.modbus.client
    assert modbus.write_register(0, 1).isError()
    assert modbus.write_registers(99, [1, 1]).isError()
    assert modbus.write_coil(0, True).isError()
    with pytest.raises(ua.UaStatusCodeError):
        cell.opcua.node("Ok").write_value(True)
    cell.mqtt.write(result="ok")
    cell.mqtt.write(job=-1)
    kinds = [
        cell.opcua.node(n).read_data_value().Value.VariantType.name
        for n in ("PositionMm", "Result", "Ok")
    ]
    assert kinds == ["Float", "Int32", "Boolean"]
    all_show(cell, result="not_ok")
    assert not any(registers_of(Record()))


def test_results_wait_for_the_broker_also_over_a_restart(start, peers, model, mosquitto, tmp_path):
    kept = f"allow_anonymous true\npersistence true\npersistence_location {tmp_path}/"
    broker = peers(Broker(mosquitto, tmp_path, kept))
    rig = backbead.Rig(outputs={"mqtt": f"mqtt://127.0.0.1:{broker.port}/cell"})
    monitor = start(model, rate_hz=10_000, rig=rig, simulated=True)
    until(lambda: not any(monitor.status().health.outputs.values()))
    for count, restart in ((1, False), (2, True)):
        broker.close()
        until(lambda monitor=monitor: all(monitor.status().health.outputs.values()))
        push(monitor, BURNT, idle_s=2.1)
        stored(monitor, count)
        if restart:
            monitor.close()
        broker.start()
        plc = peers(MqttPlc(broker.port))
        monitor = start(model, rate_hz=10_000, rig=rig) if restart else monitor
        (result,) = until(lambda plc=plc: plc.on("result"))
        assert (result["weld_counter"], result["result"], result["late"]) == (count, "not_ok", True)
        assert until(lambda plc=plc: plc.read()["online"])
        plc.close()


@pytest.mark.long
def test_inputs_that_a_broker_outage_may_have_lost_must_be_written_again(cell, peers):
    cell = cell(f"{TRUSTED}[jobs.1]\ntrust_simulated = true\n", outputs=["mqtt"])
    cell.mqtt.write(job=1, part="A")
    until(lambda: cell.monitor.status().part == "A")
    cell.broker.close()
    until(lambda: all(cell.monitor.status().health.outputs.values()))
    cell.broker.start()
    plc = peers(MqttPlc(cell.broker.port))
    until(lambda: plc.read()["ready"])
    cell.logger.weld(GOOD)
    (result,) = until(lambda: plc.on("result"))
    assert result["why"] == ["The MQTT broker was lost. Write `job` and `part` again."]
    plc.write(job=1, part="B")
    cell.logger.weld(GOOD)
    result = until(lambda: plc.on("result")[1:])[0]
    assert (result["result"], result["part"], result["late"]) == ("ok", "B", False)


@pytest.mark.skipif(sys.platform == "win32", reason="a process cannot be suspended")
@pytest.mark.parametrize("stall_s", [1, 6])
@pytest.mark.long
def test_a_result_that_a_stalled_broker_held_up_is_late(
    start, peers, model, mosquitto, tmp_path, stall_s
):
    broker = peers(Broker(mosquitto, tmp_path))
    plc = peers(MqttPlc(broker.port))
    rig = backbead.Rig(outputs={"mqtt": f"mqtt://127.0.0.1:{broker.port}/cell"})
    monitor = start(model, rate_hz=10_000, rig=rig, simulated=True)
    until(lambda: plc.read()["online"])
    broker._process.send_signal(signals.SIGSTOP)
    push(monitor, GOOD, idle_s=2.1)
    stored(monitor, 1)
    time.sleep(stall_s)
    broker._process.send_signal(signals.SIGCONT)
    assert [(one["result"], one["late"]) for one in until(lambda: plc.on("result"))] == [
        ("ok", True)
    ]


@pytest.mark.long
def test_an_opc_ua_subscriber_never_sees_ok_beside_the_next_parts_id(cell):
    cell, seen, shown = cell(outputs=["opcua"]), [], {}

    def changed(node, value, _):
        shown[node.nodeid.Identifier] = value
        seen.append((shown.get("Ok"), shown.get("Part")))

    handler = SimpleNamespace(datachange_notification=changed)
    subscription = cell.opcua.client.create_subscription(10, handler)
    subscription.subscribe_data_change([cell.opcua.node(name) for name in ("Part", "Ok")])
    assert seam(cell, cell.opcua, [GOOD], part="A")["result"] == "ok"
    until(lambda: (True, "A") in seen)
    assert seam(cell, cell.opcua, [], part="B")["result"] == "undecided"
    assert {part for is_ok, part in seen if is_ok} == {"A"}
    assert (False, "B") in seen


@pytest.mark.long
def test_an_id_that_an_output_would_change_is_refused_everywhere(cell):
    cell = cell()
    for refused in ("x" * 33, "부품-1"):
        cell.modbus.write(part="before")
        with pytest.raises(ua.UaStatusCodeError):
            cell.opcua.write(part=refused)
        assert "refused" in cell.opcua.node("Detail").read_value()
        answer = httpx.put(f"{cell.monitor.url}api/ids", json={"part": refused})
        assert (answer.status_code, "refused" in answer.text) == (422, True)
        cell.monitor.identify(part="before")
        cell.mqtt.write(part=refused)
        assert "refused" in until(lambda: cell.monitor.status().distrust)
    cell.logger.weld(GOOD)
    all_show(cell, result="undecided", weld_counter=1)
    assert stored(cell.monitor, 1)[0].part is None
    cell.monitor.identify(part="ä" + "x" * 31)
    cell.logger.weld(GOOD)
    until(lambda: cell.mqtt.read()["result"] == "ok")


def test_a_write_that_fails_does_not_leave_the_old_value_in_force(cell):
    cell = cell()
    with pytest.raises(ua.UaStatusCodeError):
        cell.opcua.node("SetJob").write_value(ua.Variant(2, ua.VariantType.Int16))
    assert "SetJob takes a UInt16" in cell.monitor.status().distrust
    cell.modbus.write(job=0)
    assert cell.modbus.client.write_registers(99, [0, 2]).isError()
    assert "Write `job` again" in cell.monitor.status().distrust
    cell.modbus.write(job=0)
    assert cell.monitor.status().distrust is None
    cell.mqtt.write(part="A", time="noon")
    assert "Write `part` again" in until(lambda: cell.monitor.status().distrust)


def test_a_broker_that_starts_late_is_found(start, peers, model, mosquitto, tmp_path, caplog):
    broker = peers(Broker(mosquitto, tmp_path))
    broker.close()
    rig = backbead.Rig(outputs={"mqtt": f"mqtt://127.0.0.1:{broker.port}/cell"})
    monitor = start(model, rate_hz=10_000, rig=rig)
    until(lambda: "no connection. Trying again" in caplog.text)
    broker.start()
    until(lambda: not any(monitor.status().health.outputs.values()))


def test_a_replay_leaves_the_outputs_of_a_rig_beside_it_closed(start, model, tmp_path, peers):
    port = free_port()
    (tmp_path / "rig.toml").write_text(f"[outputs]\nmodbus = {port}")
    path = write_signal(tmp_path / "a.csv", GOOD)
    with start(model, replay=path, speed=50) as monitor:
        assert (stored(monitor, 1)[0].result, is_open(port)) == ("ok", False)
    monitor = start(model, replay=path, rig=tmp_path / "rig.toml", speed=0.5)
    peers(ModbusPlc(port)).write(part="live")
    assert monitor.status().part == ""


@pytest.mark.long
def test_the_last_will_and_a_retained_input(peers, model_path, mosquitto, tmp_path):
    broker = peers(Broker(mosquitto, tmp_path))
    plc = peers(MqttPlc(broker.port))
    plc.write(retain=True, part="old")
    (tmp_path / "rig.toml").write_text(f'[outputs]\nmqtt = "mqtt://127.0.0.1:{broker.port}/cell"')
    command = [sys.executable, "-m", "backbead", "monitor", model_path, "--port", "0"]
    command += ["--replay", write_signal(tmp_path / "a.csv", GOOD), "--store", tmp_path / "store"]
    command += ["--rig", tmp_path / "rig.toml"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as run:
        try:
            (result,) = until(lambda: plc.on("result"), 60)
        finally:
            run.kill()
    assert (result["part"], result["replay"], result["result"]) == (None, True, "undecided")
    assert "never passes a part" in result["why"][0]
    until(lambda: not plc.read()["online"])
    assert peers(MqttPlc(broker.port)).read()["result"] is None


def test_tls_with_a_password_from_the_environment(
    start, peers, model, mosquitto, tmp_path, monkeypatch
):
    self_signed(tmp_path)
    (tmp_path / "users").write_text("cell:hunter2\n")
    settings = (
        f"certfile {tmp_path}/ca.pem\nkeyfile {tmp_path}/key.pem\npassword_file {tmp_path}/users"
    )
    subprocess.run(["mosquitto_passwd", "-U", tmp_path / "users"], check=True)
    address = f"mqtts://cell@127.0.0.1:{peers(Broker(mosquitto, tmp_path, settings)).port}/cell"

    for password, ca_file, problem in (
        ("hunter2", None, "certificate"),
        ("wrong", "ca.pem", "refuses"),
        ("hunter2", "ca.pem", None),
    ):
        monkeypatch.setenv("BACKBEAD_MQTT_PASSWORD", password)
        rig = backbead.Rig(
            outputs={"mqtt": address, "mqtt_ca_file": ca_file and str(tmp_path / ca_file)}
        )
        with start(model, rate_hz=10_000, rig=rig) as monitor:

            def is_as_expected(monitor=monitor, problem=problem):
                (found,) = monitor.status().health.outputs.values()
                return problem in (found or "") if problem else found is None

            until(is_as_expected)


@pytest.mark.parametrize(
    ("rig", "words"),
    [
        ('[signal]\nsource = "tcp://:5000"', "rate_hz"),
        ('[signal]\nsource = "tcp://:5000"\nrate_hz = 1000', "needs 10,000 Hz"),
        ('[signal]\nsource = "tcp://host"\nrate_hz = 10000', "no address with a port"),
        ('[signal]\nsource = "tcp://:5000"\nrate_hz = 10000\nvoltage = 3', "numbers from 1"),
        ('[signal]\nsource = "udp://a:hunter2@127.0.0.1:1"', "tcp://:PORT"),
        ('[signal]\nsource = "ni://cDAQ1Mod1"', "Install NI-DAQmx"),
        ('[camera]\nsource = "frames"', "needs a `source` under [signal]"),
        ('SIGNAL[outputs]\nmqtt = "mqtt://a:hunter2@127.0.0.1/c"', "BACKBEAD_MQTT_PASSWORD"),
        ('SIGNAL[outputs]\nmqtt = "127.0.0.1"', "no broker"),
        ("SIGNAL[outputs]\nmodbus = [PORT, PORT]", "cannot listen"),
        ('SIGNAL[jobs.1]\nmodel = "gone.backbead"', "job 1"),
        ("SIGNAL[jobs.1]\nrecord_onyl = true", "record_only"),
    ],
)
def test_a_fault_in_the_rig_is_named(cli, model_path, tmp_path, rig, words):
    signal = f'[signal]\nsource = "tcp://:{free_port()}"\nrate_hz = 10000\n'
    (tmp_path / "rig.toml").write_text(
        rig.replace("SIGNAL", signal).replace("PORT", str(free_port()))
    )
    done = cli("monitor", model_path, "--rig", tmp_path / "rig.toml", "--check")
    assert (done.exit_code, words in done.stderr, "hunter2" in done.output) == (1, True, False)


def test_the_check_reports_rates_levels_fit_and_latency(cli, peers, model_path, tmp_path):
    port, rig = free_port(), tmp_path / "rig.toml"
    signal = f'[signal]\nsource = "tcp://:{port}"\nrate_hz = 10000\n'
    rig.write_text(f"{signal}[process]\ntravel_speed_mm_s = 5\n[outputs]\nmodbus = {free_port()}")
    done = cli("monitor", model_path, "--rig", rig, "--check", "--seconds", 1)
    assert (done.exit_code, "FAULT  Signal" in done.stdout) == (1, True)

    logger = peers(Logger(port))
    logger.weld(held_weld("complete", duration_s=20))
    checks = {check.subject: check for check in backbead.check_cell(model_path, rig, seconds=4)}
    assert [name for name, check in checks.items() if not check.ok] == ["OK is withheld"]
    assert "100 ms window, 150 ms hold" in checks["Model latency"].finding

    rig.write_text(signal.replace("10000", "20000") + "current = { scale = -1 }")
    checks = {check.subject: check for check in backbead.check_cell(model_path, rig, seconds=2)}
    assert (checks["Signal"].ok, "reversed" in checks["Current"].finding) == (False, True)
