"""Making room, where the user has set a limit."""

import shutil
from dataclasses import dataclass

from backbead.core.errors import UsageError
from backbead.live.events import utc_text
from backbead.live.store.database import Store
from backbead.live.store.labels import IS_LABELLED

_UNLABELLED = f"NOT {IS_LABELLED} AND NOT EXISTS (SELECT 1 FROM outlines WHERE weld = welds.id)"
_AT_A_TIME = 200
_LONGEST_PAUSE = 0.1
"""As a share of `keep_days`. A longer pause between two welds may be the clock being set."""
# A weld's age is the sum of the pauses since. Ids give the order, whatever the clock said.
_LAST_EXPIRED = """
WITH starts AS (
    SELECT id, julianday(started) AS day, lead(julianday(started)) OVER (ORDER BY id) AS next
    FROM welds WHERE id >= :first
), pauses AS (
    SELECT id, max(min(coalesce(next, julianday(:now)) - day, :longest), :idle * (next IS NULL))
    AS days FROM starts
), ages AS (
    SELECT id, sum(days) OVER (ORDER BY id DESC) AS age FROM pauses
)
SELECT max(id) FROM ages WHERE age > :keep
"""


@dataclass(frozen=True)
class Retention:
    keep_days: float | None = None
    keep_gb: float | None = None

    def __post_init__(self) -> None:
        if not all(limit is None or 0 < limit < 1e5 for limit in (self.keep_days, self.keep_gb)):
            raise UsageError("a retention limit is a number above 0.")


def make_room(store: Store, limits: Retention, idle_s: float) -> None:
    """Remove the recordings of the oldest unlabelled ok welds. Results always stay.

    No weld has started for at least `idle_s`, by a clock that cannot be set.
    """
    if limits == Retention():
        return
    with store.transaction() as db:
        total = db.execute("SELECT total(bytes) FROM welds WHERE folder IS NOT NULL").fetchone()[0]
        excess = total - 1e9 * limits.keep_gb if limits.keep_gb else 0.0
        welds = db.execute(
            "SELECT id, folder, bytes FROM welds INDEXED BY welds_recorded "
            f"WHERE folder IS NOT NULL AND result = 'ok' AND bytes AND {_UNLABELLED} "
            "ORDER BY id LIMIT ?",
            [_AT_A_TIME],
        ).fetchall()
        expired = 0
        if welds and limits.keep_days:
            longest = _LONGEST_PAUSE * limits.keep_days
            values = {"first": welds[0][0], "now": utc_text(), "longest": longest}
            values |= {"idle": idle_s / 86_400, "keep": limits.keep_days}
            expired = db.execute(_LAST_EXPIRED, values).fetchone()[0] or 0
    for weld, folder, size in welds:
        if excess <= 0 and weld > expired:
            return
        with store.transaction() as db:
            # It may have been labelled this instant.
            freed = db.execute(
                "UPDATE welds SET folder = NULL, bytes = 0, recording_note = "
                f"'removed under the retention limit' WHERE id = ? AND {_UNLABELLED}",
                [weld],
            ).rowcount
        if freed:
            shutil.rmtree(store.folder / folder, ignore_errors=True)
            excess -= size
