"""Work that runs here, and that further processes join once it proves long enough."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from backbead.core.threads import cores
from backbead.parallel import serialization
from backbead.parallel.processes import Processes

_REPAYING_S = 1.5
"""The work that it takes to repay the start of one more process."""
_AHEAD = 16
"""Outcomes that may wait for an earlier one."""


class Helpers:
    """For one map. This process takes items too, so nothing ever waits for a helper to start.

    If a helper fails in any way, its item is done here.
    """

    def __init__(
        self, work: Callable[[Any, Any], Any], shared: object, items: Sequence[Any]
    ) -> None:
        self._work, self._shared, self._items = work, shared, items
        self._changed = threading.Condition()
        self._taken = self._wanted = 0
        self._outcomes: dict[int, Callable[[], Any]] = {}
        self._pools: list[Processes] = []
        self._idle: set[Processes] = set()
        self._has_started = self._is_over = False

    def attempt(self, most: int, least_item_s: float) -> Iterator[Any]:
        """In order. `most` counts this process too."""
        self._start(most, least_item_s)
        while self._wanted < len(self._items):
            while (number := self._next(until=self._wanted)) is not None:
                began_s = time.perf_counter()
                outcome = self._here(number)
                self._outcomes[number] = lambda outcome=outcome: outcome  # type: ignore[misc]
                # The first item also pays for imports.
                self._start(most, time.perf_counter() - began_s - _REPAYING_S * (not number))
            yield self._outcomes.pop(self._wanted)()
            self._wanted += 1

    def close(self) -> None:
        with self._changed:
            self._is_over = True
            self._changed.notify_all()
        while self._pools:
            # One that is killed cannot tidy up, which its libraries may then warn of.
            if (pool := self._pools.pop()) in self._idle:
                pool.close(wait=False)
            else:
                pool.kill()

    def _here(self, number: int) -> Any:
        return serialization.attempt(self._work, self._shared, self._items[number])

    def _next(self, until: int | None = None) -> int | None:
        """The next item to do. None once the outcome `until` is there, or the map is over."""
        with self._changed:
            self._changed.notify_all()
            while not (self._is_over or until in self._outcomes):
                if self._taken < min(len(self._items), self._wanted + _AHEAD):
                    self._taken += 1
                    return self._taken - 1
                self._changed.wait(1.0)  # without a limit, Windows would ignore Ctrl-C
            return None

    def _start(self, most: int, item_s: float) -> None:
        spare = len(self._items) - self._taken - 1
        count = min(most - 1, spare, int(spare * item_s / _REPAYING_S))
        if self._has_started or count < 1 or cores() == 1:
            return
        self._has_started = True
        with suppress(Exception):  # not everything can be packed, or every system start processes
            shared = serialization.pack_shared((self._work, self._shared), absolute=False)
            for _ in range(min(count, cores() - 1)):
                self._pools.append(pool := Processes(1, shared))
                is_up = pool.submit(serialization.pack((_is_up, None), absolute=False), retry=False)
                threading.Thread(target=self._help, args=(pool, is_up), daemon=True).start()

    def _help(self, pool: Processes, is_up: Callable[[], bytes | None]) -> None:
        number = None
        with suppress(Exception):
            while is_up() and (number := self._next()) is not None:
                self._idle.discard(pool)
                task = serialization.pack((_do, self._items[number]), absolute=False)
                if (outcome := pool.submit(task, retry=False)()) is None:
                    break
                self._idle.add(pool)
                self._outcomes[number] = partial(serialization.unpack_outcome, outcome)
                number = None
        if number is not None:
            with self._changed:
                self._outcomes[number] = partial(self._here, number)
                self._changed.notify_all()


def _is_up(shared: object, item: None) -> None:
    """Once this has run, the helper has imported all that `shared` needs."""


def _do(shared: tuple[Callable[[Any, Any], Any], Any], item: Any) -> Any:
    work, own = shared
    return work(own, item)
