"""Whole commands beside release 0.1.0, in turns, with default options. It needs BACKBEAD_SAMPLES.

python benchmarks/release.py [arc] [evaluate] [camera]

The release is installed from this repository's history, and uses the same libraries. Each version
trains its own model.
"""

import os
import shutil
import statistics
import subprocess
import sys
import time
from functools import cache
from pathlib import Path

import backbead
from tables import row, run

RELEASE = f"git+{Path(__file__).resolve().parents[1].as_uri()}@90e1115"
STREAM = """
import sys, time, backbead
model, signal = backbead.load_model(sys.argv[1]), backbead.read_signal(sys.argv[2])
for _ in range(2):  # the first round warms up
    stream, began_s = model.stream(rate_hz=10_000), time.perf_counter()
    for n in range(0, len(signal.current_a), 500):
        stream.push_signal(signal.current_a[n : n + 500], signal.voltage_v[n : n + 500])
print(1000 * (time.perf_counter() - began_s) / (len(signal.current_a) / 500))
"""


@cache
def versions(home):
    pip = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", home / "release"]
    subprocess.run([*pip, RELEASE], check=True, capture_output=True)
    return {"old": os.environ | {"PYTHONPATH": str(home / "release")}, "new": os.environ}


def python(home, version, *words):
    """Gives the seconds, and what it printed. MODEL stands for that version's own."""
    words = [f"{version}.backbead" if word == "MODEL" else word for word in words]
    environment = versions(home)[version]
    shutil.rmtree(home / "reports", ignore_errors=True)
    began_s = time.perf_counter()
    done = subprocess.run([sys.executable, *words], cwd=home, env=environment, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return time.perf_counter() - began_s, done.stdout


def compare(title, measure, unit="s", rounds=3):
    found = [[measure(version) for version in ("old", "new")] for _ in range(rounds)]
    old, new = map(statistics.median, zip(*found, strict=True))
    row(title, f"{old:.3g} {unit}", f"{new:.3g} {unit}", f"{old / new:.1f}")


def command(home, title, *words, rounds=3):
    compare(title, lambda one: python(home, one, "-m", "backbead", *words)[0], rounds=rounds)


def arc(home):
    weld = backbead.simulate(home / "trials").welds[0].signal
    command(home, "train, 36 welds", "train", "trials", "-o", "MODEL", rounds=1)
    command(home, "predict, one weld", "predict", "MODEL", weld)
    command(home, "predict, 36 welds", "predict", "MODEL", "trials")
    command(home, "predict --report", "predict", "MODEL", "trials", "--report", "reports", rounds=1)
    command(home, "inspect", "inspect", "trials")
    streamed = lambda one: float(python(home, one, "-c", STREAM, "MODEL", weld)[1])  # noqa: E731
    compare("A window, streamed alone", streamed, "ms")


def evaluate(home):
    backbead.simulate(home / "trials")
    command(home, "evaluate, 36 welds", "evaluate", "trials", rounds=1)


def camera(home):
    samples = Path(os.environ["BACKBEAD_SAMPLES"])
    clip, outlines = samples / "camera/wire-arc-video/compressed_2mm.mp4", samples / "outlines"
    backbead.simulate(home / "trials", preset="aluminium-cmt", welds=8, duration_s=4, rate_hz=1000)
    taught = "--sensors", "camera", "--outlines", outlines / "wire-arc"
    command(home, "train, with outlines", "train", "trials", "-o", "MODEL", *taught, rounds=1)
    command(home, "predict, a clip", "predict", "MODEL", clip)
    command(home, "measure, a clip", "measure", clip, "--model", "MODEL")


if __name__ == "__main__":
    run(arc, evaluate, camera)
