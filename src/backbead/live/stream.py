"""A stream for the monitor, which chooses when each part of the work is done."""

from backbead.core.results import Span
from backbead.engine.alarm import Raised
from backbead.model.stream import Stream
from backbead.sensors.kind import Chunk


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

    @property
    def raised(self) -> Raised | None:
        return self._pipeline.raised
