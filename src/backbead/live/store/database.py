"""The store's folder, its lock and its SQLite file."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from backbead.core.errors import InputError, about

_APPLICATION_ID = 0x62626564
_APPEND_ONLY = ("labels", "outlines", "notes")
_SCHEMA = """
CREATE TABLE welds (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    started TEXT NOT NULL,
    part TEXT, seam TEXT, job INTEGER,
    model TEXT, model_name TEXT, sensors TEXT, basis TEXT,
    rig TEXT NOT NULL,
    software TEXT NOT NULL,
    simulated INTEGER NOT NULL,
    result TEXT,
    interrupted INTEGER NOT NULL DEFAULT 0,
    problem TEXT,
    alarm TEXT, alarm_s REAL, alarm_mm REAL,
    duration_s REAL, unjudged_mm REAL, unfamiliar REAL,
    current_a REAL, voltage_v REAL, arc_energy_kj_mm REAL,
    frames_skipped INTEGER NOT NULL DEFAULT 0,
    samples_lost INTEGER NOT NULL DEFAULT 0,
    folder TEXT,
    bytes INTEGER NOT NULL DEFAULT 0,
    recording_note TEXT
);
CREATE INDEX welds_by_start ON welds (started);
CREATE INDEX welds_by_result ON welds (result, started);
CREATE INDEX welds_by_part ON welds (part, started);
CREATE INDEX welds_by_seam ON welds (seam, started);
CREATE INDEX welds_recorded ON welds (started, bytes, result) WHERE folder IS NOT NULL;
CREATE TABLE spans (
    weld INTEGER NOT NULL REFERENCES welds, number INTEGER NOT NULL,
    start_s REAL, end_s REAL, start_mm REAL, end_mm REAL,
    state TEXT NOT NULL, confidence REAL, reason TEXT, detail TEXT, sensors TEXT NOT NULL,
    PRIMARY KEY (weld, number)
) WITHOUT ROWID;
CREATE TABLE labels (
    id INTEGER PRIMARY KEY, weld INTEGER NOT NULL REFERENCES welds,
    name TEXT NOT NULL, time TEXT NOT NULL,
    unit TEXT NOT NULL, spans TEXT NOT NULL, tolerance_mm REAL NOT NULL, note TEXT NOT NULL
);
CREATE INDEX labels_by_weld ON labels (weld);
CREATE TABLE outlines (
    id INTEGER PRIMARY KEY, weld INTEGER NOT NULL REFERENCES welds,
    name TEXT NOT NULL, time TEXT NOT NULL, frame_s REAL NOT NULL, points TEXT NOT NULL
);
CREATE INDEX outlines_by_weld ON outlines (weld);
CREATE TABLE notes (
    id INTEGER PRIMARY KEY, name TEXT NOT NULL, time TEXT NOT NULL, text TEXT NOT NULL
);
""" + "".join(
    f"CREATE TRIGGER {table}_no_{change} BEFORE {change} ON {table} "
    f"BEGIN SELECT RAISE(ABORT, '{table} are only ever added'); END;\n"
    for table in _APPEND_ONLY
    for change in ("update", "delete")
)
_MIGRATIONS = (
    _SCHEMA,
    """
    ALTER TABLE welds ADD COLUMN why TEXT;
    ALTER TABLE welds ADD COLUMN level_v REAL;
    ALTER TABLE welds ADD COLUMN offset_v REAL;
    CREATE TABLE zeroings (
        id INTEGER PRIMARY KEY, time TEXT NOT NULL,
        base TEXT NOT NULL, sensors TEXT NOT NULL, model TEXT NOT NULL
    );
    DROP INDEX welds_recorded;
    CREATE INDEX welds_recorded ON welds (id, bytes, result) WHERE folder IS NOT NULL;
    """,
    """
    ALTER TABLE welds ADD COLUMN passes TEXT;
    ALTER TABLE welds ADD COLUMN cell TEXT;
    ALTER TABLE welds ADD COLUMN alarms TEXT;
    ALTER TABLE welds ADD COLUMN reached_mm REAL;
    CREATE TABLE withdrawals (
        note INTEGER PRIMARY KEY REFERENCES notes, name TEXT NOT NULL, time TEXT NOT NULL
    );
    CREATE INDEX welds_by_part_in_any_case ON welds (part COLLATE NOCASE);
    """,
)
"""Each leads to the next version of the schema, from none."""
SCHEMA_VERSION = len(_MIGRATIONS)


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()

    def connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(self.folder / "history.sqlite", 10, check_same_thread=False)
        connection.row_factory = sqlite3.Row
        connection.create_function("casefold", 1, lambda text: text and text.casefold())
        connection.execute("PRAGMA foreign_keys = ON")
        connection.execute("PRAGMA synchronous = FULL")  # a result outlasts a power cut
        return connection

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with closing(self.connect()) as connection, connection:
            yield connection

    def model_path(self, sha256: str) -> Path:
        return self.folder / "models" / f"{sha256}.backbead"

    def rig_path(self, sha256: str) -> Path:
        return self.folder / "rigs" / f"{sha256}.toml"


@contextmanager
def own_store(folder: Path) -> Iterator[Store]:
    """Make or open the store, for this monitor alone. The system frees the lock after a kill."""
    store = Store(folder)
    lock = FileLock(store.folder / "monitor.lock", thread_local=False)
    with about(folder):
        folder.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire(timeout=0)
        except Timeout:
            raise InputError("another monitor is using this store. Name another folder.") from None
    try:
        # While one connection stays open, the others don't each write the log back.
        with closing(_prepared(store)):
            yield store
    finally:
        lock.release()


def _prepared(store: Store) -> sqlite3.Connection:
    with about(store.folder / "history.sqlite"):
        try:
            connection = store.connect()
            mark, version, tables = connection.execute(
                "SELECT *, (SELECT count(*) FROM sqlite_master) "
                "FROM pragma_application_id, pragma_user_version"
            ).fetchone()
            if tables and (mark != _APPLICATION_ID or version > SCHEMA_VERSION):
                connection.close()
                is_ours = mark == _APPLICATION_ID
                raise InputError(
                    "a newer backbead wrote it. Upgrade backbead."
                    if is_ours
                    else "it is another program's database. Name another folder."
                )
            connection.execute("PRAGMA journal_mode = WAL")
            if steps := "".join(_MIGRATIONS[version if tables else 0 :]):
                connection.executescript(
                    f"BEGIN; {steps} PRAGMA application_id = {_APPLICATION_ID}; "
                    f"PRAGMA user_version = {SCHEMA_VERSION}; COMMIT;"
                )
            return connection
        except sqlite3.Error as error:
            raise InputError(f"it cannot be opened as a store: {error}.") from None
