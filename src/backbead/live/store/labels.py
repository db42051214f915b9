"""What people add to the store: true spans, pool outlines and notes. Nothing is ever changed."""

import json
import sqlite3
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from backbead.core.errors import InputError
from backbead.core.states import parse_state
from backbead.live.events import utc_text
from backbead.live.store.database import Store

IS_LABELLED = """coalesce(
    (SELECT spans != '[]' FROM labels WHERE weld = welds.id ORDER BY id DESC LIMIT 1), 0
)"""
_NOTES = "SELECT * FROM notes WHERE id NOT IN (SELECT note FROM withdrawals)"
_CLOCKS_APART, _REPEAT = timedelta(minutes=10), timedelta(seconds=5)
_Replaces = Annotated[
    str | None,
    Field(
        exclude=True,
        description="The `time` of the version that was edited, or '' for none. If another has "
        "been saved since, the answer is 409",
    ),
]
_Name = Annotated[str, Field(min_length=1, max_length=100, description="Who says so")]
_Amount = Annotated[float, Field(ge=0, le=1e7)]


class ConflictError(Exception):
    """Someone else has saved in the meantime."""


class _Entry(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, str_strip_whitespace=True, extra="forbid")


class TrueSpan(_Entry):
    start: _Amount
    end: _Amount
    state: Annotated[str, Field(max_length=60)]

    @field_validator("state")
    @classmethod
    def _by_its_name(cls, state: str) -> str:
        return parse_state(state, {})


class NewLabelling(_Entry):
    """All that is known of a weld. It takes the place of any before, and no spans withdraw them."""

    name: _Name
    unit: Literal["mm", "s"]
    spans: Annotated[list[TrueSpan], Field(max_length=1000)]
    tolerance_mm: Annotated[float, Field(ge=0, le=100)] = 0.0
    note: Annotated[str, Field(max_length=1000)] = ""
    replaces: _Replaces = None

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        self.spans.sort(key=lambda span: span.start)
        if any(span.end <= span.start for span in self.spans):
            raise ValueError("a span must end after it starts")
        for first, second in pairwise(self.spans):
            if second.start < first.end:
                raise ValueError(f"two spans overlap at {second.start:g} {self.unit}")
        return self


class Labelling(NewLabelling):
    time: str


class NewOutline(_Entry):
    """It takes the place of any before on that frame, and no points withdraw it."""

    name: _Name
    frame_s: float
    """The frame's time in the weld."""
    points: Annotated[list[tuple[_Amount, _Amount]], Field(max_length=1000)]
    """In the recorded frame's pixels."""
    replaces: _Replaces = None

    @field_validator("points")
    @classmethod
    def _encloses(cls, points: list[tuple[float, float]]) -> list[tuple[float, float]]:
        if points and len(set(points)) < 3:
            raise ValueError("an outline needs three points")
        return points


class Outline(NewOutline):
    time: str


class NewNote(_Entry):
    name: _Name
    text: Annotated[str, Field(min_length=1, max_length=200)]
    time: datetime | None = None
    """When it happened; else now."""

    @field_validator("time")
    @classmethod
    def _has_happened(cls, time: datetime | None) -> datetime | None:
        now = datetime.now(UTC)
        if time and not (
            1970 < time.year <= now.year + 1 and time.astimezone(UTC) <= now + _CLOCKS_APART
        ):
            raise ValueError("a note says what has happened. Give a time in the past, or none")
        return time


class Note(BaseModel):
    id: int
    name: str
    text: str
    time: str


def _is_new(new: NewLabelling | NewOutline, last: Labelling | Outline | None, what: str) -> bool:
    """False for a repeat of what is in force. Raises if that is not what the user has seen."""
    if last and last.model_dump(exclude={"time"}) == new.model_dump():
        return False
    if last and new.replaces not in (None, last.time):
        raise ConflictError(f"{last.name} has saved {what} since you began.")
    return True


def add_labelling(store: Store, weld: int, new: NewLabelling) -> None:
    spans = json.dumps([span.model_dump() for span in new.spans])
    with store.transaction() as db:
        db.execute("BEGIN IMMEDIATE")
        if _is_new(new, next(reversed(labels_of(db, weld)), None), "labels for this weld"):
            values = weld, new.name, utc_text(), new.unit, spans, new.tolerance_mm, new.note
            db.execute("INSERT INTO labels VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", values)


def add_outline(store: Store, weld: int, new: NewOutline) -> None:
    with store.transaction() as db:
        db.execute("BEGIN IMMEDIATE")
        last = next((one for one in outlines_of(db, weld) if one.frame_s == new.frame_s), None)
        if not (last or new.points):
            raise InputError("an outline needs three points. Click round the pool's edge.")
        if _is_new(new, last, "an outline on this frame"):
            values = weld, new.name, utc_text(), new.frame_s, json.dumps(new.points)
            db.execute("INSERT INTO outlines VALUES (NULL, ?, ?, ?, ?, ?)", values)


def add_note(store: Store, new: NewNote) -> None:
    """Unless it has just been sent."""
    time = new.time or datetime.now(UTC)
    with store.transaction() as db:
        db.execute(
            f"INSERT INTO notes SELECT NULL, :name, :time, :text WHERE NOT EXISTS ({_NOTES} "
            "AND name = :name AND text = :text AND time BETWEEN :since AND :time)",
            {
                "name": new.name,
                "text": new.text,
                "time": utc_text(time),
                "since": utc_text(time - _REPEAT),
            },
        )


def withdraw_note(store: Store, note: int, name: str) -> None:
    """It stays in the store, with who withdrew it."""
    with store.transaction() as db:
        query = "INSERT OR IGNORE INTO withdrawals SELECT id, ?, ? FROM notes WHERE id = ?"
        db.execute(query, (name, utc_text(), note))


def labels_of(db: sqlite3.Connection, weld: int) -> list[Labelling]:
    query = (
        "SELECT name, time, unit, spans, tolerance_mm, note FROM labels WHERE weld = ? ORDER BY id"
    )
    rows = db.execute(query, [weld])
    return [Labelling(**{**row, "spans": json.loads(row["spans"])}) for row in rows]


def outlines_of(db: sqlite3.Connection, weld: int) -> list[Outline]:
    """Those in force."""
    query = "SELECT name, time, frame_s, points FROM outlines WHERE weld = ? ORDER BY id"
    latest = {row["frame_s"]: row for row in db.execute(query, [weld])}
    found = [Outline(**{**row, "points": json.loads(row["points"])}) for row in latest.values()]
    return sorted((one for one in found if one.points), key=lambda one: one.frame_s)


def notes_since(store: Store, since: datetime | None) -> list[Note]:
    with store.transaction() as db:
        query = f"{_NOTES} AND time >= ? ORDER BY time"
        return [Note(**row) for row in db.execute(query, [utc_text(since) if since else ""])]
