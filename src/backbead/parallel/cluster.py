"""Workers on a Dask cluster."""

import logging
import uuid
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import backbead
from backbead.core.errors import BackbeadError, missing_extra
from backbead.core.secrets import redacted
from backbead.parallel import serialization

_CONNECT_S = 10

log = logging.getLogger("backbead")


class Cluster:
    """`submit` gives a function that waits for the outcome: None if the task kills workers."""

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

    def submit(self, task: bytes) -> Callable[[], bytes | None]:
        with self._connected():
            arguments = self._key, self._shared, task
            return partial(
                self._wait, self._client.submit(serialization.run, *arguments, pure=False)
            )

    def _wait(self, future: Any) -> bytes | None:
        from distributed import KilledWorker

        with self._connected():
            failure = future.exception()
            outcome = None if failure else bytes(future.result())
        if failure and not isinstance(failure, KilledWorker):
            raise failure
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

    def close(self) -> None:
        """The scheduler drops a client's tasks when it leaves."""
        self._client.close()
