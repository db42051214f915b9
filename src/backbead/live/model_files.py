"""Taking up a model whose file has been replaced."""

import sqlite3
import threading
from contextlib import suppress
from pathlib import Path

from backbead.core.errors import BackbeadError, about
from backbead.live.cell import Cell
from backbead.live.latency import warm_up
from backbead.live.plan import Plan
from backbead.live.store.database import Store
from backbead.live.store.labels import NewNote, add_note
from backbead.live.worker import warn
from backbead.model.penetration import Rates

_LOOK_EVERY_S = 0.1
_SETTLED_LOOKS = 5
"""A file that is being copied is not yet a bad one."""


def _version(path: Path) -> tuple[int, ...]:
    try:
        found = path.stat()
    except OSError:
        return ()
    return found.st_mtime_ns, found.st_ctime_ns, found.st_size, found.st_ino


class ModelFiles:
    def __init__(self, plan: Plan, cell: Cell, store: Store, rates_hz: Rates) -> None:
        self.plan, self._cell, self._store, self._rates_hz = plan, cell, store, rates_hz
        self.problems: dict[Path, str | None] = dict.fromkeys(plan.files)

    @property
    def problem(self) -> str | None:
        return "; ".join(filter(None, self.problems.values())) or None

    def follow(self, stop: threading.Event) -> None:
        versions: dict[Path, tuple[int, ...]] = {}
        tries = dict.fromkeys(self.problems, 0)
        while not stop.wait(_LOOK_EVERY_S):
            for path in self.problems:
                if (version := _version(path)) != versions.get(path):
                    versions[path], tries[path] = version, _SETTLED_LOOKS
                if not tries[path]:
                    continue
                try:
                    self._take_up(path)
                    tries[path], self.problems[path] = 0, None
                except Exception as error:  # no file may end this thread
                    tries[path] -= 1
                    if not tries[path]:
                        cause = error if isinstance(error, BackbeadError) else repr(error)
                        said = f"{path.name} cannot be used, and the model before it goes on"
                        self.problems[path] = f"the file {said}: {cause}".rstrip(".")
                        warn(f"The file {said}: {cause}")

    def _take_up(self, path: Path) -> None:
        assert self.plan.reopened
        with about(path):
            if path.read_bytes() == self.plan.files[path].file_bytes:
                return
        plan = self.plan.reopened(path)
        model, references = plan.files[path], self._cell.references
        model.require_rates(self._rates_hz, plan.rig)
        references.add(model)
        warm_up(references.in_force(model))
        self._cell.use(plan.setups)
        before, self.plan = self.plan, plan
        references.keep_only(plan.models)
        old, new = (one.files[path].identity.sha256[:8] for one in (before, plan))
        note = f"The model {path.name} has changed from {old} to {new}"
        warn(f"{note}, from the next weld on.")
        with suppress(sqlite3.Error):  # a full disk is reported elsewhere
            add_note(self._store, NewNote(name="backbead", text=note[:200]))
