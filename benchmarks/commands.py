"""Each command's time and peak memory on a small campaign, a usual one, and ten times that.

python benchmarks/commands.py [small] [usual] [large]

Each is run once, with its default options. The memory is that of all its processes together.
"""

import subprocess
import sys
import time
from contextlib import suppress

import psutil

from tables import row, run

CALL = "import backbead; backbead.{}('trials')"


def timed(home, title, *words):
    began_s, peak = time.perf_counter(), 0
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with psutil.Popen([sys.executable, *words], cwd=home, **quiet) as main:
        while main.poll() is None:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, sum(p.memory_info().rss for p in (main, *main.children())))
            time.sleep(0.05)
    assert main.returncode == 0, title
    row(title, f"{time.perf_counter() - began_s:.1f} s", f"{peak / 1e9:.1f} GB")


def campaign(home, welds, duration_s):
    size = f"--duration-s {duration_s} --seed 41"
    for title, line in {
        "simulate": f"simulate trials --welds {welds} {size}",
        "simulate, one weld": f"simulate good --welds 1 --hold complete {size}",
        "init": "init trials",
        "inspect": "inspect trials",
        "inspect --draft-limits": "inspect good --draft-limits",
        "train": "train trials -o m.backbead",
        "reference": "reference m.backbead good -o r.backbead",
        "predict": "predict m.backbead trials",
        "predict --steps": "predict m.backbead trials --steps steps.parquet",
        "predict --report": "predict m.backbead trials --report reports",
        "evaluate --no-drift": "evaluate trials --no-drift",
    }.items():
        timed(home, title, "-m", "backbead", *line.split())
    timed(home, "read_windows", "-c", CALL.format("read_windows"))


def small(home):
    campaign(home, 12, 8)


def usual(home):
    campaign(home, 36, 30)


def large(home):
    campaign(home, 360, 30)


if __name__ == "__main__":
    run(small, usual, large)
