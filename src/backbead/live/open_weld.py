"""What the segmenter knows of the weld that is open."""

import math
from dataclasses import dataclass, field

from backbead.live.events import LiveWeld


@dataclass
class OpenWeld:
    weld: LiveWeld
    origin_s: float
    damage: str | None
    opened_s: float
    struck_s: float | None = None
    released_s: float | None = None
    """When seam_active fell. These three are on the monotonic clock."""
    next_sample: dict[str, int] = field(default_factory=dict)
    lit_s: float = -math.inf
    ignition_s: float | None = None
    lead_was_lit: bool = False
    is_late: bool = False
    """Its arc burned before seam_active rose."""
    unseen: str | None = None
    """Damage, should an arc follow."""
    stalled: str | None = None
    """Damage, unless the samples that are owed still come."""
