"""The monitor under load, over a long run, and with a large history. It needs Chromium.

python benchmarks/monitor.py [load] [soak] [history]
"""

import gc
import shutil
import time
from collections import deque
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import cv2
import httpx
import numpy as np
import psutil
from playwright.sync_api import sync_playwright

import backbead
from backbead.files.video import video_writer
from backbead.live.events import utc_text
from backbead.live.store.retention import Retention, make_room
from tables import row, run

SMALL = {"preset": "aluminium-cmt", "frame_width_px": 320}
REPEATS = 4


@contextmanager
def live_page():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        yield browser.new_page(viewport={"width": 1920, "height": 1080})


def large_frames(path):
    """The simulator's frames, enlarged to 1280 × 1024 at 12 bits, with a sensor's noise."""
    noise = np.random.default_rng(0).integers(0, 24, (1224, 1280), np.uint16)
    for frame in backbead.read_frames(path):
        image = cv2.resize(frame.image.astype(np.uint16) * 15, (1280, 1024))
        yield image + noise[37 * frame.number % 200 :][:1024], frame.time_s


def prepare_load(home):
    trials = backbead.simulate(home / "trials", welds=16, duration_s=5, fps=10, **SMALL).folder
    backbead.train(trials, home / "model.backbead")
    ramp = backbead.simulate(home / "new", welds=1, duration_s=1, fps=55, **SMALL).folder / "ramp"
    with video_writer(home / "large.mp4", simulated=True) as write:
        for image, time_s in large_frames(ramp / "ramp.mp4"):
            write((image >> 4).astype(np.uint8), time_s)
    shutil.copy(ramp / "ramp.csv", home / "large.csv")


def push_at_their_pace(monitor, signal, frames):
    for number in range(REPEATS):
        start_s, sent = time.monotonic(), 0
        for image, time_s in frames:
            time.sleep(max(start_s + time_s - time.monotonic(), 0))
            monitor.push_frame(image, number * signal.duration_s + time_s)
            due = round(time_s * signal.rate_hz)
            monitor.push_signal(signal.current_a[sent:due], signal.voltage_v[sent:due])
            sent = due
        monitor.push_signal(signal.current_a[sent:], signal.voltage_v[sent:])


def measure_load(home):
    model, signal = (
        backbead.load_model(home / "model.backbead"),
        backbead.read_signal(home / "large.csv"),
    )
    sources = {
        "12 bits, pushed": {"rate_hz": signal.rate_hz},
        "H.264, replayed": {"replay": [home / "large.csv", home / "large.mp4"]},
    }
    row(
        "Frames",
        "Judged",
        "Skipped",
        "Unrecorded",
        "Median",
        "99th percentile",
        "Recording",
        "Cores",
    )
    for name, source in sources.items():
        if "replay" in source:
            log = "weld,signal,camera\n" + "".join(
                f"{n},large.csv,large.mp4\n" for n in range(REPEATS)
            )
            (home / "welds.csv").write_text(log)
            source, frames = {"replay": home}, None
        else:
            frames = list(large_frames(home / "new/ramp/ramp.mp4"))
        shutil.rmtree(store := home / "store", ignore_errors=True)
        with live_page() as page, backbead.monitor(model, store=store, port=0, **source) as monitor:
            page.goto(monitor.url)
            page.wait_for_selector("#state")
            monitor.judge.latencies_s, start_s, cpu_s = (
                deque(),
                time.monotonic(),
                time.process_time(),
            )
            push_at_their_pace(monitor, signal, frames) if frames else monitor.wait()
            health, lasted_s = monitor.status().health, time.monotonic() - start_s
            cores = (time.process_time() - cpu_s) / lasted_s
            assert "NO CONNECTION" not in page.inner_text("#state")
        size = sum(path.stat().st_size for path in store.glob("welds/*/*/*"))
        row(
            name,
            health.frames_judged,
            health.frames_skipped / (health.frames_judged + health.frames_skipped),
            health.frames_unrecorded,
            f"{health.latency_ms} ms",
            f"{health.latency_p99_ms} ms",
            f"{size / REPEATS / signal.duration_s / 1e6:.1f} MB/s",
            f"{cores:.2f}",
        )


