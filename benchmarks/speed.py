"""Our speed beside the papers' pipelines: from raw input to verdict, interleaved, one thread each.

python benchmarks/speed.py [arc] [frame] [start] [training]
"""

import io
import os
import statistics
import subprocess
import sys
import tempfile
import time

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")

import cv2
import numpy as np
import pandas as pd
import psutil
import torch
from matplotlib.figure import Figure
from PIL import Image

import backbead
from backbead.engine.network import Network
from backbead.files.video import video_writer
from backbead.learn.export import to_onnx
from backbead.sensors.arc.design import DESIGNS, PAPER_LAYERS
from backbead.sensors.arc.picture import COLUMNS, ROWS, stft_pictures
from backbead.sensors.arc.preprocessing import ArcPreprocessing
from backbead.sensors.arc.stft_cnn import StftCnn
from backbead.sensors.camera.inception_resnet import InceptionResNet
from backbead.sensors.camera.morphology import edge_map
from backbead.sensors.camera.outliner import outline_px
from backbead.sensors.camera.reduce import reduce_frame
from backbead.sensors.kind import Batch, Chunk
from tables import row, run

COMMAND = [sys.executable, "-m", "backbead"]


def medians_ms(ways, *, rounds):
    """Each way is a function, and how many units of work one call does."""
    times_ms = {name: [] for name in ways}
    for _ in range(rounds):
        for name, (work, units) in ways.items():
            start = time.perf_counter()
            work()
            times_ms[name].append(1000 * (time.perf_counter() - start) / units)
    return {name: statistics.median(some) for name, some in times_ms.items()}


def compare(ms, ours, theirs):
    ratio = ms[theirs] / ms[ours]
    verdict = f"{ratio:.1f} times faster" if ratio > 1 else f"{1 / ratio:.1f} times as long"
    row(ours, f"{ms[ours]:.3g} ms", theirs, f"{ms[theirs]:.3g} ms", verdict)


def arc(home):
    campaign = backbead.simulate(home / "trials")
    start = time.perf_counter()
    model = backbead.train(campaign.folder, path := home / "m.backbead")
    row("Training on 36 welds", f"{time.perf_counter() - start:.0f} s", f"{path.stat().st_size} B")
    file = campaign.welds[0].signal
    signal = backbead.read_signal(file)
    samples = np.array([signal.current_a, signal.voltage_v])
    (extractor := model.extractor("arc", backbead.Rig(), signal.rate_hz)).push(Chunk(samples))
    windows = len(extractor.provisional(final=True)[1].inputs)
    design = DESIGNS["stft-cnn"]
    settings = ArcPreprocessing(input="picture", rate_hz=10_000, short_v=12.0, stft=design.stft)
    paper = StftCnn(3, PAPER_LAYERS, np.zeros((2, COLUMNS, ROWS), np.uint8), np.zeros(2)).eval()
    exported = Network(to_onnx(paper, np.zeros((COLUMNS, ROWS), np.uint8)))
    some = [samples[:, start : start + 4000] for start in range(20_000, 22_500, 500)]

    @torch.no_grad()
    def drawn():
        for current_a, voltage_v in some:
            axes = (figure := Figure()).add_subplot()
            axes.specgram(voltage_v / current_a, Fs=10_000)
            axes.set_axis_off()
            figure.savefig(png := io.BytesIO(), format="png", bbox_inches="tight", pad_inches=0)
            picture = np.float32(Image.open(png).convert("RGB").resize((COLUMNS, ROWS))) / 255
            paper.layers(torch.from_numpy(picture).permute(2, 1, 0)[None])

    def at_its_best():
        for window in some:
            exported.run(stft_pictures(*window.astype(np.float32), range(1), settings)[0])

    def streamed(size):
        stream = model.stream(rate_hz=signal.rate_hz)
        for start in range(0, samples.shape[1], size):
            stream.push_signal(*samples[:, start : start + size])
        stream.finish()

    def reported():
        backbead.predict(model, file, report=tempfile.mkdtemp(dir=home))

    def one_thread():
        with pd.option_context("mode.max_threads", 1):
            pd.read_csv(file)

    ms = medians_ms(
        {
            "A window of a recording": (lambda: streamed(samples.shape[1]), windows),
            "A window, streamed in 0.4 s": (lambda: streamed(4000), windows),
            "A window, streamed alone": (lambda: streamed(500), windows),
            "matplotlib and torch": (drawn, len(some)),
            "NumPy and ONNX Runtime": (at_its_best, len(some)),
            "A CSV to spans": (lambda: model.predict(file), 1),
            "pandas": (one_thread, 1),
            "pandas, all cores": (lambda: pd.read_csv(file), 1),
            "A CSV to its report": (reported, 1),
        },
        rounds=21,
    )
    for ours in list(ms)[:3]:
        compare(ms, ours, "matplotlib and torch")
        compare(ms, ours, "NumPy and ONNX Runtime")
    compare(ms, "A CSV to spans", "pandas")
    compare(ms, "A CSV to spans", "pandas, all cores")
    row("A CSV to its report", f"{ms['A CSV to its report']:.0f} ms")


