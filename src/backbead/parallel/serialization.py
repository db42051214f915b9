"""What travels to a worker and back, and what a worker does with it."""

import io
import logging
import pickle
import queue
import threading
from collections.abc import Callable
from logging.handlers import QueueHandler
from pathlib import Path
from typing import Any, TypeVar

from backbead.core.errors import InputError
from backbead.core.plugins import plugin_sensors

S = TypeVar("S")
T = TypeVar("T")
R = TypeVar("R")

_one_at_a_time = threading.Lock()
"""A Dask worker has threads, and torch's seed belongs to the whole process."""
_remembered: dict[str, Any] = {}

log = logging.getLogger("backbead")


def pack(content: object, *, absolute: bool) -> bytes:
    """`absolute` is for workers that were started in another folder."""
    import cloudpickle  # it also packs a sensor or a network from a notebook

    class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
        def reducer_override(self, value: object) -> object:
            if absolute and isinstance(value, Path):
                return Path, (str(value.absolute()),)
            return super().reducer_override(value)

    Pickler(buffer := io.BytesIO()).dump(content)
    return buffer.getvalue()


def pack_shared(content: object, *, absolute: bool) -> bytes:
    """With the sensors that a script has registered."""
    return pack((plugin_sensors(), content), absolute=absolute)


def attempt(work: Callable[[S, T], R], shared: S, item: T) -> R | InputError:
    try:
        return work(shared, item)
    except InputError as error:
        return error


def remember(key: str, shared: bytes) -> None:
    _remembered.clear()
    sensors, _remembered[key] = pickle.loads(shared)
    plugin_sensors().update(sensors)


def run(key: str, shared: bytes | None, task: bytes) -> bytes:
    """In the worker. What the work logs goes back with its result."""
    records: queue.SimpleQueue[logging.LogRecord] = queue.SimpleQueue()
    with _one_at_a_time:
        if shared is not None and key not in _remembered:
            remember(key, shared)
        work, item = pickle.loads(task)
        log.addHandler(handler := QueueHandler(records))
        try:
            result = attempt(work, _remembered[key], item)
        finally:
            log.removeHandler(handler)
    notes = [records.get() for _ in range(records.qsize())]
    return pack((result, [(note.levelno, note.getMessage()) for note in notes]), absolute=False)


def unpack_outcome(outcome: bytes) -> Any:
    result, notes = pickle.loads(outcome)
    for level, message in notes:
        log.log(level, message)
    return result
