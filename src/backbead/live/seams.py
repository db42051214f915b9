"""Whether a weld carries on a seam that an earlier weld began."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple


class Ids(NamedTuple):
    """As the cell had written them."""

    job: int = 0
    part: str = ""
    seam: str = ""


NO_IDS = Ids()
PLC_LAG_S = 0.25
"""How far the PLC's writes and the samples may be apart."""
_MOST_FAILED = 10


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
        # A PLC may acknowledge every result, also that of an arc which came before its seam.
        if self.acknowledged and (self.by_handshake or not by_handshake):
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
            return f"weld {self.id} burned before seam_active rose, and may be of this seam"
        return (
            f"it may carry on weld {self.id}, which had the same ids and was not acknowledged. "
            "Acknowledge each result, or give each seam ids of its own"
        )


@dataclass
class Memory:
    """What a monitor that is started again must know."""

    last_id: int = 0
    precedent: Precedent | None = None
    """The last weld that ended with an arc, or may have had one."""
    unacknowledged: list[Precedent] = field(default_factory=list)
    """The last welds of named parts that were not ok, since the last `ack`."""
    job: int = 0
    has_handshake: bool = False
    named: Ids = NO_IDS
    """The last ids that named a part."""
    in_force: Ids = NO_IDS
    by_person: bool = False
    """Whether those were set on the page or from Python."""

    def add(self, weld: Precedent) -> None:
        failed = [one for one in self.unacknowledged if not one.is_ok][-_MOST_FAILED:]
        self.precedent, self.unacknowledged = weld, failed + [weld] * bool(weld.ids.part)

    def carried_on_by(self, ids: Ids, *, by_handshake: bool, is_recent: bool) -> Precedent | None:
        """The earlier weld of a new weld's seam."""
        last = self.precedent
        if last and last.is_carried_on_by(ids, by_handshake=by_handshake, is_recent=is_recent):
            return last
        return next((one for one in self.unacknowledged if one.ids == ids and not one.is_ok), None)

    def acknowledge(self) -> None:
        self.unacknowledged = []
        if (last := self.precedent) and not (last.by_handshake and last.is_open):
            last.acknowledged = True


class Backlog:
    """Whether a seam's samples may really be an earlier seam's, held up in the sender.

    A source that fell behind may have lost its samples, or may still owe them. It owes nothing
    to a seam whose whole arc came sooner than such a delay would allow.
    """

    def __init__(self) -> None:
        self.unexplained_s = 0.0
        """How far the source has fallen behind since it connected."""
        self._owed_until_s = -math.inf

    def objection_to_arc(self, named_since_s: float, weld_gap_s: float) -> str | None:
        """Without a handshake, as an arc arrives whose ids have been in force for that long."""
        is_owed = self.unexplained_s > min(named_since_s + PLC_LAG_S, weld_gap_s)
        return self._owed() if is_owed else None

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
        return self._owed() if is_owed else None

    def _owed(self) -> str:
        return (
            f"the signal has fallen {self.unexplained_s:.1f} s behind, so this arc may be an "
            "earlier seam's. Connect the sender again"
        )
