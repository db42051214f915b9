"""A thread with a queue that never makes its sender wait."""

import logging
import os
import sys
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

from backbead.live.events import Event, Picture, Samples, missing

_MOST_WAITING_S = 60.0
_NICE = 5


class Inbox:
    """Keeps the newest `most_frames`. Past a minute's backlog, samples turn into a gap."""

    def __init__(self, most_frames: int, on_drop: Callable[[Picture | Samples], None]) -> None:
        self._most_frames, self._on_drop = most_frames, on_drop
        self._ready = threading.Condition()
        self._events: dict[int, Event] = {}
        self._frames: dict[str, deque[int]] = defaultdict(deque)
        self._count, self._waiting_s, self._closed = 0, 0.0, False

    def put(self, event: Event) -> None:
        with self._ready:
            self._count += 1
            if isinstance(event, Picture) and event.arrived_s is not None:
                (frames := self._frames[event.sensor]).append(self._count)
                if len(frames) > self._most_frames:
                    oldest = self._events.pop(frames.popleft())
                    assert isinstance(oldest, Picture)
                    self._on_drop(oldest)
            elif isinstance(event, Picture) and self._waiting_s > _MOST_WAITING_S:
                return
            elif isinstance(event, Samples) and event.arrived_s and event.values.strides[1]:
                self._waiting_s += event.values.shape[1] / event.rate_hz
                if self._waiting_s > _MOST_WAITING_S:
                    self._on_drop(event)
                    event = replace(event, values=missing(*event.values.shape))
            self._events[self._count] = event
            self._ready.notify()

    def take(self, timeout_s: float) -> list[Event] | None:
        """All that waits. None once it is closed and empty."""
        with self._ready:
            self._ready.wait_for(lambda: self._events or self._closed, timeout_s)
            events = list(self._events.values())
            self._events, self._waiting_s = {}, 0.0
            self._frames.clear()
            return None if self._closed and not events else events

    @property
    def is_empty(self) -> bool:
        return not self._events

    def close(self) -> None:
        with self._ready:
            self._closed = True
            self._ready.notify()


def start_thread(
    name: str, work: Callable[[], object], *, yields: bool = False
) -> threading.Thread:
    """A daemon, so that one that hangs cannot hold up the exit. It may yield the processor."""

    def run() -> None:
        if yields and sys.platform == "linux":  # elsewhere this would slow the whole process
            with suppress(OSError):
                os.nice(_NICE)
        work()

    thread = threading.Thread(target=run, name=f"backbead-{name}", daemon=True)
    thread.start()
    return thread


def join_by(deadline_s: float, *threads: threading.Thread) -> None:
    for thread in threads:
        thread.join(max(deadline_s - time.monotonic(), 0.05))


class Errands:
    """Calls that may block, as printing does while text is selected in a Windows console."""

    def __init__(self, name: str, most: int | None = None) -> None:
        self._name, self._waiting = name, deque[Callable[[], object]](maxlen=most)
        self._lock = threading.Lock()
        self._thread: threading.Thread | None = None

    def put(self, errand: Callable[[], object]) -> None:
        """Beyond the most that may wait, the oldest is dropped."""
        with self._lock:
            self._waiting.append(errand)
            self._thread = self._thread or start_thread(self._name, self._run)

    def _run(self) -> None:
        while True:
            with self._lock:
                if not self._waiting:
                    self._thread = None
                    return
                errand = self._waiting.popleft()
            with suppress(Exception):  # such as a console that has gone
                errand()

    @property
    def is_idle(self) -> bool:
        return self._thread is None

    def finish(self, timeout_s: float | None = None) -> None:
        if (thread := self._thread) and thread is not threading.current_thread():
            thread.join(timeout_s)


NOTES = Errands("notes", most=1000)


def warn(text: str) -> None:
    """Log it without making the caller wait."""
    NOTES.put(partial(logging.getLogger("backbead").warning, text))
