"""Where tasks run, other than here: in local processes, or on a Dask cluster."""

import logging
import os
import uuid
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import backbead
from backbead.core.errors import BackbeadError, InputError, missing_extra
from backbead.core.secrets import redacted
from backbead.tasks import parcels

_CONNECT_S = 10
_IDLE_S = 30
"""Then a process ends, so that none outlives a run that was killed."""
_LOST = "each worker that took it stopped. Is there too little memory? Try fewer workers."

log = logging.getLogger("backbead")


class WorkerLostError(InputError):
    """Each worker that took a task died of it."""


class Processes:
    """Started afresh rather than forked, on every system. A script needs no `__main__` guard."""

    def __init__(self, size: int, shared: bytes) -> None:
        self.size, self._shared, self._key = size, shared, uuid.uuid4().hex
        self._executor = self._start(size)

    def _start(self, size: int) -> Any:
        from loky import ProcessPoolExecutor

        return ProcessPoolExecutor(
            # Windows cannot wait on more.
            min(size, 60) if os.name == "nt" else size,
            timeout=_IDLE_S,
            initializer=parcels.remember,
            initargs=(self._key, self._shared),
            env={"OPENBLAS_NUM_THREADS": "1"},
        )

    def submit(self, task: bytes) -> Any:
        from loky import BrokenProcessPool

        try:
            return self._executor.submit(parcels.run, self._key, None, task)
        except BrokenProcessPool:
            self._executor = self._start(self.size)
            return self.submit(task)

    def result(self, future: Any, task: bytes) -> bytes:
        from loky import BrokenProcessPool

        try:
            return bytes(future.result())
        except BrokenProcessPool:
            # One death fails every task under way. Alone, a task shows whether it was the cause.
            with self._start(1) as alone:
                try:
                    return bytes(alone.submit(parcels.run, self._key, None, task).result())
                except BrokenProcessPool:
                    raise WorkerLostError(_LOST) from None

    def close(self, *, at_once: bool) -> None:
        self._executor.shutdown(kill_workers=at_once)


class Cluster:
    def __init__(self, address: str, shared: bytes) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise BackbeadError(missing_extra("A cluster", "cluster")) from None
        # It would log a traceback for what comes back from here as an error.
        logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
        connect: Any = Client
        self._address, self._key = redacted(address), uuid.uuid4().hex
        try:
            self._client = connect(address, timeout=_CONNECT_S, set_as_default=False)
        except (OSError, ValueError) as error:
            raise BackbeadError(
                f"No Dask scheduler answers at '{self._address}' ({type(error).__name__}). Give "
                "the address that `dask scheduler` prints, such as tcp://HOST:8786."
            ) from None
        try:
            self.size = self._require_our_version()
            # As a task and not scattered, so that it outlives any worker.
            with warnings.catch_warnings(action="ignore"):
                self._shared = self._client.submit(bytes, shared, key=f"backbead-{self._key}")
        except BaseException:
            self._client.close()
            raise

    def _require_our_version(self) -> int:
        """Gives the number of workers."""
        if not self._client.nthreads():
            log.info(f"Waiting for a worker to join {self._address} ...")
            self._client.wait_for_workers(1)

        def version() -> str | None:
            import importlib.util

            found = importlib.util.find_spec("backbead")
            return str(importlib.import_module("backbead").__version__) if found else None

        versions = self._client.run(version)
        for worker, found in versions.items():
            if found != backbead.__version__:
                raise BackbeadError(
                    f"The worker {worker} has {f'backbead {found}' if found else 'no backbead'}. "
                    f"Install backbead {backbead.__version__} on every worker."
                )
        return max(len(versions), 4)

    def submit(self, task: bytes) -> Any:
        with self._connected():
            return self._client.submit(parcels.run, self._key, self._shared, task, pure=False)

    def result(self, future: Any, task: bytes) -> bytes:
        from distributed import KilledWorker

        with self._connected():
            failure = future.exception()
            outcome = b"" if failure else bytes(future.result())
        if failure:
            raise WorkerLostError(_LOST) if isinstance(failure, KilledWorker) else failure
        return outcome

    @contextmanager
    def _connected(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # a lost connection shows as errors of many kinds
            raise BackbeadError(
                f"The scheduler at {self._address} went away ({type(error).__name__}). Start it, "
                "and run this again."
            ) from None

    def close(self, *, at_once: bool) -> None:
        """The scheduler drops a client's tasks when it leaves."""
        self._client.close()
