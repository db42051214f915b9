"""What people add to the store: true spans, pool outlines and notes. Nothing is ever changed."""

import json
import sqlite3
from datetime import datetime
from itertools import pairwise
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from backbead.core.states import parse_state
from backbead.live.events import utc_text
from backbead.live.store.database import Store

_Name = Annotated[str, Field(min_length=1, max_length=100, description="Who says so")]
_Amount = Annotated[float, Field(ge=0, le=1e7)]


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


class Note(BaseModel):
    name: str
    text: str
    time: str


def add_labelling(store: Store, weld: int, new: NewLabelling) -> None:
    spans = json.dumps([span.model_dump() for span in new.spans])
    with store.transaction() as db:
        values = weld, new.name, utc_text(), new.unit, spans, new.tolerance_mm, new.note
        db.execute("INSERT INTO labels VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", values)


def add_outline(store: Store, weld: int, new: NewOutline) -> None:
    with store.transaction() as db:
        values = weld, new.name, utc_text(), new.frame_s, json.dumps(new.points)
        db.execute("INSERT INTO outlines VALUES (NULL, ?, ?, ?, ?, ?)", values)


def add_note(store: Store, new: NewNote) -> None:
    with store.transaction() as db:
        db.execute(
            "INSERT INTO notes VALUES (NULL, ?, ?, ?)", (new.name, utc_text(new.time), new.text)
        )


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
        query = "SELECT name, text, time FROM notes WHERE time >= ? ORDER BY time"
        return [Note(**row) for row in db.execute(query, [utc_text(since) if since else ""])]
