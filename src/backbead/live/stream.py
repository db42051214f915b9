"""A stream for the monitor, which chooses when each part of the work is done."""

import numpy as np

from backbead.core.results import Span
from backbead.engine.alarm import Raised
from backbead.model.stream import Stream
from backbead.sensors.arc.level import LEVEL
from backbead.sensors.kind import Chunk
from backbead.sensors.registry import SIGNAL


class LiveStream(Stream):
    """A dead sensor holds up no alarm here. The alarm takes readings as they come."""

    _is_live = True

    def feed(self, sensor: str, chunk: Chunk) -> bool:
        """Take a prepared chunk, and tell whether it is of use. A frame is judged at once."""
        if is_used := sensor in self._extractors:
            self._feed(sensor, chunk)
            if not self._rates_hz[sensor]:
                self._pipeline.push(self._provisional([sensor], final=False), [], final=False)
        return is_used

    def look(self) -> None:
        """Bring `now` and the alarm up to date."""
        self._pipeline.push(self._provisional(self._extractors, final=False), [], final=False)

    def settle(self) -> list[Span]:
        """Gives the spans that are final, and the one that is still growing."""
        self._advance(self._extractors)
        return self._pipeline.spans.so_far()

    def levels_v(self) -> tuple[float | None, float | None]:
        """Once it is finished: the arc's mean level, and its offset."""
        if not (by_state := self._pipeline.mean_values(LEVEL)):
            return None, None
        states_v = self._model.card.sensors[SIGNAL].baseline.states_v
        own_v = dict(zip(self._model.classes, states_v, strict=True))
        means_v, counts = np.array(list(by_state.values())).T
        offsets_v = means_v - [own_v.get(state, 0.0) for state in by_state]
        return float(np.average(means_v, weights=counts)), float(
            np.average(offsets_v, weights=counts)
        )

    @property
    def raised(self) -> Raised | None:
        return self._pipeline.raised
