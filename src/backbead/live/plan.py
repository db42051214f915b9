"""What a monitor is to judge, and by what."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from backbead.core.rig import Rig
from backbead.live.events import Setup
from backbead.live.flow import Clock
from backbead.live.sources.replay import Replay
from backbead.live.status import WeldStatus
from backbead.live.store.retention import Retention
from backbead.model.model import Model


@dataclass(frozen=True, kw_only=True)
class Plan:
    """With neither a replay nor hardware, the caller pushes the data."""

    model: Model | None
    rig: Rig
    setups: dict[int, Setup] = field(default_factory=dict)
    replay: Replay | None = None
    from_hardware: bool = False
    rates_hz: dict[str, float | None] = field(default_factory=dict)
    retention: Retention = field(default_factory=Retention)
    files: dict[Path, Model] = field(default_factory=dict)
    reopened: "Callable[[Path], Plan] | None" = None
    """Gives the plan with what one of those files holds now, or raises why that will not do."""
    raw_frames: bool = False
    clock: Clock = time.monotonic
    on_result: Callable[[WeldStatus], None] | None = None

    @property
    def models(self) -> list[Model]:
        return [*filter(None, (self.model, *(setup.model for setup in self.setups.values())))]
