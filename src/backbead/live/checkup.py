"""Trying a rig's sources and outputs for a few seconds, and saying what was found."""

import statistics
import time
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from backbead.core.arrays import Array
from backbead.core.results import Span, settled_s
from backbead.core.rig import Rig
from backbead.core.sensor import STEP_S
from backbead.live.events import Block, Setup, Shot
from backbead.live.flow import SILENT_S
from backbead.live.monitor import Monitor
from backbead.live.sockets import host_and_port, is_loopback
from backbead.live.status import Status
from backbead.live.stream import LiveStream
from backbead.model.model import Model
from backbead.sensors.camera.health import blank
from backbead.sensors.kind import Batch, Chunk
from backbead.sensors.registry import FRAMES, SIGNAL

_RATE_TOLERANCE = 0.05
_SHARE_THAT_MATTERS = 0.1


@dataclass(frozen=True)
class Check:
    subject: str
    ok: bool | None
    """None where it could not be tried."""
    finding: str


def check_up(monitor: Monitor, seconds: float) -> list[Check]:
    blocks: dict[int, Block] = {}
    deadline_s, brightest = time.monotonic() + seconds, None
    while time.monotonic() < deadline_s:
        time.sleep(0.05)
        blocks |= {block.first: block for block in monitor.intake.blocks.copy()}
        shots = filter(None, (brightest, monitor.intake.shots.get(FRAMES)))
        brightest = max(shots, key=lambda shot: shot.prepared.contrast, default=None)
    status, signal = monitor.status(), [b for b in blocks.values() if b.values.strides[1]]
    spans = _all_spans(monitor, status)
    checks = [*_signal(status, signal, spans), *_camera(monitor, status, brightest)]
    checks += [
        Check(name, not fault, fault or "open") for name, fault in status.health.outputs.items()
    ]
    checks += _open_to_all(monitor.plan.rig)
    for number, setup in monitor.plan.setups.items():
        if setup.model:
            subject = f"Job {number}" if monitor.plan.rig.jobs else "Model"
            own = spans if setup.model is monitor.intake.segmenter.setup.model else []
            checks += [
                _fit(subject, setup.model, own, brightest),
                _delay(subject, setup, signal, brightest),
            ]
    return checks


def _open_to_all(rig: Rig) -> Iterator[Check]:
    source, outputs = rig.signal.source or "", rig.outputs
    for addresses, peers, key in (
        ([source] * source.startswith("tcp://"), rig.signal.peers, "`peers` under [signal]"),
        (outputs.modbus, outputs.modbus_peers, "`modbus_peers` under [outputs]"),
        (outputs.opcua, outputs.opcua_peers, "`opcua_peers` under [outputs]"),
    ):
        for address in addresses:
            if not (peers or is_loopback(host_and_port(address, 0)[0])):
                finding = f"anyone on the network may connect to {address}. List the {key}"
                yield Check("No peers are listed", None, finding)


def _all_spans(monitor: Monitor, status: Status) -> list[Span]:
    """A weld's spans may wait for its end, so the one in progress is ended."""
    monitor.intake.segmenter.stop()
    latest, deadline_s = monitor.intake.segmenter.latest, time.monotonic() + 5
    while latest and time.monotonic() < deadline_s:
        if (last := monitor.judge.last) and last.weld is latest:
            earlier = status.last.spans if status.last and status.last.id != latest.id else []
            return [*earlier, *last.spans]
        time.sleep(0.01)
    return []


