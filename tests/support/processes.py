"""A second generator of made-up welds, sharing nothing with the product's simulator.

Each campaign has one process and a single cue. Everything else, the voltage level included,
differs from weld to weld without meaning, so a network has to find that one cue.
"""

import numpy as np
import pandas as pd
from scipy.signal import lfilter

STATES = ("incomplete", "complete", "burn_through")
PROCESSES = ("pulsed", "short-circuit", "cmt", "spray")
CUES = ("level", "spikes", "oscillation", "rhythm")
LEAD_S = 0.4


def _drift(rng, time_s, every_s):
    knots_s = np.arange(0, time_s[-1] + 2 * every_s, every_s)
    return np.interp(time_s, knots_s, rng.normal(size=len(knots_s)))


def _phase(rng, hz, jitter, rate_hz):
    """The place in each cycle, 0 to 1, with cycles of uneven length."""
    even = np.cumsum(hz) / rate_hz
    count = 2 * int(even[-1]) + 9
    ends = np.r_[0, np.cumsum(rng.lognormal(0, jitter, count))]
    return np.interp(even, ends, np.arange(count + 1)) % 1


def _arc(rng, process, power, rhythm, rate_hz):
    """Current, voltage, and where the wire is shorted."""
    keep = np.exp(-1 / (rate_hz * {"short-circuit": 0.004}.get(process, 0.0003)))
    shorted = np.zeros(len(rhythm), bool)
    if process == "pulsed":
        phase = _phase(rng, 150 * power * rhythm, 0.02, rate_hz)
        demand_a = np.where(phase < 0.3 * power, 430.0, 55.0)
    elif process == "short-circuit":
        shorted = _phase(rng, 70 * power * rhythm, 0.25, rate_hz) < 0.22
        demand_a = np.where(shorted, 330.0, 110.0) * power
    elif process == "cmt":
        phase = _phase(rng, 75 * rhythm, 0.04, rate_hz)
        shorted = phase > 0.6
        demand_a = np.select([phase < 0.3, shorted], [190.0 * power, 45.0], 60.0)
    else:
        demand_a = 290 * power + 6 * np.sin(2 * np.pi * _phase(rng, 200 * rhythm, 0.15, rate_hz))
    current_a = lfilter([1 - keep], [1, -keep], demand_a)
    voltage_v = np.where(shorted, 2 + 0.015 * current_a, 17.5 + 0.034 * current_a)
    return current_a, voltage_v, shorted


def make_weld(rng, process, cue, spans, *, rate_hz, power=1.0):
    """Current and voltage of an arc whose `spans` are (seconds, state), with idle either side."""
    state = np.repeat([STATES.index(s) for _, s in spans], [round(t * rate_hz) for t, _ in spans])
    time_s = np.arange(len(state)) / rate_hz

    def by_state(name, values):
        return np.array(values)[state if cue == name else np.ones_like(state)]

    rhythm = by_state("rhythm", (1.25, 1.0, 0.75)) * rng.lognormal(0, 0.02)
    current_a, voltage_v, shorted = _arc(rng, process, power, rhythm, rate_hz)
    pool_hz = by_state("oscillation", (38.0, 27.0, 16.0)) * rng.lognormal(0, 0.04)
    spikes = rng.random(len(state)) < by_state("spikes", (2.0, 18.0, 55.0)) / rate_hz
    extra_v = (
        by_state("level", (-0.9, 0.0, 1.4))
        + rng.normal(0, 0.12 if cue == "level" else 0.5)
        + 0.08 * _drift(rng, time_s, 1.0)
        + 0.12 * np.sin(2 * np.pi * _phase(rng, pool_hz, 0.08, rate_hz))
        + lfilter([5.0], [1, -np.exp(-1 / (0.0004 * rate_hz))], spikes)
    )
    idle = np.zeros(round(LEAD_S * rate_hz))
    current_a = np.r_[idle, current_a * rng.normal(1, 0.01), idle]
    voltage_v = np.r_[idle, voltage_v + extra_v * ~shorted, idle]
    voltage_v += rng.uniform(0, 0.2) * np.sin(2 * np.pi * 50 * np.arange(len(voltage_v)) / rate_hz)
    voltage_v += rng.normal(0, rng.uniform(0.2, 0.4), len(voltage_v))
    return current_a + rng.normal(0, rng.uniform(1, 3), len(current_a)), voltage_v


def write_campaign(folder, process, cue, *, welds=24, duration_s=12.0, rate_hz=5000, seed=0):
    """Half the welds keep one state, and the others change once."""
    folder.mkdir(parents=True)
    rows = []
    for number in range(welds):
        rng = np.random.default_rng([seed, number])
        first = STATES[number % 3]
        second = first if number % 2 else STATES[(number + rng.integers(1, 3)) % 3]
        change_s = round(duration_s * rng.uniform(0.3, 0.7), 2)
        spans = [(change_s, first), (duration_s - change_s, second)]
        power = rng.choice([0.85, 1.0, 1.15])
        current_a, voltage_v = make_weld(rng, process, cue, spans, rate_hz=rate_hz, power=power)
        signal = pd.DataFrame({"current_a": current_a.round(1), "voltage_v": voltage_v.round(2)})
        signal.to_csv(folder / f"{number}.csv", index=False)
        edge_s = LEAD_S + change_s
        end_s = duration_s + 2 * LEAD_S
        labels = f"start_s,end_s,state\n0,{edge_s},{first}\n{edge_s},{end_s},{second}\n"
        (folder / f"{number}-labels.csv").write_text(labels)
        rows.append((f"w{number}", f"{number}.csv", f"{number}-labels.csv", power, "yes"))
    columns = ["weld", "signal", "labels", "set_power", "simulated"]
    pd.DataFrame(rows, columns=columns).to_csv(folder / "welds.csv", index=False)
    (folder / "rig.toml").write_text(f"[signal]\nrate_hz = {rate_hz}\n")
    return folder
