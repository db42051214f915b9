"""What is in a recording. Needs no model."""

import logging
import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from backbead.campaign.checks import Finding, Survey
from backbead.campaign.copies import Fingerprints
from backbead.campaign.inputs import Inputs
from backbead.campaign.strays import welds_to_judge
from backbead.campaign.weld import Weld
from backbead.core.errors import InputError, OnError, UsageError, about
from backbead.core.progress import Progress, silent, track
from backbead.core.results import OutOfLimits, PassResult
from backbead.core.rig import Rig, SignalRig
from backbead.core.rig_file import RigLike
from backbead.core.signal import Signal
from backbead.engine.seam_decision import decide_seam
from backbead.files import channels as roles
from backbead.files.clocks import NoRateError, timed_channels, timing
from backbead.files.frames import read_frames
from backbead.files.reading import read_recording
from backbead.files.recording import Channel, ChannelFile
from backbead.files.signal import checked, to_signal
from backbead.model.procedure import check_procedure
from backbead.parallel.workers import Parallelism, Workers
from backbead.report.folder import report_folder
from backbead.sensors.arc.activity import arc_on_spans, burning_samples
from backbead.sensors.arc.energy import first_pass, measure_energy
from backbead.sensors.arc.measures import (
    Pulse,
    Shorts,
    measure_pulse,
    measure_shorts,
    short_threshold_v,
)
from backbead.sensors.camera.reduce import white_level
from backbead.sensors.registry import SIGNAL
from backbead.sensors.samples import SampledRecording
from backbead.training.dataset import (
    check_surveyed,
    report_findings,
    survey_weld,
    unusable,
    write_checks,
)

log = logging.getLogger("backbead")


@dataclass(frozen=True)
class ChannelSummary:
    """Over the whole file, as stored."""

    name: str
    unit: str | None
    min: float | None
    mean: float | None
    max: float | None


@dataclass(frozen=True)
class FootageSummary:
    frames: int
    fps: float | None
    width_px: int
    height_px: int
    min: float
    max: float
    white: float


@dataclass(frozen=True)
class Inspection:
    """Means cover arc-on time. What isn't known is None."""

    weld: str
    rate_hz: float | None = None
    samples: int | None = None
    arc_on_s: list[list[float]] | None = None
    current_a: float | None = None
    voltage_v: float | None = None
    power_w: float | None = None
    """The mean of instantaneous v·i, which in pulsed welding exceeds the product of the means."""
    arc_energy_kj_mm: float | None = None
    heat_input_kj_mm: float | None = None
    efficiency: float | None = None
    """Heat input = efficiency × arc energy."""
    out_of_limits: list[OutOfLimits] = field(default_factory=list)
    passes: list[PassResult] = field(default_factory=list)
    """Each against its limits. Empty if the rig has no limits and no passes for it."""
    shorts: Shorts | None = None
    pulse: Pulse | None = None
    channels: list[ChannelSummary] = field(default_factory=list)
    camera: FootageSummary | None = None
    simulated: bool = False
    rig: str | None = None
    damage: str | None = None
    settings: dict[str, float | str] = field(default_factory=dict)
    notes: dict[str, str] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)
    """What the checks of its campaign say about it."""


def inspect(
    inputs: Inputs,
    *,
    rig: RigLike = None,
    plot: str | Path | None = None,
    report: str | Path | None = None,
    jobs: int | None = None,
    cluster: str | None = None,
    on_error: OnError = None,
) -> list[Inspection]:
    """Describe recordings, and check campaigns. This needs no model.

    Parameters
    ----------
    inputs : str, Path or a list of them
        Recordings, folders of them, or campaigns.
    rig : Rig, str or Path, optional
        By default, the rig.toml beside each input.
    plot : str or Path, optional
        A PNG, SVG or PDF to draw one recording to.
    report : str or Path, optional
        A folder for the checks, and for the labels that the scans give.
    jobs : int, optional
        The number of processes; by default, as many as the work repays. The result is the same.
    cluster : str, optional
        The address of a Dask scheduler, in place of `jobs`.
    on_error : callable, optional
        Gets the `InputError` of each input that cannot be used, and the rest is still done. By
        default, the first one is raised.

    Returns
    -------
    list of Inspection
        One for each weld: its rate, means, energy, pulses, `out_of_limits` and `findings`.
    """
    return list(inspections(inputs, rig, plot, report, Parallelism(jobs, cluster), on_error))


def inspections(
    inputs: Inputs,
    rig: RigLike,
    plot: str | Path | None,
    report: str | Path | None,
    parallelism: Parallelism,
    on_error: OnError,
    progress: Progress = silent,
) -> Iterator[Inspection]:
    """As `inspect`, but each as soon as it is there. Checks have to wait for all."""
    welds = welds_to_judge(inputs, rig, on_error).welds
    if plot is not None and len(welds) > 1:
        raise UsageError(
            f"a plot shows one recording, and there are {len(welds)}. Name one file. For a "
            "campaign's scans, use `--report FOLDER`."
        )
    folder = report_folder(report)
    tasks = [(weld, bool(weld.campaign or folder) and weld.rig.process.has_root) for weld in welds]
    has_checks, waiting, surveyed = folder or any(checked for _, checked in tasks), [], []
    left_out: list[Finding] = []
    with Workers(parallelism, None if plot is None else Path(plot)) as workers:
        outcomes = workers.attempt(_inspect_and_survey, tasks, lambda task: task[0].recording)
        for weld, outcome in zip(track(welds, "Inspecting", progress), outcomes, strict=True):
            if isinstance(outcome, InputError):
                left_out.append(unusable(weld, outcome))
                if on_error is None:
                    write_checks([], left_out, folder)
                    raise outcome
                on_error(outcome)
            elif has_checks:
                waiting.append(outcome[0])
                surveyed += [outcome[1]] if outcome[1] else []
            else:
                yield outcome[0]
    if has_checks:
        surveys, findings = check_surveyed(surveyed)
        for found in waiting:
            yield replace(found, findings=[one for one in findings if found.weld in one.welds])
        report_findings(surveys, findings, left_out, folder)