def load(home):
    """10 kHz and 1280 × 1024 at 55 fps, recorded, with a page open on the same two cores."""
    prepare_load(home)
    measure_load(home)


def soak(home):
    """500 filmed welds of 2 s, as fast as they are judged."""
    filmed = {"duration_s": 2, "fps": 5, "rate_hz": 2000, "hold": "complete", **SMALL}
    campaign = backbead.simulate(home / "trials", welds=4, **filmed)
    model, weld = backbead.train(campaign.folder), campaign.welds[0]
    signal, frames = backbead.read_signal(weld.signal), list(backbead.read_frames(weld.camera))
    idle, own, clock_s = np.zeros(5000), psutil.Process(), 0.0
    row("Welds", "Memory", "Threads", "Open files")
    with backbead.monitor(
        model, rate_hz=2000, store=home / "store", port=0, keep_gb=0.02
    ) as monitor:
        for number in range(1, 501):
            monitor.push_signal(signal.current_a, signal.voltage_v)
            for frame in frames:
                monitor.push_frame(frame.image, clock_s + frame.time_s)
            monitor.push_signal(idle, idle)
            clock_s += signal.duration_s + len(idle) / 2000
            while monitor.judge.results.total() < number:
                time.sleep(0.005)
            if number % 10 == 0:
                httpx.get(f"{monitor.url}api/welds/{number}/frame?time_s=1")
            if number % 100 == 0:
                time.sleep(1)
                gc.collect()
                row(
                    number,
                    f"{own.memory_info().rss / 1e6:.0f} MB",
                    own.num_threads(),
                    len(own.open_files()) + len(own.net_connections()),
                )


def history(home):
    """100,000 welds over 100 days, made by copying a real row and its spans."""
    folder = backbead.simulate(home / "trials", welds=3, duration_s=4, hold="complete").folder
    with backbead.monitor(
        backbead.train(folder), replay=folder, speed=50, store=home / "store", port=0
    ) as monitor:
        monitor.wait()
        first = datetime.now(UTC) - timedelta(100)
        with monitor.store.transaction() as db:
            weld = dict(db.execute("SELECT * FROM welds").fetchone())
            copies = (
                weld
                | {"id": n, "started": utc_text(first + timedelta(n / 1000)), "part": str(n // 4)}
                | {"seam": str(n % 4), "result": "ok" if n % 50 else "not_ok"}
                for n in range(4, 100_001)
            )
            db.executemany(f"INSERT INTO welds VALUES (:{', :'.join(weld)})", copies)
            db.execute(
                "INSERT INTO spans SELECT id, number, start_s, end_s, start_mm, end_mm, state, "
                "confidence, reason, detail, spans.sensors FROM welds, spans "
                "WHERE weld = 1 AND id > 3"
            )
        month = utc_text(first + timedelta(70))
        row("Request", "Time")
        with httpx.Client(base_url=f"{monitor.url}api/") as web:
            for path in (
                "welds",
                "welds?before=5000",
                "welds?result=not_ok&seam=2",
                "welds?result=undecided&seam=2",
                "welds?result=ok&part=77",
                f"welds?until={month}",
                "welds/50000",
                "part?part=77",
                f"trends?since={month}",
                "trends",
            ):
                answers = [web.get(path).raise_for_status() for _ in range(3)]
                row(path, f"{1000 * min(one.elapsed.total_seconds() for one in answers):.0f} ms")
        start_s = time.perf_counter()
        make_room(monitor.store, Retention(keep_gb=1000), 0)
        row("the retention check after a weld", f"{1000 * (time.perf_counter() - start_s):.0f} ms")


if __name__ == "__main__":
    run(load, soak, history)
