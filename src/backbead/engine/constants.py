"""The numbers that turn probabilities into verdicts. Each model stores those it was made for."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

_Probability = Annotated[float, Field(gt=0, lt=1)]
_Steps = Annotated[int, Field(ge=1, le=200)]


@dataclass(frozen=True)
class DecisionConstants:
    """Thresholds on probabilities, and the hidden Markov chain that smooths them."""

    complete: _Probability = 0.65
    """Passing a bad weld is the worse mistake, so this is higher than the next."""
    defect: _Probability = 0.51
    defect_peak: _Probability = 0.8
    """A run of defect steps is reported only if it reaches this somewhere. Else it is unsure."""
    sure_sensor: _Probability = 0.9
    sure_step: _Probability = 0.99
    """A defect this likely, smoothed or in one step, is never erased by the other evidence."""
    alarm_on: _Probability = 0.8
    alarm_off: _Probability = 0.5
    change_per_step: _Probability = 0.005
    """One change in 10 s. Not learnt: welds that never change would teach it to miss defects."""
    steps_behind: _Steps = 30
    steps_ahead: _Steps = 8
    sure_level: _Probability = 0.88
    """Where a shift of level could mimic a good weld, that weld has to be this likely in all."""
    shift_caution: Annotated[float, Field(ge=1)] = 40.0
    """The odds that a defect needs against a mere shift of level, to raise the alarm."""
