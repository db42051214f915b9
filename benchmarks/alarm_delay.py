"""From the onset of burn-through to the alarm at each output. It needs mosquitto.

python benchmarks/alarm_delay.py [delay] [early]

A logger streams simulated welds over TCP at their true pace. Ours is the time from when the sample
that raised the alarm was sent until a client has the alarm; the Modbus and OPC UA clients poll
every 4 ms, and that counts as ours too.
"""

import shutil
import subprocess
import sys
import threading
import time
from collections import Counter
from contextlib import ExitStack, closing
from dataclasses import replace

import numpy as np

import backbead
import fakes  # noqa: F401
from backbead.simulator import pool as pools
from backbead.simulator.noise import lagged
from backbead.simulator.waveform import simulate_signal
from peers import Broker, Logger, ModbusPlc, MqttPlc, OpcUaPlc, free_port, until
from tables import row, run

WELDS, GOOD_S, BURNT_S = 100, 1.3, 1.1
POLL_S = 0.004


def burning_through(number):
    """A weld whose pool drops out, with the simulator's own lag. Gives the onset's time too."""
    rng, onset_s = np.random.default_rng([5, number]), GOOD_S + number % 5 / 100
    held = {"duration_s": onset_s + BURNT_S, "held_depth": 0.5, "tacks": False, "restart_s": None}
    pool = pools.simulate_pool(rng, wire_feed_m_min=11, root_gap_mm=2.0, **held)
    is_hole = np.arange(len(pool.level)) >= onset_s * pools.POOL_RATE_HZ
    hole_share = lagged(is_hole.astype(float), tau_samples=0.17 * pools.POOL_RATE_HZ)
    pool = replace(pool, level=1 + is_hole, depth=0.5 + is_hole, hole_share=hole_share)
    signal = simulate_signal(
        rng, pool, wire_feed_m_min=11, rate_hz=10_000, weave_hz=None, restart_s=None
    )
    return signal, signal.time_s[np.argmax(signal.current_a > 30)] + onset_s


def poll(read, times_s, stop):
    was_on = False
    while not stop.wait(POLL_S):
        if (is_on := read()) and not was_on:
            times_s.append(time.monotonic())
        was_on = is_on


def delay(home):
    trials = backbead.simulate(home / "trials", welds=24, duration_s=15).folder
    backbead.train(trials, home / "model.backbead")
    with ExitStack() as stack:

        def peer(one):
            return stack.enter_context(closing(one))

        mosquitto = shutil.which("mosquitto") or shutil.which("mosquitto", path="/usr/sbin")
        broker = peer(Broker(mosquitto, home))
        signal_port, modbus_port, opcua_port = (free_port() for _ in range(3))
        (home / "rig.toml").write_text(
            f'[signal]\nsource = "tcp://:{signal_port}"\nrate_hz = 10000\n'
            "[cell]\nweld_gap_s = 0.3\n"
            f'[outputs]\nmqtt = "mqtt://127.0.0.1:{broker.port}/cell"\n'
            f"modbus = {modbus_port}\nopcua = {opcua_port}\n"
        )
        command = [sys.executable, "-m", "backbead", "monitor", "model.backbead", "--port", "0"]
        monitor = stack.enter_context(subprocess.Popen(command, cwd=home, stdout=subprocess.PIPE))
        stack.callback(monitor.terminate)
        monitor.stdout.readline()
        logger, mqtt = peer(Logger(signal_port, held_bytes=0)), peer(MqttPlc(broker.port))
        modbus, alarm_node = (
            peer(ModbusPlc(modbus_port)).client,
            peer(OpcUaPlc(opcua_port)).node("Alarm"),
        )
        seen_s, stop = {"MQTT": [], "Modbus": [], "OPC UA": []}, threading.Event()
        stack.callback(time.sleep, 0.1)
        stack.callback(stop.set)
        for name, read in (
            ("Modbus", lambda: modbus.read_holding_registers(2).registers[0]),
            ("OPC UA", alarm_node.read_value),
        ):
            threading.Thread(target=poll, args=(read, seen_s[name], stop), daemon=True).start()
        until(lambda: mqtt.read()["ready"])

        totals_s, ours_s, early = {name: [] for name in seen_s}, {name: [] for name in seen_s}, 0
        for number in range(WELDS):
            signal, onset_s = burning_through(number)
            for times_s in (*seen_s.values(), mqtt.messages):
                times_s.clear()
            logger.weld(signal)
            monitor.stdout.readline()  # its result
            logger.wait()
            log = next(home.glob(f"backbead-store/welds/*/*-{number + 1}/welds.csv"))
            until(lambda log=log: not backbead.read_campaign(log).welds[0].broke_off)
            # The weld's own time starts earlier than the signal's, by whole steps of idling.
            recorded = backbead.read_signal(log.with_name("weld.tdms"))
            shift_s = (np.argmax(recorded.current_a > 30) - np.argmax(signal.current_a > 30)) / 1e4
            alarms = [
                (alarm, at_s) for topic, alarm, at_s in mqtt.messages if topic == "cell/alarm"
            ]
            if not alarms or alarms[0][0]["time_s"] - shift_s < onset_s:
                early += 1
                continue
            seen_s["MQTT"].append(alarms[0][1])
            raised_s = alarms[0][0]["time_s"] - shift_s
            sent_s = logger.sent_s[min((round(raised_s * 1e4) - 1) // 100, len(logger.sent_s) - 1)]
            for name, times_s in seen_s.items():
                ours_s[name].append(times_s[0] - sent_s)
                totals_s[name].append(raised_s - onset_s + ours_s[name][-1])

    hold_ms = 1000 * backbead.Rig().judging.hold_s
    print(f"{WELDS} welds; {early} had a false alarm before the onset, or none, and are left out.")
    row(
        "Output",
        "Median",
        "In mm",
        "Window and pool",
        "Hold",
        "Ours, median",
        "Ours, 99th percentile",
    )
    for name in seen_s:
        total_ms, ours_ms = (
            1000 * np.median(totals_s[name]),
            1000 * np.quantile(ours_s[name], [0.5, 0.99]),
        )
        parts_ms = total_ms - hold_ms - ours_ms[0], hold_ms
        in_mm = f"{total_ms * pools.SPEED_MM_S / 1000:.1f} mm"
        row(
            name,
            f"{total_ms:.0f} ms",
            in_mm,
            *(f"{ms:.0f} ms" for ms in parts_ms),
            *(f"{ms:.1f} ms" for ms in ours_ms),
        )


def early(home):
    """The alarm comes before the spans are final. How often does it come without an indication?"""
    model = backbead.train(backbead.simulate(home / "trials").folder)
    counts = Counter()
    for number, hold in enumerate((None, "complete"), 1):
        new = backbead.simulate(home / f"new-{number}", hold=hold, seed=number).folder
        count = lambda weld: counts.update([(weld.result, bool(weld.alarm))])  # noqa: E731
        with backbead.monitor(
            model, replay=new, speed=30, store=home / "store", port=0, on_result=count
        ) as monitor:
            monitor.wait()
    row("Result", "Welds", "With an alarm")
    for result in ("ok", "undecided", "not_ok"):
        row(result, counts[result, False] + counts[result, True], counts[result, True])


if __name__ == "__main__":
    run(delay, early)
