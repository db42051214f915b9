"""What a weld's report shows besides the result: read again from its recordings."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from backbead.campaign.copies import are_copies, frame_fingerprint, signal_fingerprints
from backbead.campaign.scan import read_scan
from backbead.campaign.truth import true_states
from backbead.campaign.weld import Weld
from backbead.core.arrays import Array, equal_runs
from backbead.core.errors import InputError, about
from backbead.core.results import Result, Span
from backbead.core.sensor import STEP_S, Step
from backbead.core.signal import Signal
from backbead.core.states import IGNORE
from backbead.engine.network import Network
from backbead.model.judging import judge, needed_kinds
from backbead.model.model import Model
from backbead.report.overlay import drawn
from backbead.report.pages import jpeg_url
from backbead.sensors.arc.activity import arc_on_spans, burning_samples
from backbead.sensors.arc.energy import Energy, first_pass, measure_energy
from backbead.sensors.arc.sensor import as_signal
from backbead.sensors.camera.geometry import Size, size_on_plate
from backbead.sensors.camera.outliner import outline_px
from backbead.sensors.camera.reduce import reduce_frame
from backbead.sensors.kind import Chunk
from backbead.sensors.recordings import HeldRecordings, WeldRecordings
from backbead.sensors.registry import FRAMES, SIGNAL
from backbead.sensors.samples import SampledRecording

MOST_PICTURES = 60
_MEASURED_FRAMES = 200


@dataclass
class WeldDetails:
    """What each sensor's panels show."""

    signal: Signal | None = None
    arc_on_s: list[tuple[float, float]] = field(default_factory=list)
    energy: Energy | None = None
    sizes: list[tuple[float, Size | None]] = field(default_factory=list)
    """The pool's, by time."""
    pictures: dict[int, str] = field(default_factory=dict)
    """For an <img>, by the indication's number."""
    traces: dict[str, tuple[Array, float]] = field(default_factory=dict)
    """Any other sampled sensor's first channel, with its rate."""
    heights: Array | None = None
    """Each step's position, height, and the ends of its interval."""
    scan: Array | None = None
    """Positions on the seam, and heights."""
    fingerprints: set[int] = field(default_factory=set)
    trained_on: bool = False


def gather(
    weld: Weld, result: Result, model: Model | None, held: HeldRecordings | None
) -> WeldDetails:
    """From the sensors that the result rests on."""
    details, files = WeldDetails(), WeldRecordings(weld, needed_kinds(model, weld), held)
    for name, recording in files.opened.items():
        if name == SIGNAL and isinstance(recording, SampledRecording):
            details.signal = signal = as_signal(recording)
            details.arc_on_s = arc_on_s = arc_on_spans(signal, arc_on_a=weld.rig.signal.arc_on_a)
            details.energy = measure_energy(
                signal, first_pass(arc_on_s, result.passes), weld.rig.pass_rigs[0].process
            )
            details.fingerprints |= signal_fingerprints(signal, burning_samples(signal, arc_on_s))
        elif name == FRAMES and model:
            with about(files.paths[name]):
                _look_through(files.chunks(name), weld, result, model.segmenter, details)
        elif recording.rate_hz:
            values = np.concatenate([chunk.data[0] for chunk in files.chunks(name)])
            details.traces[name] = values, recording.rate_hz
    if model and model.window_mm and files.opened:
        _add_heights(details, weld, result, model)
    training = [one.fingerprints for one in model.card.welds] if model else []
    details.trained_on = any(are_copies(details.fingerprints, one) for one in training)
    return details


def _add_heights(details: WeldDetails, weld: Weld, result: Result, model: Model) -> None:
    # A result from a file or from the store has no steps.
    steps = result.step_table if result.step_table else judge(model, weld).step_table  # type: ignore[attr-defined]
    if np.isfinite(steps.heights_mm).any():
        along = steps.position_mm if np.isfinite(steps.position_mm).all() else steps.time_s
        details.heights = np.array([along, *steps.heights_mm.T])
        with suppress(InputError):  # the missing truth has been reported
            if weld.scan and along is steps.position_mm:
                scan = read_scan(weld.scan, weld.rig)
                details.scan = np.array([scan.position_mm + weld.scan_offset_mm, scan.height_mm])


def _look_through(
    frames: Iterable[Chunk],
    weld: Weld,
    result: Result,
    segmenter: Network | None,
    details: WeldDetails,
) -> None:
    numbered = list(enumerate((span for span in result.spans if span.is_defect), 1))
    numbered.sort(key=lambda one: (one[1].start_s or 0.0) - (one[1].end_s or 0.0))
    wanted, camera = dict(numbered[:MOST_PICTURES]), weld.rig.camera
    every_s = (result.spans[-1].end_s or 0.0) / _MEASURED_FRAMES
    nearest: dict[int, tuple[float, Array]] = {}
    for image, time_s, name in frames:
        details.fingerprints.add(frame_fingerprint(image))
        if time_s is not None and (not details.sizes or time_s >= details.sizes[-1][0] + every_s):
            outline = outline_px(reduce_frame(image, camera), segmenter)
            size = None if outline is None else size_on_plate(outline, camera)
            details.sizes.append((time_s, size))
        for number, span in wanted.items():
            if span.start_s is None or span.end_s is None or time_s is None:
                off_s = 0.0 if span.frame == name else np.inf
            else:
                is_within = span.start_s - STEP_S <= time_s <= span.end_s
                off_s = abs(time_s - (span.start_s + span.end_s) / 2) if is_within else np.inf
            if off_s < nearest.get(number, (np.inf,))[0]:
                nearest[number] = off_s, image
    for number, (_, image) in sorted(nearest.items()):
        outline = outline_px(reduce_frame(image, camera), segmenter)
        details.pictures[number] = jpeg_url(drawn(image, outline, ""))


def true_spans(weld: Weld, result: Result) -> list[Span]:
    """The weld's labels, placed on the result's own times and positions."""
    if not (weld.has_truth and weld.rig.process.has_root):
        return []
    if result.spans[0].start_s is None:
        return [replace(span, state=weld.state or IGNORE) for span in result.spans]
    steps = [step for span in result.spans for step in _steps_within(span)]
    states = true_states(weld, steps)
    states[[not step.settled for step in steps]] = IGNORE
    ends = [(steps[first], steps[after - 1], states[first]) for first, after in equal_runs(states)]
    return [Span(a.start_s, b.end_s, a.start_mm, b.end_mm, state) for a, b, state in ends]


def _steps_within(span: Span) -> list[Step]:
    start_s, end_s = span.start_s or 0.0, span.end_s or 0.0
    has_arc = span.reason not in ("no_arc", "not_welded")
    count = max(round(2 * (end_s - start_s) / STEP_S), 1) if has_arc else 1
    edges_s = np.linspace(start_s, end_s, count + 1).tolist()
    edges_mm: list[float | None] = [None] * (count + 1)
    if span.start_mm is not None and span.end_mm is not None:
        edges_mm = np.linspace(span.start_mm, span.end_mm, count + 1).tolist()
    pairs = zip(pairwise(edges_s), pairwise(edges_mm), strict=True)
    return [Step(*times_s, *places_mm, has_arc) for times_s, places_mm in pairs]
