"""One cycle of the paper's pulsed current and voltage, shaped to its Table 2."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq

from backbead.core.arrays import Array


class TableRow(NamedTuple):
    current_a: float
    voltage_v: float
    period_ms: float
    peak_a: float
    base_a: float
    peak_a_ms: float
    base_a_ms: float
    peak_v: float
    base_v: float


TABLE_2 = {
    7: TableRow(212, 26.4, 5.77, 466, 36, 1.79, 2.14, 33.2, 20.8),
    8: TableRow(241, 27.4, 5.12, 465, 38, 1.77, 1.67, 34.0, 21.2),
    9: TableRow(267, 28.1, 4.79, 464, 43, 1.78, 1.09, 34.3, 21.6),
    10: TableRow(289, 29.2, 4.46, 465, 47, 1.78, 0.92, 33.6, 21.5),
    11: TableRow(314, 29.8, 4.13, 463, 55, 1.76, 0.36, 33.8, 22.6),
    12: TableRow(351, 31.1, 3.85, 466, 65, 1.80, 0.12, 34.2, 22.9),
}
"""By wire feed in m/min, at complete penetration."""

PHASES = np.linspace(0, 1, 1024, endpoint=False)
_EDGE_MS = 0.45


def pulse_cycle(row: TableRow) -> tuple[Array, Array]:
    """Current and voltage at each of PHASES, with the row's means.

    As in real pulses, the current rises straight and falls to a shoulder with a tail.
    """
    top_end_ms = _EDGE_MS + row.peak_a_ms - 0.1
    tail_end_ms = row.period_ms - row.base_a_ms

    def shape(shoulder: float) -> Array:
        knots_ms = [0, _EDGE_MS, top_end_ms, top_end_ms + _EDGE_MS, tail_end_ms, tail_end_ms + 0.06]
        return np.interp(PHASES * row.period_ms, knots_ms, [0, 1, 1, shoulder, 0.1, 0])

    swing_a, swing_v = row.peak_a - row.base_a, row.peak_v - row.base_v
    level = shape(brentq(lambda s: row.base_a + swing_a * shape(s).mean() - row.current_a, 0, 1))
    bend = brentq(lambda b: row.base_v + swing_v * (level**b).mean() - row.voltage_v, 0.2, 5)
    return row.base_a + swing_a * level, row.base_v + swing_v * level**bend
