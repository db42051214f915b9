"""MQTT's events, and the results that must outlast a restart until a broker has taken them."""

import json
import threading
import time
from collections import deque
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

from backbead.core.errors import InputError, about
from backbead.core.rig import Rig
from backbead.core.rig_file import read_rig
from backbead.files.atomic import write_atomically
from backbead.live.events import LiveWeld, Setup, utc_text
from backbead.live.judgement import Judgement, Means, News
from backbead.live.outputs.record import detail_of
from backbead.live.store.database import Store
from backbead.live.store.history import NotFoundError, get_weld

TOPICS = {"started": "start", "alarm": "alarm", "result": "result"}
_LATE_S = 0.5
_UNSAVED = "The monitor was stopped before this weld was saved."


class Message(NamedTuple):
    event: dict[str, Any]
    made_s: float
    """On the monotonic clock; 0 for one that is late from the start."""

    @property
    def text(self) -> str:
        is_late = not self.made_s or time.monotonic() - self.made_s > _LATE_S
        return json.dumps(self.event | {"late": is_late})


class Outbox:
    """Its file also holds the start of the open weld, so that a kill leaves a trace of it."""

    def __init__(self, path: Path, store: Store) -> None:
        self._path, self._lock = path, threading.Lock()
        with about(path):
            try:
                self._saved = list(json.loads(path.read_bytes())) if path.exists() else []
            except ValueError:
                raise InputError(
                    "it is damaged. Delete it; its results are in the history."
                ) from None
        ended = (
            one if "result" in one else one | _stored_result(one, store) for one in self._saved
        )
        self.results = deque(Message(one, 0.0) for one in ended)
        self._open: list[dict[str, Any]] = []

    def add(self, message: Message) -> None:
        with self._lock:
            if "result" in message.event:
                self.results.append(message)
            self._open = [] if "result" in message.event else self._open or [message.event]

    def remove_first(self) -> None:
        with self._lock:
            self.results.popleft()

    def save(self) -> None:
        with self._lock:
            events = [*(one.event for one in self.results), *self._open]
        if events != self._saved:
            with suppress(InputError):  # a full disk is reported elsewhere
                write_atomically(self._path, json.dumps(events).encode())
                self._saved = events


def event_of(news: News, judgement: Judgement) -> dict[str, Any]:
    weld, setup, alarm = judgement.weld, judgement.weld.setup, judgement.alarm
    event: dict[str, Any] = {
        "event": TOPICS[news],
        "time": utc_text(),
        "cell": setup.rig.cell.name,
        "weld": weld.name,
        "weld_counter": weld.id,
        "job": setup.job,
        "part": setup.part,
        "seam": setup.seam,
        "model_sha256": setup.model_sha256,
        "simulated": setup.is_simulated,
        "alarm": bool(alarm),
    }
    if news == "alarm" and alarm:
        event |= asdict(alarm)
    return event | _result_of(judgement) if news == "result" else event


def _result_of(done: Judgement) -> dict[str, Any]:
    return {
        "event": "result",
        "result": done.result,
        "why": list(done.why),
        "detail": detail_of(done),
        "interrupted": done.interrupted,
        "unjudged_mm": done.unjudged_mm,
        "indications": [asdict(span) for span in done.spans if span.is_defect],
        "out_of_limits": [asdict(one) for one in done.out_of_limits],
        "current_a": done.levels.current_a,
        "voltage_v": done.levels.voltage_v,
        "heat_input_kj_mm": done.heat_input_kj_mm,
    }


def _stored_result(start: dict[str, Any], store: Store) -> dict[str, Any]:
    """The history has ended the weld by now, and the two must agree."""
    try:
        stored = get_weld(store, start["weld_counter"])
        weld = LiveWeld(stored.id, Setup(None, read_rig(store.rig_path(stored.rig))), {})
    except (NotFoundError, InputError):
        nothing = LiveWeld(start["weld_counter"], Setup(None, Rig()), {})
        return _result_of(Judgement(nothing, result="undecided", why=[_UNSAVED], interrupted=True))
    done = Judgement(
        weld,
        spans=stored.spans,
        levels=Means(stored.current_a, stored.voltage_v, stored.arc_energy_kj_mm),
        result=stored.result,
        why=stored.why,
        passes=stored.passes,
        unjudged_mm=stored.unjudged_mm,
        interrupted=stored.interrupted,
    )
    return _result_of(done) | {"alarm": bool(stored.alarm)}