def frame(home):
    small = {"preset": "aluminium-cmt", "rate_hz": 1000, "duration_s": 2.5, "fps": 5}
    folder = backbead.simulate(home / "trials", welds=4, frame_width_px=320, **small).folder
    model = backbead.train(folder, sensors="camera", outlines=folder / "outlines")
    images = [
        cv2.resize(cv2.imread(path, 0), (1280, 1024)).astype(np.uint16) * 16
        for path in folder.glob("outlines/*.png")
    ]
    paper = torch.nn.Sequential(InceptionResNet(se=True), torch.nn.Linear(1792, 3)).eval()
    rig = backbead.Rig()
    read = model.kinds["camera"].reader(model.fitted("camera"))

    def ours(segmenter):
        for image in images:
            read(Batch([reduced := reduce_frame(image, rig.camera)]))
            outline_px(reduced, segmenter)

    @torch.no_grad()
    def theirs():
        for image in images:
            picture = image / np.float32(4095)
            paper(torch.from_numpy(cv2.resize(picture, (224, 224)))[None, None])
            edges = (edge_map(picture) > 0.05).astype(np.uint8)
            cv2.findContours(edges, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)

    ways = {
        "A frame, untaught outline": lambda: ours(None),
        "A frame, taught outline": lambda: ours(model.segmenter),
        "SE-Inception-ResNet and morphology": theirs,
    }
    ms = medians_ms({name: (way, len(images)) for name, way in ways.items()}, rounds=15)
    for name in list(ms)[:2]:
        compare(ms, name, "SE-Inception-ResNet and morphology")


def start(home):
    campaign = backbead.simulate(home / "trials", welds=6, duration_s=5)
    backbead.train(campaign.folder, home / "m.backbead")

    def call(*words):
        return lambda: subprocess.run([*COMMAND, *words], check=True, capture_output=True), 1

    predict = call("predict", home / "m.backbead", campaign.welds[0].signal)
    for name, took_ms in medians_ms(
        {"--help": call("--help"), "predict": predict}, rounds=7
    ).items():
        row(name, f"{took_ms / 1000:.2f} s")


def training(home):
    """On as many frames as the paper has, at its size. This one may use every core."""
    how = {"preset": "aluminium-cmt", "welds": 16, "duration_s": 10, "rate_hz": 1000, "fps": 55}
    campaign, frames = backbead.simulate(home / "trials", frame_width_px=320, **how), 0
    for weld in campaign.welds:
        small = weld.camera.rename(weld.camera.with_stem("small"))
        with video_writer(weld.camera, simulated=True) as write:
            for one in backbead.read_frames(small):
                write(cv2.resize(one.image, (1280, 1024)), one.time_s)
                frames += 1
        small.unlink()
    words = ["train", campaign.folder, "-o", home / "m.backbead", "--sensors", "camera"]
    free = {name: value for name, value in os.environ.items() if "_NUM_THREADS" not in name}
    began, peak = time.perf_counter(), 0
    with psutil.Popen([*COMMAND, *words], env=free, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.05)
    assert process.returncode == 0
    row(
        f"Training on {frames} frames",
        f"{time.perf_counter() - began:.0f} s",
        f"{peak / 1e9:.1f} GB",
    )


if __name__ == "__main__":
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    run(arc, frame, start, training)
