"""What the Modbus and OPC UA servers share: an event loop on a thread of its own."""

import asyncio
from abc import ABC, abstractmethod
from concurrent.futures import Future
from contextlib import AbstractAsyncContextManager, suppress

from backbead.core.cell_rig import Peers
from backbead.live.judgement import Judgement, News
from backbead.live.outputs.record import BEAT_S, OutputState
from backbead.live.sockets import cannot_listen, host_and_port, listen, serve
from backbead.live.worker import start_thread


class Server(ABC):
    kind: str
    usual_port: int

    def __init__(self, address: str, state: OutputState, peers: Peers | None) -> None:
        self._state = state
        self._host, self._port = host_and_port(address, self.usual_port)
        self.name = f"{self.kind} {self._host}:{self._port}"
        self.problem: str | None = None
        listener = listen(self._host, self._port, self.kind, peers)
        self._started: Future[asyncio.AbstractEventLoop] = Future()
        self._woken, self._is_closed = asyncio.Event(), False
        self._thread = start_thread(self.kind, lambda: serve(self._run(), listener))
        try:
            self._loop = self._started.result()
        except Exception as error:
            raise cannot_listen(self._host, self._port, self.kind, error) from None

    @abstractmethod
    def _serving(self) -> AbstractAsyncContextManager[None]: ...

    async def _refresh(self) -> None:  # noqa: B027
        """Bring what clients read up to date, unless it is made as they read."""

    async def _run(self) -> None:
        try:
            async with self._serving():
                self._started.set_result(asyncio.get_running_loop())
                while not self._is_closed:
                    with suppress(TimeoutError):
                        await asyncio.wait_for(self._woken.wait(), BEAT_S / 2)
                    self._woken.clear()
                    await self._refresh()
        except Exception as error:
            self.problem = f"it has stopped: {error!r}"
            if not self._started.done():
                self._started.set_exception(error)

    def notify(self, news: News, judgement: Judgement) -> None:
        with suppress(RuntimeError):  # the loop has ended
            self._loop.call_soon_threadsafe(self._woken.set)

    def close(self) -> None:
        self._is_closed = True
        self._thread.join(2)
