"""A weld's means, and the energy that went into it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from backbead.core.arrays import Array
from backbead.core.procedure import ProcessRig
from backbead.core.results import PassResult
from backbead.core.signal import Signal
from backbead.sensors.activity import TICKS_PER_S, slice_means, tick_edges
from backbead.sensors.arc.activity import burning_samples, burns
from backbead.sensors.seam import moves_mm


@dataclass(frozen=True)
class Energy:
    """Over arc-on time. The last two need a travel speed."""

    current_a: float
    voltage_v: float
    power_w: float
    """The mean of instantaneous v·i, which in pulsed welding exceeds the product of the means."""
    arc_energy_kj_mm: float | None
    heat_input_kj_mm: float | None
    efficiency: float


def measure_energy(
    signal: Signal, spans_s: list[tuple[float, float]], process: ProcessRig
) -> Energy | None:
    burning = burning_samples(signal, spans_s)
    if not burning.any():
        return None
    current_a, voltage_v = signal.current_a[burning], signal.voltage_v[burning]
    power_w = float(np.mean(current_a * voltage_v))
    speed_mm_s = _speed_mm_s(signal, spans_s) or process.speed_mm_s
    energy_kj_mm = power_w / speed_mm_s / 1000 if speed_mm_s else None
    heat_kj_mm = energy_kj_mm and energy_kj_mm * process.efficiency
    return Energy(
        float(current_a.mean()),
        float(voltage_v.mean()),
        power_w,
        energy_kj_mm,
        heat_kj_mm,
        process.efficiency,
    )


def first_pass(
    spans_s: list[tuple[float, float]], passes: Sequence[PassResult]
) -> list[tuple[float, float]]:
    """Those of the arcs that belong to it. Means over several passes would describe none."""
    return [one for one in spans_s if len(passes) < 2 or one[0] < (passes[1].start_s or 0.0)]


def burning_sums(samples: Array, rate_hz: float, arc_on_a: float) -> Array:
    """For a live weld: current, voltage, power and 1, summed over the ticks with an arc."""
    edges = tick_edges(samples.shape[1], rate_hz)
    means = slice_means(np.array([*samples[:2], samples[0] * samples[1]]), edges)
    lit = (burns(samples, edges, arc_on_a) == 1) & np.isfinite(means).all(axis=0)
    return np.array([*means[:, lit].sum(axis=1), lit.sum()])


def _speed_mm_s(signal: Signal, spans_s: list[tuple[float, float]]) -> float | None:
    """The mean travel speed by the position channel, if there is one."""
    if signal.position_mm is None:
        return None
    ticks = [np.arange(*np.multiply(span_s, TICKS_PER_S)) for span_s in spans_s]
    samples = [(own * signal.rate_hz / TICKS_PER_S).astype(int) for own in ticks]
    arcs_mm = [signal.position_mm.take(own, mode="clip") for own in samples]
    known = [np.flatnonzero(np.isfinite(arc_mm)) for arc_mm in arcs_mm]
    time_s = sum(np.ptp(own) for own in known if len(own)) / TICKS_PER_S
    travelled_mm = sum(abs(moves_mm(arc_mm).sum()) for arc_mm in arcs_mm)
    return float(travelled_mm / time_s) if time_s else None
