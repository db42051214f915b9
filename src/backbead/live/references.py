"""The reference in force for each of a monitor's models, which outlasts a restart."""

import sqlite3
import threading
from collections import defaultdict, deque
from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import datetime

import numpy as np

from backbead.core.errors import InputError
from backbead.core.states import COMPLETE, IGNORE
from backbead.core.words import shift_in_words, spoken
from backbead.files.atomic import write_atomically
from backbead.live.events import utc_text
from backbead.live.judgement import Judgement
from backbead.live.store.database import Store
from backbead.live.store.history import StoredWeld
from backbead.live.store.labels import labels_of
from backbead.live.store.playback import recorded_weld
from backbead.live.worker import warn
from backbead.model.model import Model, load_model
from backbead.model.reference import with_reference
from backbead.sensors.registry import SIGNAL

_ALL = ("", "")
"""In the store, a row for this model makes all references void."""
_RUN = 5
_MOVED = 3.0
"""In standard deviations of the difference between a run of welds and the reference."""


def _key(model: Model) -> tuple[str, str]:
    return model.identity.sha256, " ".join(model.sensors)


class References:
    """Each change is a row in the store, and a note on Trends."""

    def __init__(self, store: Store, models: Iterable[Model]) -> None:
        self._store, self._lock = store, threading.RLock()
        self._in_force: dict[tuple[str, str], Model] = {}
        self._bases: dict[tuple[str, str], tuple[str, str]] = {}
        """For each model that has served, the one that the monitor was given."""
        self._runs_v: dict[tuple[str, str], deque[tuple[float, float]]] = defaultdict(
            lambda: deque(maxlen=_RUN)
        )
        self.on_change: Callable[[], object] = bool
        self._voided = ""
        """When all references were last made void."""
        for model in models:
            self.add(model)

    def add(self, model: Model) -> None:
        """With the reference that the store has for it."""
        base, latest, is_standing = _key(model), None, False
        with self._lock:
            with self._store.transaction() as db:
                query = "SELECT time, base, sensors, model FROM zeroings ORDER BY id"
                rows = db.execute(query).fetchall()
            latest_s = ""
            for time, given, sensors, sha256 in rows:
                if (given, sensors) == _ALL:
                    self._voided, is_standing = max(self._voided, time), False
                elif (given, sensors) == base:
                    self._bases.setdefault((sha256, sensors), base)
                    latest, latest_s, is_standing = sha256, time, True
            self._change(base, model)
            if latest:
                stored = load_model(self._store.model_path(latest))
                self._change(base, stored.named(model.identity.file).only(model.sensors))
            own = None if latest else model.card.reference
            is_newer = own and utc_text(datetime.fromisoformat(own.time)) > self._voided
            if not (is_standing and latest_s >= self._voided) and not is_newer:
                self._drop_reference(base)

    def keep_only(self, models: Iterable[Model]) -> None:
        with self._lock:
            self._in_force = {key: self._in_force[key] for key in map(_key, models)}

    def in_force(self, model: Model) -> Model:
        return self._in_force.get(_key(model), model)

    def adopt(self, stored: StoredWeld, name: str) -> str:
        """Make a reference of a weld, for the model that judged it. Says what was measured."""
        base = self._bases.get((stored.model or "", stored.sensors or ""))
        if stored.result is None:
            raise InputError("this weld has not ended yet.")
        if base not in self._in_force or base is None:
            raise InputError("this weld was not judged by one of the monitor's present models.")
        if stored.started < self._voided:
            raise InputError("this weld is from before the last tip change. Weld a new one.")
        with self._store.transaction() as db:
            labelled = [span for one in labels_of(db, stored.id)[-1:] for span in one.spans]
        if bad := [span.state for span in labelled if span.state not in (COMPLETE, IGNORE)]:
            raise InputError(f"this weld is labelled {spoken(bad[0])}. Give a good one.")
        weld = recorded_weld(self._store, stored)
        zeroed = with_reference(self._in_force[base], [weld])
        assert zeroed.card.reference
        found = shift_in_words(zeroed.card.reference.measured)
        if not (path := self._store.model_path(zeroed.identity.sha256)).exists():
            write_atomically(path, zeroed.file_bytes)
        with self._lock:
            self._keep(base, zeroed.identity.sha256, name, f"Reference: {weld.name}. {found}")
            self._change(base, zeroed)
        self.on_change()
        return found

    def void(self, cause: str, name: str) -> None:
        """For every model, since all judge one torch; also for those that a later run is given."""
        with self._lock:
            self._voided = utc_text()
            for base in list(self._in_force):
                self._drop_reference(base)
            try:
                self._keep(_ALL, "", name, cause)
            except (sqlite3.Error, InputError) as error:
                warn(f"The reference is void, and that could not be saved: {error}")
        self.on_change()

    def watch(self, done: Judgement) -> None:
        """Void the references once a run of welds has moved together."""
        model, offset_v, level_v = done.weld.setup.model, done.levels.offset_v, done.levels.level_v
        if not model or offset_v is None or not (reference := model.card.reference):
            return
        base = self._bases.get(_key(model))
        in_force = self._in_force.get(base or _ALL)
        if not (base and in_force and in_force.card.reference == reference):
            return
        # A shift that looks like a defect moves the level, and not the estimated offset.
        (run := self._runs_v[base]).append((offset_v, offset_v if level_v is None else level_v))
        variance = model.card.sensors[SIGNAL].baseline.scatter[0][0]
        limit_v = _MOVED * (variance * (1 / _RUN + 1 / len(reference.welds))) ** 0.5
        for moves_v in np.transpose(run) - reference.shifts[SIGNAL]["shift_v"]:
            mean_v = moves_v.mean()
            if len(run) == _RUN and abs(mean_v) > limit_v and (moves_v / mean_v > 0.4).all():
                cause = f"{_RUN} welds in a row have moved by {mean_v:+.1f} V"
                warn(f"{cause}, so the reference is void.")
                self.void(f"{cause}, so the reference is void", "backbead")
                return

    def _drop_reference(self, base: tuple[str, str]) -> None:
        """The correction stays, as the best guess. It just no longer counts as checked."""
        if (model := self._in_force[base]).card.reference:
            self._change(base, model.with_card(replace(model.card, reference=None)))

    def _change(self, base: tuple[str, str], model: Model) -> None:
        self._in_force[base], self._bases[_key(model)] = model, base
        self._runs_v.pop(base, None)

    def _keep(self, base: tuple[str, str], sha256: str, name: str, note: str) -> None:
        time = utc_text()
        with self._store.transaction() as db:
            db.execute("INSERT INTO zeroings VALUES (NULL, ?, ?, ?, ?)", (time, *base, sha256))
            db.execute("INSERT INTO notes VALUES (NULL, ?, ?, ?)", (name, time, note))
