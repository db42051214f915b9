"""A TCP stream of interleaved little-endian float32 samples. The logger connects to us."""

import select
import socket
import threading
import time

import numpy as np

from backbead.core.errors import InputError
from backbead.core.rig import SignalRig
from backbead.live.intake import Intake
from backbead.live.sockets import host_and_port, listen
from backbead.live.sources.wiring import Wiring
from backbead.sensors.registry import SIGNAL

_POLL_S = 0.1
_REPLACEABLE_S = 0.5
"""A sender that was silent for this long gives way to a new one: it may be dead."""


class TcpSource:
    sensor = SIGNAL
    rate_hz: float | None

    def __init__(self, address: str, rig: SignalRig) -> None:
        if rig.rate_hz is None:
            raise InputError("a TCP stream has no time base. Give `rate_hz` under [signal].")
        self._wiring, self._channels, self.rate_hz = Wiring(rig), rig.channels, rig.rate_hz
        places = self._wiring.channels
        self._rows = [n - 1 for n in places if isinstance(n, int) and n <= rig.channels]
        if len(self._rows) < len(places):
            raise InputError(
                f"a TCP stream's channels are numbers from 1 to `channels` ({rig.channels})."
            )
        host, port = host_and_port(address, None)
        self.name = f"tcp://{host}:{port}"
        self._listener = listen(host, port, "the signal", rig.peers)
        self._sender: socket.socket | None = None

    def read(self, intake: Intake, stop: threading.Event) -> None:
        flow = intake.flows[SIGNAL]
        rest, heard_s, is_new = b"", 0.0, True
        while not stop.is_set():
            watched = [self._listener, *([self._sender] if self._sender else [])]
            ready = select.select(watched, [], [], _POLL_S)[0]
            if self._sender in ready:
                if not (data := self._received()):
                    flow.problem = "the sender has disconnected"
                    continue
                # A read may end in the middle of a sample.
                data, heard_s = rest + data, time.monotonic()
                whole = len(data) - len(data) % (4 * self._channels)
                raw, rest = np.frombuffer(data[:whole], "<f4"), data[whole:]
                if whole:
                    samples = self._wiring.scaled(raw.reshape(-1, self._channels).T[self._rows])
                    intake.push_samples(SIGNAL, samples, after_a_gap=is_new)
                    is_new = False
            elif ready:
                try:
                    newcomer = self._listener.accept()[0]
                except (ConnectionError, BlockingIOError):  # a stranger, or it has gone again
                    continue
                if self._sender and time.monotonic() - heard_s < _REPLACEABLE_S:
                    newcomer.close()
                else:
                    self._drop()
                    self._sender, rest, heard_s, is_new = newcomer, b"", time.monotonic(), True
            elif not self._sender:
                flow.problem = flow.problem or "no sender has connected"

    def _received(self) -> bytes:
        assert self._sender
        try:
            if data := self._sender.recv(2**18):
                return data
        except OSError:
            pass
        self._drop()
        return b""

    def _drop(self) -> None:
        if self._sender:
            self._sender.close()
        self._sender = None

    def close(self) -> None:
        self._drop()
        self._listener.close()
