"""Workers in local processes."""

import os
import signal
import sys
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from multiprocessing import resource_tracker
from typing import Any

from backbead.parallel import serialization

_IDLE_S = 30
"""Then a process ends, so that none outlives a run that was killed."""
_ENVIRONMENT = {
    "OPENBLAS_NUM_THREADS": "1",
    "LOKY_MAX_MEMORY_LEAK_SIZE": "1e15",  # it would take the import of torch for a leak
}


def _begin(parent: int, key: str, shared: bytes) -> None:
    def end_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    if os.name == "posix":
        threading.Thread(target=end_with_parent, daemon=True).start()
    serialization.remember(key, shared)


@contextmanager
def _deaf_to_ctrl_c() -> Iterator[None]:
    """A process that starts meanwhile stays so. This one ends it, without a traceback."""
    if sys.platform == "win32":
        yield
        return
    resource_tracker.ensure_running()  # its own start would lift the block
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


class Processes:
    """Started afresh rather than forked, on every system. A script needs no `__main__` guard."""

    def __init__(self, size: int, shared: bytes) -> None:
        self.size, self._shared, self._key = size, shared, uuid.uuid4().hex
        self._executor = self._start(size)

    def _start(self, size: int) -> Any:
        from loky import ProcessPoolExecutor

        executor = ProcessPoolExecutor(
            # Windows cannot wait on more.
            min(size, 60) if os.name == "nt" else size,
            timeout=_IDLE_S,
            initializer=_begin,
            initargs=(os.getpid(), self._key, self._shared),
            env=_ENVIRONMENT,
        )
        try:
            with _deaf_to_ctrl_c():
                executor.submit(int)  # this starts its processes
        except BaseException:
            executor.shutdown(kill_workers=True)
            raise
        return executor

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
