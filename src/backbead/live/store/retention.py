"""Making room, where the user has set a limit."""

import shutil
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from backbead.core.errors import UsageError
from backbead.live.events import utc_text
from backbead.live.store.database import Store

_UNLABELLED = (
    "NOT EXISTS (SELECT 1 FROM labels WHERE weld = welds.id) "
    "AND NOT EXISTS (SELECT 1 FROM outlines WHERE weld = welds.id)"
)
_AT_A_TIME = 200


@dataclass(frozen=True)
class Retention:
    keep_days: float | None = None
    keep_gb: float | None = None

    def __post_init__(self) -> None:
        if not all(limit is None or 0 < limit < 1e5 for limit in (self.keep_days, self.keep_gb)):
            raise UsageError("a retention limit is a number above 0.")


def make_room(store: Store, limits: Retention) -> None:
    """Remove the recordings of the oldest unlabelled ok welds. Results always stay."""
    if limits == Retention():
        return
    oldest = utc_text(datetime.now(UTC) - timedelta(limits.keep_days)) if limits.keep_days else ""
    with store.transaction() as db:
        total = db.execute("SELECT total(bytes) FROM welds WHERE folder IS NOT NULL").fetchone()[0]
        excess = total - 1e9 * limits.keep_gb if limits.keep_gb else 0.0
        welds = db.execute(
            "SELECT id, started, folder, bytes FROM welds INDEXED BY welds_recorded "
            f"WHERE folder IS NOT NULL AND result = 'ok' AND bytes AND {_UNLABELLED} "
            "ORDER BY started LIMIT ?",
            [_AT_A_TIME],
        ).fetchall()
    for weld, started, folder, size in welds:
        if excess <= 0 and started >= oldest:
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
