"""A stream for the monitor, which chooses when each part of the work is done."""

import math

import numpy as np

from backbead.core.results import Span
from backbead.engine.alarm import Raised
from backbead.model.stream import Stream
from backbead.sensors.arc.level import LEVEL
from backbead.sensors.kind import Chunk
from backbead.sensors.registry import SIGNAL

_LATE_S = 0.5
"""Another sensor's last data of the root comes no later than this after the signal's."""


class LiveStream(Stream):
    """A dead sensor holds up no alarm here. The alarm takes readings as they come."""

    _is_live = True

    def feed(self, sensor: str, chunk: Chunk) -> bool:
        """Take a prepared chunk, and tell whether it is of use. A frame is judged at once."""
        if is_used := sensor in self._rates_hz:
            fed = self._feed(sensor, chunk)
            if self._penetration and not self._rates_hz[sensor]:
                self._penetration.look(fed)
        return is_used

    def look(self) -> None:
        """Bring `now` and the alarm up to date."""
        if root := self._penetration:
            root.look(root.rates_hz)
        if self._procedure:
            self._procedure.advance()

    def settle(self) -> list[Span]:
        """Gives the spans that are final, and the one that is still growing."""
        root, procedure = self._penetration, self._procedure
        self._advance([*root.rates_hz] if root else [])
        if root and procedure and procedure.time_s > (procedure.root_end_s or math.inf) + _LATE_S:
            root.advance(root.rates_hz, final=True)
        return self._spans()

    def levels_v(self) -> tuple[float | None, float | None]:
        """Once it is finished: the arc's mean level, and its offset."""
        root = self._penetration
        if not (root and (by_state := root.pipeline.mean_values(LEVEL))):
            return None, None
        states_v = root.model.card.sensors[SIGNAL].baseline.states_v
        own_v = dict(zip(root.model.classes, states_v, strict=True))
        means_v, counts = np.array(list(by_state.values())).T
        offsets_v = means_v - [own_v.get(state, 0.0) for state in by_state]
        return float(np.average(means_v, weights=counts)), float(
            np.average(offsets_v, weights=counts)
        )

    @property
    def awaits_pass(self) -> bool:
        return bool(self._procedure and self._procedure.awaits_pass)

    @property
    def alarms(self) -> list[Raised]:
        return self._alarms
