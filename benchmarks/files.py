"""How reading and judging grow with a file's size. Each is run in a process of its own.

python benchmarks/files.py [csv] [growth] [archive]
"""

import statistics
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import psutil

import backbead
from backbead.files.video import video_writer
from tables import row, run

JUDGE = """
import sys, timeit, backbead
peak_kb = lambda: open("/proc/self/status").read().split("VmHWM:")[1].split()[0]
model = backbead.load_model(sys.argv[1])
model.predict(sys.argv[2])
before_kb, repeat = peak_kb(), 5 if "arc" in model.sensors else 1
times_s = sorted(timeit.repeat(lambda: model.predict(sys.argv[3]), number=1, repeat=repeat))
print(times_s[repeat // 2], before_kb, peak_kb())
"""


def csv(home):
    (weld, *_) = backbead.simulate(home / "trials", welds=3).welds
    pd.read_csv(weld.signal, usecols=range(3), nrows=300_000).to_csv(home / "a.csv", index=False)

    def one_thread(path):
        with pd.option_context("mode.max_threads", 1):
            pd.read_csv(path)

    times_s = {backbead.read_signal: [], one_thread: [], pd.read_csv: []}
    for _ in range(30):
        for read, own_s in times_s.items():
            start = time.perf_counter()
            read(home / "a.csv")
            own_s.append(time.perf_counter() - start)
    row("read_signal", "pandas, one thread", "pandas, all cores")
    row(*(f"{1000 * statistics.median(own_s):.1f} ms" for own_s in times_s.values()))


def growth(home):
    """Needs Linux, for a process's peak memory."""
    steel = backbead.simulate(home / "steel", welds=9, duration_s=6)
    filmed = backbead.simulate(home / "filmed", preset="aluminium-cmt", welds=6, duration_s=4)
    backbead.train(steel.folder, home / "arc.backbead")
    backbead.train(filmed.folder, home / "camera.backbead", sensors="camera")
    images = [frame.image for frame in backbead.read_frames(filmed.welds[0].camera)][45:105]
    row("Input", "Time", "Peak memory beyond a short file's")
    for duration_s in (30, 300):
        (weld,) = backbead.simulate(home / str(duration_s), welds=1, duration_s=duration_s).welds
        with video_writer(video := home / f"{duration_s}.mkv", simulated=True) as write:
            for number in np.arange(30 * duration_s):
                write(images[number % len(images)], number / 30)
        for name, short, path in (
            ("arc", steel.welds[0].signal, weld.signal),
            ("camera", filmed.welds[0].camera, video),
        ):
            command = [sys.executable, "-c", JUDGE, home / f"{name}.backbead", short, path]
            took_s, before_kb, after_kb = map(float, subprocess.check_output(command).split())
            row(
                f"{name}, {duration_s} s",
                f"{took_s:.2f} s",
                f"{(after_kb - before_kb) / 1e3:.0f} MB",
            )


def archive(home):
    """10,000 short welds in two processes, and then again."""
    campaign = backbead.simulate(home / "trials", welds=9, duration_s=4, rate_hz=2000)
    backbead.train(campaign.folder, home / "m.backbead")
    (folder := home / "archive").mkdir()
    for number in range(10_000):
        (folder / f"{number}.csv").hardlink_to(campaign.welds[number % 9].signal)
    words = [
        "predict",
        home / "m.backbead",
        folder,
        "--results",
        home / "out",
        "--jobs",
        "2",
        "--json",
    ]
    row("Run", "Time", "Memory of all processes after 1,000 welds", "5,000", "9,900")
    for name in ("First", "Again"):
        start, used_mb = time.perf_counter(), []
        with psutil.Popen(
            [sys.executable, "-m", "backbead", *words], stdout=subprocess.PIPE
        ) as main:
            for number, _ in enumerate(main.stdout):
                if number in (1000, 5000, 9900):
                    used_mb.append(sum(p.memory_info().rss for p in (main, *main.children())) / 1e6)
        row(name, f"{time.perf_counter() - start:.0f} s", *(f"{mb:.0f} MB" for mb in used_mb))


if __name__ == "__main__":
    run(csv, growth, archive)
