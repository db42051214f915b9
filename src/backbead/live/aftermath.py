"""What follows a weld, and may be slow."""

import sqlite3
import threading
import time
from collections import deque
from functools import partial

from backbead.live.judgement import Judgement, News
from backbead.live.plan import Plan
from backbead.live.references import References
from backbead.live.status import weld_status
from backbead.live.store.database import Store
from backbead.live.store.retention import make_room
from backbead.live.worker import Errands, warn

_TIDY_EVERY_S = 60.0


class Aftermath:
    def __init__(self, plan: Plan, store: Store, references: References) -> None:
        self._plan, self._store, self._references = plan, store, references
        self._results, self._due, self._is_closed = deque[Judgement](), threading.Event(), False
        self._watching, self._to_caller = threading.Lock(), Errands("results")
        self._opened_s = time.monotonic()
        """When the last weld was opened, or else the monitor."""
        self._due.set()

    def notify(self, news: News, judgement: Judgement) -> None:
        if news == "started":
            self._opened_s = time.monotonic()
        elif news == "result":
            self._results.append(judgement)
            self._due.set()

    @property
    def is_idle(self) -> bool:
        return not self._results and self._to_caller.is_idle

    def run(self) -> None:
        while not self._is_closed:
            self._due.wait(_TIDY_EVERY_S)
            self._due.clear()
            self._watch()
            try:
                make_room(self._store, self._plan.retention, time.monotonic() - self._opened_s)
            except sqlite3.Error as error:
                warn(f"Old recordings could not be removed: {error}")

    def _watch(self) -> None:
        with self._watching:
            while self._results:
                self._references.watch(self._results[0])
                self._to_caller.put(partial(self._hand_over, self._results[0]))
                self._results.popleft()

    def _hand_over(self, done: Judgement) -> None:
        try:
            if self._plan.on_result:
                self._plan.on_result(weld_status(done))
        except Exception as error:  # such as a console that has gone
            warn(f"A result could not be handed over: {error!r}")

    def close(self) -> None:
        self._is_closed = True
        self._due.set()
        self._watch()
        self._to_caller.finish()
