"""The thread that writes results into the store. What it cannot write yet, it keeps."""

import hashlib
import json
import sqlite3
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict

import backbead
from backbead.core.errors import InputError
from backbead.core.results import Span, settled_s
from backbead.core.rig import Rig
from backbead.engine.decision import Evidence, decide
from backbead.engine.spans import unjudged_mm
from backbead.files.atomic import write_atomically
from backbead.live.events import LiveWeld
from backbead.live.judgement import Judgement, News, broken_off
from backbead.live.seams import Memory
from backbead.live.store.database import Store
from backbead.live.store.history import alarms_of, spans_of
from backbead.live.store.journal import Journal
from backbead.live.worker import start_thread, warn

_RETRY_S = 1.0
INTERRUPTED = "the monitor was stopped"


class ResultWriter:
    def __init__(self, store: Store, journal: Journal) -> None:
        self._store, self._journal = store, journal
        self._memory: Memory | None = None
        self._kept: Memory | None = None
        self._ready = threading.Condition()
        self._waiting: dict[LiveWeld, dict[str, object]] = {}
        self._closed = False
        self.problem: str | None = None
        self.thread = start_thread("writer", self._run)

    @property
    def is_idle(self) -> bool:
        return not self._waiting or bool(self.problem)

    @property
    def unsaved(self) -> list[str]:
        """Each result that is only in memory, in words."""
        with self._ready:
            return [
                f"weld {weld.id}{f' of part {weld.setup.part}' * bool(weld.setup.part)}: {result}"
                for weld, columns in self._waiting.items()
                if (result := columns.get("result"))
            ]

    def remember(self, memory: Memory) -> None:
        with self._ready:
            if memory != self._memory:
                self._memory = memory
                self._ready.notify()

    def notify(self, news: News, judgement: Judgement) -> None:
        self.note(judgement.weld, spans=judgement.spans, **_columns(judgement))

    def note(self, weld: LiveWeld, **columns: object) -> None:
        with self._ready:
            self._waiting[weld] = self._waiting.get(weld, {}) | columns
            self._ready.notify()

    def close(self) -> None:
        with self._ready:
            self._closed = True
            self._ready.notify()

    def _run(self) -> None:
        while True:
            with self._ready:
                if self.problem:
                    self._ready.wait_for(
                        lambda: self._closed or self._memory is not self._kept, _RETRY_S
                    )
                self._ready.wait_for(
                    lambda: self._waiting or self._closed or self._memory is not self._kept
                )
                taken, is_last, memory = dict(self._waiting), self._closed, self._memory
            if memory and memory is not self._kept:
                self._kept = memory
                with suppress(OSError):  # the database then fails too, and says so
                    self._journal.write(memory)
            for weld, columns in taken.items():
                try:
                    self._write_with_room(weld, columns)
                except (sqlite3.Error, InputError) as error:
                    if not self.problem:
                        warn(f"Results cannot be saved, and wait in memory: {error}")
                    self.problem = f"results cannot be saved, and wait in memory: {error}"
                    break
                with self._ready:
                    self.problem = None
                    if self._waiting[weld] is columns:
                        del self._waiting[weld]
            if is_last:
                return

    def _write_with_room(self, weld: LiveWeld, columns: dict[str, object]) -> None:
        try:
            self._write(weld, dict(columns))
        except (sqlite3.Error, InputError):
            self._journal.give_up_room()
            self._write(weld, dict(columns))

    def _write(self, weld: LiveWeld, columns: dict[str, object]) -> None:
        spans = columns.pop("spans", None)
        with self._store.transaction() as db:
            if not db.execute("SELECT 1 FROM welds WHERE id = ?", [weld.id]).fetchone():
                first = self._identity(weld)
                marks = ", ".join("?" * len(first))
                db.execute(
                    f"INSERT INTO welds ({', '.join(first)}) VALUES ({marks})", [*first.values()]
                )
            changes = ", ".join(f"{name} = ?" for name in columns)
            db.execute(f"UPDATE welds SET {changes} WHERE id = ?", [*columns.values(), weld.id])
            if isinstance(spans, Sequence):
                _write_spans(db, weld.id, spans)

    def _identity(self, weld: LiveWeld) -> dict[str, object]:
        """Also keeps a copy of the model and the rig."""
        setup, model, store = weld.setup, weld.setup.model, self._store
        rig_toml = setup.rig.to_toml().encode()
        if not (path := store.rig_path(rig := hashlib.sha256(rig_toml).hexdigest())).exists():
            write_atomically(path, rig_toml)
        if model and not (path := store.model_path(model.identity.sha256)).exists():
            write_atomically(path, model.file_bytes)
        return {
            "id": weld.id,
            "name": weld.name,
            "started": weld.started,
            # An arc outside its seam has no ids at the outputs, and belongs in the part's record.
            "part": setup.part or setup.ids.part or None,
            "seam": setup.seam or setup.ids.seam or None,
            "job": setup.job,
            "cell": setup.rig.cell.name,
            "model": setup.model_sha256,
            "model_name": model and model.identity.file,
            "sensors": model and " ".join(model.sensors),
            "basis": model and model.basis,
            "rig": rig,
            "software": backbead.__version__,
            "simulated": setup.is_simulated,
        }


