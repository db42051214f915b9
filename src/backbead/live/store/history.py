"""Reading the store: lists, one weld, a part's record and trends."""

import json
import sqlite3
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from pathlib import Path

from pydantic import BaseModel, field_validator

from backbead.core.results import Basis, Outcome, OutOfLimits, PassResult, Result, Span
from backbead.core.rig import Rig
from backbead.core.rig_file import read_rig
from backbead.engine.alarm import Raised
from backbead.engine.decision import Evidence, decide
from backbead.live.events import utc_text
from backbead.live.store.database import Store
from backbead.live.store.labels import IS_LABELLED, Labelling, Outline, labels_of, outlines_of

_WELDS = f"SELECT *, {IS_LABELLED} AS labelled FROM welds"
_TRENDS = ("current_a", "voltage_v", "arc_energy_kj_mm", "unfamiliar", "level_v", "offset_v")


class NotFoundError(LookupError):
    pass


class StoredWeld(BaseModel):
    """Times are UTC. `model` and `rig` are the SHA-256 of the store's copies."""

    id: int
    name: str
    started: str
    part: str | None
    seam: str | None
    job: int | None
    cell: str | None
    model: str | None
    model_name: str | None
    sensors: str | None
    basis: Basis | None
    rig: str
    software: str
    simulated: bool
    result: Outcome | None
    why: list[str]
    interrupted: bool
    problem: str | None
    alarm: str | None
    alarm_s: float | None
    alarm_mm: float | None
    """These three are of the first alarm."""
    duration_s: float | None
    unjudged_mm: float | None
    unfamiliar: float | None
    current_a: float | None
    voltage_v: float | None
    arc_energy_kj_mm: float | None
    level_v: float | None
    offset_v: float | None
    frames_skipped: int
    samples_lost: int
    folder: str | None
    bytes: int
    recording_note: str | None
    labelled: bool

    @property
    def title(self) -> str:
        """As History shows it."""
        return f"{self.name} (no. {self.id})"

    @field_validator("why", mode="before")
    @classmethod
    def _from_json(cls, why: object) -> object:
        return json.loads(why) if isinstance(why, str) else why or []


class WeldDetail(StoredWeld):
    alarms: list[Raised]
    spans: list[Span]
    passes: list[PassResult]
    out_of_limits: list[OutOfLimits]
    labels: list[Labelling]
    """The oldest first. The last is in force."""
    outlines: list[Outline]

    def as_result(self) -> Result | None:
        """None until it has ended."""
        return self.result and Result(
            weld=self.name,
            result=self.result,
            simulated=self.simulated,
            basis=self.basis or "labels",
            unjudged_mm=self.unjudged_mm,
            spans=self.spans,
            rig=f"the store's copy {self.rig[:12]}",
            why=self.why,
            out_of_limits=self.out_of_limits,
            passes=self.passes,
            part=self.part,
            seam=self.seam,
            job=self.job,
        )


@dataclass(frozen=True)
class Filter:
    since: datetime | None = None
    until: datetime | None = None
    result: Outcome | None = None
    part: str | None = None
    seam: str | None = None
    part_contains: str | None = None
    seam_contains: str | None = None
    """These two ignore case."""

    def where(self) -> tuple[str, list[object]]:
        terms = {
            "started >= ?": self.since and utc_text(self.since),
            "started < ?": self.until and utc_text(self.until),
            "result = ?": self.result,
            "part = ?": self.part,
            "seam = ?": self.seam,
            "instr(casefold(part), casefold(?))": self.part_contains,
            "instr(casefold(seam), casefold(?))": self.seam_contains,
        }
        given = {term: value for term, value in terms.items() if value}
        return " AND ".join(["1", *given]), list(given.values())


class TrendPoint(BaseModel):
    """Means of the welds that started in one stretch of time."""

    time_s: float
    """Since 1970, in UTC."""
    welds: int
    not_ok: int
    simulated: bool
    current_a: float | None
    voltage_v: float | None
    arc_energy_kj_mm: float | None
    unfamiliar: float | None
    level_v: float | None
    offset_v: float | None