def _inspect_and_survey(
    plot: Path | None, task: tuple[Weld, bool]
) -> tuple[Inspection, tuple[Survey, Fingerprints] | Finding | None]:
    weld, is_checked = task
    found, signal = _inspect(weld, plot)
    held = {SIGNAL: SampledRecording.of(signal)} if signal else {}
    return found, survey_weld(weld, held) if is_checked else None


def _inspect(weld: Weld, plot: str | Path | None) -> tuple[Inspection, Signal | None]:
    found, signal = Inspection(weld.name, simulated=weld.simulated), None
    if weld.signal:
        found, signal = _inspect_signal(weld, weld.signal, plot)
    elif plot is not None:
        raise UsageError("a plot shows current and voltage. For frames, see `measure --overlay`.")
    if weld.camera:
        found = _with_footage(found, weld.camera, weld.rig)
    for objection in weld.objections:
        log.warning(f"Weld '{weld.name}': {objection}.")
    return replace(found, rig=weld.rig.source, settings=weld.settings, notes=weld.notes), signal


def _with_footage(found: Inspection, path: Path, rig: Rig) -> Inspection:
    footage, count, low, high = read_frames(path, rig=rig), 0, math.inf, -math.inf
    for last in footage:
        count += 1
        low, high = min(low, float(np.nanmin(last.image))), max(high, float(np.nanmax(last.image)))
    fps = round((count - 1) / last.time_s, 3) if last.time_s else None
    height_px, width_px = last.image.shape[:2]
    white = white_level(last.image, high, rig.camera)
    return replace(
        found,
        camera=FootageSummary(count, fps, width_px, height_px, low, high, white),
        simulated=found.simulated or footage.simulated,
        damage=found.damage or footage.damage,
    )


def _inspect_signal(
    weld: Weld, path: Path, plot: str | Path | None
) -> tuple[Inspection, Signal | None]:
    wiring = weld.rig.signal
    with about(path):
        recording = read_recording(path, wiring)
        channels = timed_channels(recording, wiring) or recording.channels
        signal = _signal_if_a_weld(path, recording, channels, weld.rig, needed=plot is not None)
        if signal is None:
            rate_hz, samples = _rate_hz(path, channels[0], wiring), len(channels[0].values)
            figures = Inspection(weld.name, rate_hz, samples, damage=recording.damage)
        else:
            figures = _measure(weld.name, signal, weld.rig)
    inspection = replace(
        figures,
        channels=[_summary(channel) for channel in channels],
        simulated=weld.simulated or recording.simulated,
    )
    if plot is not None and signal is not None:
        from backbead.report.signal_plot import plot_signal

        title = weld.name + (" (simulated)" if inspection.simulated else "")
        period_ms = inspection.pulse.period_ms if inspection.pulse else None
        plot_signal(signal, inspection.arc_on_s or [], Path(plot), title=title, period_ms=period_ms)
    return inspection, signal


def _signal_if_a_weld(
    path: Path, recording: ChannelFile, channels: list[Channel], rig: Rig, *, needed: bool
) -> Signal | None:
    """With nothing like a current, only list the channels: users look here to write the rig."""
    wiring = rig.signal
    if channels and not needed and wiring.current.channel is None:
        try:
            roles.pick(channels, roles.CURRENT, wiring.current)
        except InputError as error:
            if not roles.candidates(channels, roles.CURRENT):
                log.warning(f"{path}: {error}")
                return None
    return checked(to_signal(recording, wiring, rig.process.ring), wiring)


def _rate_hz(path: Path, channel: Channel, wiring: SignalRig) -> float | None:
    """Faulty stamps don't keep channels from being listed."""
    try:
        rate_hz = timing(channel, wiring).rate_hz
    except NoRateError:
        raise
    except InputError as error:
        log.warning(f"{path}: {error}")
        return None
    return rate_hz


def _measure(name: str, signal: Signal, rig: Rig) -> Inspection:
    rate_hz = signal.rate_hz
    spans_s = arc_on_spans(signal, arc_on_a=rig.signal.arc_on_a)
    found = Inspection(
        name, rate_hz, len(signal.current_a), [list(span) for span in spans_s], damage=signal.damage
    )
    if rig.has_procedure:
        chunks = SampledRecording.of(signal).chunks()
        passes = decide_seam(None, check_procedure(chunks, rate_hz, rig), rig).passes
        broken = [one for own in passes for one in own.out_of_limits]
        found = replace(found, passes=passes, out_of_limits=broken)
    spans_s = first_pass(spans_s, found.passes)
    energy = measure_energy(signal, spans_s, rig.pass_rigs[0].process)
    if energy is None:
        return found
    burning = burning_samples(signal, spans_s)
    current_a, voltage_v = signal.current_a[burning], signal.voltage_v[burning]
    short_v = rig.signal.short_v or short_threshold_v(voltage_v)
    return replace(
        found,
        **vars(energy),
        shorts=measure_shorts(voltage_v, rate_hz, short_v=short_v),
        pulse=measure_pulse(current_a, voltage_v, rate_hz, short_v=short_v),
    )


def _summary(channel: Channel) -> ChannelSummary:
    values = channel.values[np.isfinite(channel.values)]
    if not len(values):
        return ChannelSummary(channel.name, channel.unit, None, None, None)
    low, mean, high = (float(value) for value in (values.min(), values.mean(), values.max()))
    return ChannelSummary(channel.name, channel.unit, low, mean, high)
