"""How long training and judging take on the simulated campaign.

python benchmarks/arc_speed.py
"""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import backbead


def seconds(work, *arguments, **options):
    start = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - start


def stream_in_steps(model, signal):
    stream = model.stream(rate_hz=signal.rate_hz)
    for start in range(0, len(signal.current_a), 500):
        stream.push_signal(signal.current_a[start:][:500], signal.voltage_v[start:][:500])
    stream.finish()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        campaign, path = backbead.simulate(Path(scratch, "trials")), Path(scratch, "m.backbead")
        command = [sys.executable, "-m", "backbead", "train", campaign.folder, "-o", path]
        train_s = seconds(subprocess.run, command, check=True, capture_output=True)
        print(f"train, 36 welds: {train_s:.0f} s; model {path.stat().st_size / 1000:.0f} kB")
        model, signal = backbead.load_model(path), backbead.read_signal(campaign.welds[0].signal)
        reports = Path(scratch, "reports")
        reported_s = [
            seconds(backbead.predict, model, weld.signal, report=reports)
            for weld in campaign.welds[:5]
        ]
        largest_kb = max(path.stat().st_size for path in reports.iterdir()) / 1000
        print(f"file to report: {statistics.median(reported_s):.1f} s, at most {largest_kb:.0f} kB")
        for name, times_s in {
            "CSV file to spans": [seconds(model.predict, weld.signal) for weld in campaign.welds],
            "stream, in chunks of 50 ms": [
                seconds(stream_in_steps, model, signal) for _ in range(5)
            ],
        }.items():
            median_s = statistics.median(times_s)
            print(f"{name}: {median_s:.3f} s, {signal.duration_s / median_s:.0f} times real time")
