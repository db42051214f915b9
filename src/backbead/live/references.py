"""The reference in force for each of a monitor's models, which outlasts a restart."""

import logging
import sqlite3
import threading
from collections import defaultdict, deque
from collections.abc import Callable, Iterable
from dataclasses import replace

from backbead.campaign.log import Weld
from backbead.core.errors import InputError
from backbead.core.words import shift_in_words
from backbead.files.atomic import write_atomically
from backbead.live.events import utc_text
from backbead.live.judgement import Judgement
from backbead.live.store.database import Store
from backbead.model.model import Model, load_model
from backbead.model.reference import with_reference
from backbead.sensors.registry import SIGNAL

_RUN = 5
_MOVED = 3.0
"""In standard deviations of the difference between a run of welds and the reference."""

log = logging.getLogger("backbead")


def _key(model: Model) -> tuple[str, str]:
    return model.identity.sha256, " ".join(model.sensors)


class References:
    """Each change is a row in the store, and a note on Trends."""

    def __init__(self, store: Store, models: Iterable[Model]) -> None:
        self._store, self._lock = store, threading.RLock()
        self._in_force = {_key(model): model for model in models}
        self._bases = {key: key for key in self._in_force}
        """For each model that has served, the one that the monitor was given."""
        self._offsets_v: dict[tuple[str, str], deque[float]] = defaultdict(
            lambda: deque(maxlen=_RUN)
        )
        self.on_change: Callable[[], object] = bool
        with store.transaction() as db:
            rows = db.execute("SELECT base, sensors, model FROM zeroings ORDER BY id").fetchall()
        for base, sensors, sha256 in rows:
            self._bases.setdefault((sha256, sensors), (base, sensors))
        for base, sha256 in {(b, sensors): own for b, sensors, own in rows}.items():
            if given := self._in_force.get(base):
                stored = load_model(store.model_path(sha256))
                self._in_force[base] = stored.named(given.identity.file).only(given.sensors)

    def in_force(self, model: Model) -> Model:
        return self._in_force.get(_key(model), model)

    def adopt(self, weld: Weld, judged_by: tuple[str | None, str | None], name: str) -> str:
        """Make a reference of a weld, for the model that judged it. Says what was measured."""
        base = self._bases.get((judged_by[0] or "", judged_by[1] or ""))
        if base not in self._in_force or base is None:
            raise InputError("this weld was not judged by one of the monitor's present models.")
        zeroed = with_reference(self._in_force[base], [weld])
        assert zeroed.card.reference
        shifts = zeroed.card.reference.shifts.values()
        found = shift_in_words({key: value for own in shifts for key, value in own.items()})
        with self._lock:
            self._keep(base, zeroed, name, f"Reference: {weld.name}. {found}")
            self._change(base, zeroed)
        self.on_change()
        return found

    def void(self, cause: str, name: str, only: tuple[str, str] | None = None) -> None:
        """The correction stays, as the best guess. It just no longer counts as checked."""
        with self._lock:
            for number, (base, model) in enumerate(list(self._in_force.items())):
                if only in (None, base):
                    if model.card.reference:
                        self._change(
                            base, model := model.with_card(replace(model.card, reference=None))
                        )
                    try:
                        self._keep(base, model, name, cause if only or not number else None)
                    except (sqlite3.Error, InputError) as error:
                        log.warning(f"The reference is void, and that could not be saved: {error}")
        self.on_change()

    def watch(self, done: Judgement) -> None:
        """Void a reference once a run of welds has moved together."""
        model, offset_v = done.weld.setup.model, done.levels.offset_v
        if not model or offset_v is None or not (reference := model.card.reference):
            return
        base = self._bases.get(_key(model))
        if base is None or self._in_force[base].card.reference != reference:
            return
        (run := self._offsets_v[base]).append(offset_v - reference.shifts[SIGNAL]["shift_v"])
        variance = model.card.sensors[SIGNAL].baseline.scatter[0][0]
        limit_v = _MOVED * (variance * (1 / _RUN + 1 / len(reference.welds))) ** 0.5
        moved_v = sum(run) / _RUN
        if len(run) == _RUN and abs(moved_v) > limit_v and all(v / moved_v > 0.4 for v in run):
            cause = (
                f"{_RUN} welds in a row have moved by {moved_v:+.1f} V, so the reference is void"
            )
            log.warning(f"{cause}.")
            self.void(cause, "backbead", base)

    def _change(self, base: tuple[str, str], model: Model) -> None:
        self._in_force[base], self._bases[_key(model)] = model, base
        self._offsets_v.pop(base, None)

    def _keep(self, base: tuple[str, str], model: Model, name: str, note: str | None) -> None:
        sha256, time = model.identity.sha256, utc_text()
        if not (path := self._store.model_path(sha256)).exists():
            write_atomically(path, model.file_bytes)
        with self._store.transaction() as db:
            db.execute("INSERT INTO zeroings VALUES (NULL, ?, ?, ?, ?)", (time, *base, sha256))
            if note:
                db.execute("INSERT INTO notes VALUES (NULL, ?, ?, ?)", (name, time, note))
