"""What the monitor asks of a source, and how it keeps one going."""

import threading
import time
from typing import Protocol

from backbead.core.errors import BackbeadError
from backbead.core.secrets import redacted
from backbead.live.intake import Intake
from backbead.live.worker import warn

_FIRST_WAIT_S, _LONGEST_WAIT_S = 0.1, 2.0


class Source(Protocol):
    sensor: str
    rate_hz: float | None
    """None for frames."""
    name: str
    """Without any password."""

    def read(self, intake: Intake, stop: threading.Event) -> None:
        """Connect, and deliver until `stop`. Raises when the connection fails or falls silent."""

    def close(self) -> None: ...


def keep_reading(source: Source, intake: Intake, stop: threading.Event) -> None:
    flow, wait_s, told = intake.flows[source.sensor], _FIRST_WAIT_S, None
    while not stop.is_set():
        began_s = time.monotonic()
        try:
            source.read(intake, stop)
        except Exception as error:  # drivers and decoders raise many kinds
            cause = (
                str(error) if isinstance(error, BackbeadError) else getattr(error, "strerror", None)
            )
            flow.problem = redacted(cause or repr(error)).rstrip(".")
            if flow.last_s > began_s:
                wait_s, told = _FIRST_WAIT_S, None
            if told != flow.problem and not stop.is_set():
                warn(f"{source.name}: {(told := flow.problem)}. Trying again.")
        stop.wait(wait_s)
        wait_s = min(2 * wait_s, _LONGEST_WAIT_S)
