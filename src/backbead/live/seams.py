"""Whether a weld carries on a seam that an earlier weld began."""

import math
from dataclasses import dataclass
from typing import NamedTuple


class Ids(NamedTuple):
    """As the cell had written them."""

    job: int = 0
    part: str = ""
    seam: str = ""


NO_IDS = Ids()


@dataclass
class Precedent:
    """What the next weld needs to know of this one. It outlasts a restart."""

    id: int
    ids: Ids
    by_handshake: bool
    is_open: bool = True
    """Its end has not been seen."""
    is_ok: bool = False
    acknowledged: bool = False

    def is_carried_on_by(self, ids: Ids, *, by_handshake: bool, is_recent: bool) -> bool:
        """Whether a new weld belongs to the same seam, for all that the cell has said."""
        if self.acknowledged:
            return False
        if self.by_handshake and self.is_open:
            return True
        if by_handshake and not self.by_handshake and is_recent:
            return True
        return ids == self.ids and (bool(ids.part) or (self.by_handshake and is_recent))

    def objection(self, *, by_handshake: bool) -> str | None:
        """To a weld that carries it on. Without a handshake, a part may have many good welds."""
        if self.is_ok and not (by_handshake or self.by_handshake):
            return None
        if self.by_handshake and self.is_open:
            return f"it carries on weld {self.id}, during whose seam the monitor was stopped"
        if by_handshake and not self.by_handshake:
            return f"an arc of this seam, weld {self.id}, burned before seam_active rose"
        return (
            f"it may carry on weld {self.id}, which had the same ids and was not acknowledged. "
            "Acknowledge each result, or give each seam ids of its own"
        )


class Backlog:
    """Whether a seam's samples may really be an earlier seam's, held up in the sender.

    A source that fell behind may have lost its samples, or may still owe them. It owes nothing
    to a seam whose whole arc came sooner than such a delay would allow.
    """

    def __init__(self) -> None:
        self.unexplained_s = 0.0
        """How far the source has fallen behind since it connected."""
        self._owed_until_s = -math.inf

    def objection(
        self, opened_s: float, ignition_s: float | None, released_s: float, *, is_whole: bool
    ) -> str | None:
        """At each seam's end, with its times on the monotonic clock. `is_whole` is whether its
        arc began and ended within it."""
        earliest_s = math.inf if ignition_s is None else ignition_s - self.unexplained_s
        # An arc is not struck in the last second of its seam.
        is_owed = earliest_s < self._owed_until_s - 1
        is_prompt = is_whole and earliest_s < opened_s and not is_owed
        self._owed_until_s = -math.inf if is_prompt else released_s
        return (
            f"the signal has fallen {self.unexplained_s:.1f} s behind, so this arc may be an "
            "earlier seam's. Connect the sender again"
            if is_owed
            else None
        )
