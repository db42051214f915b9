"""Whether a stretch without current is really idle, or a sensor has died."""

from dataclasses import dataclass

import numpy as np

from backbead.core.arrays import true_runs
from backbead.core.sensor import STEP_S
from backbead.sensors.health import REPEATS, BlockHealth, Fault

_NO_CURRENT: Fault = ("gap", "the current reads nothing while the voltage still shows an arc")
_DEAD: Fault = ("frozen", "current and voltage stop dead, without the noise that they had before")
_AT_REST_V, _OPEN_CIRCUIT_V = 5.0, 55.0
_NOISY_BLOCKS = 2
"""One block at rest may only hold the start of a rise."""
_STILL_BLOCKS = 2
_ARC_BLOCKS = 5
_MOST_KEPT = 72_000
"""An hour of blocks."""


def _is_noise(block: BlockHealth) -> bool:
    return not block.is_still and abs(block.mean) < _AT_REST_V


@dataclass
class _Pause:
    """One stretch without current, so far."""

    blocks: int = 0
    noisy: int = 0
    still: int = 0
    """How many of the last blocks were."""
    flat: int = 0
    """Likewise, without those that repeat."""
    woke_step: int | None = None
    """Where its noise came back after a flat stretch."""

    def push(self, step: int, block: BlockHealth) -> None:
        if _is_noise(block) and self.flat >= _ARC_BLOCKS and self.noisy >= _NOISY_BLOCKS:
            self.woke_step = self.woke_step or step
        self.blocks, self.noisy = self.blocks + 1, self.noisy + _is_noise(block)
        self.still = (self.still + 1) * block.is_still
        self.flat = (self.flat + 1) * (block.is_still and block.fault is not REPEATS)


class IdleCheck:
    """Takes a recording's blocks in order, once it is known whether the arc burns in them.

    Some loggers write plain zeros whenever the power source is off, and recordings get padded
    with zeros. So stillness is a fault only right beside an arc, or amid a sensor's noise.
    """

    def __init__(self) -> None:
        self._arc: list[tuple[float, float]] = []
        self._usual: tuple[float, float] | None = None
        self._recent: list[BlockHealth] = []
        self._live: list[tuple[int, float, float]] = []
        """The blocks without current whose voltage could be an arc's."""
        self._noisy = self._still = 0
        self._pause = _Pause()
        self._is_dead = self._had_lead = False
        self._woke_steps: list[int] = []
        """Where the sensors came alive, mid-arc or in the lead-in."""

    def push_arc(self, step: int, block: BlockHealth) -> None:
        pause = self._pause
        if pause.still >= _STILL_BLOCKS:
            self._woke_steps.append(step)
        elif pause.woke_step is not None and not self._arc:
            self._woke_steps.append(pause.woke_step)
        if block.fault is None:
            self._arc.append((block.mean, block.swing))
        self._usual, self._recent = None, [*self._recent[-2:], block]
        self._pause, self._is_dead = _Pause(), False

    def push_idle(self, step: int, block: BlockHealth) -> Fault | None:
        """The fault that the past shows in a block without current."""
        self._pause.push(step, block)
        self._recent, self._had_lead = [*self._recent[-2:], block], self._had_lead or not self._arc
        # A repeat shows only once a whole block of it has passed.
        if self._arc and self._pause.blocks <= _STILL_BLOCKS:
            self._is_dead |= self._noisy >= _NOISY_BLOCKS or (self._had_lead and not self._still)
        self._is_dead &= block.is_still
        self._still += block.is_still and not self._is_dead
        self._noisy += _is_noise(block)
        if _AT_REST_V < block.mean < _OPEN_CIRCUIT_V and len(self._live) < _MOST_KEPT:
            self._live.append((step, block.mean, block.swing))
        return _DEAD if self._is_dead else _NO_CURRENT if self._voltage_burns_on() else None

    def faults(self) -> tuple[str, ...]:
        """What only the whole recording shows."""
        found, woke_steps = [], [*self._woke_steps, *filter(None, [self._pause.woke_step])]
        if woke_steps and self._noisy >= _NOISY_BLOCKS:
            found.append(
                f"current and voltage are dead until {woke_steps[0] * STEP_S:.2f} s, without the "
                "noise that they have elsewhere, so an arc may have burned unseen"
            )
        if stretch_s := self._voltage_only_s():
            found.append(
                "the voltage shows an arc from {:.2f} to {:.2f} s, and the current reads nothing. "
                "Check the current probe".format(*stretch_s)
            )
        return tuple(found)

    def _voltage_burns_on(self) -> bool:
        if not self._arc or len(self._recent) < 3:
            return False
        self._usual = self._usual or tuple(np.median(self._arc, axis=0))
        (usual_v, swing_v), means_v = self._usual, [block.mean for block in self._recent]
        return (
            all(abs(mean_v - usual_v) < 0.25 * usual_v for mean_v in means_v)
            and max(means_v) - min(means_v) < 0.15 * usual_v
            and all(block.swing > 0.3 * swing_v for block in self._recent)
        )

    def _voltage_only_s(self) -> tuple[float, float] | None:
        """The first stretch without current whose voltage has the level and swing of the arc's."""
        if not self._arc or not self._live:
            return None
        (low_v, low_swing_v), (high_v, _) = np.quantile(self._arc, [0.1, 0.9], axis=0)
        steps, means_v, swings_v = np.array(self._live).T
        alike = (0.8 * low_v < means_v) & (means_v < 1.2 * high_v) & (swings_v > 0.3 * low_swing_v)
        steps, means_v, swings_v = steps[alike], means_v[alike], swings_v[alike]
        for first, last in true_runs(np.diff(steps) == 1):
            # To or from open circuit, a voltage passes the arc's level smoothly, without turning.
            rises_v = np.diff(means_v[first : last + 1])
            is_rough = (
                np.median(swings_v[first : last + 1]) > max(low_swing_v, *np.abs(rises_v)) / 2
            )
            if last + 1 - first >= _ARC_BLOCKS and (is_rough or rises_v.min() < 0 < rises_v.max()):
                return steps[first] * STEP_S, (steps[last] + 1) * STEP_S
        return None