def _columns(judgement: Judgement) -> dict[str, object]:
    spans, alarm, weld = judgement.spans, next(iter(judgement.alarms), None), judgement.weld
    arc_s = settled_s(spans)
    return {
        "result": judgement.result,
        "why": json.dumps(judgement.why),
        "passes": json.dumps([asdict(one) for one in judgement.passes]),
        "interrupted": judgement.interrupted,
        "problem": judgement.problem,
        "alarm": alarm and alarm.state,
        "alarm_s": alarm and alarm.time_s,
        "alarm_mm": alarm and alarm.position_mm,
        "alarms": json.dumps([asdict(one) for one in judgement.alarms]),
        "reached_mm": judgement.now.position_mm,
        "duration_s": max(judgement.now.time_s, (spans[-1].end_s or 0.0) if spans else 0.0),
        "unjudged_mm": judgement.unjudged_mm,
        "unfamiliar": settled_s(spans, "unfamiliar") / arc_s if arc_s else None,
        "frames_skipped": weld.frames_skipped,
        "samples_lost": weld.samples_lost,
        **asdict(judgement.levels),
    }


def _write_spans(db: sqlite3.Connection, weld: int, spans: Sequence[Span]) -> None:
    db.execute("DELETE FROM spans WHERE weld = ?", [weld])
    db.executemany(
        "INSERT INTO spans VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        [
            (
                *(weld, number, s.start_s, s.end_s, s.start_mm, s.end_mm),
                *(s.state, s.confidence, s.reason, s.detail, " ".join(s.sensors)),
            )
            for number, s in enumerate(spans)
        ],
    )


def mark_interrupted(store: Store) -> int:
    """End the welds that a kill or a power cut left open. Gives the highest id."""
    with store.transaction() as db:
        for row in db.execute("SELECT * FROM welds WHERE result IS NULL").fetchall():
            weld, folder = row["id"], row["folder"]
            spans = broken_off(
                spans_of(db, weld), INTERRUPTED, row["duration_s"], row["reached_mm"]
            )
            _write_spans(db, weld, spans)
            result, why = decide(Evidence(spans, alarms_of(row), [INTERRUPTED]), Rig())
            size = sum(p.stat().st_size for p in store.folder.glob(f"{folder}/*")) if folder else 0
            db.execute(
                "UPDATE welds SET result = ?, why = ?, interrupted = 1, problem = ?, bytes = ?, "
                "unjudged_mm = ? WHERE id = ?",
                [result, json.dumps(why), INTERRUPTED, size, unjudged_mm(spans), weld],
            )
        return int(db.execute("SELECT coalesce(max(id), 0) FROM welds").fetchone()[0])
