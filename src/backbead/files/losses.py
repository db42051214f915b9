"""What a file's other channels show of samples that are missing or void."""

import re
from collections.abc import Iterable

import numpy as np

from backbead.core.text import squeezed
from backbead.files.clocks import counts_samples
from backbead.files.recording import Channel

_FLAGS_A_LOSS = re.compile(r"(buffer)?over(run|flow)s?|(samples|data)?(lost|dropped)(samples)?")
_FLAGS_SOUND = re.compile(r"(is|data)?valid")
_COUNTER = re.compile(r"(sample|scan|record)s?(no|nr|number|index|counter|id)?|index.*|counter|n")
_LEAP_S = 0.2


def shown_loss(others: Iterable[Channel], samples: int) -> str | None:
    """For a signal of that many samples, whose own time base has no gap."""
    for one in (one for one in others if len(one.values) == samples > 1):
        name, values = squeezed(one.name), one.values
        if _FLAGS_A_LOSS.fullmatch(name) and (values > 0).any():
            return f"its channel '{one.name}' flags lost samples"
        if _FLAGS_SOUND.fullmatch(name) and (values == 0).any() and (values > 0).any():
            return f"its channel '{one.name}' flags samples as not valid"
        is_counter = _COUNTER.fullmatch(name) and counts_samples(one)
        if is_counter and (skip := np.nanmax(np.diff(values)) - 1) > 0:
            return f"its counter '{one.name}' skips {skip:,.0f} samples"
        # A clock may be coarse, or be read once for each buffer.
        if one.is_clock and len(ticks_s := (steps := np.diff(values))[steps > 0]) > 2:
            leap_s = ticks_s.max() - 2 * np.median(ticks_s)
            if leap_s > _LEAP_S:
                return f"its clock '{one.name}' leaps by {ticks_s.max():.2f} s"
    return None
