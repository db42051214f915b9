"""Workers in local processes."""

import os
import uuid
from collections.abc import Callable
from functools import partial
from typing import Any

from backbead.parallel import serialization

_IDLE_S = 30
"""Then a process ends, so that none outlives a run that was killed."""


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
            initializer=serialization.remember,
            initargs=(self._key, self._shared),
            env={"OPENBLAS_NUM_THREADS": "1"},
        )

    def submit(self, task: bytes, *, retry: bool = True) -> Callable[[], bytes | None]:
        """Gives a function that waits for the outcome: None if the task kills its process."""
        from loky import BrokenProcessPool

        try:
            future = self._executor.submit(serialization.run, self._key, None, task)
        except BrokenProcessPool:
            self._executor = self._start(self.size)
            return self.submit(task, retry=retry)
        return partial(self._wait, future, task if retry else None)

    def _wait(self, future: Any, task: bytes | None) -> bytes | None:
        from loky import BrokenProcessPool

        try:
            return bytes(future.result())
        except BrokenProcessPool:
            if task is None:
                return None
            # One death fails every task under way. Alone, a task shows whether it was the cause.
            with self._start(1) as alone:
                try:
                    return bytes(alone.submit(serialization.run, self._key, None, task).result())
                except BrokenProcessPool:
                    return None

    def kill(self) -> None:
        self._executor.shutdown(kill_workers=True)

    def close(self, *, wait: bool = True) -> None:
        self._executor.shutdown(wait)