def _signal(status: Status, blocks: list[Block], spans: list[Span]) -> Iterator[Check]:
    if not (source := status.health.sources.get(SIGNAL)):
        return
    if len(blocks) < 5 or time.monotonic() - blocks[-1].arrived_s > SILENT_S:
        yield Check("Signal", False, f"{source.source}: {source.problem or 'nothing arrives'}")
        return
    rate_hz, later = blocks[0].rate_hz, blocks[len(blocks) // 5 :]
    counts = np.cumsum([block.values.shape[1] for block in later])
    lasted_s = later[-1].arrived_s - later[0].arrived_s
    true_hz = (counts[-1] - counts[0]) / max(lasted_s, 1e-3)
    is_right = bool(abs(true_hz / rate_hz - 1) < _RATE_TOLERANCE + 0.1 / max(lasted_s, 0.5))
    is_right &= source.condition == "live"
    hint = "" if is_right else ". Check `rate_hz` and `channels`"
    yield Check(
        "Signal",
        is_right,
        f"{source.source}: {true_hz:,.0f} Hz arrive, and {rate_hz:,.6g} Hz are expected{hint}",
    )
    values = np.hstack([block.values for block in blocks])
    for name, unit, row in zip(
        ("Current", "Voltage", "Position"), ("A", "V", "mm"), values, strict=False
    ):
        yield _levels(name, unit, row[np.isfinite(row)])
    clipped = next((span.detail for span in spans if span.reason == "clipped"), None)
    if clipped or settled_s(spans):
        yield Check("Clipping", not clipped, clipped or "none")
    else:
        yield Check("Clipping", None, "it takes an arc of 3 s to tell")


def _levels(name: str, unit: str, values: Array) -> Check:
    if not len(values):
        return Check(name, False, "no value is a number")
    found = f"{values.min():.4g} to {values.max():.4g} {unit}, mean {values.mean():.4g} {unit}"
    if name != "Position" and values.mean() < -5:
        return Check(name, False, f"{found}. Is the probe reversed? Use a negative `scale`")
    if name != "Position" and np.abs(values).max() > (5000 if name == "Current" else 500):
        return Check(name, False, f"{found}. No arc has that: check `scale` and the byte order")
    return Check(name, True, found)


def _camera(monitor: Monitor, status: Status, shot: Shot | None) -> Iterator[Check]:
    if not (source := status.health.sources.get(FRAMES)):
        return
    if source.condition != "live" or shot is None or shot.image is None:
        yield Check("Camera", False, f"{source.source}: {source.problem or 'nothing arrives'}")
        return
    fps, expected = source.rate_hz or 0.0, monitor.plan.rig.camera.fps
    found = (
        f"{source.source}: {fps:.1f} frames a second, {shot.image.shape[1]} × {shot.image.shape[0]}"
    )
    is_right = fps >= 5 and (expected is None or abs(fps / expected - 1) < 0.15)
    yield Check(
        "Camera", is_right, found + ("" if is_right else f". Expected: {expected or 'at least 5'}")
    )
    frame, fault = shot.prepared, blank(shot.prepared)
    levels = f"brightest parts at {frame.peak:.0%} of white, {frame.white_share:.0%} saturated"
    is_fine = {None: True, "the arc is off": None}.get(fault, False)
    yield Check("Picture", is_fine, f"{levels}: {fault}" if fault else levels)


def _fit(subject: str, model: Model, spans: list[Span], shot: Shot | None) -> Check:
    subject = f"{subject} fits the rig"
    card = model.card.sensors.get(FRAMES)
    if card and shot and (why := card.misshapen(shot.prepared.aspect_ratio)):
        return Check(subject, False, f"{why}. Check `roi`")
    if not (arc_s := settled_s(spans)):
        return Check(
            subject, None, "weld for 3 s during the check, to compare with its training welds"
        )
    share = settled_s(spans, "unfamiliar") / arc_s
    details = [span.detail for span in spans if span.reason == "unfamiliar"]
    found = f"{share:.0%} of {arc_s:.1f} s of arc was unfamiliar"
    return Check(
        subject, share < _SHARE_THAT_MATTERS, f"{found}: {details[0]}" if details else found
    )


def _delay(subject: str, setup: Setup, blocks: list[Block], shot: Shot | None) -> Check:
    """The sensor that shows a defect first raises the alarm, and the slower one is given."""
    model, rig = setup.model, setup.rig
    assert model
    rate_hz = blocks[0].rate_hz if blocks else model.rate_hz
    if rate_hz and model.rate_hz and rate_hz < 0.995 * model.rate_hz:
        return Check(
            f"{subject} latency", False, f"the model needs {model.rate_hz:,.6g} Hz or more"
        )
    arc = setup.preprocessing(SIGNAL)
    window_s = STEP_S * (arc.on_rig(rig).reach_steps + 0.5) if arc else rig.camera.latency_s
    level = arc and model.card.sensors[SIGNAL].level_model
    if level and level.newest and not rig.process.weave_hz:
        window_s = 2 * STEP_S  # the alarm follows its newest samples
    stream = LiveStream(model, {SIGNAL: rate_hz}, rig, weld="", simulated=True)
    rng, times_s = np.random.default_rng(0), []
    for _ in range(40):  # a made-up arc: the work is the same
        start_s = time.perf_counter()
        stream.feed(
            SIGNAL, Chunk(rng.normal([[200], [25]], 2, (2, round(STEP_S * (rate_hz or 0)))))
        )
        stream.look()
        if FRAMES in model.kinds and shot:
            model.kinds[FRAMES].reader(model.fitted(FRAMES))(Batch([shot.prepared]))
        times_s.append(time.perf_counter() - start_s)
    work_s, hold_s = statistics.median(times_s[-10:]), rig.judging.hold_s
    total_s, speed_mm_s = window_s + hold_s + work_s, rig.process.speed_mm_s
    in_mm = f", or {total_s * speed_mm_s:.1f} mm" if speed_mm_s else ""
    parts = (
        f"{1000 * window_s:.0f} ms window, {1000 * hold_s:.0f} ms hold, {1000 * work_s:.0f} ms work"
    )
    return Check(
        f"{subject} latency",
        True,
        f"from a sudden, clear defect to the alarm, about {1000 * total_s:.0f} ms{in_mm}: {parts}",
    )