def find_welds(store: Store, wanted: Filter, *, before: int | None, limit: int) -> list[StoredWeld]:
    """The newest first. `before` is the id of the last weld of the previous page."""
    where, values = wanted.where()
    if before is not None:
        where += " AND (started, id) < (SELECT started, id FROM welds WHERE id = ?)"
        values.append(before)
    with store.transaction() as db:
        query = f"{_WELDS} WHERE {where} ORDER BY started DESC, id DESC LIMIT ?"
        return [StoredWeld(**row) for row in db.execute(query, [*values, limit])]


class Matches(BaseModel):
    total: int
    labelled: list[int]
    """The ids of those that have labels and a recording."""


def matches(store: Store, wanted: Filter) -> Matches:
    where, values = wanted.where()
    with store.transaction() as db:
        (total,) = db.execute(f"SELECT count(*) FROM welds WHERE {where}", values).fetchone()
        some = f"id IN (SELECT weld FROM labels) AND {IS_LABELLED} AND folder IS NOT NULL"
        rows = db.execute(f"SELECT id FROM welds WHERE {some} AND {where}", values)
        return Matches(total=total, labelled=[row["id"] for row in rows])


def get_weld(store: Store, weld: int) -> WeldDetail:
    with store.transaction() as db:
        row = db.execute(f"{_WELDS} WHERE id = ?", [weld]).fetchone()
        if row is None:
            raise NotFoundError(f"there is no weld {weld}.")
        return _detail(store, db, row)


def welds_of_part(store: Store, part: str) -> list[WeldDetail]:
    with store.transaction() as db:
        rows = db.execute(f"{_WELDS} WHERE part = ? COLLATE NOCASE ORDER BY id", [part]).fetchall()
        return [_detail(store, db, row) for row in rows]


def stored_rig(store: Store, sha256: str) -> Rig:
    return _rig_at(store.rig_path(sha256))


@lru_cache(64)
def _rig_at(path: Path) -> Rig:
    return read_rig(path) if path.is_file() else Rig()


def _detail(store: Store, db: sqlite3.Connection, row: sqlite3.Row) -> WeldDetail:
    weld, values = row["id"], dict(row)
    spans = spans_of(db, weld)
    if row["why"] is None and row["result"] in ("not_ok", "undecided"):  # stored by schema 1
        evidence = Evidence(spans, objections=[row["problem"]] if row["problem"] else [])
        values["why"] = decide(evidence, Rig()).why
    if ring := stored_rig(store, row["rig"]).process.ring:
        spans = [ring.placed(span) for span in spans]
    values["alarms"] = alarms_of(row)
    values["passes"] = passes = json.loads(row["passes"] or "[]")
    values["out_of_limits"] = [one for own in passes for one in own["out_of_limits"]]
    return WeldDetail(
        **values, spans=spans, labels=labels_of(db, weld), outlines=outlines_of(db, weld)
    )


def alarms_of(row: sqlite3.Row) -> list[Raised]:
    """Earlier schemas kept only the last."""
    last = [Raised(row["alarm"], row["alarm_s"], row["alarm_mm"])] if row["alarm"] else []
    return [Raised(**one) for one in json.loads(row["alarms"] or "[]")] or last


def spans_of(db: sqlite3.Connection, weld: int) -> list[Span]:
    rows = db.execute("SELECT * FROM spans WHERE weld = ? ORDER BY number", [weld])
    return [Span(*row[2:-1], sensors=tuple(row["sensors"].split())) for row in rows]  # type: ignore[misc]


def trends(store: Store, wanted: Filter, *, points: int) -> list[TrendPoint]:
    """Up to about `points`, spread over the time that the welds cover."""
    where, values = wanted.where()
    seconds = "(julianday(started) - 2440587.5) * 86400"
    with store.transaction() as db:
        first_s, last_s = db.execute(
            f"SELECT min({seconds}), max({seconds}) FROM welds WHERE {where}", values
        ).fetchone()
        if first_s is None:
            return []
        means = ", ".join(f"avg({name}) AS {name}" for name in _TRENDS)
        rows = db.execute(
            f"SELECT avg({seconds}) AS time_s, count(*) AS welds, {means}, "
            "total(result = 'not_ok') AS not_ok, max(simulated) AS simulated "
            f"FROM welds WHERE {where} GROUP BY CAST({seconds} / ? AS INTEGER) ORDER BY 1",
            [*values, max((last_s - first_s) / points, 1e-3)],
        )
        return [TrendPoint(**row) for row in rows]
