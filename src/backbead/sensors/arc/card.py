"""The arc's part of a model's card."""

from dataclasses import dataclass, field

from backbead.sensors.arc.design import Layers
from backbead.sensors.arc.familiarity import Limit
from backbead.sensors.arc.level import Baseline
from backbead.sensors.arc.preprocessing import ArcPreprocessing
from backbead.sensors.kind import SensorCard

HEALTH_GUARDS = ("gap", "clipped", "frozen", "dead_probe", "unfamiliar")


@dataclass(frozen=True, kw_only=True)
class ArcCard(SensorCard):
    """With the limits of each quantity that `unfamiliar` checks."""

    preprocessing: ArcPreprocessing
    limits: list[Limit]
    complete_limits: list[Limit] = field(default_factory=list)
    """Those of the complete windows alone, in a model that has defects too."""
    baseline: Baseline | None = None
    """Format 1 has none."""
    layers: Layers | None = None

    @property
    def named_guards(self) -> list[str]:
        return [*self.guards, *(limit.quantity for limit in self.limits + self.complete_limits)]

    def facts(self) -> dict[str, float]:
        """With good welds alone: how far a weld's voltage can be off, one way, and still pass."""
        own = [x for x in self.limits if x.quantity in ("voltage_v", "sustained_voltage_v")]
        reach_v = min(max(limit.high, -(limit.low or 0.0)) for limit in own)
        return {} if self.proof else {"smallest_shift_v": round(reach_v, 2)}
