"""200 filmed parts through the virtual cell, in real time. That takes 20 minutes.

python benchmarks/soak.py
"""

import shutil
from collections import Counter

import backbead
import fakes  # noqa: F401
from shift import changed, is_right, run_shift
from tables import row, run


def shift(home):
    how = {"welds": 16, "duration_s": 5, "rate_hz": 2000, "fps": 10, "frame_width_px": 240}
    trials = backbead.simulate(home / "trials", preset="aluminium-cmt", seed=1, **how)
    model = backbead.train(trials, first := home / "first.backbead")
    mosquitto = shutil.which("mosquitto") or "/usr/sbin/mosquitto"
    rows = run_shift((first, changed(model, home / "second.backbead")), home, mosquitto, 200)
    row("Parts", "Right in Modbus, MQTT and the store", "Results")
    row(len(rows), sum(map(is_right, rows)), dict(Counter(one["store"][1] for one in rows)))
    for one in rows:
        if not is_right(one):
            print(one)


if __name__ == "__main__":
    run(shift)
